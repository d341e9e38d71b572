//! Why `apply` changed nothing.

use crate::{Error, UnknownKernel, sanitize};

/// Why nothing was changed. Each message names the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ApplyError {
    #[error(transparent)]
    File(#[from] Error),
    #[error(transparent)]
    Kernel(#[from] UnknownKernel),
    /// The variant does not exist, or may not be used.
    #[error("{}", sanitize(.0))]
    Choice(String),
    /// The file is outside the project, missing, or not one that may be written.
    #[error("{}", sanitize(.0))]
    Place(String),
    /// The source is no longer what was tuned.
    #[error("{}", sanitize(.0))]
    Changed(String),
    /// A rename failed, and so did putting the earlier files back.
    #[error(
        "{cause}; some files are changed and others not, and the same command finishes the job"
    )]
    Partial { cause: Error },
}
