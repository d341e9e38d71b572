//! `--slurm`: acctune builds where it was started, and workers on compute nodes run the program.

mod array;
mod job;
mod scale;
mod worker;

use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use acctune_process::{Command, Finished};
use acctune_results::{BASELINE, Device, DeviceKind, Severity};
use acctune_toolchain::{BuildOptions, Capabilities, Compiler, Slot};

use array::Arrays;
use job::{Job, Node, Played, Totals, Work, WorkerRun};
use scale::{Firsts, scale_run};
pub use worker::work;

use crate::executor::{
    Builder, BuiltTrial, Executor, Observed, Original, Replaying, WholeRun, gist,
};
use crate::gpu::RunTrace;
use crate::machine::Machine;
use crate::parallel::{self, lock};
use crate::record::Recorder;
use crate::{Error, RunOptions};

/// The compute nodes, as the login node knows them.
pub struct Slurm<'a> {
    arrays: Arrays<'a>,
    recorder: &'a Recorder<'a>,
    rank: u32,
    /// The one that took the first job.
    node: Node,
    machine: Option<Machine>,
    jobs: usize,
    original: OnceLock<Original>,
    firsts: Mutex<Firsts>,
}

impl<'a> Slurm<'a> {
    /// `None` without `--slurm`. With it, a first job asks what a node has.
    pub fn open(options: &RunOptions, recorder: &'a Recorder<'a>) -> Result<Option<Self>, Error> {
        let on_gpu = options.device == DeviceKind::Gpu;
        let arrays = match &options.slurm {
            None => return Ok(None),
            Some(none) if none.is_empty() && on_gpu => {
                Arrays::new(&["--gres=gpu:1".into()], recorder)
            }
            Some(given) => Arrays::new(given, recorder),
        }?;
        let (node, machine, original, firsts) = Default::default();
        let mut remote = Self {
            arrays,
            recorder,
            rank: options.rank,
            node,
            machine,
            jobs: options.jobs,
            original,
            firsts,
        };
        let job = remote.job(on_gpu, Capabilities::UNKNOWN, Work::Describe);
        (remote.node, _) = remote.arrays.run(vec![(job, Vec::new())])?.remove(0)?;
        remote.machine = remote.node_machine();
        Ok(Some(remote))
    }

    /// `None` under `--device host`.
    pub fn node_machine(&self) -> Option<Machine> {
        Some(Machine::elsewhere(self.node.gpu.clone()?, self.node.intruders, self.rank))
    }

    /// Refuses copies that were put where the nodes may not see them.
    pub fn check_shared(&self, copies: &Path) -> Result<(), Error> {
        if copies.starts_with(&self.arrays.shared) {
            return Ok(());
        }
        Err(Error::Input(format!(
            "with --slurm the program is built in the output folder, but make would misread {}; \
             give --out a shared folder whose path has only letters, digits and . _ - +",
            self.arrays.shared.display()
        )))
    }

    fn note_scaling(&self) -> Result<(), Error> {
        let message = "times from other GPUs or nodes than the first are scaled by the original's \
                       time on both";
        self.recorder.note("slurm-scaled", Severity::Note, None, message)
    }

    fn job(&self, on_gpu: bool, capabilities: Capabilities, work: Work) -> Job {
        let model = self.node.gpu.as_ref().map(|gpu| gpu.name.clone());
        Job { on_gpu, model, rank: self.rank, capabilities, work }
    }

    /// Runs a program that is already built, and times its kernels.
    pub fn trace(&self, command: &Command) -> Result<(Finished, RunTrace), Error> {
        let work = Work::Run { program: command.into(), original: None, patience: None };
        let jobs = vec![(self.job(true, Capabilities::UNKNOWN, work), Vec::new())];
        let (ran, worker) = self.arrays.run::<WorkerRun>(jobs)?.remove(0)?;
        Ok((ran.finished(worker), ran.seen))
    }
}

impl Executor for Slurm<'_> {
    fn machine(&self) -> Option<&Machine> {
        self.machine.as_ref()
    }

    fn device(&self) -> Device {
        self.node.device.clone()
    }

    fn queues(&self) -> bool {
        true
    }

    fn note_limits(&self) -> Result<(), Error> {
        let message = "with --slurm there are no hardware counters, and under GCC no other CUDA \
                       versions or register caps; for those, run acctune inside srun or sbatch";
        match self.node.gpu {
            Some(_) => self.recorder.note("slurm-limits", Severity::Note, None, message),
            None => Ok(()),
        }
    }

    fn calibrate(&self, original: Original) {
        self.original.get_or_init(|| original);
    }

    /// The trials are one job array.
    fn replay(&self, trials: Vec<BuiltTrial>, how: &Replaying) -> Result<(), Error> {
        let (mut builds, work): (Vec<_>, Vec<_>) =
            trials.into_iter().map(|trial| (trial.built, trial.jobs)).unzip();
        let mut array = Vec::new();
        for (built, jobs) in builds.iter_mut().zip(work) {
            let program = (&built.run_command()?).into();
            let work = Work::Replay { program, jobs, patience: how.patience };
            array.push((self.job(true, how.capabilities, work), vec![&mut **built]));
        }
        let tell = |answer: array::Returned<Played>| {
            let (mut played, _) = answer?;
            if lock(&self.firsts).scale(&mut played) {
                self.note_scaling()?;
            }
            played.events.into_iter().try_for_each(|(job, event)| how.listener.tell(job, event))
        };
        self.arrays.run(array)?.into_iter().map(tell).fold(Ok(()), Result::and)
    }

    /// The runs are one job array, and each takes a copy of the original along.
    fn run(
        &self,
        builder: &Builder,
        mut runs: Vec<WholeRun>,
        patience: Option<Duration>,
    ) -> Result<Vec<Result<Observed, Error>>, Error> {
        let originals = runs.iter().map(|run| self.original.get().filter(|_| !run.on_host));
        let copies = parallel::map(originals.collect(), self.jobs, |original| {
            let Some(original) = original else { return Ok(None) };
            let copy = builder.build(BASELINE, &original.overlay, &BuildOptions::default())?;
            let copy = copy.map_err(|log| {
                Error::Input(format!("the program as written no longer builds:\n{}", gist(&log)))
            })?;
            Ok(Some((copy, original.place.clone())))
        });
        let mut copies = copies.into_iter().collect::<Result<Vec<_>, Error>>()?;
        let mut jobs = Vec::new();
        for (WholeRun { built, on_host, .. }, copy) in runs.iter_mut().zip(&mut copies) {
            let capabilities = Compiler::capabilities(built.compiler());
            let program = (&built.run_command()?).into();
            let (mut slots, mut original): (Vec<&mut Slot>, _) = (vec![built], None);
            if let Some((copy, place)) = copy {
                original = Some(((&copy.run_command()?).into(), place.clone()));
                slots.push(copy);
            }
            let work = Work::Run { program, original, patience };
            jobs.push((self.job(self.machine.is_some() && !*on_host, capabilities, work), slots));
        }
        let answers = self.arrays.run::<WorkerRun>(jobs)?;
        let observe = |(whole, answer): (WholeRun, array::Returned<WorkerRun>)| {
            let (mut ran, worker) = answer?;
            if self.original.get().is_some_and(|it| scale_run(&mut ran, Totals::of(&it.program))) {
                self.note_scaling()?;
            }
            let run = whole.built.observe(ran.finished(worker))?;
            Ok(Observed { run, seen: ran.seen, place: Some(ran.place) })
        };
        Ok(runs.into_iter().zip(answers).map(observe).collect())
    }
}
