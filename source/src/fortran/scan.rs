//! From Fortran text to a list of statements and directives.

use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::form::{self, Line, Piece};
use super::item::Item;
use super::statement::Statement;
use crate::clauses::RawDirective;
use crate::setup::Setup;
use crate::text::{Joined, Kind, Layout, Preprocessor, Token, Tokens, join_c_line, start_of_text};
use crate::{Directive, Language, LineIndex, Span};

pub struct Scanned {
    pub items: Vec<Item>,
    pub dead: Vec<(Directive, usize)>,
    pub layout: Layout,
}

/// A statement or directive whose last line may be still to come.
#[derive(Default)]
struct Partial {
    text: Joined,
    sentinel: Option<Span>,
    dead_from: Option<usize>,
    quote: Option<u8>,
    /// Its last line ends in `&`.
    expects_more: bool,
    last_line: Span,
}

struct FortranScanner<'a> {
    preprocessor: Preprocessor<'a>,
    lines: &'a LineIndex,
    fixed: bool,
    skips_work: bool,
    limit: Option<usize>,
    items: Vec<Item>,
    dead: Vec<(Directive, usize)>,
}

pub fn scan(
    path: &Path,
    bytes: &[u8],
    lines: &LineIndex,
    language: Language,
    setup: &Setup,
) -> Scanned {
    let mut scanner = FortranScanner {
        preprocessor: Preprocessor::new(path, language, &setup.options, &*setup.library),
        lines,
        fixed: language == Language::FortranFixed,
        skips_work: setup.skips_work,
        limit: setup.column_limit(language),
        items: Vec::new(),
        dead: Vec::new(),
    };
    scanner.preprocessor.macros.keeps_numbers = setup.keeps_numbers;
    scanner.read(bytes);
    let mut layout = scanner.preprocessor.finish(bytes.len());
    layout.template |=
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fypp"));
    Scanned { items: scanner.items, dead: scanner.dead, layout }
}

impl FortranScanner<'_> {
    fn read(&mut self, bytes: &[u8]) {
        let (mut live, mut dead) = (Partial::default(), Partial::default());
        let mut hash_line = Joined::default();
        let mut resume = 0;
        for line in form::lines(bytes, start_of_text(bytes)) {
            if line.start < resume {
                continue;
            }
            let is_dead = self.preprocessor.dead_from().is_some();
            // The preprocessor also removes C comments, with which headers often start.
            if bytes[line.range()].trim_ascii_start().starts_with(b"/*")
                && !(self.fixed && bytes[line.start] == b' ')
            {
                resume = join_c_line(bytes, line.start, false, &mut hash_line);
                continue;
            }
            match if self.fixed {
                form::fixed(bytes, line, self.limit)
            } else {
                form::free(bytes, line, &self.preprocessor.macros)
            } {
                Line::Nothing => {}
                Line::Template => self.preprocessor.layout.template = true,
                Line::Preprocessor(at) => {
                    self.flush(&mut dead);
                    resume = join_c_line(bytes, at, false, &mut hash_line);
                    let span = Span::new(at, resume);
                    if let Some(name) =
                        self.preprocessor.obey(&hash_line, span).filter(|_| !live.expects_more)
                    {
                        self.flush(&mut live);
                        self.include(&name, span);
                    }
                }
                Line::Text(piece) if is_dead && piece.sentinel.is_none() => self.flush(&mut dead),
                Line::Text(piece) => {
                    self.add(if is_dead { &mut dead } else { &mut live }, &piece, bytes)
                }
            }
        }
        if live.expects_more {
            let help = "check whether the file was cut short";
            self.preprocessor.fault(live.last_line, "the file ends in a continued line", help);
        }
        self.flush(&mut live);
    }

    fn include(&mut self, name: &str, span: Span) {
        match self.preprocessor.enter(name, span) {
            Some(bytes) => {
                self.read(&bytes);
                self.preprocessor.leave();
            }
            None => self.items.push(Item::Unread(self.preprocessor.including.unwrap_or(span))),
        }
    }

    fn add(&mut self, partial: &mut Partial, piece: &Piece, bytes: &[u8]) {
        let same_kind = partial.sentinel.is_some() == piece.sentinel.is_some();
        let continues = if self.fixed { piece.continuation } else { partial.expects_more };
        if continues && !same_kind && piece.sentinel.is_some() && !partial.text.text.is_empty() {
            // A directive in the middle of a statement is a comment.
            return;
        }
        if !continues || !same_kind {
            if partial.expects_more && partial.dead_from.is_none() {
                let message = "the directive ends in `&`, but the next line does not continue it";
                self.preprocessor.fault(
                    partial.last_line,
                    message,
                    "start the next line with `!$acc`, or drop the `&`",
                );
            }
            self.flush(partial);
            partial.sentinel = piece.sentinel;
            partial.dead_from = self.preprocessor.dead_from();
            partial.text.extend(bytes, piece.label);
        }
        let text = &bytes[piece.text.range()];
        let code = text[..form::code_length(text, &mut partial.quote)].trim_ascii_end();
        let before_mark = code.strip_suffix(b"&").filter(|_| !self.fixed);
        if !piece.continuation {
            partial.text.push(b' ', piece.text.start);
        }
        let end = piece.text.start + before_mark.unwrap_or(code).len();
        partial.text.extend(bytes, Span::new(piece.text.start, end));
        if self.fixed && !(piece.full && end == piece.text.end) {
            partial.text.push(b' ', end);
        }
        partial.expects_more = before_mark.is_some();
        partial.last_line = piece.text;
        if !self.fixed && !partial.expects_more {
            self.flush(partial);
        }
    }

    fn flush(&mut self, partial: &mut Partial) {
        if self.skips_work && partial.sentinel.is_none() && only_works(&partial.text.text) {
            partial.text.clear();
        }
        let mut tokens = partial.text.lex(true);
        partial.text.clear();
        (partial.quote, partial.expects_more) = (None, false);
        self.preprocessor.place(&mut tokens);
        if let Some(sentinel) = partial.sentinel.take() {
            return self.directive(sentinel, &tokens, partial.dead_from);
        }
        let mut tokens = self.preprocessor.expand(tokens);
        if let Some(bang) = tokens.iter().position(|token| token.is("!")) {
            if bang == 0 && tokens.word(1).eq_ignore_ascii_case("$acc") {
                return self.macro_directive(&tokens);
            }
            tokens.truncate(bang);
        }
        tokens.iter_mut().for_each(Token::fold_case);
        if tokens.len() == 2 && tokens[0].is("include") && tokens[1].kind == Kind::Text {
            if self.preprocessor.including.is_none() {
                self.preprocessor.layout.others.push(tokens.span());
            }
            self.include(tokens[1].text.trim_matches(['"', '\'']), tokens.span());
        } else if tokens.iter().any(|token| token.is(";")) {
            let pieces = tokens.split(|token| token.is(";")).filter(|piece| !piece.is_empty());
            let shared = pieces.clone().count() > 1;
            self.items.extend(
                pieces.map(|piece| {
                    Item::Statement(Statement::new(piece.to_vec(), self.fixed, shared))
                }),
            );
        } else if !tokens.is_empty() {
            self.items.push(Item::Statement(Statement::new(tokens, self.fixed, false)));
        }
    }

    fn macro_directive(&mut self, tokens: &[Token]) {
        let mut words = tokens[2..].to_vec();
        for word in &mut words {
            (word.span, word.expanded) = (tokens.span(), true);
        }
        self.directive(tokens.span(), &words, None);
    }

    fn directive(&mut self, sentinel: Span, tokens: &[Token], dead_from: Option<usize>) {
        if tokens.is_empty() {
            return;
        }
        let including = self.preprocessor.including;
        let mut raw = RawDirective::parse(
            including.unwrap_or(sentinel),
            tokens,
            &self.preprocessor.macros,
            true,
        );
        raw.directive.line = self.lines.line_of(raw.directive.span.start);
        raw.foreign = including.is_some();
        match dead_from {
            Some(_) if raw.foreign => {}
            Some(condition) => self.dead.push((raw.directive, condition)),
            None => self.items.push(Item::Directive(Box::new(raw))),
        }
    }
}

/// The line is one call or one assignment, so it declares nothing and ends no scope.
fn only_works(line: &[u8]) -> bool {
    static WORK: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"(?i-u)\A\s*(call\s|\w+\s*(\([^()]*\)\s*)?(%|=[^>]))";
        Regex::new(start).expect("the pattern is valid")
    });
    WORK.is_match(line) && !line.contains(&b';')
}
