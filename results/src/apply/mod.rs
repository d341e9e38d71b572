//! Writes variants into a project's sources.
//!
//! [`project_root`] says where, [`choose`] says what, a [`Plan`] works out every change without
//! making any, and [`Plan::commit`] makes them.

mod choose;
mod commit;
mod finisher;
mod locate;
mod root;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use choose::{Choice, choose};
pub use root::project_root;

use crate::error::shown;
use crate::source::Finder;
use crate::{Error, FileChange, Kernel, Report, UnknownKernel, patch, sanitize};

/// The code of the note on a file whose kernels are on record as they are after migration.
pub const MIGRATED: &str = "migrated";

/// Why nothing was changed. Each message names the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ApplyError {
    #[error(transparent)]
    File(#[from] Error),
    #[error(transparent)]
    Kernel(#[from] UnknownKernel),
    /// The variant does not exist, or may not be used.
    #[error("{}", sanitize(.0))]
    Choice(String),
    /// The file is outside the project, missing, or not one that may be written.
    #[error("{}", sanitize(.0))]
    Place(String),
    /// The source is no longer what was tuned.
    #[error("{}", sanitize(.0))]
    Changed(String),
    /// A rename failed, and so did putting the earlier files back.
    #[error(
        "{cause}; some files are changed and others not, and the same command finishes the job"
    )]
    Partial { cause: Error },
}

/// How far a symbolic link in the project is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    WithinRoot,
    Anywhere,
}

/// What only a parser of the sources can tell.
pub trait Parser {
    /// The file with its PGI Accelerator directives turned into OpenACC, if any is left.
    fn migrate(&self, path: &Path, text: &[u8]) -> Option<Vec<u8>>;

    /// Why the kernel's text, found on these lines (from 1), is not the code that was tuned, as a
    /// phrase such as `in a comment`.
    fn misplaced(
        &self,
        path: &Path,
        text: &[u8],
        kernel: &Kernel,
        lines: Range<u32>,
    ) -> Option<String>;
}

/// Goes by the text alone.
struct NoParser;

impl Parser for NoParser {
    fn migrate(&self, _: &Path, _: &[u8]) -> Option<Vec<u8>> {
        None
    }

    fn misplaced(&self, _: &Path, _: &[u8], _: &Kernel, _: Range<u32>) -> Option<String> {
        None
    }
}

/// What happens to one region.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub kernel: String,
    pub file: String,
    /// Where the region's text starts in the file as it is now.
    pub line: u32,
    pub variant: String,
    /// In words.
    pub schedule: String,
    /// The region is not where it was tuned.
    pub moved: bool,
    /// The file holds this variant already.
    pub already_applied: bool,
    pub warnings: Vec<String>,
}

/// Every change, worked out and checked.
#[derive(Clone, Debug)]
pub struct Plan {
    pub changes: Vec<Change>,
    files: Vec<Rewrite>,
}

#[derive(Clone, Debug)]
struct Rewrite {
    /// Relative to the root.
    name: String,
    /// With no symbolic link in it.
    path: PathBuf,
    old: Vec<u8>,
    new: Vec<u8>,
}

impl Plan {
    /// Reads the sources under `root`, and writes nothing. A region may have moved, or hold another
    /// of its variants; one that has changed in any other way is refused.
    pub fn new(report: &Report, root: &Path, choices: &[Choice]) -> Result<Self, ApplyError> {
        Self::parsing(report, root, choices, Links::WithinRoot, &NoParser)
    }

    /// As `new`, but it also refuses a region that is now dead code, and migrates each file that the
    /// report notes as [`MIGRATED`].
    pub fn parsing(
        report: &Report,
        root: &Path,
        choices: &[Choice],
        links: Links,
        parser: &dyn Parser,
    ) -> Result<Self, ApplyError> {
        let root = root.canonicalize().map_err(Error::io("open the project's root", root))?;
        let source_path = |file: &str| root::source_path(&root, file, links);
        let mut by_file: BTreeMap<PathBuf, Vec<&Choice>> = BTreeMap::new();
        for choice in choices {
            let (kernel, _) = choice.resolve(report)?;
            by_file.entry(source_path(&kernel.file)?).or_default().push(choice);
        }
        let notes = report.notes.iter().filter(|note| note.code == MIGRATED);
        let legacy = notes.flat_map(|note| &note.file).map(|file| source_path(file));
        let legacy = legacy.collect::<Result<Vec<_>, _>>()?;
        for path in &legacy {
            by_file.entry(path.clone()).or_default();
        }
        let mut plan = Self { changes: Vec::new(), files: Vec::new() };
        for (path, choices) in by_file {
            let old = fs::read(&path).map_err(Error::io("read", &path))?;
            let migrated = legacy.contains(&path).then(|| parser.migrate(&path, &old)).flatten();
            let text = migrated.as_ref().unwrap_or(&old);
            let misplaced = |kernel: &Kernel, lines| parser.misplaced(&path, text, kernel, lines);
            let new = plan.rewrite(report, text, &choices, misplaced)?;
            if new != old {
                let name = path.strip_prefix(&root).unwrap_or(&path).to_string_lossy().into_owned();
                plan.files.push(Rewrite { name, path, old, new });
            }
        }
        Ok(plan)
    }

    /// The files that would change, relative to the root.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.name.as_str())
    }

    /// The changes as text for `patch -p1`.
    pub fn patch(&self) -> Vec<u8> {
        patch(self.files.iter().map(|f| FileChange { path: &f.name, old: &f.old, new: &f.new }))
    }

    /// Makes the changes, all or none. Files keep their modes, and symbolic links stay links.
    pub fn commit(&self) -> Result<(), ApplyError> {
        commit::commit(&self.files)
    }

    fn rewrite(
        &mut self,
        report: &Report,
        old: &[u8],
        choices: &[&Choice],
        misplaced: impl Fn(&Kernel, Range<u32>) -> Option<String>,
    ) -> Result<Vec<u8>, ApplyError> {
        let finder = Finder::new(old);
        let mut edits: Vec<(Range<usize>, Vec<u8>, Change)> = Vec::new();
        for choice in choices {
            let (kernel, variant) = choice.resolve(report)?;
            let lines = locate::locate(&finder, kernel)?;
            let line = lines.start as u32 + 1;
            if let Some(place) = misplaced(kernel, line..lines.end as u32 + 1) {
                return Err(ApplyError::Changed(format!(
                    "the text of {} is now {place}, at {}:{line}, so nothing was applied; tune \
                     again, or name the other kernels with --kernel",
                    kernel.id, kernel.file
                )));
            }
            let present = &finder.lines[lines.clone()];
            let text = locate::with_line_ends_of(present, kernel, variant);
            let change = Change {
                kernel: kernel.id.clone(),
                file: kernel.file.clone(),
                line,
                variant: variant.id.clone(),
                schedule: variant.describe(),
                moved: lines.start + 1 != kernel.text.first_line as usize,
                already_applied: text == present.concat(),
                warnings: choose::warnings(report, kernel, variant),
            };
            edits.push((lines, text, change));
        }
        edits.sort_by_key(|(lines, ..)| lines.start);
        let (mut new, mut copied) = (Vec::with_capacity(old.len()), 0);
        for (lines, text, change) in edits {
            let between = finder.lines.get(copied..lines.start).ok_or_else(|| {
                ApplyError::Changed(format!(
                    "{} overlaps another region in {}; apply one of them with --kernel",
                    change.kernel,
                    shown(Path::new(&change.file))
                ))
            })?;
            new.extend(between.concat());
            new.extend(text);
            copied = lines.end;
            self.changes.push(change);
        }
        new.extend(finder.lines[copied..].concat());
        Ok(new)
    }
}
