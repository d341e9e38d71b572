//! A parsed file.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::model::{
    Directive, Function, InactiveRegion, Language, LineIndex, Region, Routine, Span,
};
use crate::project::Origin;

#[derive(Clone, Debug, PartialEq)]
pub struct SourceFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub language: Language,
    pub lines: LineIndex,
    /// `"\n"` or `"\r\n"`, whichever most lines end in.
    pub line_end: &'static str,
    /// The last column that the compiler reads; `None` where lines may be any length.
    pub column_limit: Option<usize>,
    /// Compute regions in live code, in file order.
    pub regions: Vec<Region>,
    /// Compute regions in `#if` branches that are not compiled.
    pub inactive_regions: Vec<InactiveRegion>,
    /// Every directive in live code, in file order.
    pub directives: Vec<Directive>,
    /// The `routine` directives of this file, and those elsewhere of procedures that it calls.
    pub routines: Vec<Routine>,
    /// The functions, subroutines and main programs that are defined here, in file order.
    pub functions: Vec<Function>,
    /// Every name that is a macro somewhere in it, by its own doing, a header's or an option's.
    pub macros: Arc<HashSet<String>>,
    pub diagnostics: Vec<Diagnostic>,
    pub origin: Origin,
}

impl SourceFile {
    pub fn slice(&self, span: Span) -> &[u8] {
        self.bytes.get(span.range()).unwrap_or_default()
    }

    /// The text as written, with any continuation marks and comments that lie within it.
    pub fn text(&self, span: Span) -> Cow<'_, str> {
        String::from_utf8_lossy(self.slice(span))
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.lines.line_of(offset)
    }

    /// The blanks and tabs that start the line which holds `offset`.
    pub fn indent_at(&self, offset: usize) -> &str {
        let line = self.slice(self.lines.span_of(self.line_of(offset)));
        let width = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        std::str::from_utf8(&line[..width]).unwrap_or_default()
    }

    /// What ends a directive that is written like this one: the `)` of a C macro, or nothing.
    pub fn directive_closer(&self, directive: &Directive) -> &'static str {
        let is_macro = !directive.generated && !self.slice(directive.sentinel).starts_with(b"#");
        if is_macro && !self.language.is_fortran() { ")" } else { "" }
    }

    pub fn routine(&self, name: &str) -> Option<&Routine> {
        self.routines.iter().find(|routine| routine.name == name)
    }
}

/// Something wrong with the file itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub span: Span,
    pub line: u32,
    pub message: String,
    /// The next step.
    pub help: String,
    /// The file was not read at all.
    pub fatal: bool,
}
