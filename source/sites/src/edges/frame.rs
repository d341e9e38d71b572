//! The lines before and after a run's statements, built from the outside in.

use std::ops::Range;

use acctune_loops::write::{Item, Style, Wording};
use acctune_source::{Edit, SourceFile};

use super::flags::Flags;
use super::run::Run;
use crate::data::facts::span_of;
use crate::text::lines::line_start;

pub struct Frame<'s> {
    style: &'s Style,
    /// Of what comes next inside it.
    pub indent: String,
    opening: String,
    closing: String,
}

impl<'s> Frame<'s> {
    pub fn new(style: &'s Style, indent: &str) -> Self {
        Self { style, indent: indent.into(), opening: String::new(), closing: String::new() }
    }

    /// Sets the flags. `has_label`: a jump might pass C's declarations, or a label stand before them.
    pub fn flags(&mut self, flags: &Flags, has_label: bool) {
        if has_label && !self.style.fortran() && !flags.names().is_empty() {
            self.nest("{", "}");
        }
        self.opening += &flags.statements(self.style, &self.indent);
    }

    pub fn gate(&mut self, condition: &str) {
        let word = |word| self.style.keyword(word);
        match self.style.fortran() {
            true => self
                .nest(&format!("{} ({condition}) {}", word("if"), word("then")), &word("end if")),
            false => self.nest(&format!("if ({condition}) {{"), "}"),
        }
    }

    fn nest(&mut self, open: &str, close: &str) {
        self.opening += &self.style.statement(&self.indent, open);
        self.closing.insert_str(0, &self.style.statement(&self.indent, close));
        self.indent += &self.style.step;
    }

    fn directive(&self, name: &'static str, items: impl Iterator<Item = String>) -> String {
        let wording = Wording { name, items: items.map(Item::from).collect() };
        wording.line(self.style, self.style.margin.as_ref().unwrap_or(&self.indent))
    }

    /// Each gang takes the part that has its number.
    pub fn region(
        &mut self,
        index: Option<&str>,
        parts: usize,
        clauses: impl Iterator<Item = String>,
    ) {
        let (style, word) = (self.style, |word: &str| self.style.keyword(word));
        let Some(index) = index else {
            self.opening += &self.directive("parallel", clauses);
            return match style.fortran() {
                true => self.closing.insert_str(0, &self.directive("end parallel", [].into_iter())),
                false => self.nest("{", "}"),
            };
        };
        self.opening += &self.directive("parallel loop", [word("gang")].into_iter().chain(clauses));
        if style.fortran() {
            self.nest(&format!("{} {index} = 1, {parts}", word("do")), &word("end do"));
            self.nest(&format!("{} ({index})", word("select case")), &word("end select"));
        } else {
            self.nest(&format!("for (int {index} = 1; {index} <= {parts}; {index}++) {{"), "}");
            self.nest(&format!("switch ({index}) {{"), "}");
        }
    }

    pub fn around(&self, file: &SourceFile, run: &Run, parts: &[Range<usize>]) -> Vec<Edit> {
        let (style, has_cases) = (self.style, parts.len() > 1);
        let outer = self.indent.strip_suffix(&style.step).unwrap_or_default();
        let lines =
            |part: &Range<usize>| file.lines.whole_lines(span_of(&run.statements[part.clone()]));
        let (mut start, mut edits) = (lines(&parts[0]).start, Vec::new());
        edits.push(Edit::insert(start, self.opening.clone()));
        for (number, part) in (1..).zip(parts).filter(|_| has_cases) {
            let label = if style.fortran() {
                format!("{} ({number})", style.keyword("case"))
            } else {
                format!("case {number}:")
            };
            edits.push(Edit::insert(start, style.statement(outer, &label)));
            let end = lines(part).end;
            edits.extend(
                (!style.fortran())
                    .then(|| Edit::insert(end, style.statement(&self.indent, "break;"))),
            );
            // The next case begins with its comments.
            let blanks = file.bytes[end..].iter().take_while(|it| it.is_ascii_whitespace()).count();
            start = line_start(file, end + blanks).max(end);
        }
        edits.push(Edit::insert(lines(&(0..run.statements.len())).end, self.closing.clone()));
        edits
    }
}
