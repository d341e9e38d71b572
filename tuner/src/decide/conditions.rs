//! What the search knows of the program and the machine before it measures anything.

use std::time::Duration;

use acctune_profiler::Limits;
use acctune_results::Program;

#[derive(Clone, Debug)]
pub struct Conditions {
    /// The program as written.
    pub program: Program,
    pub build_time: Duration,
    /// What one more launch adds to the device span.
    pub launch_ns: u64,
    /// One compiled copy serves every gang and worker count.
    pub run_time_sizes: bool,
    /// The runtime copies through buffers of its own.
    pub staged_copies: bool,
    /// The user's own, for both precisions.
    pub tolerance: Option<f64>,
    /// How many builds may run at once.
    pub jobs: usize,
    /// Of one multiprocessor; none on the host.
    pub limits: Option<Limits>,
    /// 0 on the host.
    pub gpus: usize,
    /// Work waits in a queue, so that much should be asked for at once.
    pub queues: bool,
    /// The last race reads hardware counters.
    pub counters: bool,
}

impl Conditions {
    pub fn wall(&self) -> Duration {
        Duration::from_nanos(self.program.wall_ns)
    }
}
