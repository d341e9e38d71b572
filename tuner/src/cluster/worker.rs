//! One task, on a compute node.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use acctune_process::{Finished, Status};
use acctune_profiler::GpuError;
use acctune_wire::Setup;
use serde::Serialize;

use super::job::{self, Answer, Invocation, Job, Node, Played, Totals, Work, WorkerRun};
use crate::decide::ReplayEvent;
use crate::executor::{Listener, Place, do_jobs};
use crate::gpu::RunTrace;
use crate::machine::{Machine, host_device};
use crate::parallel::lock;
use crate::{Error, survey};

/// Slurm signals a job's processes one by one, so the program may die before we hear of it.
const SIGNAL_LAG: Duration = Duration::from_millis(500);

/// Does the job in this file, and leaves the answer beside it. Gives the program's end after a
/// whole run, whose streams the caller must pass on as its own.
pub fn work(path: &Path, agent: &[u8]) -> Result<Option<Finished>, Error> {
    let mut job: Job = job::read(path)?;
    let work = std::mem::replace(&mut job.work, Work::Describe);
    let worker = match Worker::new(job, agent) {
        Ok(worker) => worker,
        Err(error) => return answer::<()>(path, Err(error)).map(|()| None),
    };
    let mut streams = None;
    match work {
        Work::Describe => answer(path, Ok(worker.describe())),
        Work::Run { program, original, patience } => {
            let ran = worker.run(&program, original, patience).map(|(ran, finished)| {
                streams = Some(finished);
                ran
            });
            answer(path, ran)
        }
        Work::Replay { program, jobs, patience } => {
            let machine = worker.machine.as_ref().expect("only a GPU's jobs replay");
            let heard = Heard::default();
            let played = do_jobs(jobs, &heard, patience, |stops| {
                let setup = Setup { stops, ..Setup::default() };
                machine.start_trial(0, worker.job.capabilities, program.command(), setup)
            });
            std::thread::sleep(SIGNAL_LAG);
            let events = std::mem::take(&mut *lock(&heard.0));
            answer(path, played.map(|_| Played { events, place: worker.place() }))
        }
    }?;
    Ok(streams)
}

/// A task that Slurm ends must leave none, or its variants would pass for crashed.
fn answer<T: Serialize>(job: &Path, result: Result<T, Error>) -> Result<(), Error> {
    if acctune_process::interrupted() {
        return Err(Error::Interrupted);
    }
    let answer: Answer<T> = result.map_err(|error| (error.kind(), error.to_string()));
    job::write(&job::answer_path(job), &answer)
}

/// Keeps a trial's events for the answer.
#[derive(Default)]
struct Heard(Mutex<Vec<((usize, usize), ReplayEvent)>>);

impl Listener for Heard {
    fn tell(&self, job: (usize, usize), event: ReplayEvent) -> Result<(), Error> {
        lock(&self.0).push((job, event));
        Ok(())
    }
}

struct Worker {
    job: Job,
    machine: Option<Machine>,
}

impl Worker {
    fn new(job: Job, agent: &[u8]) -> Result<Self, Error> {
        let machine = match job.on_gpu.then(|| Machine::find(agent, job.rank)).transpose() {
            Err(Error::Gpu(GpuError::NoDriver | GpuError::NoDevice)) => {
                return Err(Error::Lacking(
                    "the job has no NVIDIA GPU; ask for one, as in --slurm='--partition=NAME \
                     --gres=gpu:1', or pass `--device host`"
                        .into(),
                ));
            }
            found => found?,
        };
        if let Some(wanted) = &job.model
            && let Some(found) = machine.as_ref().map(|machine| &machine.gpu().name)
            && found != wanted
        {
            return Err(Error::Input(format!(
                "the GPU is a {found}, but the first job had a {wanted}; keep the jobs to one \
                 model, as in --slurm='--gres=gpu:TYPE:1'"
            )));
        }
        Ok(Self { job, machine })
    }

    fn place(&self) -> Place {
        match &self.machine {
            Some(machine) => machine.gpu().uuid.clone(),
            None => std::env::var("SLURMD_NODENAME").unwrap_or_default(),
        }
    }

    fn describe(&self) -> Node {
        let machine = self.machine.as_ref();
        Node {
            device: machine.map_or_else(host_device, Machine::device),
            gpu: machine.map(|machine| machine.gpu().clone()),
            intruders: machine.map_or(0, |machine| machine.intruders),
        }
    }

    fn run(
        &self,
        program: &Invocation,
        original: Option<(Invocation, Place)>,
        patience: Option<Duration>,
    ) -> Result<(WorkerRun, Finished), Error> {
        let (finished, seen) = self.run_once(program, patience)?;
        let place = self.place();
        let original = original
            .filter(|(_, home)| *home != place && finished.success())
            .map(|(original, _)| self.time_original(&original, patience))
            .transpose()?;
        let Finished { status, truncated, wall, .. } = finished;
        Ok((WorkerRun { status, truncated, wall, seen, place, original }, finished))
    }

    fn time_original(
        &self,
        original: &Invocation,
        patience: Option<Duration>,
    ) -> Result<Totals, Error> {
        let (finished, seen) = self.run_once(original, patience)?;
        if !finished.success() {
            return Err(Error::Finding(format!(
                "the program as written {} here, though not on the first node; leave this one out \
                 with sbatch's --exclude:\n{}",
                finished.status,
                finished.tail(8)
            )));
        }
        Ok(Totals::of(&survey::program(&seen, self.job.rank, finished.wall)))
    }

    fn run_once(
        &self,
        program: &Invocation,
        patience: Option<Duration>,
    ) -> Result<(Finished, RunTrace), Error> {
        let (finished, seen) = match &self.machine {
            Some(machine) => {
                machine.trace(program.command(), self.job.capabilities, None, patience)?
            }
            None => (program.command().deadline(patience).run()?, RunTrace::default()),
        };
        if !matches!(finished.status, Status::Exited(0) | Status::TimedOut) {
            std::thread::sleep(SIGNAL_LAG);
        }
        Ok((finished, seen))
    }
}
