//! Prints the few statements and declarations that rewrites add, in C or Fortran.

use acctune_source::{Language, SourceFile};

use super::Style;

/// A variable that a rewrite adds.
#[derive(Clone, Debug)]
pub struct Temporary {
    pub name: String,
    pub spelling: String,
    pub length: Option<u32>,
}

impl Temporary {
    /// Named `name`, with a number added if the file has that word already.
    pub fn new(file: &SourceFile, name: &str, spelling: &str, length: Option<u32>) -> Self {
        let is_used = |name: &String| {
            let mut words = file.bytes.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
            words.any(|word| word.eq_ignore_ascii_case(name.as_bytes()))
        };
        // Fortran allows names of 63 characters.
        let stem: String = name
            .chars()
            .rev()
            .take(56)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .skip_while(|c| !c.is_alphabetic())
            .collect();
        let mut names = [stem.clone()].into_iter().chain((1..).map(|n| format!("{stem}_{n}")));
        Self {
            name: names.find(|name| !is_used(name)).unwrap_or_default(),
            spelling: spelling.to_owned(),
            length,
        }
    }
}

impl Style {
    fn simple(&self, indent: &str, text: &str) -> String {
        self.statement(indent, &format!("{text}{}", if self.fortran() { "" } else { ";" }))
    }

    pub fn assignment(&self, indent: &str, target: &str, value: &str) -> String {
        self.simple(indent, &format!("{target} = {value}"))
    }

    pub fn element(&self, array: &str, subscript: impl std::fmt::Display) -> String {
        if self.fortran() {
            format!("{array}({subscript})")
        } else {
            format!("{array}[{subscript}]")
        }
    }

    pub fn both(&self, a: &str, b: &str) -> String {
        format!("{a} {} {b}", self.keyword(if self.fortran() { ".and." } else { "&&" }))
    }

    pub fn either(&self, a: &str, b: &str) -> String {
        format!("{a} {} {b}", self.keyword(if self.fortran() { ".or." } else { "||" }))
    }

    /// An `if` around simple statements, which are given without C's semicolon.
    pub fn conditional(&self, indent: &str, condition: &str, statements: &[String]) -> String {
        let test = format!("{} ({condition})", self.keyword("if"));
        let inner = format!("{indent}{}", self.step);
        let body: String = statements.iter().map(|text| self.simple(&inner, text)).collect();
        let (open, close) = match (statements, self.fortran()) {
            ([only], true) => return self.statement(indent, &format!("{test} {only}")),
            // Unbraced, a following `else` could attach to it.
            (_, false) => ("{".to_owned(), "}".to_owned()),
            (_, true) => (self.keyword("then"), self.keyword("end if")),
        };
        self.statement(indent, &format!("{test} {open}")) + &body + &self.statement(indent, &close)
    }

    /// The first and last line of a loop over the subscripts of an array of `count` elements.
    pub fn counting(&self, indent: &str, index: &str, count: u32) -> (String, String) {
        let (open, close) = if self.fortran() {
            (format!("{} {index} = 1, {count}", self.keyword("do")), self.keyword("end do"))
        } else {
            (format!("for ({index} = 0; {index} < {count}; {index}++) {{"), "}".to_owned())
        };
        (self.statement(indent, &open), self.statement(indent, &close))
    }

    /// Moves lines one level to the right, except where columns carry meaning.
    pub fn indented(&self, text: Vec<u8>) -> Vec<u8> {
        if self.language == Language::FortranFixed {
            return text;
        }
        let shift = |line: &[u8]| {
            let flush = !line.first().is_some_and(|byte| b" \t".contains(byte))
                || line.trim_ascii().is_empty();
            [if flush { b"" } else { self.step.as_bytes() }, line].concat()
        };
        text.split_inclusive(|&byte| byte == b'\n').flat_map(shift).collect()
    }

    /// The lines that open a scope and declare the temporaries, and the line that closes it.
    pub fn scope_lines(&self, indent: &str, temporaries: &[Temporary]) -> (String, String) {
        let (open, close) = if self.fortran() { ("block", "end block") } else { ("{", "}") };
        let mut opening = self.statement(indent, &self.keyword(open));
        for alike in temporaries.chunk_by(|a, b| a.spelling == b.spelling) {
            let declarator = |t: &Temporary| {
                t.length.map_or_else(|| t.name.clone(), |n| self.element(&t.name, n))
            };
            let names: Vec<_> = alike.iter().map(declarator).collect();
            let separator = if self.fortran() { " :: " } else { " " };
            opening += &self
                .simple(indent, &format!("{}{separator}{}", alike[0].spelling, names.join(", ")));
        }
        (opening, self.statement(indent, &self.keyword(close)))
    }

    /// Puts `text` in a scope that declares the temporaries.
    pub fn scope(&self, indent: &str, temporaries: &[Temporary], mut text: Vec<u8>) -> Vec<u8> {
        if !text.ends_with(b"\n") {
            text.extend(self.line_end.bytes());
        }
        let (opening, closing) = self.scope_lines(indent, temporaries);
        [opening.into_bytes(), text, closing.into_bytes()].concat()
    }
}
