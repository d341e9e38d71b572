//! Prints the few statements and declarations that rewrites add, in C or Fortran.

use std::collections::BTreeSet;

use acctune_source::{Language, Region, SourceFile};

use super::{Style, Temporary};

impl Style {
    fn simple(&self, indent: &str, text: &str) -> String {
        self.statement(indent, &format!("{text}{}", if self.fortran() { "" } else { ";" }))
    }

    /// A line with its line end, which in C too goes on below where it is too long.
    pub fn wrapped(&self, indent: &str, text: &str) -> String {
        if self.fortran() || text.contains(['"', '\'']) || text.starts_with("for (") {
            return self.statement(indent, text);
        }
        let (mut done, mut line) = (String::new(), indent.to_owned());
        for word in text.split_inclusive(' ') {
            if line.len() + word.trim_end().len() > self.width && !line.trim().is_empty() {
                done.extend([line.trim_end(), self.line_end]);
                line = format!("{indent}{0}{0}", self.step);
            }
            line += word;
        }
        done + &line + self.line_end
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

    /// A Fortran declaration of each temporary, for the procedure around `region`.
    pub fn declarations(
        &self,
        file: &SourceFile,
        region: &Region,
        temporaries: &[Temporary],
    ) -> BTreeSet<String> {
        let function = region.function.as_ref().map_or(0, |function| function.span.start);
        let last = file.line_of(region.declaration_point.unwrap_or(function).saturating_sub(1));
        let is_code = |line: &u32| {
            let text = file.slice(file.lines.span_of(*line));
            text.windows(2).any(|pair| pair == b"::") && !text.starts_with(b"#")
        };
        let like = (file.line_of(function)..=last).rfind(is_code);
        let indent =
            like.map_or(self.step.as_str(), |line| file.indent_at(file.lines.span_of(line).start));
        let declare = |own: &Temporary| {
            self.statement(indent, &format!("{} :: {}", own.spelling, self.declarator(own)))
        };
        temporaries.iter().filter(|_| self.fortran()).map(declare).collect()
    }

    /// In C, the lines that open a scope and declare the temporaries, and the line that closes it.
    /// Fortran has none, since NVIDIA's compiler refuses a `block` inside any construct.
    pub fn scope_lines(&self, indent: &str, temporaries: &[Temporary]) -> (String, String) {
        if self.fortran() {
            return Default::default();
        }
        let mut opening = self.statement(indent, "{");
        for alike in temporaries.chunk_by(|a, b| a.spelling == b.spelling) {
            let names: Vec<_> = alike.iter().map(|own| self.declarator(own)).collect();
            opening += &self.simple(indent, &format!("{} {}", alike[0].spelling, names.join(", ")));
        }
        (opening, self.statement(indent, "}"))
    }

    fn declarator(&self, Temporary { name, length, .. }: &Temporary) -> String {
        length.map_or_else(|| name.clone(), |n| self.element(name, n))
    }

    /// Puts `text` in a C scope that declares the temporaries.
    pub fn scope(&self, indent: &str, temporaries: &[Temporary], mut text: Vec<u8>) -> Vec<u8> {
        if !text.ends_with(b"\n") {
            text.extend(self.line_end.bytes());
        }
        let (opening, closing) = self.scope_lines(indent, temporaries);
        [opening.into_bytes(), text, closing.into_bytes()].concat()
    }
}
