//! Hands jobs to workers as one Slurm job array, and reads their answers.

use std::path::{Path, PathBuf};

use acctune_process::{Command, Finished, Status};
use acctune_results::Severity;
use acctune_toolchain::Slot;
use acctune_toolchain::slurm::{Cluster, Event, Task};
use serde::de::DeserializeOwned;

use super::job::{self, Answer, Job};
use crate::record::Recorder;
use crate::{Error, ErrorKind};

pub struct Arrays<'a> {
    cluster: Cluster,
    recorder: &'a Recorder<'a>,
    binary: PathBuf,
    /// The output folder, by a path that holds in any folder.
    pub shared: PathBuf,
}

/// A worker's answer, and its own end and streams.
pub type Returned<T> = Result<(T, Finished), Error>;

impl<'a> Arrays<'a> {
    pub fn new(options: &[String], recorder: &'a Recorder<'a>) -> Result<Self, Error> {
        let unfound = |error| Error::Lacking(format!("cannot name a path for the jobs: {error}"));
        Ok(Self {
            cluster: Cluster::new(recorder.folder(), options)?,
            recorder,
            binary: std::env::current_exe().map_err(unfound)?,
            shared: recorder.folder().canonicalize().map_err(unfound)?,
        })
    }

    /// Each job comes with the copies that it runs, which are put back as they were built before
    /// it is tried again.
    pub fn run<T: DeserializeOwned>(
        &self,
        mut jobs: Vec<(Job, Vec<&mut Slot>)>,
    ) -> Result<Vec<Returned<T>>, Error> {
        let folder = tempfile::Builder::new().prefix("jobs-").tempdir_in(&self.shared);
        let folder = folder.map_err(|error| {
            Error::Lacking(format!("cannot create a folder in {}: {error}", self.shared.display()))
        })?;
        let path = |index: usize| folder.path().join(format!("{index}.job"));
        let mut commands = Vec::new();
        for (index, (job, _)) in jobs.iter().enumerate() {
            job::write(&path(index), job)?;
            commands.push(Command::new(&self.binary).arg("worker").arg(path(index)));
        }
        let mut failure = None;
        let tasks = self.cluster.run(&commands, |event| {
            let told = match event {
                Event::Submitted { job, tasks } => {
                    let noun = if tasks == 1 { "task" } else { "tasks" };
                    self.recorder.progress(format!("Slurm job {job}, {tasks} {noun}"), 0.0)
                }
                Event::Waiting { reason } => {
                    self.recorder.progress(format!("waiting for Slurm ({reason})"), 0.0)
                }
                Event::Retrying { index } => self.retry(&mut jobs[index].1),
                Event::Ended { .. } => Ok(()),
            };
            failure = failure.take().or(told.err());
        })?;
        let answers = tasks.into_iter().enumerate().map(|(at, task)| self.answer(&path(at), task));
        failure.map_or_else(|| Ok(answers.collect()), Err)
    }

    fn retry(&self, slots: &mut [&mut Slot]) -> Result<(), Error> {
        slots.iter_mut().try_for_each(|slot| slot.run_command().map(drop))?;
        let message = "Slurm ended a task before it had a result, so it was run again";
        self.recorder.note("slurm-retried", Severity::Note, None, message)
    }

    fn answer<T: DeserializeOwned>(&self, job: &Path, task: Task) -> Returned<T> {
        let lost = || {
            Error::Input(
                "Slurm ended a task each time that it was tried; raise the jobs' limits, as in \
                 --slurm='--time=30 --mem=16G', and the same command goes on from here"
                    .into(),
            )
        };
        let Task::Finished { finished, node } = task else { return Err(lost()) };
        match finished.status {
            Status::Exited(0) => {}
            Status::Signalled(9 | 15) => return Err(lost()),
            status => {
                return Err(Error::Lacking(format!(
                    "acctune {status} on node {node}; the compute nodes must be able to run {} \
                     and see the current folder:\n{}",
                    self.binary.display(),
                    finished.tail(4)
                )));
            }
        }
        match job::read::<Answer<T>>(&job::answer_path(job))? {
            Ok(answer) => Ok((answer, finished)),
            Err((kind, message)) => Err(match kind {
                ErrorKind::Finding => Error::Finding,
                ErrorKind::Lacking => Error::Lacking,
                ErrorKind::Input | ErrorKind::Interrupted => Error::Input,
            }(format!("on node {node}: {message}"))),
        }
    }
}
