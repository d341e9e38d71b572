//! Builds and runs what it is asked to: here, or through Slurm.

mod builder;
mod interface;
mod local;

pub use builder::{Builder, Built, gist};
pub use interface::{Executor, Observed, Original, Place, WholeRun};
pub use local::Local;
