//! Why a report, a journal or an output folder cannot be used.

use std::io;
use std::path::{Path, PathBuf};

use crate::{SCHEMA_VERSION, sanitize};

/// Each message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}: {cause}{}", shown(path), cure(cause))]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(
        "there is no report at {}; name a report.json, a journal.jsonl, or the folder that holds \
         them (`acctune.out` by default)",
        shown(path)
    )]
    Missing { path: PathBuf },
    #[error(
        "{} is not an acctune report ({}); name the report.json that `acctune` or `acctune \
         profile` wrote",
        shown(path),
        sanitize(why)
    )]
    Foreign { path: PathBuf, why: String },
    #[error("{} is cut off; copy it again, or name the journal.jsonl of the same run", shown(path))]
    CutOff { path: PathBuf },
    #[error(
        "{} has format version {version}, and this acctune reads up to {SCHEMA_VERSION}; use a \
         newer acctune",
        shown(path)
    )]
    Newer { path: PathBuf, version: u64 },
    #[error(
        "{} is damaged ({}); copy it again, or repeat the run into another folder with --out",
        shown(path),
        sanitize(why)
    )]
    Damaged { path: PathBuf, why: String },
    #[error(
        "another acctune ({}) is using {}; wait for it, or choose another folder with --out",
        sanitize(holder),
        shown(path)
    )]
    Locked { path: PathBuf, holder: String },
}

impl Error {
    /// For `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

pub(crate) fn shown(path: &Path) -> String {
    sanitize(&path.to_string_lossy())
}

fn cure(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::FileTooLarge => {
            "; make room under `ulimit -f`, the limit on a file's size, and run the same command again"
        }
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; make room and run the same command again"
        }
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            "; check its permissions and those of its folder"
        }
        _ => "",
    }
}
