//! Telling a full disk from a variant's own failure, which would stay on record.

use std::fs;
use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::path::Path;

use crate::{Error, Result};

/// A tool that fails often removes its output, so the disk need not be full to the last block.
const PROBE_BYTES: usize = 64 << 10;

/// Fails if `folder` has no room, or if what a tool `said` shows that some disk had none.
pub(super) fn check(folder: &Path, said: &str) -> Result<()> {
    if let Some(line) = said.lines().find(|line| line.contains("File size limit exceeded")) {
        return Err(Error::lacking(format!(
            "a file grew past `ulimit -f` ({}); raise that, then run the same command again",
            line.trim()
        )));
    }
    let complains = |line: &&str| {
        ["No space left on device", "Disk quota exceeded"].iter().any(|words| line.contains(words))
    };
    let probe = folder.join("room");
    let written = fs::write(&probe, vec![0; PROBE_BYTES]);
    let _ = fs::remove_file(&probe);
    let full = written.err().filter(|error| matches!(error.kind(), StorageFull | QuotaExceeded));
    let place = || full.map(|error| format!("{}: {error}", folder.display()));
    match said.lines().find(complains).map(|line| line.trim().to_owned()).or_else(place) {
        Some(cause) => Err(Error::lacking(format!(
            "a disk filled up ({cause}); free some space, then run the same command again"
        ))),
        None => Ok(()),
    }
}
