//! Copying the user's tree so that no write can lead back to it, and no old build is trusted.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};
use std::{fs, iter};

use super::relocate::Relocator;
use super::snapshot::{Stamp, is_linked};
use super::{Shared, cmake, lock};
use crate::error::IoContext;
use crate::language::{extension, is_source};
use crate::project::{Builder, File, LARGE, TreeItem, normalise};
use crate::{Error, Language, Project, Result};

/// Older than any source. make gives the time 0 a meaning of its own.
pub(super) fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(86_400)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Treatment {
    Plain,
    /// A text that names the root by its absolute path.
    Relocated,
    /// Perhaps left by an old build, perhaps supplied with the sources. Dated so that a build
    /// that can make it does.
    Backdated,
    Large,
    CMakeCache,
}

/// How each file gets into a slot. Files that are not listed stay behind.
pub(super) struct Plan {
    files: BTreeMap<PathBuf, Treatment>,
    /// The one copy of each large file, as it was made; `None` once something wrote to it.
    large: Mutex<HashMap<PathBuf, Option<Stamp>>>,
    large_folder: PathBuf,
    /// Holds the other files as they were at the start, unless the project keeps them in memory.
    fixed_folder: PathBuf,
}

impl Plan {
    pub fn new(project: &Project, relocator: &Relocator, folder: &Path) -> Result<Self> {
        let paths = || project.tree.files().map(|(path, _)| path);
        let compiled = paths().filter(|path| Language::of(path).is_some());
        let stems: HashSet<&OsStr> = compiled.filter_map(|path| path.file_stem()).collect();
        let words = project.run.iter().flat_map(|run| shlex::split(run)).flatten();
        let mut programs: Vec<_> = words.map(|word| normalise(Path::new(&word))).collect();
        if let Builder::Recipe(recipe) = &project.builder {
            programs.push(recipe.program.clone());
        }
        let cmake_folders = cmake::build_folders(project);
        let mut files = BTreeMap::new();
        for (path, file) in project.tree.files() {
            let has_source = path.file_stem().is_some_and(|stem| stems.contains(stem));
            let linked = file.executable && is_linked(&file.origin);
            let is_run = || programs.iter().any(|program| program.file_name() == path.file_name());
            let treatment = match extension(path).as_str() {
                _ if cmake::is_generated(path, &cmake_folders) => continue,
                _ if path.ends_with(cmake::CACHE) => Treatment::CMakeCache,
                "gch" | "pch" => continue,
                "o" | "mod" | "smod" if has_source => continue,
                "o" | "mod" | "smod" | "a" | "so" => Treatment::Backdated,
                _ if linked && (has_source || is_run()) => continue,
                _ if linked => Treatment::Backdated,
                _ if is_source(path) => Treatment::Plain,
                _ if file.len >= LARGE && !is_makefile(path) => Treatment::Large,
                _ => {
                    let text = match file.read() {
                        Err(_) if !file.origin.exists() => continue,
                        text => text.cannot("read", &file.origin)?,
                    };
                    let moves = relocator.applies_to(&text) && !text.contains(&0);
                    if moves { Treatment::Relocated } else { Treatment::Plain }
                }
            };
            files.insert(path.clone(), treatment);
        }
        check_room(project, folder)?;
        let (large_folder, fixed_folder) = (folder.join("large"), folder.join("fixed"));
        let mut gone = Vec::new();
        for (path, _) in files.iter().filter(|(_, treatment)| **treatment != Treatment::Large) {
            let Some(file) = project.tree.file(path).filter(|it| it.kept.is_none()) else {
                continue;
            };
            let to = fixed_folder.join(path);
            let made = fs::create_dir_all(to.parent().unwrap_or(folder));
            match made.and_then(|()| copy(&file.origin, &to, file.executable, file.modified)) {
                Err(_) if !file.origin.exists() => gone.push(path.clone()),
                copied => copied.cannot("copy the project's file", &file.origin)?,
            }
        }
        files.retain(|path, _| !gone.contains(path));
        Ok(Self { files, large: Mutex::default(), large_folder, fixed_folder })
    }

    /// Links `to` to the shared copy, unless programs write to this file.
    fn share(&self, path: &Path, file: &File, is_input: bool, to: &Path) -> io::Result<()> {
        let shared = self.large_folder.join(path);
        let stamp = || fs::metadata(&shared).map(|metadata| Stamp::of(&metadata));
        let mut large = lock(&self.large);
        if !large.contains_key(path) {
            fs::create_dir_all(shared.parent().unwrap_or(&self.large_folder))?;
            copy(&file.origin, &shared, file.executable, file.modified)?;
            large.insert(path.into(), Some(stamp()?));
        }
        if large[path] == Some(stamp()?) {
            let linked = fs::hard_link(&shared, to);
            return linked.or_else(|_| copy(&shared, to, file.executable, file.modified));
        }
        large.insert(path.into(), None);
        drop(large);
        let now = fs::metadata(&file.origin)?;
        if is_input && (now.len(), now.modified()?) != (file.len, file.modified) {
            return Err(io::Error::other(
                "the program writes to its copy of this input, and the original has changed since \
                 the run began; run the same command again, and leave the file alone meanwhile",
            ));
        }
        copy(&file.origin, to, file.executable, file.modified)
    }
}

fn is_makefile(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.contains("makefile") || ["mk", "ninja"].contains(&extension(path).as_str())
}

fn check_room(project: &Project, folder: &Path) -> Result<()> {
    let Ok(disk) = rustix::fs::statvfs(folder) else { return Ok(()) };
    let needed: u64 = project.tree.files().map(|(_, file)| file.len).sum();
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    // Some file systems report no size at all.
    if needed <= free || disk.f_blocks == 0 {
        return Ok(());
    }
    Err(Error::lacking(format!(
        "a copy of {} takes {} MB, and {} has {} MB free; in acctune.toml, list the inputs that \
         the program only reads under `read_only`, and what it does not need under `exclude`",
        project.root.display(),
        needed / 1_000_000,
        folder.display(),
        free / 1_000_000
    )))
}

impl Shared {
    /// Replaces `root` with a fresh copy.
    pub(super) fn copy_tree(&self, root: &Path, shims: &Path) -> Result<()> {
        remove(root).cannot("remove", root)?;
        fs::create_dir_all(root).cannot("create", root)?;
        for path in self.project.tree.entries.keys() {
            if acctune_process::interrupted() {
                return Err(Error::interrupted());
            }
            self.copy_entry(path, root, shims)?;
        }
        Ok(())
    }

    /// Puts the user's version of one entry into `root`, where nothing may be in its way.
    pub(super) fn copy_entry(&self, path: &Path, root: &Path, shims: &Path) -> Result<()> {
        let to = root.join(path);
        let copied = match (self.project.tree.entries.get(path), self.plan.files.get(path)) {
            (Some(TreeItem::Folder), _) => fs::create_dir_all(&to),
            (Some(TreeItem::Link(target)), _) => {
                let up = iter::repeat_n("..", path.iter().count() - 1);
                symlink(Path::new(".").join(up.collect::<PathBuf>()).join(target), &to)
            }
            (Some(TreeItem::ReadOnlyLink(target)), _) => symlink(target, &to),
            (Some(TreeItem::File(file)), Some(&treatment)) => {
                // A large output of the user's own last run may have gone since this one began.
                match self.copy_file(path, file, treatment, root, shims) {
                    Err(_) if treatment == Treatment::Large && !file.origin.exists() => Ok(()),
                    copied => copied,
                }
            }
            _ => Ok(()),
        };
        copied.cannot("copy the project's file to", &to)
    }

    fn copy_file(
        &self,
        path: &Path,
        file: &File,
        treatment: Treatment,
        root: &Path,
        shims: &Path,
    ) -> io::Result<()> {
        let to = root.join(path);
        let fixed = File { origin: self.plan.fixed_folder.join(path), ..file.clone() };
        let file = if treatment == Treatment::Large || file.kept.is_some() { file } else { &fixed };
        let text = match treatment {
            Treatment::Plain if file.kept.is_some() => file.read()?.into_owned(),
            Treatment::Plain => return copy(&file.origin, &to, file.executable, file.modified),
            Treatment::Backdated => return copy(&file.origin, &to, file.executable, long_ago()),
            Treatment::Large => {
                return self.plan.share(path, file, self.project.inputs.contains(path), &to);
            }
            Treatment::Relocated => self.relocator.bytes(&file.read()?, root),
            Treatment::CMakeCache => {
                let text = self.relocator.bytes(&file.read()?, root);
                cmake::adopt_cache(&text, path, root, shims)
            }
        };
        write(&to, &text, file.executable)?.set_modified(file.modified.min(SystemTime::now()))
    }
}

fn mode(executable: bool) -> u32 {
    if executable { 0o755 } else { 0o644 }
}

/// The copy is writable, and never dated in the future, where no later change would look newer.
pub(super) fn copy(from: &Path, to: &Path, executable: bool, date: SystemTime) -> io::Result<()> {
    reflink_copy::reflink_or_copy(from, to)?;
    fs::set_permissions(to, fs::Permissions::from_mode(mode(executable)))?;
    fs::File::open(to)?.set_modified(date.min(SystemTime::now()))
}

/// Makes a new file, so that nothing is written through a link.
pub(super) fn write(to: &Path, bytes: &[u8], executable: bool) -> io::Result<fs::File> {
    remove(to)?;
    let mut file =
        fs::File::options().write(true).create_new(true).mode(mode(executable)).open(to)?;
    file.write_all(bytes)?;
    Ok(file)
}

/// Removes whatever is at `path`, if anything.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        // A build or a run may have made a folder that cannot be written.
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
