//! From a file in any usual encoding to text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{UTF_8, WINDOWS_1252};

/// The limit for `acctune.toml` and space files, which are written by hand.
pub const SETTINGS_BYTES: u64 = 4 << 20;

/// The limit for a compiler's or a program's log.
pub const LOG_BYTES: u64 = 1 << 30;

/// The text of a file of at most `limit` bytes, with line feeds for line ends.
///
/// A byte-order mark decides the encoding. Without one it is UTF-8, or else Latin-1.
pub fn read(path: &Path, limit: u64) -> io::Result<String> {
    let file = File::open(path)?;
    check_size(file.metadata()?.len(), limit)?;
    read_from(file, limit)
}

/// As [`read`], for a stream.
pub fn read_from(stream: impl Read, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    check_size(stream.take(limit + 1).read_to_end(&mut bytes)? as u64, limit)?;
    let unmarked = if str::from_utf8(&bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    // A carriage return inside a command of several lines would reach the shell.
    Ok(unmarked.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

fn check_size(size: u64, limit: u64) -> io::Result<()> {
    if size > limit {
        let message = format!("it is over the limit of {} MiB", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(())
}
