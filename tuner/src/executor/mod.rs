//! Builds and runs what it is asked to: here, through Slurm, or from a recording.

mod batches;
mod builder;
mod interface;
mod jobs;
mod local;
mod playback;
mod recording;
#[cfg(test)]
mod tests;

pub use builder::{Builder, Built, gist};
pub use interface::{BuiltTrial, Executor, Observed, Original, Place, Replaying, WholeRun};
pub use jobs::{Listener, do_jobs};
pub use local::Local;
pub use playback::{PLAYBACK_VARIABLE, Playback};
pub use recording::{Ending, RECORD_VARIABLE, Recording};
