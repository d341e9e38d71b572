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
            join_names(&mut tokens);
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

/// The words that another word may follow, at the start of a statement or after a parenthesis.
const LEADING: &str = "abstract allocatable assign asynchronous attributes automatic bind block byte \
    call case character class common complex contiguous cycle data dimension do double doublecomplex \
    doubleprecision elemental else elseif elsewhere end endassociate endblock endblockdata enddo \
    endfile endforall endfunction endif endinterface endmodule endprocedure endprogram endselect \
    endsubmodule endsubroutine endtype endwhere entry enumerator error exit external final flush \
    function go goto implicit import impure in integer interface intrinsic logical module \
    non_recursive optional pause pointer precision print private procedure program protected public \
    pure rank read real record recursive return rewind backspace save select static stop subroutine \
    target then to type use value volatile blockdata";

/// Fixed form allows blanks inside a name, and a line break too.
fn join_names(tokens: &mut Vec<Token>) {
    // The first word of `total mass = 1` is no keyword, whatever it is. That of `do 10 i = 1, n` is.
    let is_word =
        |token: &Token| token.text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
    let head = tokens.iter().take_while(|token| is_word(token)).count().max(1) - 1;
    let assigns = (0..=head).any(|at| assignment(tokens.from(at)).is_some())
        && tokens.find_outside(",").is_none();
    let mut at = 0;
    while at + 1 < tokens.len() {
        let (own, next) = (&tokens[at], &tokens[at + 1]);
        let is_operand = at > 0 && tokens[at - 1].kind != Kind::Number && {
            let before = &tokens[at - 1];
            !(before.is_name() || before.is(")") || before.is("("))
        };
        let is_keyword =
            LEADING.split(' ').any(|word| own.is(word)) && (!is_operand || own.is("double"));
        if own.is_name()
            && is_word(next)
            && !next.text.is_empty()
            && (!is_keyword || assigns && at == 0)
        {
            let rest = tokens.remove(at + 1);
            tokens[at].text.push_str(&rest.text);
            tokens[at].span = tokens[at].span.to(rest.span);
        } else {
            at += 1;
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
