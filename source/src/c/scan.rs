//! From C or C++ text to one stream of preprocessed tokens, with the directives among them.

use std::path::Path;

use crate::clauses::RawDirective;
use crate::setup::Setup;
use crate::text::{Joined, Kind, Layout, Preprocessor, Token, Tokens, join_c_line, start_of_text};
use crate::{Directive, Language, LineIndex, Span};

pub struct Stream {
    pub tokens: Vec<Token>,
    /// For each opening bracket, the index of its partner; the number of tokens if it has none.
    pub closers: Vec<usize>,
    pub directives: Vec<RawDirective>,
}

impl Stream {
    pub fn directive(&self, at: usize) -> Option<&RawDirective> {
        match self.tokens.get(at)?.kind {
            Kind::Directive(index) => self.directives.get(index as usize),
            _ => None,
        }
    }

    /// The index after the token at `at`, or after its brackets.
    pub fn skip(&self, at: usize) -> usize {
        self.closers.get(at).map_or(at, |&closer| closer) + 1
    }

    /// The variable that holds the lambda to which the directive at `at` applies. The directive
    /// stands before the declaration, or between its `=` and the lambda.
    pub fn lambda_name(&self, at: usize) -> Option<String> {
        let equals = match self.tokens.word(at + 1) {
            "[" if self.tokens.word(at + 2) != "[" => at.checked_sub(1)?,
            _ => self.find(at + 1, self.tokens.len(), &["=", ";", "{", "(", "#acc"])?,
        };
        let value = equals + 1 + usize::from(equals < at);
        let is_lambda = self.tokens.word(equals) == "=" && self.tokens.word(value) == "[";
        self.tokens.name_at(equals.checked_sub(1)?).filter(|_| is_lambda).map(str::to_owned)
    }

    /// The first token in `start..end`, outside all brackets, that is one of `words`.
    pub fn find(&self, start: usize, end: usize, words: &[&str]) -> Option<usize> {
        let starts = std::iter::successors(Some(start), |&at| Some(self.skip(at)));
        starts.take_while(|&at| at < end).find(|&at| words.contains(&self.tokens.word(at)))
    }
}

struct CScanner<'a> {
    preprocessor: Preprocessor<'a>,
    lines: &'a LineIndex,
    stream: Stream,
    /// Tokens whose macros are not expanded yet, since an invocation may span lines.
    pending: Vec<Token>,
    dead: Vec<(Directive, usize)>,
}

pub fn scan(
    path: &Path,
    bytes: &[u8],
    lines: &LineIndex,
    language: Language,
    setup: &Setup,
) -> (Stream, Vec<(Directive, usize)>, Layout) {
    let mut scanner = CScanner {
        preprocessor: Preprocessor::new(path, language, &setup.options, &*setup.library),
        lines,
        stream: Stream { tokens: Vec::new(), closers: Vec::new(), directives: Vec::new() },
        pending: Vec::new(),
        dead: Vec::new(),
    };
    scanner.preprocessor.macros.keeps_numbers = setup.keeps_numbers;
    scanner.read(bytes);
    scanner.pair_brackets();
    (scanner.stream, scanner.dead, scanner.preprocessor.finish(bytes.len()))
}

impl CScanner<'_> {
    fn read(&mut self, bytes: &[u8]) {
        let mut line = Joined::default();
        let mut at = start_of_text(bytes);
        while at < bytes.len() {
            at = join_c_line(bytes, at, true, &mut line);
            let is_hash = line.text.trim_ascii_start().starts_with(b"#");
            let dead_from = self.preprocessor.dead_from();
            if !is_hash && dead_from.is_some() {
                continue;
            }
            let mut tokens = line.lex(false);
            let span = Span::new(tokens.span().start, at);
            self.preprocessor.place(&mut tokens);
            if let Some(opening) = self.wrapper(&tokens) {
                self.flush();
                let (sentinel, words) = tokens[..tokens.len() - 1].split_at(opening);
                self.directive(sentinel.span(), words, None);
                self.close_last(tokens.span());
                continue;
            } else if !is_hash {
                tokens.iter_mut().take(1).for_each(|first| first.spaced = true);
                self.pending.append(&mut tokens);
                continue;
            }
            self.flush();
            if tokens.word(1) == "pragma" && tokens.word(2) == "acc" {
                self.directive(tokens[..3].span(), &tokens[3..], dead_from);
            } else if tokens.word(1) == "pragma" && tokens.word(2) == "omp" {
                let text = self.preprocessor.macros.expand(tokens[3..].to_vec()).spell();
                self.preprocessor.layout.openmp.push((tokens.span(), text));
            } else if let Some(name) = self.preprocessor.obey(&line, span) {
                match self.preprocessor.enter(&name, span) {
                    Some(header) => {
                        self.read(&header);
                        self.preprocessor.leave();
                    }
                    None if self.preprocessor.including.is_some() => {}
                    None => self.preprocessor.layout.unread.push(span),
                }
            }
        }
        self.flush();
    }

    /// How many tokens open a line that is one call of a macro which makes a directive of its
    /// argument: `ACC(` or `PRAGMA(acc`.
    fn wrapper(&self, line: &[Token]) -> Option<usize> {
        let macros = &self.preprocessor.macros;
        let name = line.name_at(0).filter(|name| macros.is_defined(name))?;
        line.parenthesised(1)
            .filter(|&(inside, after)| after == line.len() && !inside.is_empty())?;
        let own = if line.word(2) == "acc" { "acc " } else { "" };
        let made = macros.spell(&format!("{name}({own}wait)"), false);
        let is_directive = made.replace(' ', "") == "_Pragma(\"accwait\")";
        is_directive.then_some(2 + usize::from(!own.is_empty()))
    }

    /// Makes the last directive's span take in the `)` of its macro.
    fn close_last(&mut self, whole: Span) {
        self.stream.directives.last_mut().into_iter().for_each(|raw| raw.directive.span = whole);
        self.stream.tokens.last_mut().into_iter().for_each(|token| token.span = whole);
    }

    fn flush(&mut self) {
        let tokens = self.preprocessor.expand(std::mem::take(&mut self.pending));
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            if !token.is("_Pragma") || tokens.word(at + 1) != "(" || tokens.word(at + 3) != ")" {
                self.stream.tokens.push(token.clone());
                at += 1;
                continue;
            }
            let span = tokens[at..at + 4].span();
            let mut words = Joined::of(tokens.word(at + 2).trim_matches('"')).lex(false);
            for word in &mut words {
                (word.span, word.expanded) = (span, true);
            }
            if words.word(0) == "acc" {
                self.directive(span, &words[1..], None);
            } else if words.word(0) == "omp" {
                let text = self.preprocessor.macros.expand(words[1..].to_vec()).spell();
                self.preprocessor.layout.openmp.push((span, text));
            }
            at += 4;
        }
    }

    fn directive(&mut self, sentinel: Span, tokens: &[Token], dead_from: Option<usize>) {
        let mut raw = RawDirective::parse(sentinel, tokens, &self.preprocessor.macros, false);
        raw.directive.line = self.lines.line_of(sentinel.start);
        raw.foreign = self.preprocessor.including.is_some();
        match dead_from {
            Some(_) if raw.foreign => {}
            Some(condition) => self.dead.push((raw.directive, condition)),
            None => {
                let token = Token::new(
                    Kind::Directive(self.stream.directives.len() as u32),
                    "#acc",
                    raw.directive.span,
                );
                self.stream.tokens.push(Token { foreign: raw.foreign, ..token });
                self.stream.directives.push(raw);
            }
        }
    }

    fn pair_brackets(&mut self) {
        let Stream { tokens, closers, .. } = &mut self.stream;
        *closers = (0..tokens.len()).collect();
        let mut open: Vec<usize> = Vec::new();
        let mut stray = None;
        for (at, token) in tokens.iter().enumerate() {
            if token.nesting() > 0 {
                closers[at] = tokens.len();
                open.push(at);
            } else if token.nesting() < 0 {
                // A brace ends any parenthesis that was left open inside it.
                while let Some(start) =
                    open.pop_if(|start| token.is("}") && !tokens[*start].is("{"))
                {
                    closers[start] = at - 1;
                    stray.get_or_insert(start);
                }
                match open.pop_if(|start| tokens[*start].is("{") == token.is("}")) {
                    Some(start) => closers[start] = at,
                    None => _ = stray.get_or_insert(at),
                }
            }
        }
        if let Some(token) = stray.or(open.last().copied()).map(|at| &tokens[at]) {
            let help = "add the missing bracket, or check whether the file was cut short";
            self.preprocessor.fault(
                token.span,
                format!("this `{}` has no partner", token.text),
                help,
            );
        }
    }
}
