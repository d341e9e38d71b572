//! Tells which schedules cannot win, from what others with the same layout took.

use serde::{Deserialize, Serialize};

use crate::case::Layout;

/// A layout is given up once it has passed one of these limits so many times.
const TRIES: u32 = 2;
/// A time, and how many times the best. A quick kernel costs so little to run that nothing is
/// gained by guessing, and a slow one is not worth a faint hope that other sizes make up for it.
const LIMITS: [(u64, u64); 2] = [(50_000_000, 100), (500_000_000, 20)];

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
        let is_slow =
            |ns: u64| LIMITS.iter().any(|&(limit, times)| ns > limit.max(times * best_ns));
        self.0.iter().any(|(own, tries, least)| *tries >= TRIES && is_slow(*least) && own == layout)
    }
}

#[test]
fn the_slower_a_layout_is_the_less_it_may_lag_behind_the_best() {
    let is_hopeless = |times_ms: &[u64], best_ms: u64| {
        let (mut prospects, layout) = (Prospects::default(), Layout::default());
        times_ms.iter().for_each(|ms| prospects.learn(&layout, ms * 1_000_000));
        prospects.is_hopeless(&layout, Some(best_ms * 1_000_000))
    };
    assert!(is_hopeless(&[110, 300], 1) && is_hopeless(&[600, 900], 25));
    assert!(!is_hopeless(&[90, 300], 1) && !is_hopeless(&[600, 900], 35));
    assert!(!is_hopeless(&[400, 900], 10), "it costs too little to judge by twenty times");
    assert!(!is_hopeless(&[900], 1), "its sizes may be to blame");
}
