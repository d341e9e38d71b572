//! Tells which schedules cannot win, from what others with the same placements took.

use acctune_loops::Schedule;
use serde::{Deserialize, Serialize};

/// No sizes make up for placements that were this many times slower than the best, this many times.
const HOPELESS: u64 = 100;
const TRIES: u32 = 2;
/// A quicker kernel costs so little to run that nothing is gained by guessing.
const WORTH_SKIPPING_NS: u64 = 50_000_000;

/// A structure, and the placement of each of its parts.
type Layout = (usize, Vec<usize>);

fn layout(schedule: &Schedule) -> Layout {
    (schedule.structure, schedule.parts.iter().map(|part| part.placement).collect())
}

/// For each layout, how often it was timed and its least time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prospects(Vec<(Layout, u32, u64)>);

impl Prospects {
    pub fn learn(&mut self, schedule: &Schedule, time_ns: u64) {
        let layout = layout(schedule);
        match self.0.iter_mut().find(|(own, ..)| *own == layout) {
            Some((_, tries, least)) => (*tries, *least) = (*tries + 1, time_ns.min(*least)),
            None => self.0.push((layout, 1, time_ns)),
        }
    }

    pub fn is_hopeless(&self, schedule: &Schedule, best_ns: Option<u64>) -> bool {
        let Some(best_ns) = best_ns else { return false };
        let (layout, limit) = (layout(schedule), WORTH_SKIPPING_NS.max(HOPELESS * best_ns));
        self.0.iter().any(|(own, tries, least)| *tries >= TRIES && *least > limit && *own == layout)
    }
}
