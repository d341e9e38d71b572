//! Telling source files apart by name, and spotting directives without parsing.

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    C,
    Cpp,
    Fortran,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::C, Self::Cpp, Self::Fortran];

    /// The language of a file that is compiled, and not merely included.
    pub fn of(path: &Path) -> Option<Self> {
        if path.extension()? == "C" {
            return Some(Self::Cpp);
        }
        match extension(path).as_str() {
            "c" => Some(Self::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" => Some(Self::Cpp),
            "f" | "for" | "ftn" | "fpp" | "f77" | "f90" | "f95" | "f03" | "f08" | "f18" => {
                Some(Self::Fortran)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::C => "C",
            Self::Cpp => "C++",
            Self::Fortran => "Fortran",
        })
    }
}

/// In lower case, and empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether a file is compiled or included.
pub(crate) fn is_source(path: &Path) -> bool {
    const INCLUDED: [&str; 12] =
        ["h", "hh", "hpp", "hxx", "h++", "inc", "incf", "inl", "tpp", "ipp", "fh", "fypp"];
    Language::of(path).is_some() || INCLUDED.contains(&extension(path).as_str())
}

pub(crate) fn holds_directives(text: &[u8]) -> bool {
    static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)[!c*]\$acc\b|pragma(?:\s|\\\r?\n|/\*.*?\*/|\(\s*")*acc\b"#).unwrap()
    });
    DIRECTIVE.is_match(text)
}
