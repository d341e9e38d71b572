//! The list of files that make up a project.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;
use std::{fs, io};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::Regex;
use rustix::fs::Access;

use crate::error::IoContext;
use crate::language::is_source;
use crate::{Error, Result};

/// Weather models have some ten thousand files. Far more means a home folder was named by mistake.
const MAX_FILES: usize = 200_000;

#[derive(Clone, Debug)]
pub(crate) enum TreeItem {
    Folder,
    File(File),
    /// To another entry, by its path from the root.
    Link(PathBuf),
    /// To an absolute path that the program cannot or will not write.
    ReadOnlyLink(PathBuf),
}

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub origin: PathBuf,
    pub len: u64,
    pub modified: SystemTime,
    pub executable: bool,
    /// Sources, build files and small inputs are read once, since the user may edit them meanwhile.
    pub kept: Option<Arc<[u8]>>,
}

impl File {
    pub fn read(&self) -> io::Result<Cow<'_, [u8]>> {
        match &self.kept {
            Some(bytes) => Ok(Cow::Borrowed(bytes)),
            None => fs::read(&self.origin).map(Cow::Owned),
        }
    }
}

/// Entries by their path in a copy. A folder comes before what it holds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    pub entries: BTreeMap<PathBuf, TreeItem>,
    /// What exists under the root and is left out.
    pub omitted: Vec<PathBuf>,
}

/// What to leave out, and what to link instead of copying.
pub(super) struct Rules {
    root: PathBuf,
    exclude: Gitignore,
    read_only: Gitignore,
    outputs: Vec<PathBuf>,
}

impl Rules {
    pub fn new(
        root: &Path,
        exclude: &[String],
        read_only: &[String],
        outputs: Vec<PathBuf>,
    ) -> Result<Self> {
        let (exclude, read_only) = (patterns(exclude)?, patterns(read_only)?);
        Ok(Self { root: root.into(), exclude, read_only, outputs })
    }

    pub fn leave_out(&self, path: &Path, origin: &Path) -> bool {
        let is_folder = origin.is_dir() && !origin.is_symlink();
        is_bookkeeping(origin)
            || self.exclude.matched(path, is_folder).is_ignore()
            || is_folder && origin.join("CACHEDIR.TAG").exists()
            || self.is_output(origin)
            || is_folder && self.was_used(origin) && !holds_sources(origin)
    }

    /// Whether acctune wrote this. With `--out .` its files lie among the user's, which stay.
    pub fn is_output(&self, origin: &Path) -> bool {
        let only_ours = |folder: &Path| {
            let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.all(|entry| is_output_name(&entry.path()))
        };
        is_output_name(origin) && origin.parent().is_some_and(|folder| self.was_used(folder))
            || origin.is_dir() && self.was_used(origin) && only_ours(origin)
    }

    /// Whether the folder is, or once was, acctune's output folder.
    fn was_used(&self, folder: &Path) -> bool {
        let holds = |names: [&str; 2]| names.iter().all(|name| folder.join(name).is_file());
        self.outputs.iter().any(|output| output == folder)
            || holds(["journal.jsonl", "report.json"])
            || holds(["journal.jsonl", "origin"])
    }
}

fn holds_sources(folder: &Path) -> bool {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).filter_entry(|entry| !is_output_name(entry.path()));
    walk.build().flatten().any(|entry| is_source(entry.path()))
}

pub(super) fn is_bookkeeping(path: &Path) -> bool {
    [".git", ".hg", ".svn", "acctune.out"].iter().any(|name| path.ends_with(name))
}

fn is_output_name(path: &Path) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let run = r"(journal|report|best)(\.previous(\.\d+)?)?\.(jsonl|json|patch)";
        Regex::new(&format!(
            r"^({run}|lock|origin|acctune-events\.jsonl|(\.?acctune|jobs)-\w{{6}})$"
        ))
        .unwrap()
    });
    NAME.is_match(&path.file_name().unwrap_or_default().to_string_lossy())
}

pub(crate) fn patterns(lines: &[String]) -> Result<Gitignore> {
    let bad = |error| Error::input(format!("{error}; write file patterns as in .gitignore"));
    let mut builder = GitignoreBuilder::new("");
    for line in lines {
        builder.add_line(None, line.strip_prefix("./").unwrap_or(line)).map_err(bad)?;
    }
    builder.build().map_err(bad)
}

impl Tree {
    pub fn files(&self) -> impl Iterator<Item = (&PathBuf, &File)> {
        self.entries.iter().filter_map(|(path, entry)| match entry {
            TreeItem::File(file) => Some((path, file)),
            _ => None,
        })
    }

    pub fn file(&self, path: &Path) -> Option<&File> {
        match self.entries.get(path) {
            Some(TreeItem::File(file)) => Some(file),
            _ => None,
        }
    }

    pub(super) fn keep(&mut self, path: &Path, bytes: Vec<u8>) {
        if let Some(TreeItem::File(file)) = self.entries.get_mut(path) {
            file.kept = Some(bytes.into());
        }
    }

    /// Adds what is at `origin` as `path`, following a link there. An empty `path` is the root.
    pub(super) fn add(&mut self, path: &Path, origin: &Path, rules: &Rules) -> Result<()> {
        self.add_folders(path.parent().unwrap_or(path));
        let origin = fs::canonicalize(origin).cannot("find", origin)?;
        self.visit(path, &origin, rules, &mut Vec::new())
    }

    pub(super) fn add_folders(&mut self, path: &Path) {
        for folder in path.ancestors().filter(|folder| !folder.as_os_str().is_empty()) {
            self.entries.entry(folder.into()).or_insert(TreeItem::Folder);
        }
    }

    /// `open` holds the folders being walked, as (real path, path in the copy).
    fn visit(
        &mut self,
        path: &Path,
        origin: &Path,
        rules: &Rules,
        open: &mut Vec<(PathBuf, PathBuf)>,
    ) -> Result<()> {
        if self.entries.len() > MAX_FILES {
            return Err(Error::input(format!(
                "{} holds more than {MAX_FILES} files; run acctune in the project's own folder, or \
                 list what the build does not need under `exclude` in acctune.toml",
                rules.root.display()
            )));
        }
        // A file that has just gone, or that the user cannot read, is of no use to a build.
        let Ok(metadata) = fs::symlink_metadata(origin) else { return Ok(()) };
        if !open.is_empty() && rules.leave_out(path, origin) {
            self.omitted.push(path.into());
        } else if rules.read_only.matched(path, origin.is_dir()).is_ignore() {
            self.entries.insert(path.into(), TreeItem::ReadOnlyLink(origin.into()));
        } else if metadata.is_symlink() {
            self.visit_link(path, origin, rules, open)?;
        } else if metadata.is_dir() {
            self.add_folders(path);
            open.push((origin.into(), path.into()));
            for entry in fs::read_dir(origin).into_iter().flatten().flatten() {
                self.visit(&path.join(entry.file_name()), &entry.path(), rules, open)?;
            }
            open.pop();
        } else if metadata.is_file() && rustix::fs::access(origin, Access::READ_OK).is_ok() {
            let file = File {
                origin: origin.into(),
                len: metadata.len(),
                modified: metadata.modified().cannot("date", origin)?,
                executable: metadata.permissions().mode() & 0o111 != 0,
                kept: None,
            };
            self.entries.insert(path.into(), TreeItem::File(file));
        }
        Ok(())
    }

    /// A link that stays inside stays a link. One that leads out is followed, since a write
    /// through it would reach the user's files.
    fn visit_link(
        &mut self,
        path: &Path,
        origin: &Path,
        rules: &Rules,
        open: &mut Vec<(PathBuf, PathBuf)>,
    ) -> Result<()> {
        let dangling = || Some(normalise(&origin.parent()?.join(fs::read_link(origin).ok()?)));
        let Some(target) = fs::canonicalize(origin).ok().or_else(dangling) else { return Ok(()) };
        let inside = open.iter().find_map(|(real, copy)| {
            target.strip_prefix(real).ok().map(|rest| copy.join(rest).components().collect())
        });
        let is_device = target.starts_with("/dev") && !target.is_dir() && !target.is_file();
        let is_locked = target.is_dir() && rustix::fs::access(&target, Access::WRITE_OK).is_err();
        if let Some(inside) = inside {
            self.entries.insert(path.into(), TreeItem::Link(inside));
        } else if open.iter().any(|(real, _)| real.starts_with(&target)) {
            self.omitted.push(path.into());
        } else if is_device || is_locked && is_foreign(&target) {
            self.entries.insert(path.into(), TreeItem::ReadOnlyLink(target));
        } else if !target.is_symlink() {
            self.visit(path, &target, rules, open)?;
        }
        Ok(())
    }
}

fn is_foreign(path: &Path) -> bool {
    rustix::fs::stat(path).is_ok_and(|stat| stat.st_uid != rustix::process::geteuid().as_raw())
}

/// Resolves `.` and `..` without looking at the disk.
pub(crate) fn normalise(path: &Path) -> PathBuf {
    use std::path::Component::{CurDir, Normal, ParentDir};
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            CurDir => {}
            ParentDir if matches!(result.components().next_back(), Some(Normal(_))) => {
                result.pop();
            }
            other => result.push(other),
        }
    }
    result
}

/// Whether a relative path names something under the folder that it starts from.
pub(crate) fn stays_inside(path: &Path) -> bool {
    let path = normalise(path);
    path.is_relative() && !path.starts_with("..") && !path.as_os_str().is_empty()
}
