//! Parsing a file, and parsing it again in other ways.

use std::path::Path;
use std::sync::Arc;

use crate::file::{Diagnostic, SourceFile};
use crate::gather::FileContents;
use crate::guard::{self, Spelling};
use crate::host::HostCode;
use crate::library::Alone;
use crate::options::UNIFIED_MEMORY;
use crate::project::{Origin, Project};
use crate::setup::refusal;
use crate::{Language, LineIndex, ParseOptions, Region, Span, c, fortran};

/// Parses one file by itself: what its headers and other files' modules declare stays unknown.
/// Never fails; see [`SourceFile::diagnostics`].
pub fn parse(path: &Path, bytes: Vec<u8>, options: &ParseOptions) -> SourceFile {
    Project::new(Alone, options).parse(path, bytes)
}

impl Project {
    pub fn parse(&self, path: &Path, bytes: Vec<u8>) -> SourceFile {
        let refusal = refusal(path, &bytes);
        let text = if refusal.is_some() { &[] } else { &bytes[..] };
        let language = self.setup.language(path, text);
        let lines = LineIndex::new(text);
        let mut found = match language {
            _ if refusal.is_some() => FileContents::default(),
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
            column_limit: self.setup.column_limit(language),
            regions: found.regions,
            inactive_regions,
            directives: found.directives,
            routines: found.routines,
            functions: found.functions,
            macros: Arc::new(found.layout.macros.into_iter().collect()),
            diagnostics,
            origin: Origin {
                project: self.clone(),
                path: path.to_owned(),
                scopes: Default::default(),
            },
            lines,
            bytes,
        }
    }
}

impl SourceFile {
    /// Parses a changed text of this file with the same options, headers and modules.
    pub fn reparse(&self, bytes: Vec<u8>) -> SourceFile {
        let Origin { project, path, .. } = &self.origin;
        SourceFile {
            path: self.path.clone(),
            origin: self.origin.clone(),
            ..project.parse(path, bytes)
        }
    }

    /// The word stands in the file, is a macro, or comes into a Fortran procedure by `use` or `include`.
    pub fn has_name(&self, name: &str) -> bool {
        let mut words = self.bytes.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        words.any(|word| word.eq_ignore_ascii_case(name.as_bytes()))
            || self.macros.contains(name)
            || self.language.is_fortran() && fortran::declares(self, &name.to_ascii_lowercase())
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
        self.origin.project.setup.options.defines(UNIFIED_MEMORY)
    }

    /// The major version of GCC that the options name, if they name GCC.
    pub fn gcc_version(&self) -> Option<u32> {
        let mut macros = self.origin.project.setup.options.macros.iter().rev();
        macros.find(|(name, _)| name == "__GNUC__")?.1.as_ref()?.parse().ok()
    }

    /// Reads the file anew for all its procedures. Each also looks up the names in `wanted`, and
    /// has those that are declared in its sight among its variables.
    pub fn host_code(&self, wanted: &[String]) -> HostCode {
        let mut project = self.origin.project.clone();
        project.setup.keeps_numbers = true;
        match self.language {
            _ if self.diagnostics.iter().any(|diagnostic| diagnostic.fatal) => HostCode::default(),
            Language::C | Language::Cpp => c::host_code(self, &self.origin.path, &project, wanted),
            _ => fortran::host_code(self, &self.origin.path, &project, wanted),
        }
    }

    /// This file as it would be with one more macro defined.
    pub fn with_macro(&self, name: &str) -> SourceFile {
        let Origin { project, path, .. } = &self.origin;
        let mut project = project.clone();
        Arc::make_mut(&mut project.setup.options).define(name);
        SourceFile { path: self.path.clone(), ..project.parse(path, self.bytes.clone()) }
    }
}
