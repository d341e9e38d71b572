//! Puts the embedded agent where the dynamic loader can find it, and nobody else can change it.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// Names another folder, for machines whose temporary folder is mounted `noexec`.
const FOLDER_VARIABLE: &str = "ACCTUNE_AGENT_DIR";

/// The agent's sockets go three levels below, and a socket's path has at most 107 bytes.
const LONGEST_FOLDER: usize = 72;

fn usable(folder: &Path) -> bool {
    folder.as_os_str().len() <= LONGEST_FOLDER
        && !folder.to_string_lossy().contains([' ', ':', ';'])
}

pub fn unpack_agent(library: &[u8]) -> io::Result<PathBuf> {
    let parent = match std::env::var_os(FOLDER_VARIABLE) {
        Some(folder) => std::path::absolute(folder)?,
        None => Some(std::env::temp_dir())
            .filter(|folder| folder.is_absolute() && usable(folder))
            .unwrap_or_else(|| "/tmp".into()),
    };
    let unpacked = if usable(&parent) {
        unpack_in(&parent, library)
    } else {
        Err(io::Error::other(format!(
            "its path must be at most {LONGEST_FOLDER} bytes long, with no space, colon or semicolon"
        )))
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
    fn the_longest_folder_that_is_accepted_can_hold_a_socket() {
        let parent = tempfile::tempdir_in("/tmp").unwrap();
        let longest =
            parent.path().join("f".repeat(LONGEST_FOLDER - parent.path().as_os_str().len() - 1));
        assert!(usable(&longest) && !usable(&longest.join("f")));
        let folder = longest.join(format!("acctune-{}", u32::MAX));
        fs::create_dir_all(&folder).unwrap();
        let injection = crate::Injection { agent: folder.join("agent.so"), cupti: PathBuf::new() };
        crate::Inbox::open(&injection, &Default::default()).unwrap();
    }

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
