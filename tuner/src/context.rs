//! Builds copies of the project and runs them whole.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use acctune_results::DeviceKind;
use acctune_toolchain::answer::Run;
use acctune_toolchain::{Build, BuildOptions, Compiler, Overlay, Project, Slot, Target, Workspace};

use crate::cluster::{Place, Remote, Totals, Whole};
use crate::gpu::{Assembly, RunTrace};
use crate::machine::Machine;
use crate::parallel::{self, lock};
use crate::record::Recorder;
use crate::{Controls, Error, RunOptions};

pub struct Context<'a> {
    pub project: &'a Project,
    pub options: &'a RunOptions,
    pub controls: &'a Controls,
    pub recorder: &'a Recorder<'a>,
    /// None under `--device host`.
    pub machine: Option<Machine>,
    /// With `--slurm`, where every run goes.
    pub remote: Option<Remote<'a>>,
    /// Set once the baseline is known.
    pub original: OnceLock<Original>,
    idle: Mutex<Vec<Slot>>,
    workspace: Workspace,
    /// Host runs are timed by the clock, so they take turns.
    host: Mutex<()>,
}

/// A built copy, which goes back to the context for later builds to start from.
pub struct Built<'a> {
    slot: Option<Slot>,
    idle: &'a Mutex<Vec<Slot>>,
}

/// One whole run.
pub struct Observed {
    pub run: Run,
    /// Empty on the host.
    pub seen: RunTrace,
    /// Where it ran, if on a cluster.
    pub place: Option<Place>,
}

/// The program as written, by which a run on another node of a cluster is judged.
pub struct Original {
    pub overlay: Overlay,
    pub place: Place,
    pub totals: Totals,
}

impl<'a> Context<'a> {
    pub fn new(
        project: &'a Project,
        options: &'a RunOptions,
        controls: &'a Controls,
        recorder: &'a Recorder<'a>,
    ) -> Result<Self, Error> {
        let remote = Remote::open(options, recorder)?;
        let machine = match &remote {
            _ if options.device == DeviceKind::Host => None,
            Some(remote) => remote.machine(),
            None => Some(Machine::find(options.agent, options.rank)?),
        };
        let target = machine.as_ref().map_or(Target::Host, Machine::target);
        let workspace = Workspace::new(project, recorder.folder(), target)?;
        if let Some(remote) = &remote {
            remote.check_shared(workspace.folder())?;
        }
        let (original, idle, host) = Default::default();
        Ok(Self {
            project,
            options,
            controls,
            recorder,
            machine,
            remote,
            original,
            idle,
            workspace,
            host,
        })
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
        let (run, seen) = match (&self.remote, &self.machine) {
            (Some(_), _) => return self.run_each([slot], patience)?.remove(0),
            (None, Some(machine)) => {
                let capabilities = Compiler::capabilities(slot.compiler());
                let (finished, seen) =
                    machine.trace(slot.run_command()?, capabilities, assembly, patience)?;
                (slot.observe(finished)?, seen)
            }
            (None, None) => (self.run_on_host(slot, patience)?, RunTrace::default()),
        };
        Ok(Observed { run, seen, place: None })
    }

    /// Runs a build that was made for the CPU.
    pub fn run_on_host(&self, slot: &mut Slot, patience: Option<Duration>) -> Result<Run, Error> {
        let Some(remote) = &self.remote else {
            let _turn = lock(&self.host);
            return Ok(slot.run(patience)?);
        };
        let whole = Whole { slot, on_gpu: false, original: None };
        Ok(remote.run(vec![whole], patience)?.remove(0)?.run)
    }

    /// Runs each build once. On a cluster they are one job array, and each takes a copy of the
    /// original along.
    pub fn run_each<'s>(
        &self,
        slots: impl IntoIterator<Item = &'s mut Slot>,
        patience: Option<Duration>,
    ) -> Result<Vec<Result<Observed, Error>>, Error> {
        let Some(remote) = &self.remote else {
            return Ok(slots.into_iter().map(|slot| self.run(slot, None, patience)).collect());
        };
        let slots: Vec<_> = slots.into_iter().collect();
        let wanted = slots.iter().filter_map(|_| self.original.get()).collect();
        let copies = parallel::map(wanted, self.options.jobs, |original| {
            let copy = self.build(&original.overlay, &BuildOptions::default())?.map_err(|log| {
                Error::Input(format!("the program as written no longer builds:\n{}", gist(&log)))
            })?;
            Ok((copy, original))
        });
        let mut copies = copies.into_iter().collect::<Result<Vec<_>, Error>>()?;
        let mut copies = copies.iter_mut().map(|(copy, original)| (&mut **copy, *original));
        let on_gpu = self.machine.is_some();
        let wholes = slots.into_iter().map(|slot| Whole { slot, on_gpu, original: copies.next() });
        remote.run(wholes.collect(), patience)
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
