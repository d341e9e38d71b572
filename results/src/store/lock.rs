//! Keeps two runs out of one output folder.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::Error;

const LOCK_FILE: &str = "lock";

/// The folder is free again when this is dropped or the process ends, however it ends.
#[derive(Debug)]
pub struct FolderLock {
    file: File,
}

impl FolderLock {
    /// Creates `folder` if need be, and fails at once if another run holds it.
    pub fn acquire(folder: &Path) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        let path = folder.join(LOCK_FILE);
        let file = File::options().write(true).create(true).truncate(false).open(&path);
        let file = file.map_err(Error::io("create", &path))?;
        let mut attempt = file.try_lock();
        if matches!(attempt, Err(TryLockError::WouldBlock)) {
            // `is_abandoned` holds the lock for an instant.
            std::thread::sleep(Duration::from_millis(50));
            attempt = file.try_lock();
        }
        let holder = fs::read_to_string(&path).unwrap_or_default();
        let taken = match attempt {
            Ok(()) => false,
            Err(TryLockError::WouldBlock) => true,
            // Some cluster file systems have no locks. The name in the file is all there is.
            Err(TryLockError::Error(_)) => may_be_running(&holder),
        };
        if taken {
            let holder = if holder.is_empty() { "just starting".into() } else { holder };
            return Err(Error::Locked { path: folder.to_owned(), holder });
        }
        let name = format!("process {} on {}", std::process::id(), host_name());
        file.set_len(0)
            .and_then(|()| file.write_all_at(name.as_bytes(), 0))
            .map_err(Error::io("write", &path))?;
        Ok(Self { file })
    }

    /// Whether the run that last held `folder` is known to be gone. One on another machine is not,
    /// since some file systems keep each machine's locks apart.
    pub fn is_abandoned(folder: &Path) -> bool {
        let path = folder.join(LOCK_FILE);
        let (Ok(file), Ok(holder)) = (File::open(&path), fs::read_to_string(&path)) else {
            return false;
        };
        let here = holder.is_empty() || holder.ends_with(&format!(" on {}", host_name()));
        here && match file.try_lock_shared() {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(_)) => !may_be_running(&holder),
        }
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        let _ = self.file.set_len(0);
        // Closing is not enough while a child that was just forked still shares the file.
        let _ = self.file.unlock();
    }
}

fn host_name() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_owned()
}

/// A process on another machine cannot be asked, and must not keep a resumed job out for ever.
fn may_be_running(holder: &str) -> bool {
    let pid = holder
        .strip_prefix("process ")
        .and_then(|rest| rest.strip_suffix(&format!(" on {}", host_name())))
        .and_then(|number| number.parse::<i32>().ok().filter(|&number| number > 0))
        .and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_file_locks_only_a_live_process_holds_the_folder() {
        assert!(may_be_running(&format!("process {} on {}", std::process::id(), host_name())));
        assert!(!may_be_running(&format!("process {} on {}", i32::MAX, host_name())));
        assert!(!may_be_running(""));
    }
}
