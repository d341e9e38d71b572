//! Runs programs on this machine.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use acctune_process::undisturbed;
use acctune_toolchain::Compiler;
use acctune_wire::Setup;

use super::builder::Builder;
use super::interface::{BuiltTrial, Executor, Observed, Replaying, WholeRun};
use super::jobs::do_jobs;
use super::recording::{RecordedTrial, Recording, build_key};
use crate::Error;
use crate::gpu::{Assembly, RunTrace};
use crate::machine::Machine;
use crate::parallel::lock;

pub struct Local {
    machine: Option<Machine>,
    recording: Option<Recording>,
    /// Host runs are timed by the clock, so they take turns.
    host: Mutex<()>,
    /// Trials go to the GPUs in turn.
    trials: AtomicUsize,
}

impl Local {
    pub fn new(machine: Option<Machine>, recording: Option<Recording>) -> Self {
        Self { machine, recording, host: Mutex::default(), trials: AtomicUsize::new(0) }
    }

    fn run_once(
        &self,
        WholeRun { built, on_host, assembly }: WholeRun,
        patience: Option<Duration>,
    ) -> Result<Observed, Error> {
        let Some(machine) = self.machine().filter(|_| !on_host) else {
            let _turn = lock(&self.host);
            let run = undisturbed(|| built.run(patience))?;
            return Ok(Observed { run, seen: RunTrace::default(), place: None });
        };
        let capabilities = Compiler::capabilities(built.compiler());
        let is_quick = built.starts_quickly && assembly.is_none();
        let quick = is_quick.then(|| machine.usual_assembly(capabilities)).flatten();
        let mut trace = |assembly: Option<Assembly>| {
            machine.assembling_ahead(built.binaries(), assembly.clone(), || {
                undisturbed(|| {
                    machine.trace(built.run_command()?, capabilities, assembly.clone(), patience)
                })
            })
        };
        let (finished, seen) = match trace(quick.or(assembly)) {
            // It is for the driver to say whether this build is at fault.
            Err(Error::Assemble(_)) if is_quick => trace(None)?,
            traced => traced?,
        };
        Ok(Observed { run: built.observe(finished)?, seen, place: None })
    }
}

impl Executor for Local {
    fn machine(&self) -> Option<&Machine> {
        self.machine.as_ref()
    }

    fn local_machine(&self) -> Option<&Machine> {
        self.machine()
    }

    fn replay(&self, trials: Vec<BuiltTrial>, how: &Replaying) -> Result<(), Error> {
        let machine = self.machine().expect("only a GPU replays");
        trials.into_iter().try_for_each(|BuiltTrial { mut built, jobs }| {
            let gpu = if how.any_gpu { self.trials.fetch_add(1, Ordering::Relaxed) } else { 0 };
            let expects_counters = how.counters && jobs.iter().any(|it| it.stands_out || it.gauges);
            let usual = Setup { ceilings: how.ceilings, expects_counters, ..Setup::default() };
            let assembly = machine.usual_assembly(how.capabilities);
            built.leaving = machine.assembling_ahead(built.binaries(), assembly, || {
                do_jobs(jobs, how.listener, how.patience, |stops| {
                    let setup = Setup { stops, ..usual.clone() };
                    let process =
                        machine.start_trial(gpu, how.capabilities, built.run_command()?, setup)?;
                    Ok(RecordedTrial { process, recording: self.recording.as_ref(), at: (0, 0) })
                })
            })?;
            Ok(())
        })
    }

    fn run(
        &self,
        builder: &Builder,
        runs: Vec<WholeRun>,
        patience: Option<Duration>,
    ) -> Result<Vec<Result<Observed, Error>>, Error> {
        builder.await_leaving();
        let run = |whole: WholeRun| {
            let key = build_key(&whole.built.name, whole.on_host, whole.assembly.is_some());
            let observed = self.run_once(whole, patience)?;
            self.recording.as_ref().map_or(Ok(()), |it| it.add_whole(key, &observed))?;
            Ok(observed)
        };
        Ok(runs.into_iter().map(run).collect())
    }
}
