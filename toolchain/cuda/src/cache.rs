//! A folder of `KEY.cubin` and `KEY.log`, which several processes may fill at once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::assemble::AssembleError;
use crate::folders::children;

/// Room for some 100,000 kernels.
const LIMIT_BYTES: u64 = 1 << 30;

/// A cubin that was used this lately may be on its way to a program. It is also the time between
/// two sweeps, since a sweep reads the whole folder.
const GRACE: Duration = Duration::from_secs(3600);

/// Its time is that of the last sweep.
const STAMP: &str = ".swept";

pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn open(folder: &Path) -> Result<Self, AssembleError> {
        // The cubins are read by a program that runs in another folder.
        let absolute = fs::create_dir_all(folder).and_then(|()| std::path::absolute(folder));
        let cache = absolute
            .map(|folder| Self { folder })
            .map_err(|cause| AssembleError::Cache { folder: folder.to_owned(), cause })?;
        let stamp = cache.folder.join(STAMP);
        if age(&stamp).is_none_or(|age| age > GRACE) && fs::write(stamp, "\n").is_ok() {
            cache.sweep(LIMIT_BYTES);
        }
        Ok(cache)
    }

    pub fn error(&self, cause: io::Error) -> AssembleError {
        AssembleError::Cache { folder: self.folder.clone(), cause }
    }

    pub fn file(&self, key: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{key}.{extension}"))
    }

    /// A folder from which files can be renamed into the cache.
    pub fn scratch(&self) -> Result<TempDir, AssembleError> {
        tempfile::tempdir_in(&self.folder).map_err(|cause| self.error(cause))
    }

    /// Also marks the cubin as used.
    pub fn has(&self, key: &str) -> bool {
        let Ok(cubin) = File::open(self.file(key, "cubin")) else { return false };
        let _ = cubin.set_modified(SystemTime::now());
        cubin.metadata().is_ok_and(|file| file.len() > 0) && self.file(key, "log").is_file()
    }

    /// Removes the cubins that were used longest ago, until the rest fit.
    fn sweep(&self, limit_bytes: u64) {
        let files = children(&self.folder, "").into_iter();
        let mut cubins: Vec<_> = files
            .filter(|path| path.extension().is_some_and(|extension| extension == "cubin"))
            .filter_map(|path| Some((age(&path)?, fs::metadata(&path).ok()?.len(), path)))
            .collect();
        cubins.sort();
        let mut total = 0;
        for (age, bytes, path) in cubins {
            total += bytes;
            if total > limit_bytes && age > GRACE {
                let _ = fs::remove_file(path.with_extension("log"));
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn age(path: &Path) -> Option<Duration> {
    Some(fs::metadata(path).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_takes_what_was_used_longest_ago_and_nothing_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path()).unwrap();
        for (key, hours) in [("used", 9), ("oldest", 8), ("old", 2)] {
            for extension in ["cubin", "log"] {
                let file = File::create(cache.file(key, extension)).unwrap();
                file.set_len(10).unwrap();
                file.set_modified(SystemTime::now() - GRACE * hours).unwrap();
            }
        }
        assert!(cache.has("used"));
        cache.sweep(20);
        assert!(!cache.file("oldest", "cubin").exists() && cache.file("old", "cubin").exists());
        cache.sweep(0);
        assert!(cache.has("used") && !cache.has("old"));
    }
}
