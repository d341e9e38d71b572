//! Tokens, and ways to cut up a run of them.

use compact_str::CompactString;

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    Text,
    Punct,
    /// `%` in Fortran, `.` and `->` in C.
    Member,
    /// Stands for the directive of this index in a stream of C tokens.
    Directive(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: Kind,
    pub text: CompactString,
    pub span: Span,
    /// A blank comes before it.
    pub spaced: bool,
    /// It came out of a macro, and `span` is the invocation.
    pub expanded: bool,
    /// It came from a header, and `span` is the line that includes it.
    pub foreign: bool,
}

impl Token {
    pub fn new(kind: Kind, text: &str, span: Span) -> Self {
        Self { kind, text: text.into(), span, spaced: false, expanded: false, foreign: false }
    }

    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    pub fn is_name(&self) -> bool {
        self.kind == Kind::Name
    }

    /// 1 for an opening bracket, -1 for a closing one.
    pub fn nesting(&self) -> isize {
        match self.text.as_bytes() {
            [b'(' | b'[' | b'{'] => 1,
            [b')' | b']' | b'}'] => -1,
            _ => 0,
        }
    }

    pub fn fold_case(&mut self) {
        let has_upper = self.text.bytes().any(|byte| byte.is_ascii_uppercase());
        if self.kind != Kind::Text && has_upper && !self.text.contains("$$") {
            self.text.as_mut_str().make_ascii_lowercase();
        }
    }
}

/// Operations on a run of tokens. None panics on an index that is out of range.
pub trait Tokens {
    /// The text at `at`; empty past the end.
    fn word(&self, at: usize) -> &str;
    fn name_at(&self, at: usize) -> Option<&str>;
    fn from(&self, at: usize) -> &[Token];
    fn between(&self, start: usize, end: usize) -> &[Token];
    /// The bracket that closes the one at `open`.
    fn closing(&self, open: usize) -> Option<usize>;
    /// What the parentheses at `open` hold, and the index after them.
    fn parenthesised(&self, open: usize) -> Option<(&[Token], usize)>;
    /// The first `text` outside all brackets.
    fn find_outside(&self, text: &str) -> Option<usize>;
    /// The pieces between each `separator` outside all brackets; none for no tokens.
    fn split_outside(&self, separator: &str) -> Vec<&[Token]>;
    fn span(&self) -> Span;
    /// The text on one line.
    fn spell(&self) -> String;
    /// The distinct names that could be variables.
    fn mentioned(&self) -> Vec<String>;
    /// Each name that does not follow a member operator, with its index.
    fn roots(&self) -> impl Iterator<Item = (usize, &Token)>;
}

impl Tokens for [Token] {
    fn word(&self, at: usize) -> &str {
        self.get(at).map_or("", |token| &token.text)
    }

    fn name_at(&self, at: usize) -> Option<&str> {
        self.get(at).filter(|token| token.is_name()).map(|token| token.text.as_str())
    }

    fn from(&self, at: usize) -> &[Token] {
        self.get(at..).unwrap_or_default()
    }

    fn between(&self, start: usize, end: usize) -> &[Token] {
        self.get(start..end).unwrap_or_default()
    }

    fn closing(&self, open: usize) -> Option<usize> {
        self.get(open).filter(|token| token.nesting() > 0)?;
        let mut depth = 0;
        let closes = |token: &Token| {
            depth += token.nesting();
            depth == 0
        };
        self[open..].iter().position(closes).map(|length| open + length)
    }

    fn parenthesised(&self, open: usize) -> Option<(&[Token], usize)> {
        let close = (self.word(open) == "(").then(|| self.closing(open))??;
        Some((&self[open + 1..close], close + 1))
    }

    fn find_outside(&self, text: &str) -> Option<usize> {
        let mut depth = 0;
        self.iter().position(|token| {
            let found = depth == 0 && token.is(text);
            depth += token.nesting();
            found
        })
    }

    fn split_outside(&self, separator: &str) -> Vec<&[Token]> {
        let mut pieces = Vec::new();
        let mut rest = self;
        while let Some(at) = rest.find_outside(separator) {
            pieces.push(&rest[..at]);
            rest = &rest[at + 1..];
        }
        if !self.is_empty() {
            pieces.push(rest);
        }
        pieces
    }

    fn span(&self) -> Span {
        self.first()
            .zip(self.last())
            .map(|(first, last)| first.span.to(last.span))
            .unwrap_or_default()
    }

    fn spell(&self) -> String {
        let mut text = String::new();
        for token in self {
            if token.spaced && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(&token.text);
        }
        text
    }

    fn mentioned(&self) -> Vec<String> {
        let mut names: Vec<String> =
            self.roots().map(|(_, token)| token.text.to_string()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn roots(&self) -> impl Iterator<Item = (usize, &Token)> {
        let is_member = |at: usize| at > 0 && self[at - 1].kind == Kind::Member;
        self.iter().enumerate().filter(move |&(at, token)| token.is_name() && !is_member(at))
    }
}
