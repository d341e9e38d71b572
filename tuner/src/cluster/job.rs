//! What a worker is asked and what it answers, as files in the shared folder.
//!
//! Both ends must be one version of acctune, and the files last only as long as their job.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use acctune_process::{Command, Finished, Status};
use acctune_profiler::Gpu;
use acctune_results::{Device, Program};
use acctune_toolchain::Capabilities;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::decide::{ReplayEvent, ReplayJob};
use crate::executor::{Ending, Place};
use crate::gpu::RunTrace;
use crate::{Error, ErrorKind};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub on_gpu: bool,
    /// The GPU that the program was built for.
    pub model: Option<String>,
    pub rank: u32,
    pub capabilities: Capabilities,
    pub work: Work,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// Answered by a [`Node`].
    Describe,
    /// Answered by [`WorkerRun`]. The original is also run, anywhere but at its own place.
    Run { program: Invocation, original: Option<(Invocation, Place)>, patience: Option<Duration> },
    /// Answered by [`Played`].
    Replay { program: Invocation, jobs: Vec<ReplayJob>, patience: Duration },
}

pub type Answer<T> = Result<T, (ErrorKind, String)>;

/// The times of one run of the program as written.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Totals {
    /// 0 on the host.
    pub kernel_ns: u64,
    pub span_ns: u64,
    pub wall_ns: u64,
}

impl Totals {
    pub fn of(program: &Program) -> Self {
        Self { kernel_ns: program.kernel_ns, span_ns: program.span_ns, wall_ns: program.wall_ns }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Node {
    pub device: Device,
    pub gpu: Option<Gpu>,
    pub intruders: u32,
}

/// The program's streams travel as the worker's own.
#[derive(Serialize, Deserialize)]
pub struct WorkerRun {
    #[serde(with = "Ending")]
    pub status: Status,
    pub truncated: bool,
    pub wall: Duration,
    pub seen: RunTrace,
    pub place: Place,
    /// Of the original at this place.
    pub original: Option<Totals>,
}

#[derive(Serialize, Deserialize)]
pub struct Played {
    /// Each with its job's region and size.
    pub events: Vec<((usize, usize), ReplayEvent)>,
    pub place: Place,
}

#[derive(Serialize, Deserialize)]
pub struct Invocation {
    program: OsString,
    arguments: Vec<OsString>,
    variables: Vec<(OsString, Option<OsString>)>,
    folder: Option<OsString>,
}

impl WorkerRun {
    /// The program's own end, given the worker's.
    pub fn finished(&self, worker: Finished) -> Finished {
        let truncated = self.truncated || worker.truncated;
        Finished { status: self.status, truncated, wall: self.wall, ..worker }
    }
}

impl From<&Command> for Invocation {
    fn from(command: &Command) -> Self {
        let variables =
            command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into)));
        Self {
            program: command.get_program().into(),
            arguments: command.get_args().into(),
            variables: variables.collect(),
            folder: command.get_dir().map(Into::into),
        }
    }
}

impl Invocation {
    pub fn command(&self) -> Command {
        let command = Command::new(&self.program).args(&self.arguments);
        let command = self.folder.iter().fold(command, Command::dir);
        self.variables.iter().fold(command, |command, (name, value)| match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        })
    }
}

pub fn answer_path(job: &Path) -> PathBuf {
    job.with_extension("answer")
}

/// The first line holds the version.
pub fn write(path: &Path, content: &impl Serialize) -> Result<(), Error> {
    let text = serde_json::to_string(content).map_err(io::Error::from);
    text.and_then(|text| fs::write(path, format!("{VERSION}\n{text}")))
        .map_err(|error| Error::Lacking(format!("cannot write {}: {error}", path.display())))
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let unreadable = |why: String| Error::Input(format!("cannot read {}: {why}", path.display()));
    let text = fs::read_to_string(path).map_err(|error| unreadable(error.to_string()))?;
    match text.split_once('\n') {
        Some((VERSION, content)) => {
            serde_json::from_str(content).map_err(|error| unreadable(error.to_string()))
        }
        _ => Err(unreadable(format!(
            "it is not from acctune {VERSION}; the login and compute nodes need the same version"
        ))),
    }
}
