//! Parsing files that refer to each other.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::fortran::{self, Scopes};
use crate::gather::Findings;
use crate::guard::{self, Spelling};
use crate::host::HostCode;
use crate::options::UNIFIED_MEMORY;
use crate::{Diagnostic, Language, LineIndex, ParseOptions, Region, SourceFile, Span, c, limits};

/// Supplies the other files that a source file refers to.
pub trait Library: Send + Sync {
    /// The file that `#include "name"` in `from` means.
    fn header(&self, name: &str, from: &Path) -> Option<PathBuf>;
    /// The file that defines a Fortran module, whose name comes in lower case.
    fn module(&self, name: &str, from: &Path) -> Option<PathBuf>;
    fn read(&self, path: &Path) -> Option<Vec<u8>>;
}

struct Alone;

impl Library for Alone {
    fn header(&self, _name: &str, _from: &Path) -> Option<PathBuf> {
        None
    }

    fn module(&self, _name: &str, _from: &Path) -> Option<PathBuf> {
        None
    }

    fn read(&self, _path: &Path) -> Option<Vec<u8>> {
        None
    }
}

/// Parses one file by itself: what its headers and other files' modules declare stays unknown.
/// Never fails; see [`SourceFile::diagnostics`].
pub fn parse(path: &Path, bytes: Vec<u8>, options: &ParseOptions) -> SourceFile {
    Project::new(Alone, options).parse(path, bytes)
}

type ModuleFile = Arc<OnceLock<Option<Arc<Scopes>>>>;

/// Parses files with the help of a [`Library`], reading each Fortran module once. Clones are cheap
/// and share what was read.
#[derive(Clone)]
pub struct Project {
    pub(crate) library: Arc<dyn Library>,
    pub(crate) options: Arc<ParseOptions>,
    /// Those that `modules` are read with.
    module_options: Arc<ParseOptions>,
    modules: Arc<Mutex<HashMap<PathBuf, ModuleFile>>>,
    /// Macros for whole numbers stay names.
    pub(crate) keeps_numbers: bool,
}

/// How a file was parsed, so that a changed copy can be parsed in the same way.
#[derive(Clone)]
pub struct Origin {
    project: Project,
    path: PathBuf,
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.project.options.fmt(f)
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.project.options == other.project.options
    }
}

impl SourceFile {
    /// Parses a changed text of this file with the same options, headers and modules.
    pub fn reparse(&self, bytes: Vec<u8>) -> SourceFile {
        let Origin { project, path } = &self.origin;
        SourceFile { path: self.path.clone(), ..project.parse(path, bytes) }
    }

    /// `text`, a changed copy of a region, with the conditions of the region's guard around each
    /// directive that lacks them.
    pub fn guarded(&self, region: &Region, text: Vec<u8>) -> Vec<u8> {
        let sentinel = self.slice(region.directive.sentinel);
        let spelling = Spelling { language: self.language, sentinel };
        match &region.guard.conditions[..] {
            [] => text,
            _ => guard::protect(&text, spelling, &region.guard, self.line_end),
        }
    }

    /// The options give host and device one copy of what is allocated.
    pub fn has_unified_memory(&self) -> bool {
        self.origin.project.options.macros.iter().any(|(name, _)| name == UNIFIED_MEMORY)
    }

    /// The major version of GCC that the options name, if they name GCC.
    pub fn gcc_version(&self) -> Option<u32> {
        let mut macros = self.origin.project.options.macros.iter().rev();
        macros.find(|(name, _)| name == "__GNUC__")?.1.as_ref()?.parse().ok()
    }

    /// Reads the file anew for all its procedures. Each also looks up the names in `wanted`, and
    /// has those that are declared in its sight among its variables.
    pub fn host_code(&self, wanted: &[String]) -> HostCode {
        let project = Project { keeps_numbers: true, ..self.origin.project.clone() };
        match self.language {
            _ if self.diagnostics.iter().any(|diagnostic| diagnostic.fatal) => HostCode::default(),
            Language::C | Language::Cpp => c::host_code(self, &self.origin.path, &project, wanted),
            _ => fortran::host_code(self, &self.origin.path, &project, wanted),
        }
    }

    /// This file as it would be with one more macro defined.
    pub fn with_macro(&self, name: &str) -> SourceFile {
        let Origin { project, path } = &self.origin;
        let mut project = project.clone();
        Arc::make_mut(&mut project.options).define(name);
        SourceFile { path: self.path.clone(), ..project.parse(path, self.bytes.clone()) }
    }
}

impl Project {
    pub fn new(library: impl Library + 'static, options: &ParseOptions) -> Self {
        Self {
            library: Arc::new(library),
            options: Arc::new(options.clone()),
            module_options: Arc::new(options.clone()),
            modules: Arc::default(),
            keeps_numbers: false,
        }
    }

    pub fn parse(&self, path: &Path, bytes: Vec<u8>) -> SourceFile {
        let refusal = refusal(path, &bytes);
        let text = if refusal.is_some() { &[] } else { &bytes[..] };
        let language = self.language(path, text);
        let lines = LineIndex::new(text);
        let mut found = match language {
            _ if refusal.is_some() => Findings::default(),
            Language::C | Language::Cpp => c::read(path, text, &lines, language, self),
            _ => fortran::read(path, text, &lines, language, self),
        };
        let inactive_regions = found.inactive_regions(text, &lines);
        let located = |(span, message, help): (Span, String, String), fatal| Diagnostic {
            span,
            line: lines.line_of(span.start),
            message,
            help,
            fatal,
        };
        let mut diagnostics: Vec<_> =
            found.layout.faults.into_iter().map(|fault| located(fault, false)).collect();
        diagnostics.extend(
            refusal.map(|(message, help)| located((Span::default(), message, help.into()), true)),
        );
        diagnostics.sort_by_key(|diagnostic| diagnostic.span);
        found.regions.sort_by_key(|region| region.span);
        found.directives.sort_by_key(|directive| directive.span);
        found.functions.sort_by_key(|function| function.span);
        let carriage_returns = text.windows(2).filter(|pair| pair == b"\r\n").count();
        SourceFile {
            path: path.to_owned(),
            language,
            line_end: if 2 * carriage_returns >= lines.count() as usize { "\r\n" } else { "\n" },
            column_limit: self.column_limit(language),
            regions: found.regions,
            inactive_regions,
            directives: found.directives,
            routines: found.routines,
            functions: found.functions,
            diagnostics,
            origin: Origin { project: self.clone(), path: path.to_owned() },
            lines,
            bytes,
        }
    }

    fn language(&self, path: &Path, bytes: &[u8]) -> Language {
        let by_name = Language::of_path(path).unwrap_or(Language::C);
        let is_header =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("h"));
        let is_fortran = by_name.is_fortran() || is_header && fortran::has_sentinel(bytes);
        let looks_fixed = || by_name != Language::FortranFree && !fortran::looks_free(bytes);
        match self.options.fixed_form.unwrap_or_else(|| is_fortran && looks_fixed()) {
            _ if !is_fortran => by_name,
            true => Language::FortranFixed,
            false => Language::FortranFree,
        }
    }

    pub(crate) fn column_limit(&self, language: Language) -> Option<usize> {
        let limit = match language {
            Language::FortranFixed => self.options.fixed_line_length.unwrap_or(72),
            Language::FortranFree => self.options.free_line_length.unwrap_or(132),
            Language::C | Language::Cpp => 0,
        };
        (limit > 0).then_some(limit)
    }

    /// The declarations of the file that defines a module.
    pub(crate) fn module_file(&self, name: &str, from: &Path) -> Option<Arc<Scopes>> {
        let path = self.library.module(name, from)?;
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = modules.entry(path.clone()).or_default().clone();
        drop(modules);
        let read = || {
            let bytes = self.library.read(&path).filter(|bytes| refusal(&path, bytes).is_none())?;
            let project =
                Self { options: self.module_options.clone(), keeps_numbers: false, ..self.clone() };
            let language = project.language(&path, &bytes);
            Some(Arc::new(fortran::read_modules(&path, &bytes, language, &project)))
        };
        slot.get_or_init(read).clone()
    }
}

/// Why a file is not read, and what to do about it.
fn refusal(path: &Path, bytes: &[u8]) -> Option<(String, &'static str)> {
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
