//! Answers from a recording in place of a GPU, so that a whole search can be tested without one.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use acctune_process::Status;
use acctune_results::{Device, Outcome};
use acctune_toolchain::answer;
use acctune_wire::{Check, Launch, Ran, Run, Stop};

use super::builder::Builder;
use super::interface::{BuiltTrial, Executor, Observed, Replaying, WholeRun};
use super::jobs::do_jobs;
use super::recording::{self, Recorded, ReplayAnswer, RunKind, WholeAnswer, build_key};
use crate::Error;
use crate::gpu::{Arrival, RunTrace, TrialProcess};
use crate::machine::Machine;
use crate::measurement::Measurement;

/// Names a recording that stands in for the GPU.
pub const PLAYBACK_VARIABLE: &str = "ACCTUNE_PLAYBACK";

const MISSING: &str = "it is not in the recording";

pub struct Playback {
    machine: Machine,
    /// Each with how often it has been given, so that repeated requests go through all there are.
    wholes: Vec<(WholeAnswer, AtomicUsize)>,
    replays: Vec<(ReplayAnswer, AtomicUsize)>,
}

impl Playback {
    pub fn open(path: &Path, rank: u32) -> Result<Self, Error> {
        let (mut gpu, mut wholes, mut replays) = (None, Vec::new(), Vec::new());
        for recorded in recording::read(path)? {
            match recorded {
                Recorded::Gpu(own) => gpu = Some(own),
                Recorded::Whole(answer) => wholes.push((answer, AtomicUsize::new(0))),
                Recorded::Replayed(answer) => replays.push((answer, AtomicUsize::new(0))),
            }
        }
        let gpu = gpu.ok_or_else(|| {
            Error::Input(format!("the recording {} is empty; record it anew", path.display()))
        })?;
        Ok(Self { machine: Machine::elsewhere(gpu, 0, rank), wholes, replays })
    }

    fn whole(&self, key: &str) -> Observed {
        let own = self.wholes.iter().filter(|(answer, _)| answer.build == key);
        let mut run = answer::Run {
            status: Status::Exited(1),
            wall: Duration::ZERO,
            stdout: Vec::new(),
            stderr: MISSING.into(),
            truncated: false,
            files: Default::default(),
            unread_files: Vec::new(),
            check: None,
        };
        let mut seen = RunTrace::default();
        if let Some(answer) = least_used(own) {
            (run.status, run.wall, run.files) = (answer.status, answer.wall, answer.files.clone());
            (run.stdout, run.stderr) = (answer.stdout.clone().into(), answer.stderr.clone().into());
            (seen.traces, seen.cut_off) = (answer.traces.clone(), answer.cut_off);
        }
        Observed { run, seen, place: None }
    }

    /// Of the answers for this variant, one that was asked most like this.
    fn replayed(&self, at: (u32, u64), name: &str, run: &Run) -> Option<&ReplayAnswer> {
        let wanted = RunKind::of(run);
        let own = self.replays.iter().filter(|(ReplayAnswer { kind, variant, at: own, .. }, _)| {
            (*own, variant.as_str(), kind.counters) == (at, name, wanted.counters)
                && (kind.checked || !wanted.checked)
        });
        let likeness = |ReplayAnswer { kind, times_ns, .. }: &ReplayAnswer| {
            let state = (kind.poison, kind.jitter) == (wanted.poison, wanted.jitter);
            // A single sample finds the caches cold.
            (state, (times_ns.len() > 1) == (run.samples > 1), kind.open == wanted.open)
        };
        let best = own.clone().map(|(answer, _)| likeness(answer)).max()?;
        least_used(own.filter(|(answer, _)| likeness(answer) == best))
    }
}

fn least_used<'a, T>(answers: impl Iterator<Item = &'a (T, AtomicUsize)>) -> Option<&'a T> {
    let (answer, uses) = answers.min_by_key(|(_, uses)| uses.load(Ordering::Relaxed))?;
    uses.fetch_add(1, Ordering::Relaxed);
    Some(answer)
}

impl Executor for Playback {
    fn machine(&self) -> Option<&Machine> {
        Some(&self.machine)
    }

    /// Its name keeps a report from passing for a new measurement.
    fn device(&self) -> Device {
        let device = self.machine.device();
        Device { name: format!("{} (played back)", device.name), ..device }
    }

    fn run(
        &self,
        _: &Builder,
        runs: Vec<WholeRun>,
        _: Option<Duration>,
    ) -> Result<Vec<Result<Observed, Error>>, Error> {
        let key = |run: &WholeRun| build_key(&run.built.name, run.on_host, run.assembly.is_some());
        Ok(runs.iter().map(|run| Ok(self.whole(&key(run)))).collect())
    }

    fn replay(&self, trials: Vec<BuiltTrial>, how: &Replaying) -> Result<(), Error> {
        trials.into_iter().try_for_each(|trial| {
            do_jobs(trial.jobs, how.listener, how.patience, |mut stops| {
                stops.retain(|stop| {
                    self.replays.iter().any(|it| it.0.at == (stop.region, stop.entry))
                });
                stops.sort_by_key(|stop| stop.entry);
                Ok(PlayedTrial { playback: self, stops: stops.into(), at: (0, 0) })
            })
            .map(drop)
        })
    }
}

struct PlayedTrial<'p> {
    playback: &'p Playback,
    stops: VecDeque<Stop>,
    at: (u32, u64),
}

impl TrialProcess for PlayedTrial<'_> {
    fn advance(&mut self, _: Duration) -> Result<Arrival, Error> {
        let Some(stop) = self.stops.pop_front() else { return Ok(Arrival::Never(MISSING.into())) };
        self.at = (stop.region, stop.entry);
        Ok(Arrival::At(stop, None))
    }

    fn run(
        &mut self,
        name: &str,
        run: Run,
        _: Duration,
    ) -> Result<Result<Ran, Measurement>, Error> {
        let Some(answer) = self.playback.replayed(self.at, name, &run) else {
            return Ok(Err(Measurement::failed(Outcome::Crashed, MISSING)));
        };
        Ok(answer.ran.clone().map(|ran| {
            let sample = |times: &Vec<u64>| {
                let launches = ran.samples.iter().flatten().zip(times);
                launches.map(|(launch, &time_ns)| Launch { time_ns, ..launch.clone() }).collect()
            };
            let samples = answer.times_ns.iter().cycle().take(run.samples as usize).map(sample);
            let check = if run.check.is_some() { ran.check.clone() } else { Check::default() };
            Ran { samples: samples.collect(), check, ..ran }
        }))
    }
}
