//! Exit statuses, and which one an error leads to.

use std::fmt;

/// What the process returns. Scripts rely on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// A lint error, a regression, or a baseline that is wrong or unstable.
    Finding = 1,
    /// Bad usage or input.
    Usage = 2,
    /// The machine lacks a GPU, CUPTI or a compiler.
    Lacking = 3,
    Interrupted = 130,
}

impl Exit {
    /// An error that ends the process with this status. Any other error ends it with `Usage`.
    pub fn because(self, cause: impl fmt::Display) -> anyhow::Error {
        Failure { exit: self, message: cause.to_string() }.into()
    }

    pub fn of(error: &anyhow::Error) -> Self {
        error.downcast_ref::<Failure>().map_or(Self::Usage, |failure| failure.exit)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Failure {
    exit: Exit,
    message: String,
}
