//! `--slurm`: acctune builds where it was started, and workers on compute nodes run the program.

mod array;
mod job;
mod scale;
mod worker;

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use acctune_process::{Command, Finished};
use acctune_results::{Device, DeviceKind, Severity};
use acctune_toolchain::{Capabilities, Compiler, Slot};

use array::Arrays;
pub use job::Place;
use job::{Job, Node, Played, Ran, Work};
pub use scale::Totals;
use scale::{Firsts, scale_run};
pub use worker::work;

use crate::context::{Observed, Original};
use crate::gpu::{RunTrace, Visitor};
use crate::machine::Machine;
use crate::parallel::lock;
use crate::record::Recorder;
use crate::search::Script;
use crate::{Error, RunOptions};

/// The compute nodes, as the login node knows them.
pub struct Remote<'a> {
    arrays: Arrays<'a>,
    recorder: &'a Recorder<'a>,
    rank: u32,
    /// The one that took the first job.
    node: Node,
    firsts: Mutex<Firsts>,
}

/// A build to be run to its end.
pub struct Whole<'s> {
    pub slot: &'s mut Slot,
    pub on_gpu: bool,
    /// A copy of the program as written, for this task alone.
    pub original: Option<(&'s mut Slot, &'s Original)>,
}

/// A trial build, with scripts for each of its regions by problem size.
pub struct Trial<'s> {
    pub slot: &'s mut Slot,
    pub scripts: Scripts,
}

type Scripts = Vec<Vec<Script>>;

impl<'a> Remote<'a> {
    /// `None` without `--slurm`. With it, a first job asks what a node has.
    pub fn open(options: &RunOptions, recorder: &'a Recorder<'a>) -> Result<Option<Self>, Error> {
        let on_gpu = options.device == DeviceKind::Gpu;
        let arrays = match &options.slurm {
            None => return Ok(None),
            Some(none) if none.is_empty() && on_gpu => Arrays::new(&["--gpus=1".into()], recorder),
            Some(given) => Arrays::new(given, recorder),
        }?;
        let (node, firsts) = Default::default();
        let mut remote = Self { arrays, recorder, rank: options.rank, node, firsts };
        let job = remote.job(on_gpu, Capabilities::UNKNOWN, Work::Describe);
        (remote.node, _) = remote.arrays.run(vec![(job, Vec::new())])?.remove(0)?;
        Ok(Some(remote))
    }

    pub fn device(&self) -> Device {
        self.node.device.clone()
    }

    /// `None` under `--device host`.
    pub fn machine(&self) -> Option<Machine> {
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

    pub fn note_limits(&self) -> Result<(), Error> {
        let message = "with --slurm there are no hardware counters, and under GCC no other CUDA \
                       versions or register caps; for those, run acctune inside srun or sbatch";
        match self.node.gpu {
            Some(_) => self.recorder.note("slurm-limits", Severity::Note, None, message),
            None => Ok(()),
        }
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
        let (ran, worker) = self.arrays.run::<Ran>(jobs)?.remove(0)?;
        Ok((ran.finished(worker), ran.seen))
    }

    pub fn run(
        &self,
        mut wholes: Vec<Whole>,
        patience: Option<Duration>,
    ) -> Result<Vec<Result<Observed, Error>>, Error> {
        let mut jobs = Vec::new();
        for Whole { slot, on_gpu, original } in &mut wholes {
            let capabilities = Compiler::capabilities(slot.compiler());
            let (program, mut slots) = ((&slot.run_command()?).into(), vec![&mut **slot]);
            let mut beside = None;
            if let Some((copy, original)) = original {
                beside = Some(((&copy.run_command()?).into(), original.place.clone()));
                slots.push(copy);
            }
            let work = Work::Run { program, original: beside, patience };
            jobs.push((self.job(*on_gpu, capabilities, work), slots));
        }
        let answers = self.arrays.run::<Ran>(jobs)?;
        let observe = |(whole, answer): (Whole, array::Returned<Ran>)| {
            let (mut ran, worker) = answer?;
            if whole.original.is_some_and(|(_, original)| scale_run(&mut ran, original.totals)) {
                self.note_scaling()?;
            }
            let run = whole.slot.observe(ran.finished(worker))?;
            Ok(Observed { run, seen: ran.seen, place: Some(ran.place) })
        };
        Ok(wholes.into_iter().zip(answers).map(observe).collect())
    }

    /// Gives each trial's scripts back, played.
    pub fn replay(
        &self,
        trials: Vec<Trial>,
        capabilities: Capabilities,
        patience: Duration,
    ) -> Result<Vec<Result<Scripts, Error>>, Error> {
        let (mut jobs, mut shapes) = (Vec::new(), Vec::new());
        for Trial { slot, scripts } in trials {
            let region = |script: &Script| script.stops().first().map(|stop| stop.region);
            let shape = |sizes: &Vec<Script>| (sizes.iter().find_map(region), sizes.len());
            shapes.push(scripts.iter().map(shape).collect::<Vec<_>>());
            let (program, scripts) =
                ((&slot.run_command()?).into(), scripts.into_iter().flatten().collect());
            let work = Work::Replay { program, scripts, patience };
            jobs.push((self.job(true, capabilities, work), vec![slot]));
        }
        let answers = self.arrays.run::<Played>(jobs)?;
        let regroup = |(shape, answer): (Vec<(Option<u32>, usize)>, array::Returned<Played>)| {
            let (Played { mut scripts, place }, _) = answer?;
            let mut regions = Vec::new();
            for (region, sizes) in shape {
                let mut own: Vec<_> = scripts.drain(..sizes).collect();
                for (size, Script { track, .. }) in own.iter_mut().enumerate() {
                    if region.is_some_and(|it| lock(&self.firsts).scale(it, size, &place, track)) {
                        self.note_scaling()?;
                    }
                }
                regions.push(own);
            }
            Ok(regions)
        };
        Ok(shapes.into_iter().zip(answers).map(regroup).collect())
    }
}
