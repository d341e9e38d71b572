//! A variant as a trial runs it, and what replay has shown about itself at a region.

use acctune_cuda::Assembled;
use acctune_loops::Schedule;
use acctune_results::BASELINE;
use acctune_wire::hook;
use serde::{Deserialize, Serialize};

/// One variant as the trial build knows it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Case {
    /// The variant's id.
    pub name: String,
    /// None for the region as written.
    pub schedule: Option<Schedule>,
    /// Which copy of the region runs it.
    pub number: u32,
    /// The sizes that the copy takes at run time; none if it was compiled with them.
    pub knobs: Vec<i64>,
    /// Its kernels from another assembler.
    pub assembled: Option<Assembled>,
    pub reorders: bool,
    pub layout: Layout,
}

/// A structure, and for each of its parts the first placement that gives the same loops to the
/// gangs and to their threads.
pub type Layout = (usize, Vec<usize>);

impl Case {
    pub fn original() -> Self {
        Self { name: BASELINE.into(), number: hook::ORIGINAL, ..Self::default() }
    }
}

/// What replay has shown about itself at one region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReplayProof {
    /// Poisoning what the region only writes leaves its answer alone.
    pub poison: bool,
    /// The region updates arrays in place and would leave them as they are, as a halo exchange may,
    /// so their values are disturbed first.
    pub jitter: bool,
    /// The original's own last bits change from run to run.
    pub noisy: bool,
}
