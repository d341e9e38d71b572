//! All that is to be done at one region and problem size of a trial. It can be sent to another
//! machine, and so can what comes of it.

use std::collections::VecDeque;
use std::time::Duration;

use acctune_loops::Output;
use acctune_wire::Stop;
use serde::{Deserialize, Serialize};

use super::prospects::Prospects;
use super::race::TimingRace;
use super::screen::Screen;
use super::task::{Measured, Order};
use crate::case::{Case, ReplayProof};
use crate::measurement::Measurement;

/// No case is stopped sooner, since a busy machine may hold any process up for a moment.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// A case this many times slower than the best so far has no chance.
const HOPELESS: u32 = 8;

#[derive(Serialize, Deserialize)]
pub struct ReplayJob {
    /// Its place among the regions of the search.
    pub region: usize,
    pub size: usize,
    /// The entries that are still worth a try; none once the job is done.
    pub stops: Vec<Stop>,
    pub briefing: Briefing,
    /// A variant that may stand in for a slow original's second run. It gets one try.
    pub witness: Option<Case>,
    pub outputs: Vec<Output>,
    pub tolerance: Option<f64>,
    /// The program enters the region only once.
    pub once: bool,
    /// The runtime copies through buffers of its own.
    pub staged_copies: bool,
    /// What the original should take.
    pub expected: Duration,
    pub times_original: bool,
    /// It holds the region's last race.
    pub last: bool,
    /// Its race is followed by a reading of the leader's counters.
    pub gauges: bool,
    /// As its assignment does.
    pub stands_out: bool,
    /// Several cases failed together, so each now runs by itself.
    pub one_by_one: bool,
    pub tasks: VecDeque<ReplayTask>,
}

/// What other trials have found out about a region.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Briefing {
    pub proof: Option<ReplayProof>,
    pub best_ns: Option<u64>,
    pub prospects: Prospects,
}

#[derive(Serialize, Deserialize)]
pub enum ReplayTask {
    Screen(Screen),
    Race(TimingRace),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ReplayEvent {
    Proved(ReplayProof),
    Unreplayable(String),
    /// The time of the region as written. It comes before the times that it is compared with.
    Original(u64),
    Measured(Box<Measured>),
    RaceOver,
}

impl ReplayJob {
    /// How long one sample may take. Stopping a case costs a new start, which is at least what the
    /// proof took.
    pub fn patience(&self, proof_took: Duration) -> Duration {
        let best = self.briefing.best_ns.map_or(self.expected, Duration::from_nanos);
        LEAST_PATIENCE.max(HOPELESS * best.min(self.expected)).max(proof_took)
    }
}

impl ReplayTask {
    /// The same order until it has been observed; `None` once the task has run out.
    pub fn next(&mut self) -> Option<Order> {
        match self {
            Self::Screen(screen) => screen.next(),
            Self::Race(race) => race.next(),
        }
    }

    pub fn observe(&mut self, found: Measurement, took: Duration) -> Option<ReplayEvent> {
        let measured = match self {
            Self::Screen(screen) => screen.observe(found, took)?,
            Self::Race(race) => race.observe(found, took),
        };
        Some(ReplayEvent::Measured(Box::new(measured)))
    }
}
