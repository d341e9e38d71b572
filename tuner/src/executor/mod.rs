//! Builds and runs what it is asked to: here, or through Slurm.

mod builder;
mod interface;
mod jobs;
mod local;

pub use builder::{Builder, Built, gist};
pub use interface::{BuiltTrial, Executor, Observed, Original, Place, Replaying, WholeRun};
pub use jobs::{Listener, do_jobs};
pub use local::Local;
