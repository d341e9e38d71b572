//! Telling Fortran statements apart.

use crate::Span;
use crate::text::{Kind, Token, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    Do,
    If,
    Select,
    Where,
    Forall,
    Associate,
    Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// With the index of its `=`.
    Assignment(usize),
    Open(Block),
    /// `else`, `else if`, `case`, `elsewhere`.
    Arm(Block),
    Close(Block),
    Other,
}

/// Pairs of keywords that may be written as one word.
const JOINED: &[(&str, &[&str])] = &[
    (
        "end",
        &[
            "do",
            "if",
            "select",
            "where",
            "forall",
            "associate",
            "block",
            "subroutine",
            "function",
            "module",
            "submodule",
            "program",
            "procedure",
            "interface",
            "type",
            "enum",
            "blockdata",
        ],
    ),
    ("else", &["if", "where"]),
    ("select", &["case", "type", "rank"]),
    ("double", &["precision", "complex"]),
    ("go", &["to"]),
    ("block", &["data"]),
];

pub struct Statement {
    pub label: Option<u32>,
    /// The construct name before a colon.
    pub name: Option<String>,
    /// Without label and name, and with `enddo` and its kin as two words.
    pub tokens: Vec<Token>,
    pub span: Span,
    pub form: Form,
    /// A `;` joins it to another statement.
    pub shares_line: bool,
    /// For one that opens a block or an arm, the item that starts the next arm or closes the block.
    pub next: Option<usize>,
}

impl Statement {
    pub fn new(mut tokens: Vec<Token>, fixed: bool, shares_line: bool) -> Self {
        let span = tokens.span();
        let label = tokens.word(0).parse().ok().inspect(|_| drop(tokens.remove(0)));
        let is_named = tokens.name_at(0).is_some() && tokens.word(1) == ":";
        let name = is_named
            .then(|| tokens.drain(..2).next())
            .flatten()
            .map(|token| token.text.to_string());
        if fixed {
            separate_do(&mut tokens);
        }
        let form = assignment(&tokens).map(Form::Assignment).unwrap_or_else(|| {
            separate_keywords(&mut tokens);
            classify(&tokens)
        });
        Self { label, name, tokens, span, form, shares_line, next: None }
    }

    /// For `do 10 i = …`, the label; and the tokens after it.
    pub fn loop_control(&self) -> (Option<u32>, &[Token]) {
        let label = self.tokens.word(1).parse().ok();
        let rest = self.tokens.from(1 + usize::from(label.is_some()));
        (label, rest.from(usize::from(rest.word(0) == ",")))
    }

    /// `else`, `case default`, or an `elsewhere` without a mask.
    pub fn is_default_arm(&self) -> bool {
        matches!(self.form, Form::Arm(_)) && !self.tokens.iter().any(|token| token.is("("))
    }
}

/// The index of the `=` that follows a variable at the start.
pub fn assignment(tokens: &[Token]) -> Option<usize> {
    tokens.name_at(0)?;
    let mut at = 1;
    loop {
        at = match tokens.word(at) {
            "=" => return Some(at),
            "%" => at + 2,
            "(" | "[" => tokens.closing(at)? + 1,
            _ => return None,
        };
    }
}

fn split_first(tokens: &mut Vec<Token>, at: usize, length: usize, kind: Kind) {
    let rest = Token { text: tokens[at].text[length..].into(), kind, ..tokens[at].clone() };
    tokens[at].text.truncate(length);
    tokens.insert(at + 1, rest);
}

fn separate_keywords(tokens: &mut Vec<Token>) {
    for (first, seconds) in JOINED {
        if tokens.word(0).strip_prefix(first).is_some_and(|rest| seconds.contains(&rest)) {
            return split_first(tokens, 0, first.len(), Kind::Name);
        }
    }
}

/// Fixed form needs no blanks in `DO10I=1,N`.
fn separate_do(tokens: &mut Vec<Token>) {
    let first = tokens.word(0);
    if first.len() <= 2
        || !first.starts_with("do")
        || tokens.word(1) != "="
        || tokens.find_outside(",").is_none()
    {
        return;
    }
    let digits = first[2..].bytes().take_while(u8::is_ascii_digit).count();
    split_first(tokens, 0, 2, if digits > 0 { Kind::Number } else { Kind::Name });
    if digits > 0 {
        split_first(tokens, 1, digits, Kind::Name);
    }
}

fn classify(tokens: &[Token]) -> Form {
    let after = tokens.parenthesised(1).map(|(_, after)| tokens.from(after));
    match (tokens.word(0), tokens.word(1)) {
        (_, "=>" | "%") => Form::Other,
        ("do", _) => Form::Open(Block::Do),
        ("if", _) if after.is_some_and(|rest| rest.len() == 1 && rest[0].is("then")) => {
            Form::Open(Block::If)
        }
        ("select", "case" | "type" | "rank") => Form::Open(Block::Select),
        ("where", _) if after.is_some_and(<[Token]>::is_empty) => Form::Open(Block::Where),
        ("forall", _) if after.is_some_and(<[Token]>::is_empty) => Form::Open(Block::Forall),
        ("associate", "(") => Form::Open(Block::Associate),
        ("block", "") => Form::Open(Block::Scope),
        ("else", "where") => Form::Arm(Block::Where),
        ("else", _) => Form::Arm(Block::If),
        ("case" | "rank", "(" | "default") | ("type" | "class", "is") | ("class", "default") => {
            Form::Arm(Block::Select)
        }
        ("end", "do") => Form::Close(Block::Do),
        ("end", "if") => Form::Close(Block::If),
        ("end", "select") => Form::Close(Block::Select),
        ("end", "where") => Form::Close(Block::Where),
        ("end", "forall") => Form::Close(Block::Forall),
        ("end", "associate") => Form::Close(Block::Associate),
        ("end", "block") if tokens.word(2) != "data" => Form::Close(Block::Scope),
        _ => Form::Other,
    }
}

/// `end`, `end subroutine` and the like.
pub fn ends_unit(tokens: &[Token]) -> bool {
    let units = [
        "",
        "subroutine",
        "function",
        "module",
        "submodule",
        "program",
        "procedure",
        "block",
        "blockdata",
    ];
    tokens.word(0) == "end" && units.contains(&tokens.word(1))
}
