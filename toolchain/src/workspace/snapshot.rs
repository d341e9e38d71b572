//! Noticing which files a build or a run wrote.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stamp {
    Folder,
    Link,
    File { len: u64, modified: SystemTime, inode: u64 },
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        if metadata.is_dir() {
            Self::Folder
        } else if metadata.is_file() {
            let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
            Self::File { len: metadata.len(), modified, inode: metadata.ino() }
        } else {
            Self::Link
        }
    }
}

/// Everything under a folder, by relative path. Links are not followed.
#[derive(Clone, Debug, Default)]
pub(super) struct Snapshot(pub BTreeMap<PathBuf, Stamp>);

impl Snapshot {
    pub fn take(root: &Path) -> Self {
        let mut stamps = BTreeMap::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                let Ok(metadata) = entry.metadata() else { continue };
                let path = folder.join(entry.file_name());
                if metadata.is_dir() {
                    folders.push(path.clone());
                }
                stamps.insert(path, Stamp::of(&metadata));
            }
        }
        Self(stamps)
    }

    /// The files that are new or changed since `earlier`.
    pub fn written_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a PathBuf> {
        let files = self.0.iter().filter(|(_, stamp)| matches!(stamp, Stamp::File { .. }));
        files.filter(|&(path, stamp)| earlier.0.get(path) != Some(stamp)).map(|(path, _)| path)
    }
}

/// Whether a file is a linked program or shared library.
pub(super) fn is_linked(path: &Path) -> bool {
    let mut header = [0; 18];
    let read = fs::File::open(path).and_then(|mut file| file.read_exact(&mut header));
    // The ELF types of an executable and of a shared object.
    read.is_ok() && header.starts_with(b"\x7fELF") && matches!(header[16..], [2 | 3, 0])
}

pub(super) fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".so") || name.contains(".so.")
}

/// Whether a program names GCC's or NVIDIA's OpenACC runtime.
pub(super) fn calls_openacc(path: &Path) -> bool {
    let runtime = regex::bytes::Regex::new("GOACC_|__pgi_uacc").expect("a valid pattern");
    fs::read(path).is_ok_and(|bytes| runtime.is_match(&bytes))
}
