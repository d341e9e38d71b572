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

/// What came of asking Slurm to take a job.
pub(super) enum Answer {
    Taken(Job),
    /// The array is larger than `MaxArraySize`, or the user may not have that many more jobs queued.
    TooMany(String),
}

/// Dropping it cancels whatever is left of the job.
pub(super) struct Job {
    pub id: String,
    /// Set where the user's options sent it to another cluster.
    cluster: Option<String>,
}

impl Job {
    /// One task is a plain job, which a cluster without arrays takes too.
    pub fn submit(
        script: &Path,
        folder: &Path,
        tasks: usize,
        options: &[String],
    ) -> Result<Answer> {
        let array = (tasks > 1).then(|| format!("--array=0-{}", tasks - 1));
        // Later options win: the user's override the first three, and not the rest.
        let sbatch = Command::new("sbatch")
            .args(["--job-name=acctune", "--output=/dev/null", "--export=ALL"])
            .args(options)
            .args(["--parsable", "--no-requeue"])
            .args(&array)
            .args([script, folder])
            .args(array.is_none().then_some("0"))
            .env_remove("SBATCH_ARRAY_INX");
        // Cut short, it could leave a job whose number nobody knows.
        let finished = sbatch.uninterruptible().deadline(PATIENCE).run()?;
        let answer = finished.stdout_text();
        let answer = answer.lines().last().unwrap_or_default().trim();
        let (id, cluster) = answer.split_once(';').map_or((answer, None), |(a, b)| (a, Some(b)));
        if finished.success() && id.parse::<u64>().is_ok() {
            let cluster = cluster.map(|name| format!("--clusters={name}"));
            return Ok(Answer::Taken(Self { id: id.into(), cluster }));
        }
        let said = finished.tail(4);
        // Each limit has a name of its own, such as AssocMaxSubmitJobLimit or QOSGrpSubmitJobsLimit.
        // Where a site hides it, there is only the word on policy, which a smaller array may meet.
        let for_arrays = ["job array", "accounting/QOS policy"].iter().any(|it| said.contains(it));
        if said.contains("SubmitJob") || tasks > 1 && for_arrays {
            return Ok(Answer::TooMany(said));
        }
        Err(if said.contains("Unable to contact") || said.contains("configuration source") {
            Error::lacking(format!("cannot reach Slurm: {said}\ncheck that `sinfo` works here"))
        } else {
            Error::input(format!("Slurm refused the job: {said}\ncorrect the options for sbatch"))
        })
    }

    pub fn state(&self) -> State {
        let squeue = squeue().args(&self.cluster).args(["--jobs", &self.id]);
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

/// Without the user's own defaults, any of which could hide a job, and with hidden partitions.
fn squeue() -> Command {
    let names = std::env::vars_os().map(|(name, _)| name);
    let defaults = names.filter(|name| name.as_encoded_bytes().starts_with(b"SQUEUE_"));
    defaults.fold(Command::new("squeue"), Command::env_remove).arg("--all")
}

/// Whether the user has jobs whose end would make room for another.
pub(super) fn any_queued() -> bool {
    let user = rustix::process::getuid().as_raw().to_string();
    let listed =
        squeue().args(["--noheader", "--format=%i", "--user", &user]).deadline(PATIENCE).run();
    listed.is_ok_and(|listed| !listed.stdout.trim_ascii().is_empty())
}

impl Drop for Job {
    fn drop(&mut self) {
        let scancel = Command::new("scancel").args(&self.cluster).args(["--quiet", &self.id]);
        // If this fails, the tasks notice for themselves that nobody waits.
        let _ = scancel.uninterruptible().deadline(Duration::from_secs(10)).run();
    }
}
