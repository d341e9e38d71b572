//! Tells an output folder that was made here from one that came from elsewhere.
//!
//! A report names its project's root, and anyone can write a report. The mark ties the root to
//! inode numbers and a birth time, which the author of a foreign folder cannot know.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const ORIGIN_FILE: &str = "origin";

/// A failure costs no more than having to name the root later.
pub(crate) fn record(folder: &Path, root: &Path) {
    if let Some(mark) = mark(folder, root) {
        let _ = super::write_atomically(&folder.join(ORIGIN_FILE), mark.as_bytes());
    }
}

/// Whether a run on this machine made `folder` for the project at `root`.
pub(crate) fn vouches_for(folder: &Path, root: &Path) -> bool {
    let path = folder.join(ORIGIN_FILE);
    mark(folder, root).is_some_and(|mark| {
        let fits = fs::metadata(&path).is_ok_and(|file| file.len() == mark.len() as u64);
        fits && fs::read(&path).is_ok_and(|recorded| recorded == mark.as_bytes())
    })
}

fn mark(folder: &Path, root: &Path) -> Option<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(root.canonicalize().ok()?.as_os_str().as_bytes());
    for metadata in [fs::metadata(folder).ok()?, fs::metadata(root).ok()?] {
        let born =
            metadata.created().ok().and_then(|t| t.duration_since(std::time::UNIX_EPOCH).ok());
        hasher.update(&metadata.ino().to_le_bytes());
        hasher.update(&born.unwrap_or_default().as_nanos().to_le_bytes());
    }
    Some(format!("{}\n", hasher.finalize()))
}
