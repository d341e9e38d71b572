//! Replaces several files, all or none.
//!
//! Everything that takes time or space happens first, in files that have no name yet, so a kill or
//! a full disk leaves no trace. What remains is one rename a file, and a [`Finisher`] completes
//! those should acctune be killed between two of them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, Mode, OFlags};

use super::ApplyError;
use super::finisher::Finisher;
use crate::Error;

#[derive(Clone, Debug)]
pub(super) struct Rewrite {
    /// Relative to the root.
    pub name: String,
    /// With no symbolic link in it.
    pub path: PathBuf,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

pub(super) fn commit(files: &[Rewrite]) -> Result<(), ApplyError> {
    files.iter().try_for_each(check_writable)?;
    let staged = files.iter().map(|file| Staged::new(&file.path, &file.new));
    let mut staged = staged.collect::<Result<Vec<_>, _>>()?;
    files.iter().try_for_each(check_unchanged)?;
    let renames = staged.iter().map(|file| [file.temporary.as_path(), file.target]);
    let mut finisher = if files.len() > 1 { Finisher::start(renames) } else { None };
    staged.iter_mut().try_for_each(Staged::name)?;
    finisher.iter_mut().for_each(Finisher::arm);
    for done in 0..staged.len() {
        if let Err(cause) = staged[done].replace() {
            drop(finisher);
            let restored = files[..done].iter().try_for_each(restore);
            return Err(if restored.is_ok() {
                cause.into()
            } else {
                ApplyError::Partial { cause }
            });
        }
    }
    Ok(())
}

/// A rename would go through on a read-only file, against its owner's wish.
fn check_writable(file: &Rewrite) -> Result<(), ApplyError> {
    let metadata = fs::metadata(&file.path).map_err(Error::io("read", &file.path))?;
    if metadata.permissions().readonly()
        || rustix::fs::access(&file.path, Access::WRITE_OK).is_err()
    {
        return Err(ApplyError::Place(format!(
            "{} is read-only, so nothing was applied; make it writable, or print the patch with \
             --dry-run",
            file.name
        )));
    }
    Ok(())
}

fn check_unchanged(file: &Rewrite) -> Result<(), ApplyError> {
    if fs::read(&file.path).map_err(Error::io("read", &file.path))? != file.old {
        let name = &file.name;
        return Err(ApplyError::Changed(format!(
            "{name} changed a moment ago, so nothing was applied; try again"
        )));
    }
    Ok(())
}

fn restore(file: &Rewrite) -> Result<(), Error> {
    let mut staged = Staged::new(&file.path, &file.old)?;
    staged.name().and_then(|()| staged.replace())
}

/// A file's new contents, on disk beside it.
struct Staged<'a> {
    target: &'a Path,
    /// The same in every run, so that the next one clears what a killed one left.
    temporary: PathBuf,
    file: File,
    named: bool,
}

impl<'a> Staged<'a> {
    fn new(target: &'a Path, bytes: &[u8]) -> Result<Self, Error> {
        Self::write(target, bytes).map_err(Error::io("write", target))
    }

    fn write(target: &'a Path, bytes: &[u8]) -> io::Result<Self> {
        let hash = blake3::hash(target.file_name().unwrap_or_default().as_encoded_bytes());
        let temporary = target.with_file_name(format!(".acctune-{:.16}", hash.to_hex()));
        let _ = fs::remove_file(&temporary);
        let (file, named) = match unnamed_file(target.parent().unwrap_or(target)) {
            Some(file) => (file, false),
            None => {
                (File::options().write(true).create_new(true).mode(0o600).open(&temporary)?, true)
            }
        };
        let mut staged = Self { target, temporary, file, named };
        let metadata = fs::metadata(target)?;
        staged.file.write_all(bytes)?;
        // Only root may give a file away, but a member of its group may keep that.
        let _ = fchown(&staged.file, Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(&staged.file, None, Some(metadata.gid())));
        staged.file.set_permissions(metadata.permissions())?;
        staged.file.sync_all()?;
        Ok(staged)
    }

    fn name(&mut self) -> Result<(), Error> {
        if !self.named {
            let link = descriptor_path(&self.file);
            rustix::fs::linkat(CWD, link, CWD, &self.temporary, AtFlags::SYMLINK_FOLLOW)
                .map_err(|errno| Error::io("write", self.target)(errno.into()))?;
            self.named = true;
        }
        Ok(())
    }

    fn replace(&mut self) -> Result<(), Error> {
        fs::rename(&self.temporary, self.target).map_err(Error::io("replace", self.target))?;
        self.named = false;
        Ok(())
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        if self.named {
            let _ = fs::remove_file(&self.temporary);
        }
    }
}

/// `None` on file systems that have no such files, as NFS, or where one could not be named later.
fn unnamed_file(folder: &Path) -> Option<File> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR).ok()?);
    descriptor_path(&file).exists().then_some(file)
}

fn descriptor_path(file: &File) -> PathBuf {
    PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()))
}
