//! One submitted job array, as Slurm's commands show it.

use std::path::Path;
use std::time::Duration;

use acctune_process::Command;

use crate::{Error, Result};

/// A busy controller answers slowly.
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) enum State {
    /// With Slurm's reason, if no task runs.
    Queued(Option<String>),
    Gone,
    /// What `squeue` said instead of an answer.
    Unknown(String),
}

/// Dropping it cancels whatever is left of the job.
pub(super) struct Job {
    pub id: String,
    /// Set where the user's options sent it to another cluster.
    cluster: Option<String>,
}

impl Job {
    pub fn submit(script: &Path, folder: &Path, tasks: usize, options: &[String]) -> Result<Self> {
        // Later options win: the user's override the first three, and not the rest.
        let sbatch = Command::new("sbatch")
            .args(["--job-name=acctune", "--output=/dev/null", "--export=ALL"])
            .args(options)
            .args(["--parsable", "--no-requeue", &format!("--array=0-{}", tasks - 1)])
            .args([script, folder]);
        // Cut short, it could leave a job whose number nobody knows.
        let finished = sbatch.uninterruptible().deadline(PATIENCE).run()?;
        let answer = finished.stdout_text();
        let answer = answer.lines().last().unwrap_or_default().trim();
        let (id, cluster) = answer.split_once(';').map_or((answer, None), |(a, b)| (a, Some(b)));
        if finished.success() && id.parse::<u64>().is_ok() {
            return Ok(Self {
                id: id.into(),
                cluster: cluster.map(|name| format!("--clusters={name}")),
            });
        }
        let said = finished.tail(4);
        Err(if said.contains("Unable to contact") || said.contains("configuration source") {
            Error::lacking(format!("cannot reach Slurm: {said}\ncheck that `sinfo` works here"))
        } else {
            Error::input(format!("Slurm refused the job: {said}\ncorrect the options for sbatch"))
        })
    }

    pub fn state(&self) -> State {
        let squeue = Command::new("squeue").args(&self.cluster).args(["--jobs", &self.id]);
        // The user's own defaults for squeue could hide the job.
        let filters = ["SQUEUE_STATES", "SQUEUE_PARTITION", "SQUEUE_ACCOUNT", "SQUEUE_NAMES"];
        let squeue = filters.into_iter().fold(squeue, Command::env_remove);
        match squeue.args(["--noheader", "--format=|%T %r"]).deadline(PATIENCE).run() {
            Ok(finished) if finished.success() => {
                let text = finished.stdout_text();
                let rows: Vec<_> = text.lines().filter_map(|row| row.strip_prefix('|')).collect();
                let reasons: Option<Vec<_>> =
                    rows.iter().map(|r| r.strip_prefix("PENDING ")).collect();
                let reason = reasons.and_then(|reasons| reasons.into_iter().find(|&r| r != "None"));
                if rows.is_empty() { State::Gone } else { State::Queued(reason.map(Into::into)) }
            }
            Ok(finished) if finished.stderr_text().contains("Invalid job id") => State::Gone,
            Ok(finished) => State::Unknown(finished.tail(2)),
            Err(error) => State::Unknown(error.to_string()),
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let scancel = Command::new("scancel").args(&self.cluster).args(["--quiet", &self.id]);
        // If this fails, the tasks notice for themselves that nobody waits.
        let _ = scancel.uninterruptible().deadline(Duration::from_secs(10)).run();
    }
}
