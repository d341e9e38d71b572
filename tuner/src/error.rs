//! Why acctune itself cannot go on. A bad variant is an outcome, never one of these.

use std::io;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
use std::path::PathBuf;

use acctune_wire::Problem;
use serde::{Deserialize, Serialize};

/// Whose move it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The program as written is wrong or unstable.
    Finding,
    Input,
    /// The machine lacks something.
    Lacking,
    Interrupted,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Project(#[from] acctune_toolchain::Error),
    #[error(transparent)]
    Source(#[from] acctune_source::LoadError),
    #[error(transparent)]
    Select(#[from] acctune_source::SelectError),
    #[error(transparent)]
    Strategy(#[from] acctune_strategies::UnknownStrategy),
    #[error(transparent)]
    Results(#[from] acctune_results::Error),
    #[error(transparent)]
    Start(#[from] acctune_process::Error),
    #[error(transparent)]
    Gpu(#[from] acctune_profiler::GpuError),
    #[error(transparent)]
    NoCupti(#[from] acctune_cuda::CuptiError),
    #[error(transparent)]
    Assemble(#[from] acctune_cuda::AssembleError),
    #[error(transparent)]
    Unpack(io::Error),
    #[error("cannot open a socket for the agent: {0}")]
    Socket(io::Error),
    #[error("CUPTI ({}) {}", path.display(), cure(problem))]
    Cupti { path: PathBuf, problem: Problem },
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Lacking(String),
    #[error("{0}")]
    Finding(String),
    #[error("interrupted; the same command goes on from here")]
    Interrupted,
}

fn cure(problem: &Problem) -> String {
    match problem {
        Problem::Unloadable(cause) => {
            format!("does not load: {cause}. `acctune doctor` names one to install")
        }
        Problem::OtherSubscriber => "is in use by another tool. Take nsys, ncu or cuda-gdb out of \
                                     the run command, and unset NVCOMPILER_ACC_TIME"
            .into(),
        Problem::Refused { status } => format!(
            "does not work with this driver (status {status}). `acctune doctor` names one to install"
        ),
    }
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        use acctune_toolchain::ErrorKind as Project;
        match self {
            _ if acctune_process::interrupted() => ErrorKind::Interrupted,
            Self::Interrupted => ErrorKind::Interrupted,
            Self::Finding(_) => ErrorKind::Finding,
            Self::Project(error) if error.kind == Project::Lacking => ErrorKind::Lacking,
            Self::Results(acctune_results::Error::Io { cause, .. })
                if matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge) =>
            {
                ErrorKind::Lacking
            }
            Self::Gpu(_)
            | Self::NoCupti(_)
            | Self::Assemble(_)
            | Self::Unpack(_)
            | Self::Socket(_)
            | Self::Cupti { .. }
            | Self::Lacking(_) => ErrorKind::Lacking,
            _ => ErrorKind::Input,
        }
    }
}
