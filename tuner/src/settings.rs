//! The options of tuning and of profiling that go beyond the search and the run. More may be added,
//! so a program starts from their defaults.

use std::time::Duration;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TuneSettings {
    /// The names of transformations of sites that are not to be tried.
    pub without: Vec<String>,
    /// Keep every change that gains, however little.
    pub keep_all: bool,
}

/// What L2 holds when a kernel's DRAM traffic is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Caches {
    /// What the program left there.
    #[default]
    Warm,
    Cold,
}

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ProfileSettings {
    pub caches: Caches,
    /// End the program after this long, and report on its run until then.
    pub duration: Option<Duration>,
    /// Time kernels and copies alone, which disturbs the program least.
    pub no_breakdown: bool,
}
