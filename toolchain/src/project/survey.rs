//! What building a source file takes, read off its text without parsing it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::Language;
use crate::compiler::Dialect;
use crate::language::extension;

/// The C++ and Fortran extensions that need no `-x`, in exactly these cases.
const KNOWN_TO_GCC: [&str; 23] = [
    "C", "cc", "cp", "cpp", "CPP", "cxx", "c++", "f", "F", "for", "FOR", "ftn", "FTN", "fpp",
    "FPP", "f90", "F90", "f95", "F95", "f03", "F03", "f08", "F08",
];

macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).unwrap());
        &*PATTERN
    }};
}

fn captures(pattern: &Regex, text: &[u8]) -> Vec<String> {
    let found = pattern.captures_iter(text).filter_map(|c| c.iter().skip(1).flatten().next());
    found.map(|name| String::from_utf8_lossy(name.as_bytes()).into_owned()).collect()
}

fn lower_case(names: Vec<String>) -> Vec<String> {
    names.iter().map(|name| name.to_lowercase()).collect()
}

/// The files named by `#include` and by Fortran's `include`.
pub(super) fn includes(text: &[u8]) -> Vec<String> {
    let include =
        pattern!(r#"(?im-u)^(?:\xEF\xBB\xBF)?[ \t]*#?[ \t]*include[ \t]*["'<]([^"'>\n]+)"#);
    captures(include, text)
}

/// String literals that could be a file's name.
pub(super) fn literals(text: &[u8]) -> Vec<String> {
    captures(pattern!(r#"(?-u)"([^"\n]{1,200})"|'([^'"\n]{2,200})'"#), text)
}

pub(super) fn reads_stdin(text: &[u8]) -> bool {
    pattern!(
        r"(?ix-u) \b (?: scanf | getchar | stdin | STDIN_FILENO | input_unit ) \b | \bcin \s* [>.,)]
        | \bread \s* (?: \* | \( \s* (?:unit\s*=\s*)? [*5] \s* [,)] )"
    )
    .is_match(text)
}

pub(super) fn modules_defined(text: &[u8]) -> Vec<String> {
    let module = pattern!(
        r"(?imx-u) ^ (?:\xEF\xBB\xBF)? [\ \t]*
          (?: module [\ \t]+ (\w+) [\ \t\r]* (?:$|!|;) | submodule [\ \t]* \([^)]*\) [\ \t]* (\w+) )"
    );
    lower_case(captures(module, text))
}

pub(super) fn modules_used(text: &[u8]) -> Vec<String> {
    let used = pattern!(
        r"(?imx-u) (?:^|;) [\ \t]* (?:!\$[\ \t]+)?
          (?: use (?: [\ \t]+ | [\ \t]* (?:,[\ \t]*non_intrinsic[\ \t]*)? :: [\ \t]* ) (\w+)
            | submodule [\ \t]* \( (?:[^:)]*:)? [\ \t]* (\w+) )"
    );
    lower_case(captures(used, text))
}

pub(super) fn has_main(text: &[u8], language: Language) -> bool {
    match language {
        Language::Fortran => pattern!(r"(?im-u)^(?:\xEF\xBB\xBF)?[ \t]*program[ \t]+\w"),
        _ => pattern!(r"(?m-u)^(?:\xEF\xBB\xBF)?[ \t]*(?:(?:int|void|auto)\s+)?main\s*\("),
    }
    .is_match(text)
}

/// MPI under `#if` is optional, and left to the user's `--compiler mpicc`.
pub(super) fn needs_mpi(text: &[u8]) -> bool {
    let line = pattern!(
        r#"(?imx-u) ^ [\ \t]* (?: (\#[\ \t]*if) | (\#[\ \t]*endif)
          | \#?[\ \t]* include [\ \t]* ["'<] mpif?\.h | use [\ \t]+ mpi(?:_f08)?\b )"#
    );
    let mut depth = 0;
    line.captures_iter(text).any(|found| {
        let step = i32::from(found.get(1).is_some()) - i32::from(found.get(2).is_some());
        depth += step;
        step == 0 && depth == 0
    })
}

/// The floating-point types that a project's files declare.
#[derive(Default)]
pub(super) struct Precisions {
    single: bool,
    kinds_used: BTreeSet<String>,
    /// Whether each name was given a double-precision kind wherever it was given one.
    kinds_defined: BTreeMap<String, bool>,
}

impl Precisions {
    pub fn read(&mut self, text: &[u8]) {
        let real = pattern!(
            r"(?imx-u) \bfloat\b | ^[\ \t]* (?:real|complex) \b
              (?: [\ \t]* (?: \*[\ \t]*(8|16) | \( [\ \t]* (?:kind[\ \t]*=[\ \t]*)? (\w+) ) )?"
        );
        let name =
            |found: regex::bytes::Match| String::from_utf8_lossy(found.as_bytes()).to_lowercase();
        for found in real.captures_iter(text) {
            self.kinds_used.extend(found.get(2).map(name));
            self.single |= found.get(1).or(found.get(2)).is_none();
        }
        let kind = pattern!(
            r"(?imx-u) (\w+) [\ \t]* =>? [\ \t]*
              (?: ( kind\([\d.]+d[-+]?\d\) | selected_real_kind\((?:p=)?(?:[7-9]|\d\d) | real64\b | 8\b )
                | kind\( | selected_real_kind | real32 | 4\b | sp\b )"
        );
        for found in kind.captures_iter(text) {
            let defined = found.get(1).map(name).unwrap_or_default();
            *self.kinds_defined.entry(defined).or_insert(true) &= found.get(2).is_some();
        }
    }

    /// Errs towards no.
    pub fn double_only(&self) -> bool {
        let is_double = |kind: &String| {
            ["8", "16", "real64", "c_double"].contains(&kind.as_str())
                || self.kinds_defined.get(kind) == Some(&true)
        };
        !self.single && self.kinds_used.iter().all(is_double)
    }
}

pub(super) fn dialects(path: &Path, text: &[u8], language: Language) -> Vec<Dialect> {
    let unknown_name = !path.extension().is_some_and(|own| KNOWN_TO_GCC.iter().any(|e| own == *e));
    let mut dialects = Vec::new();
    let mut need = |dialect, needed| dialects.extend(Some(dialect).filter(|_| needed));
    match language {
        Language::C => {}
        Language::Cpp => {
            let defined = pattern!(r"(?-u)#\s*define\s+restrict\b").is_match(text);
            need(Dialect::Restrict, pattern!(r"(?-u)[*&]\s*restrict\b").is_match(text) && !defined);
            need(Dialect::Spelled(language), unknown_name);
        }
        Language::Fortran => {
            let fixed_name = ["f", "for", "ftn", "fpp", "f77"].contains(&extension(path).as_str());
            // Fixed form allows only labels and comments before column 6.
            let looks_free = pattern!(r"(?im-u)^(?:[abe-z]| {1,4}[a-z])").is_match(text);
            let free = !fixed_name || looks_free;
            need(Dialect::Spelled(language), unknown_name);
            need(Dialect::FreeForm, free && (fixed_name || unknown_name));
            need(Dialect::Preprocessed, pattern!(r"(?m-u)^#[ \t]*[a-z]").is_match(text));
            let long = pattern!(r"(?im-u)^(?:[ \t]*!\$acc[^!\n]{127}|[^!\n]{132})[^!\r\n]");
            need(Dialect::LongLines, free && long.is_match(text));
            need(Dialect::LooseArguments, pattern!(r"(?i-u)mpif\.h").is_match(text));
        }
    }
    dialects
}
