//! The private folder of a workspace.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::TempDir;

use super::copy;
use crate::Result;
use crate::error::IoContext;

const PREFIX: &str = "acctune-";

/// Locked for as long as the workspace lives.
const LOCK: &str = "workspace.lock";

/// Keeps backups, and copies of a project that holds the folder, out of it.
const TAG: &str = "CACHEDIR.TAG";

/// Removed when dropped or, if acctune is killed, by the next workspace made beside it.
pub(super) struct Folder {
    // Closed first, since NFS cannot remove a folder that holds an open file.
    _lock: fs::File,
    folder: TempDir,
}

impl Folder {
    pub fn new(scratch: &Path) -> Result<Self> {
        let is_plain = |path: &PathBuf| {
            let plain = |c: char| c.is_alphanumeric() || "/._-+".contains(c);
            path.to_str().is_some_and(|path| path.chars().all(plain))
        };
        fs::create_dir_all(scratch).cannot("create", scratch)?;
        let places = [scratch.into(), env::temp_dir()];
        let place = places.iter().filter_map(|place| fs::canonicalize(place).ok()).find(is_plain);
        let place = place.unwrap_or_else(|| "/tmp".into());
        remove_abandoned(&place);
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX).permissions(fs::Permissions::from_mode(0o700));
        let folder = builder.tempdir_in(&place).cannot("create a folder in", &place)?;
        let tag = folder.path().join(TAG);
        fs::write(&tag, "Signature: 8a477f597d28d172789f06886806bc55\n").cannot("write", &tag)?;
        let unlocked = folder.path().join("unlocked");
        let lock = fs::File::create(&unlocked).cannot("create", &unlocked)?;
        // The file gets its name only once it is locked, and never where there are no locks.
        if lock.try_lock().is_ok() {
            fs::rename(&unlocked, folder.path().join(LOCK)).cannot("rename", &unlocked)?;
        }
        Ok(Self { _lock: lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        empty(self.path());
    }
}

/// Leaves the files by which the folder is known as a workspace, should a kill come meanwhile.
fn empty(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name() != LOCK && entry.file_name() != TAG {
            // It only takes room.
            let _ = copy::remove(&entry.path());
        }
    }
}

/// Leaves alone a link, and a folder that holds anything but was never a workspace.
pub(super) fn remove(folder: &Path) {
    if !folder.is_symlink() && [LOCK, TAG].iter().any(|mark| folder.join(mark).exists()) {
        empty(folder);
        let _ = fs::remove_dir_all(folder);
    }
    let _ = fs::remove_dir(folder);
}

fn remove_abandoned(place: &Path) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(place).into_iter().flatten().flatten() {
        let is_free = || {
            let lock = fs::File::options().write(true).open(entry.path().join(LOCK));
            lock.is_ok_and(|lock| lock.try_lock().is_ok())
        };
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == user)
            && is_free()
        {
            remove(&entry.path());
        }
    }
}
