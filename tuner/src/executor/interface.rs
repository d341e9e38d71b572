//! What every executor does.

use std::time::Duration;

use acctune_results::{Device, Program};
use acctune_toolchain::answer::Run;
use acctune_toolchain::{Capabilities, Overlay};

use super::builder::{Builder, Built};
use super::jobs::Listener;
use crate::Error;
use crate::decide::ReplayJob;
use crate::gpu::{Assembly, RunTrace};
use crate::machine::{Machine, host_device};

/// What times depend on: a GPU's UUID or, for the CPU, a node's name.
pub type Place = String;

/// A build to be run to its end.
pub struct WholeRun<'r, 'b> {
    pub built: &'r mut Built<'b>,
    /// It was built for the CPU, whatever the run's device is.
    pub on_host: bool,
    pub assembly: Option<Assembly>,
}

/// What one whole run showed.
pub struct Observed {
    pub run: Run,
    /// Empty on the host.
    pub seen: RunTrace,
    /// Where it ran, if on a cluster.
    pub place: Option<Place>,
}

/// The program as written, by which a run at another place is judged.
pub struct Original {
    pub overlay: Overlay,
    pub place: Place,
    pub program: Program,
}

pub struct BuiltTrial<'b> {
    pub built: Built<'b>,
    pub jobs: Vec<ReplayJob>,
}

/// What the trials of one program share.
pub struct Replaying<'l> {
    pub capabilities: Capabilities,
    /// How long the program may take to reach a stop.
    pub patience: Duration,
    /// False for a program of several processes, which may count on seeing several GPUs.
    pub any_gpu: bool,
    /// Counters may be read.
    pub counters: bool,
    /// Measure the device's ceilings along with any counters.
    pub ceilings: bool,
    pub listener: &'l dyn Listener,
}

pub trait Executor: Sync {
    /// The GPU that programs run on; none under `--device host`.
    fn machine(&self) -> Option<&Machine>;

    /// The same, if the caller may start programs on it.
    fn local_machine(&self) -> Option<&Machine> {
        None
    }

    fn device(&self) -> Device {
        self.machine().map_or_else(host_device, Machine::device)
    }

    /// Whether work waits in a queue, so that much should be handed over at once.
    fn queues(&self) -> bool {
        false
    }

    /// Tells the user what cannot be measured this way.
    fn note_limits(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Gives it the means to compare times from several places.
    fn calibrate(&self, _original: Original) {}

    /// Runs each build once, timing its kernels if there is a GPU.
    fn run(
        &self,
        builder: &Builder,
        runs: Vec<WholeRun>,
        patience: Option<Duration>,
    ) -> Result<Vec<Result<Observed, Error>>, Error>;

    /// Does the trials' jobs. The listener hears all that comes of them, even if some are lost.
    fn replay(&self, trials: Vec<BuiltTrial>, how: &Replaying) -> Result<(), Error>;
}
