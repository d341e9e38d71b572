//! The programs of earlier builds, kept until they take too much room.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::copy;

/// In bytes: hundreds of builds of a small program, and several of a weather model.
pub(super) const LIMIT: u64 = 512 << 20;

pub(super) struct Cache {
    folder: PathBuf,
    limit: u64,
    /// The least recently used first.
    entries: VecDeque<CachedBuild>,
}

struct CachedBuild {
    key: blake3::Hash,
    files: Vec<PathBuf>,
    bytes: u64,
}

impl Cache {
    pub fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit, entries: VecDeque::new() }
    }

    fn folder_of(&self, key: blake3::Hash) -> PathBuf {
        self.folder.join(&key.to_hex()[..32])
    }

    /// Failing to keep a build only costs time later.
    pub fn store(&mut self, key: blake3::Hash, root: &Path, files: &[PathBuf]) {
        let bytes = files.iter().flat_map(|f| fs::metadata(root.join(f))).map(|m| m.len()).sum();
        if bytes > self.limit || self.entries.iter().any(|entry| entry.key == key) {
            return;
        }
        while self.entries.iter().map(|entry| entry.bytes).sum::<u64>() + bytes > self.limit
            && let Some(oldest) = self.entries.pop_front()
        {
            let _ = copy::remove(&self.folder_of(oldest.key));
        }
        match transfer(files, root, &self.folder_of(key)) {
            Ok(()) => self.entries.push_back(CachedBuild { key, files: files.into(), bytes }),
            Err(_) => drop(copy::remove(&self.folder_of(key))),
        }
    }

    /// Puts a build's files under `root`, and says which they are.
    pub fn restore(&mut self, key: blake3::Hash, root: &Path) -> Option<Vec<PathBuf>> {
        let entry = self.entries.remove(self.entries.iter().position(|entry| entry.key == key)?)?;
        let files = entry.files.clone();
        self.entries.push_back(entry);
        transfer(&files, &self.folder_of(key), root).ok().map(|()| files)
    }
}

/// The files arrive backdated, since they do not match the objects beside them: make must relink.
fn transfer(files: &[PathBuf], from: &Path, to: &Path) -> io::Result<()> {
    for file in files {
        let target = to.join(file);
        fs::create_dir_all(target.parent().unwrap_or(to))?;
        copy::remove(&target)?;
        copy::copy(&from.join(file), &target, true, copy::long_ago())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_build_makes_room() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let mut cache = Cache::new(root.join("cache"), 8);
        let [a, b, c] = ["aaaa", "bbbb", "cccc"].map(|text| (blake3::hash(text.as_bytes()), text));
        for (key, text) in [a, b, c] {
            cache.restore(a.0, root);
            fs::write(root.join("app"), text).unwrap();
            cache.store(key, root, &["app".into()]);
        }
        assert_eq!(cache.restore(b.0, root), None);
        assert_eq!(fs::read_dir(root.join("cache")).unwrap().count(), 2);
        assert_eq!(cache.restore(a.0, root), Some(vec!["app".into()]));
        assert_eq!(fs::read_to_string(root.join("app")).unwrap(), "aaaa");
    }
}
