//! Following `#if`, `#define` and `#include`.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::{Joined, Kind, Macros, Token, Tokens};
use crate::names::Nothing;
use crate::{Language, Library, ParseOptions, Span, expression, limits};

/// Where the preprocessor's lines lie in a file.
#[derive(Default)]
pub struct Layout {
    /// Each from its `#if` to its `#endif`.
    pub groups: Vec<Span>,
    /// Where each `#if`, `#elif`, `#else` and `#endif` starts, and its group; in file order.
    pub marks: Vec<(usize, usize)>,
    /// Each live `#include`, `#define` and `#undef`, in file order.
    pub others: Vec<Span>,
    /// Each C `#include` of a file that is not read.
    pub unread: Vec<Span>,
    /// Each OpenMP directive of a C file, with its text after `omp`.
    pub openmp: Vec<(Span, String)>,
    /// The arguments that macros drop, as one for debugging does. Only host code is read for them.
    pub dropped: Vec<Span>,
    /// Every name that is a macro somewhere in the file.
    pub macros: HashSet<String>,
    /// The place, the cause and the next step.
    pub faults: Vec<(Span, String, String)>,
    /// The file is a fypp template.
    pub template: bool,
}

struct Branch {
    group: Option<usize>,
    live: bool,
    /// An earlier branch was live, or the whole group lies in dead code.
    settled: bool,
    /// Where the outermost line that makes this branch dead starts.
    dead_from: usize,
    outer_dead: bool,
}

pub struct Preprocessor<'a> {
    pub macros: Macros,
    pub layout: Layout,
    fortran: bool,
    library: &'a dyn Library,
    branches: Vec<Branch>,
    /// The files being read, outermost first, each with the `#if` depth at its start.
    files: Vec<(PathBuf, usize)>,
    /// The outermost `#include` line, while a header is being read.
    pub including: Option<Span>,
    once: HashSet<PathBuf>,
    header_bytes: usize,
}

impl<'a> Preprocessor<'a> {
    pub fn new(
        path: &Path,
        language: Language,
        options: &ParseOptions,
        library: &'a dyn Library,
    ) -> Self {
        let fortran = language.is_fortran();
        let mut macros = Macros::default();
        let lex = |text: &str| Joined::of(text).lex(fortran);
        macros.define(&lex("_OPENACC 201711"));
        if language == Language::Cpp {
            macros.define(&lex("__cplusplus 201703L"));
        }
        for (name, value) in &options.macros {
            match value {
                Some(value) => macros.define(&lex(&format!("{name} {value}"))),
                None => macros.undefine(name),
            }
        }
        Self {
            macros,
            layout: Layout::default(),
            fortran,
            library,
            branches: Vec::new(),
            files: vec![(path.to_owned(), 0)],
            including: None,
            once: HashSet::default(),
            header_bytes: 0,
        }
    }

    /// Where the condition starts that makes the present line dead, if it is.
    pub fn dead_from(&self) -> Option<usize> {
        self.branches.last().filter(|branch| !branch.live).map(|branch| branch.dead_from)
    }

    pub fn fault(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        if self.including.is_none() {
            self.layout.faults.push((span, message.into(), help.into()));
        }
    }

    /// Obeys a line that starts with `#`. Returns the name of a header that is to be read.
    pub fn obey(&mut self, line: &Joined, span: Span) -> Option<String> {
        let tokens = line.lex(false);
        let (command, rest) = (tokens.word(1), tokens.from(2));
        let live = self.dead_from().is_none();
        if live && self.including.is_none() && matches!(command, "define" | "undef" | "include") {
            self.layout.others.push(span);
        }
        match command {
            "if" | "ifdef" | "ifndef" => {
                let group = self.including.is_none().then_some(self.layout.groups.len());
                self.layout.groups.extend(group.map(|_| span));
                let dead_from = self.dead_from().unwrap_or(span.start);
                self.branches.push(Branch {
                    group,
                    live: false,
                    settled: !live,
                    dead_from,
                    outer_dead: !live,
                });
                self.next_branch(command, rest, span);
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                self.next_branch(command, rest, span)
            }
            "define" if live => self.macros.define(line.lex(self.fortran).from(2)),
            "undef" if live => {
                let name = rest.word(0);
                self.layout.macros.extend(self.macros.is_defined(name).then(|| name.to_owned()));
                self.macros.undefine(name);
            }
            "pragma" if live && rest.word(0) == "once" => {
                self.once.extend(self.files.last().map(|(path, _)| path.clone()));
            }
            "include" if live => {
                let quoted = matches!(rest.word(0).as_bytes().first(), Some(b'"' | b'<'));
                let name =
                    if quoted { rest.spell() } else { self.macros.expand(rest.to_vec()).spell() };
                return Some(name.trim_matches(['"', '<', '>', ' ']).to_owned());
            }
            _ => {}
        }
        None
    }

    fn next_branch(&mut self, command: &str, condition: &[Token], span: Span) {
        let floor = self.files.last().map_or(0, |&(_, depth)| depth);
        let Some(mut branch) = (self.branches.len() > floor).then(|| self.branches.pop()).flatten()
        else {
            return self.fault(
                span,
                format!("`#{command}` has no `#if`"),
                "remove it or add the `#if`",
            );
        };
        if let Some(group) = branch.group {
            self.layout.marks.push((span.start, group));
            self.layout.groups[group].end = span.end;
        }
        if command == "endif" {
            return;
        }
        branch.live = !branch.settled
            && match command {
                "else" => true,
                "ifdef" | "elifdef" => self.macros.is_defined(condition.word(0)),
                "ifndef" | "elifndef" => !self.macros.is_defined(condition.word(0)),
                _ => self.holds(condition),
            };
        branch.settled |= branch.live;
        if !branch.outer_dead {
            branch.dead_from = span.start;
        }
        self.branches.push(branch);
    }

    fn holds(&self, condition: &[Token]) -> bool {
        let tested = with_truths(condition, |rest| {
            let (name, length) = if rest.word(1) == "(" { (2, 4) } else { (1, 2) };
            rest[0].is("defined").then(|| (self.macros.is_defined(rest.word(name)), length))
        });
        // A name that is left over counts as 0, together with any arguments.
        let numbers = with_truths(&self.macros.expand(tested), |rest| {
            let length = || {
                rest.parenthesised(1)
                    .map_or(if rest.word(1) == "(" { rest.len() } else { 1 }, |(_, after)| after)
            };
            let is_left = rest[0].is_name() && super::kept_number(&rest[0].text).is_none();
            is_left.then(|| (rest[0].is("true"), length()))
        });
        expression::parse(&numbers, false, &Nothing).constant().is_some_and(|value| value != 0)
    }

    /// Opens a header. Call [`Self::leave`] after reading what this returns.
    pub fn enter(&mut self, name: &str, line: Span) -> Option<Vec<u8>> {
        if self.files.len() > limits::REFERENCE_DEPTH || self.header_bytes > limits::FILE_BYTES {
            return None;
        }
        let path = self.library.header(name, &self.files.last()?.0)?;
        if self.once.contains(&path) || self.files.iter().any(|(open, _)| *open == path) {
            return None;
        }
        let bytes = self.library.read(&path)?;
        // Opening counts too, so that small headers which include each other come to an end.
        self.header_bytes += bytes.len() + 1024;
        self.files.push((path, self.branches.len()));
        self.including.get_or_insert(line);
        Some(bytes)
    }

    pub fn leave(&mut self) {
        if let Some((_, depth)) = self.files.pop() {
            self.branches.truncate(depth);
        }
        if self.files.len() == 1 {
            self.including = None;
        }
    }

    /// Expands the macros in code.
    pub fn expand(&mut self, tokens: Vec<Token>) -> Vec<Token> {
        let is_plain =
            |it: &&Token| it.is_name() && !it.foreign && !self.macros.is_defined(&it.text);
        let named = tokens.iter().filter(|_| self.macros.keeps_numbers);
        let has_macro = named.clone().any(|it| it.is_name() && self.macros.is_defined(&it.text));
        let named: Vec<Token> = named.filter(|_| has_macro).filter(is_plain).cloned().collect();
        let output = self.macros.expand(tokens);
        let mut kept: HashMap<&str, Vec<Span>> = HashMap::default();
        for token in output.iter().filter(|it| has_macro && it.is_name()) {
            kept.entry(&token.text).or_default().push(token.span);
        }
        kept.values_mut().for_each(|spans| spans.sort_unstable());
        let is_dropped = |token: &&Token| {
            let spans = kept.get(token.text.as_str()).map_or(&[][..], Vec::as_slice);
            let before = &spans[..spans.partition_point(|it| it.start <= token.span.start)];
            !before.last().is_some_and(|it| it.contains(token.span))
        };
        self.layout.dropped.extend(named.iter().filter(is_dropped).map(|token| token.span));
        output
    }

    /// Marks tokens that come from a header.
    pub fn place(&self, tokens: &mut [Token]) {
        let Some(span) = self.including else { return };
        for token in tokens {
            (token.span, token.foreign) = (span, true);
        }
    }

    pub fn finish(mut self, file_length: usize) -> Layout {
        for group in
            std::mem::take(&mut self.branches).into_iter().filter_map(|branch| branch.group)
        {
            let start = self.layout.groups[group].start;
            self.layout.groups[group].end = file_length + 1;
            self.fault(
                Span::new(start, start + 1),
                "this `#if` has no `#endif`",
                "add it, or check whether the file was cut short",
            );
        }
        if self.macros.exhausted() {
            let message = "macros expand beyond the limit, so later ones stay unexpanded";
            self.fault(Span::default(), message, "run the preprocessor first, or split the file");
        }
        self.layout.macros.extend(self.macros.names().map(str::to_owned));
        self.layout
    }
}

/// Puts 0 or 1 wherever `truth` gives a value and the number of tokens that it stands for.
fn with_truths(tokens: &[Token], truth: impl Fn(&[Token]) -> Option<(bool, usize)>) -> Vec<Token> {
    let number = |value| Token::new(Kind::Number, if value { "1" } else { "0" }, Span::default());
    let mut output = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        let found = truth(&tokens[at..]);
        output.push(found.map_or_else(|| tokens[at].clone(), |(value, _)| number(value)));
        at += found.map_or(1, |(_, length)| length);
    }
    output
}
