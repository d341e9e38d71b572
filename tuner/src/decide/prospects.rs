//! Tells which schedules cannot win, from what others with the same layout took.

use serde::{Deserialize, Serialize};

use crate::case::Layout;

/// No sizes make up for a layout that was this many times slower than the best, this many times.
const HOPELESS: u64 = 100;
const TRIES: u32 = 2;
/// A quicker kernel costs so little to run that nothing is gained by guessing.
const WORTH_SKIPPING_NS: u64 = 50_000_000;

/// For each layout, how often it was timed and its least time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prospects(Vec<(Layout, u32, u64)>);

impl Prospects {
    pub fn learn(&mut self, layout: &Layout, time_ns: u64) {
        match self.0.iter_mut().find(|(own, ..)| own == layout) {
            Some((_, tries, least)) => (*tries, *least) = (*tries + 1, time_ns.min(*least)),
            None => self.0.push((layout.clone(), 1, time_ns)),
        }
    }

    pub fn is_hopeless(&self, layout: &Layout, best_ns: Option<u64>) -> bool {
        let Some(best_ns) = best_ns else { return false };
        let limit = WORTH_SKIPPING_NS.max(HOPELESS * best_ns);
        self.0.iter().any(|(own, tries, least)| *tries >= TRIES && *least > limit && own == layout)
    }
}
