//! Which launch sizes the device and the compiler take as they are.

use acctune_loops::{DialectRules, Placement};

/// Threads that run in step.
pub(super) const WARP: u32 = 32;

/// The size of a gang. Without a vector loop, each worker is still a whole warp.
pub(super) fn threads(workers: Option<u32>, vector: Option<u32>) -> u32 {
    workers.unwrap_or(1).saturating_mul(vector.unwrap_or(WARP))
}

/// What the space needs to know of the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceLimits {
    pub multiprocessors: u32,
    pub max_threads_per_gang: u32,
    pub max_threads_per_multiprocessor: u32,
    pub max_gangs_per_multiprocessor: u32,
}

/// An H100 SXM, for when there is no device to ask.
impl Default for DeviceLimits {
    fn default() -> Self {
        Self {
            multiprocessors: 132,
            max_threads_per_gang: 1024,
            max_threads_per_multiprocessor: 2048,
            max_gangs_per_multiprocessor: 32,
        }
    }
}

impl DeviceLimits {
    /// Whether a kernel is launched with these sizes, rather than refused, given others or crashed.
    pub(super) fn takes(
        &self,
        compiler: &DialectRules,
        placement: &Placement,
        workers: Option<u32>,
        vector: Option<u32>,
    ) -> bool {
        let fits = threads(workers, vector) <= self.max_threads_per_gang;
        let (workers, vector) = (workers.unwrap_or(1), vector.unwrap_or(WARP));
        let misaligns = placement.mixes_reductions && !compiler.aligns_mixed_reductions;
        fits && vector % WARP == 0
            && (vector == WARP || workers == 1 || !misaligns)
            && (vector == WARP || compiler.most_wide_workers.is_none_or(|most| workers <= most))
    }
}
