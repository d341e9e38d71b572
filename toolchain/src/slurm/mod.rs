//! Running commands on a cluster, as Slurm job arrays that report through a shared folder.

mod job;
mod task;

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use acctune_process::{Command, Finished, Status, interrupted};

use crate::compiler::find_on_path;
use crate::error::IoContext;
use crate::{Error, Result};
use job::{Answer, Job, State};

/// Slurm's default `MaxArraySize` allows this many tasks. A site's limits are found by halving.
const ARRAY_SIZE: usize = 1000;

/// A job that has just left the queue may count against a limit for a moment longer.
const REFUSALS_WITH_EMPTY_QUEUE: u32 = 3;

/// A task that is lost this often is the cause of it, as when it outgrows the job's limits.
const ATTEMPTS: u32 = 3;

/// Between looks at the folder, which cost the controller nothing.
const LOOK: Duration = Duration::from_millis(50);

/// Between calls of `squeue`, at first and at most. Sites ask tools to go easy on it.
const FIRST_QUERY: Duration = Duration::from_millis(500);
const SLOWEST_QUERY: Duration = Duration::from_secs(20);

/// How long a result may take to show on this node after its job has left the queue.
const FILE_LAG: Duration = Duration::from_secs(2);

/// How long the controller may be away, as for a restart.
const OUTAGE: Duration = Duration::from_secs(300);

/// What became of one command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Task {
    /// Its `peak_rss` is not measured, and is 0.
    Finished { finished: Finished, node: String },
    /// Slurm ended it without a result every time.
    Lost,
}

/// Progress, for the caller to show or record. `index` is a command's place in the list.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Submitted {
        job: &'a str,
        tasks: usize,
    },
    /// No task runs, for a new reason in Slurm's words.
    Waiting {
        reason: &'a str,
    },
    /// It was cancelled, pre-empted or on a node that failed, and will be submitted again.
    Retrying {
        index: usize,
    },
    Ended {
        index: usize,
        task: &'a Task,
    },
}

#[derive(Clone, Debug)]
pub struct Cluster {
    folder: PathBuf,
    options: Vec<String>,
    /// How many tasks to offer Slurm at once.
    array_size: Arc<AtomicUsize>,
}

impl Cluster {
    /// The compute nodes must see `shared_folder`, and the commands' own folders, at the same
    /// paths. `options` go to `sbatch` as they are, such as `--gres=gpu:1`.
    pub fn new(shared_folder: &Path, options: &[String]) -> Result<Self> {
        let mut tools = ["sbatch", "squeue", "scancel"].into_iter();
        if let Some(tool) = tools.find(|tool| find_on_path(tool).is_none()) {
            return Err(Error::lacking(format!(
                "Slurm's `{tool}` is not on PATH; run acctune on the cluster's login node"
            )));
        }
        fs::create_dir_all(shared_folder).cannot("create", shared_folder)?;
        let folder = fs::canonicalize(shared_folder).cannot("find", shared_folder)?;
        Ok(Self { folder, options: options.into(), array_size: Arc::new(ARRAY_SIZE.into()) })
    }

    /// Runs each command as a task, with its own folder, variables and deadline, and returns the
    /// results in the same order. An interrupt cancels the job, and is an error.
    pub fn run(&self, commands: &[Command], mut report: impl FnMut(Event)) -> Result<Vec<Task>> {
        let folder = tempfile::Builder::new().prefix("slurm-").tempdir_in(&self.folder);
        let folder = folder.cannot("create a folder in", &self.folder)?;
        let script = folder.path().join("job.sh");
        fs::write(&script, include_str!("job.sh")).cannot("write", &script)?;
        let mut tasks = vec![Task::Lost; commands.len()];
        let mut attempts = vec![0; commands.len()];
        let mut queue: VecDeque<usize> = (0..commands.len()).collect();
        for round in 0.. {
            if queue.is_empty() {
                break;
            }
            let waiting = queue.iter().take(self.array_size.load(Ordering::Relaxed));
            let commands = waiting.map(|&index| &commands[index]).collect();
            // A folder for each round, so that a task that was given up cannot overwrite its heir.
            let mut array = Array { folder: folder.path().join(round.to_string()), commands };
            let job = self.submit(&mut array, &script, &mut report)?;
            let indices: Vec<usize> = queue.drain(..array.commands.len()).collect();
            report(Event::Submitted { job: &job.id, tasks: indices.len() });
            array.collect(&job, |news| match news {
                News::Waiting(reason) => report(Event::Waiting { reason }),
                News::Ended(number, task) => {
                    let index = indices[number];
                    attempts[index] += 1;
                    if was_cut_off(&task) && attempts[index] < ATTEMPTS {
                        queue.push_back(index);
                        report(Event::Retrying { index });
                    } else {
                        tasks[index] = task;
                        report(Event::Ended { index, task: &tasks[index] });
                    }
                }
            })?;
        }
        if !tasks.is_empty() && tasks.iter().all(|task| *task == Task::Lost) {
            return Err(Error::input(format!(
                "no Slurm task left a result in {ATTEMPTS} tries; check that the compute nodes can \
                 write to {}, and that the job's time and memory limits are enough",
                self.folder.display()
            )));
        }
        Ok(tasks)
    }

    /// Cuts the array down to what Slurm takes, and waits where the user's other jobs leave no room.
    fn submit(
        &self,
        array: &mut Array,
        script: &Path,
        report: &mut impl FnMut(Event),
    ) -> Result<Job> {
        array.write()?;
        let (offered, mut pause, mut in_vain) = (array.commands.len(), FIRST_QUERY, 0);
        loop {
            if interrupted() {
                return Err(Error::interrupted());
            }
            array.show_life()?;
            let tasks = array.commands.len();
            let said = match Job::submit(script, &array.folder, tasks, &self.options)? {
                Answer::TooMany(said) => said,
                Answer::Taken(job) => {
                    // A limit on queued jobs leaves more room at one time than at another.
                    let size = self.array_size.load(Ordering::Relaxed);
                    let next =
                        if tasks < offered { tasks } else { size.max(2 * tasks).min(ARRAY_SIZE) };
                    self.array_size.store(next, Ordering::Relaxed);
                    return Ok(job);
                }
            };
            if tasks > 1 {
                array.commands.truncate(tasks / 2);
                continue;
            }
            in_vain = if job::any_queued() { 0 } else { in_vain + 1 };
            if in_vain == REFUSALS_WITH_EMPTY_QUEUE {
                return Err(Error::input(format!(
                    "Slurm refused even one job: {said}\nchoose an account or a QOS that may submit \
                     one, as in --slurm='--account=NAME --gres=gpu:1'"
                )));
            }
            if pause == FIRST_QUERY {
                report(Event::Waiting { reason: "your limit on queued jobs" });
            }
            let began = Instant::now();
            while began.elapsed() < pause && !interrupted() {
                thread::sleep(LOOK);
            }
            pause = pause.mul_f64(1.3).min(SLOWEST_QUERY);
        }
    }
}

/// Slurm ends a job with SIGTERM and then SIGKILL, which may reach the program before its script.
fn was_cut_off(task: &Task) -> bool {
    match task {
        Task::Finished { finished, .. } => matches!(finished.status, Status::Signalled(9 | 15)),
        Task::Lost => true,
    }
}

enum News<'a> {
    Waiting(&'a str),
    Ended(usize, Task),
}

struct Array<'a> {
    folder: PathBuf,
    commands: Vec<&'a Command>,
}

impl Array<'_> {
    fn write(&self) -> Result<()> {
        fs::create_dir(&self.folder).cannot("create", &self.folder)?;
        for (number, command) in self.commands.iter().enumerate() {
            task::write(&self.folder, number, command).cannot("write to", &self.folder)?;
        }
        Ok(())
    }

    fn show_life(&self) -> Result<()> {
        let alive = self.folder.with_file_name("alive");
        fs::write(&alive, "\n").cannot("write", &alive)
    }

    /// Tells of each task's end exactly once.
    fn collect(&self, job: &Job, mut tell: impl FnMut(News)) -> Result<()> {
        let mut open: BTreeSet<usize> = (0..self.commands.len()).collect();
        let (mut asked, mut answered, mut pause) = (Instant::now(), Instant::now(), FIRST_QUERY);
        let (mut gone, mut last_reason) = (None::<Instant>, None);
        loop {
            // Listing the folder also makes NFS forget that a file was missing.
            for entry in fs::read_dir(&self.folder).cannot("read", &self.folder)?.flatten() {
                let name = entry.file_name();
                let number =
                    name.to_str().and_then(|name| name.strip_suffix(".done")?.parse().ok());
                if let Some(number) = number.filter(|number| open.contains(number))
                    && let Some((finished, node)) =
                        task::read(&self.folder, number, self.commands[number])
                {
                    open.remove(&number);
                    tell(News::Ended(number, Task::Finished { finished, node }));
                }
            }
            if interrupted() {
                return Err(Error::interrupted());
            }
            if open.is_empty() || gone.is_some_and(|since| since.elapsed() > FILE_LAG) {
                open.into_iter().for_each(|number| tell(News::Ended(number, Task::Lost)));
                return Ok(());
            }
            if gone.is_none() && asked.elapsed() >= pause {
                self.show_life()?;
                match job.state() {
                    State::Gone => gone = Some(Instant::now()),
                    State::Queued(reason) => {
                        if let Some(new) = reason.as_ref().filter(|_| reason != last_reason) {
                            tell(News::Waiting(new));
                        }
                        (answered, last_reason) = (Instant::now(), reason);
                    }
                    State::Unknown(said) if answered.elapsed() > OUTAGE => {
                        return Err(Error::lacking(format!(
                            "Slurm has stopped answering: {said}\nrun again once `squeue` works"
                        )));
                    }
                    State::Unknown(_) => {}
                }
                (asked, pause) = (Instant::now(), pause.mul_f64(1.3).min(SLOWEST_QUERY));
            }
            thread::sleep(LOOK);
        }
    }
}
