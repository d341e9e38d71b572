//! The languages that are read.

use std::path::Path;

use serde::Serialize;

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
