//! A parsed file.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Directive, LineIndex, Region, Span};
use crate::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    C,
    Cpp,
    FortranFree,
    FortranFixed,
}

impl Language {
    pub fn is_fortran(self) -> bool {
        matches!(self, Self::FortranFree | Self::FortranFixed)
    }

    /// The language that a compiler would assume from the name, if it is a source file or a header.
    pub fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        if extension == "C" {
            return Some(Self::Cpp);
        }
        match extension.to_ascii_lowercase().as_str() {
            "c" | "h" => Some(Self::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "cu" => Some(Self::Cpp),
            "f90" | "f95" | "f03" | "f08" | "f18" | "cuf" | "fypp" => Some(Self::FortranFree),
            "f" | "for" | "ftn" | "f77" | "fpp" => Some(Self::FortranFixed),
            _ => None,
        }
    }
}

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

/// A compute construct that the preprocessor drops under the present options.
#[derive(Clone, Debug, PartialEq)]
pub struct InactiveRegion {
    pub line: u32,
    pub end_line: u32,
    pub directive: Directive,
    /// The line of the `#if`, `#elif` or `#else` that leaves it out.
    pub condition_line: u32,
    /// The macro that the condition asks for, where it is `#ifdef NAME` or `#if defined(NAME)`.
    pub wanted_macro: Option<String>,
}

/// A procedure that is compiled for the device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routine {
    pub name: String,
    pub level: RoutineLevel,
    /// Its directive, when that is in this file.
    pub span: Option<Span>,
}

/// The outermost level of parallelism that a routine uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RoutineLevel {
    Seq,
    Vector,
    Worker,
    Gang,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Without class or namespace.
    pub name: String,
    /// The Fortran module, or the C++ class or namespace.
    pub module: Option<String>,
    /// The Fortran procedure or program that contains this one.
    pub host: Option<String>,
    /// A Fortran main program.
    pub is_program: bool,
    /// A C or C++ function that takes numbers by value, and reads and writes no other memory.
    pub self_contained: bool,
    /// For each dummy argument of a Fortran procedure, whether it is an array.
    pub array_dummies: Vec<bool>,
    pub span: Span,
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
