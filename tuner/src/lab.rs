//! Builds copies of the project and runs them whole.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::time::Duration;

use acctune_results::DeviceKind;
use acctune_toolchain::answer::Run;
use acctune_toolchain::{Build, BuildOptions, Overlay, Project, Slot, Target, Workspace};
use acctune_wire::Setup;

use crate::gpu::{Assembly, Sightings};
use crate::machine::Machine;
use crate::parallel::lock;
use crate::record::Recorder;
use crate::{Controls, Error, RunOptions};

pub struct Lab<'a> {
    pub project: &'a Project,
    pub options: &'a RunOptions,
    pub controls: &'a Controls,
    pub recorder: &'a Recorder<'a>,
    /// None under `--device host`.
    pub machine: Option<Machine>,
    idle: Mutex<Vec<Slot>>,
    workspace: Workspace,
    /// Host runs are timed by the clock, so they take turns.
    host: Mutex<()>,
}

/// A built copy, which goes back to the lab for later builds to start from.
pub struct Built<'a> {
    slot: Option<Slot>,
    idle: &'a Mutex<Vec<Slot>>,
}

/// One whole run.
pub struct Observed {
    pub run: Run,
    /// Empty on the host.
    pub seen: Sightings,
}

impl<'a> Lab<'a> {
    pub fn new(
        project: &'a Project,
        options: &'a RunOptions,
        controls: &'a Controls,
        recorder: &'a Recorder<'a>,
    ) -> Result<Self, Error> {
        let on_gpu = options.device == DeviceKind::Gpu;
        let machine = on_gpu.then(|| Machine::find(options.agent, options.rank)).transpose()?;
        let target = machine.as_ref().map_or(Target::Host, Machine::target);
        let workspace = Workspace::new(project, recorder.folder(), target)?;
        let (idle, host) = Default::default();
        Ok(Self { project, options, controls, recorder, machine, idle, workspace, host })
    }

    /// The inner error is the log of a build that failed.
    pub fn build(
        &self,
        overlay: &Overlay,
        options: &BuildOptions,
    ) -> Result<Result<Built<'_>, String>, Error> {
        let slot = lock(&self.idle).pop().unwrap_or_else(|| self.workspace.slot());
        let mut built = Built { slot: Some(slot), idle: &self.idle };
        Ok(match built.build(overlay, options)? {
            Build::Built => Ok(built),
            Build::Failed { log } => Err(log),
        })
    }

    /// Runs a build to its end, timing its kernels if there is a GPU.
    pub fn run(
        &self,
        slot: &mut Slot,
        assembly: Option<Assembly>,
        patience: Option<Duration>,
    ) -> Result<Observed, Error> {
        let Some(machine) = &self.machine else {
            let _turn = lock(&self.host);
            return Ok(Observed { run: slot.run(patience)?, seen: Sightings::default() });
        };
        let launcher = machine.launcher(0, slot.compiler().map(|compiler| compiler.family));
        let setup = Setup { trace: true, ..Setup::default() };
        let execution = launcher.start(slot.run_command()?, setup, assembly)?;
        let (finished, seen) = execution.finish(patience.unwrap_or(Duration::MAX))?;
        Ok(Observed { run: slot.observe(finished)?, seen })
    }
}

impl Deref for Built<'_> {
    type Target = Slot;

    fn deref(&self) -> &Slot {
        self.slot.as_ref().expect("the slot stays until the drop")
    }
}

impl DerefMut for Built<'_> {
    fn deref_mut(&mut self) -> &mut Slot {
        self.slot.as_mut().expect("the slot stays until the drop")
    }
}

impl Drop for Built<'_> {
    fn drop(&mut self) {
        lock(self.idle).extend(self.slot.take());
    }
}

/// The lines of a build's log that tell most: from its first error on, and its last line.
pub fn gist(log: &str) -> String {
    const LINES: usize = 12;
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_error = |line: &&str| {
        ["error", "Error", "undefined reference"].iter().any(|word| line.contains(word))
    };
    // gfortran prints the place and an excerpt before the word.
    let first = lines.iter().position(is_error).map_or(usize::MAX, |first| first.saturating_sub(4));
    let first = first.min(lines.len().saturating_sub(LINES));
    let last = lines.last().filter(|_| first + LINES < lines.len());
    lines[first..].iter().take(LINES).chain(last).copied().collect::<Vec<_>>().join("\n")
}
