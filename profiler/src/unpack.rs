//! Puts the embedded agent where the dynamic loader can find it, and nobody else can change it.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// Names another folder, for machines whose temporary folder is mounted `noexec`.
const FOLDER_VARIABLE: &str = "ACCTUNE_AGENT_DIR";

pub fn unpack_agent(library: &[u8]) -> io::Result<PathBuf> {
    let usable = |folder: &PathBuf| !folder.to_string_lossy().contains([' ', ':']);
    let parent = match std::env::var_os(FOLDER_VARIABLE) {
        Some(folder) => std::path::absolute(folder)?,
        None => Some(std::env::temp_dir()).filter(usable).unwrap_or_else(|| "/tmp".into()),
    };
    let unpacked = if usable(&parent) {
        unpack_in(&parent, library)
    } else {
        Err(io::Error::other("LD_PRELOAD cannot name a path with a space or a colon"))
    };
    unpacked.map_err(|error| {
        let parent = parent.display();
        io::Error::other(format!(
            "cannot unpack the agent in {parent}: {error}. Set {FOLDER_VARIABLE} to another folder"
        ))
    })
}

fn unpack_in(parent: &Path, library: &[u8]) -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = parent.join(format!("acctune-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let metadata = fs::symlink_metadata(&folder)?;
    if !metadata.is_dir() || metadata.uid() != user || metadata.mode() & 0o077 != 0 {
        return Err(io::Error::other(format!("{} is not private to you", folder.display())));
    }
    if rustix::fs::statvfs(&folder)?.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("it is mounted noexec"));
    }
    let path = folder.join(format!("agent-{}.so", &blake3::hash(library).to_hex()[..16]));
    if !fs::read(&path).is_ok_and(|present| present == library) {
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(library)?;
        file.persist(&path)?;
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_damaged_agent_is_replaced_and_an_open_folder_is_refused() {
        let parent = tempfile::tempdir().unwrap();
        let path = unpack_in(parent.path(), b"agent").unwrap();
        fs::write(&path, b"damaged").unwrap();
        assert_eq!(fs::read(unpack_in(parent.path(), b"agent").unwrap()).unwrap(), b"agent");

        fs::set_permissions(path.parent().unwrap(), fs::Permissions::from_mode(0o777)).unwrap();
        let error = unpack_in(parent.path(), b"agent").unwrap_err();
        assert!(error.to_string().contains("not private"), "{error}");
    }
}
