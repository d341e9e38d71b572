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
use crate::{Error, FileChange, Report, UnknownKernel, patch, sanitize};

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
        Self::migrating(report, root, choices, |_, _| None)
    }

    /// As `new`, for a run that may have turned PGI Accelerator directives into OpenACC. `migrate`
    /// does the same to the text of each file that the report notes as [`MIGRATED`], if any is left.
    pub fn migrating(
        report: &Report,
        root: &Path,
        choices: &[Choice],
        migrate: impl Fn(&Path, &[u8]) -> Option<Vec<u8>>,
    ) -> Result<Self, ApplyError> {
        let root = root.canonicalize().map_err(Error::io("open the project's root", root))?;
        let mut by_file: BTreeMap<PathBuf, Vec<&Choice>> = BTreeMap::new();
        for choice in choices {
            let (kernel, _) = choice.resolve(report)?;
            by_file.entry(root::source_path(&root, &kernel.file)?).or_default().push(choice);
        }
        let notes = report.notes.iter().filter(|note| note.code == MIGRATED);
        let legacy = notes.flat_map(|note| &note.file).map(|file| root::source_path(&root, file));
        let legacy = legacy.collect::<Result<Vec<_>, _>>()?;
        for path in &legacy {
            by_file.entry(path.clone()).or_default();
        }
        let mut plan = Self { changes: Vec::new(), files: Vec::new() };
        for (path, choices) in by_file {
            let old = fs::read(&path).map_err(Error::io("read", &path))?;
            let migrated = legacy.contains(&path).then(|| migrate(&path, &old)).flatten();
            let new = plan.rewrite(report, migrated.as_ref().unwrap_or(&old), &choices)?;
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
    ) -> Result<Vec<u8>, ApplyError> {
        let finder = Finder::new(old);
        let mut edits: Vec<(Range<usize>, Vec<u8>, Change)> = Vec::new();
        for choice in choices {
            let (kernel, variant) = choice.resolve(report)?;
            let lines = locate::locate(&finder, kernel)?;
            let present = &finder.lines[lines.clone()];
            let text = locate::with_line_ends_of(present, kernel, variant);
            let change = Change {
                kernel: kernel.id.clone(),
                file: kernel.file.clone(),
                line: lines.start as u32 + 1,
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
