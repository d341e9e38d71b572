//! Why acctune cannot go on. A variant that fails is an outcome, not an error.

use std::io;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose move it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The command line or the project must change.
    Input,
    /// The machine lacks a program, or room.
    Lacking,
    Interrupted,
}

/// The message names the cause and the next step.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl Error {
    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Input, message: message.into() }
    }

    pub(crate) fn lacking(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Lacking, message: message.into() }
    }

    pub(crate) fn interrupted() -> Self {
        Self { kind: ErrorKind::Interrupted, message: "interrupted".into() }
    }
}

impl From<acctune_process::Error> for Error {
    fn from(error: acctune_process::Error) -> Self {
        Self::lacking(error.to_string())
    }
}

pub(crate) trait IoContext<T> {
    /// `verb` completes "cannot … PATH".
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let message = format!("cannot {verb} {}: {cause}", path.display());
            match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    Error::lacking(format!("{message}; free some space there, then run again"))
                }
                io::ErrorKind::FileTooLarge if cause.raw_os_error().is_some() => Error::lacking(format!(
                    "{message}; raise `ulimit -f`, the limit on a file's size, or list the file \
                     under `read_only` or `exclude` in acctune.toml"
                )),
                _ => Error::input(message),
            }
        })
    }
}
