//! What a scanner needs besides a file's text, and which files it is given at all.

use std::path::Path;
use std::sync::Arc;

use crate::fortran::{has_sentinel, looks_free};
use crate::library::Library;
use crate::{Language, ParseOptions, limits};

#[derive(Clone)]
pub struct Setup {
    pub library: Arc<dyn Library>,
    pub options: Arc<ParseOptions>,
    /// Macros for whole numbers stay names.
    pub keeps_numbers: bool,
    /// Fortran's assignments and calls are left out, since only the declarations are wanted.
    pub skips_work: bool,
}

impl Setup {
    pub fn language(&self, path: &Path, bytes: &[u8]) -> Language {
        let by_name = Language::of_path(path).unwrap_or(Language::C);
        let is_header =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("h"));
        let is_fortran = by_name.is_fortran() || is_header && has_sentinel(bytes);
        let looks_fixed = || by_name != Language::FortranFree && !looks_free(bytes);
        match self.options.fixed_form.unwrap_or_else(|| is_fortran && looks_fixed()) {
            _ if !is_fortran => by_name,
            true => Language::FortranFixed,
            false => Language::FortranFree,
        }
    }

    pub fn column_limit(&self, language: Language) -> Option<usize> {
        let limit = match language {
            Language::FortranFixed => self.options.fixed_line_length.unwrap_or(72),
            Language::FortranFree => self.options.free_line_length.unwrap_or(132),
            Language::C | Language::Cpp => 0,
        };
        (limit > 0).then_some(limit)
    }
}

/// Why a file is not read, and what to do about it.
pub fn refusal(path: &Path, bytes: &[u8]) -> Option<(String, &'static str)> {
    if Language::of_path(path).is_none() {
        let help = "give it a usual extension, such as .c, .cpp, .f90 or .f";
        Some(("the name does not tell which language the file is in".into(), help))
    } else if bytes.len() > limits::FILE_BYTES {
        let message = format!("the file is larger than {} MiB", limits::FILE_BYTES >> 20);
        Some((message, "move its OpenACC regions into a smaller file"))
    } else if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
        Some(("the file is in UTF-16, which compilers do not read".into(), "save it as UTF-8"))
    } else if bytes.iter().take(4096).any(|&byte| byte == 0) {
        Some((
            "the file holds zero bytes, so it is not source text".into(),
            "name the source file, saved as UTF-8",
        ))
    } else if bytes.contains(&b'\r')
        && !bytes.contains(&b'\n')
        && bytes.trim_ascii_end().contains(&b'\r')
    {
        Some((
            "lines end in a bare carriage return".into(),
            "save the file with LF or CRLF line ends",
        ))
    } else {
        None
    }
}
