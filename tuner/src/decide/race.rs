//! Measures the best schedules exactly as the patch would write them, until their order is settled.
//!
//! Constant sizes let the compiler drop divisions and whole loops, which can make a schedule 40%
//! faster than it was when screened. Only a race picks a winner.

use std::time::Duration;

use acctune_results::{TIE, median, ratio_interval};
use serde::{Deserialize, Serialize};

use super::task::{Measured, Order};
use crate::case::Case;
use crate::measurement::Measurement;

/// Each heat gives a contender this much device time, within these numbers of samples.
const HEAT_NS: u64 = 4_000_000;
const SAMPLES: (u64, u64) = (1, 7);
/// A region that copies its data at each entry takes far longer than its kernels. It gets as many samples
/// as fit in this, and at least two.
const SAMPLING: Duration = Duration::from_millis(150);
/// One to weed out, one with warm caches, and two for close contenders.
const HEATS: usize = 4;
/// After this long, a race takes no more than one sample of each variant.
const LONGEST: Duration = Duration::from_secs(3);
/// After its first sample, a variant this much slower than the leader is out.
const OUT_AT_ONCE: f64 = 1.5;
/// Times this close count as the same.
pub const SAME: f64 = 0.01;

#[derive(Serialize, Deserialize)]
pub struct TimingRace {
    runners: Vec<Measured>,
    heat: usize,
    /// Whose turn it is.
    at: usize,
    spent: Duration,
    /// The least that one sample has taken.
    quickest: Option<Duration>,
    /// The least cost in the first heat, in which all run with cold caches.
    best_cold_ns: u64,
    launch_ns: u64,
}

/// How often to run a case of this time in one heat.
pub fn samples_for(time_ns: u64) -> u32 {
    (HEAT_NS / time_ns.max(1)).clamp(SAMPLES.0, SAMPLES.1) as u32
}

/// How many of these samples there is time for, if each takes this long with its copies and restoring.
pub fn affordable_samples(wanted: u32, each: Duration) -> u32 {
    let affordable = SAMPLING.as_micros() / each.as_micros().max(1);
    affordable.max(2).min(wanted.into()) as u32
}

impl TimingRace {
    /// Each launch after a variant's first costs it `launch_ns`.
    pub fn new(cases: Vec<Case>, launch_ns: u64) -> Self {
        let runner = |case| Measured { case, measurement: Measurement::default() };
        let runners = cases.into_iter().map(runner).collect();
        Self {
            runners,
            heat: 0,
            at: 0,
            spent: Duration::ZERO,
            quickest: None,
            best_cold_ns: u64::MAX,
            launch_ns,
        }
    }

    pub fn cases(&self) -> Vec<Case> {
        self.runners.iter().map(|runner| runner.case.clone()).collect()
    }

    /// `None` once the race is over.
    pub fn next(&mut self) -> Option<Order> {
        while self.heat < HEATS {
            let Some(Measured { case, measurement }) = self.runners.get(self.at) else {
                (self.heat, self.at) = (self.heat + 1, 0);
                continue;
            };
            if self.heat == 0 || (self.spent < LONGEST && self.contends(measurement)) {
                let samples = measurement.time_ns().map_or(1, samples_for);
                let samples = affordable_samples(samples, self.quickest.unwrap_or_default());
                return Some(Order { case: case.clone(), samples, check: true });
            }
            self.at += 1;
        }
        None
    }

    /// Takes the result of the last order, which took this long.
    pub fn observe(&mut self, found: Measurement, took: Duration) -> Measured {
        let each = took.checked_div(found.samples.len() as u32);
        self.quickest = self.quickest.into_iter().chain(each).min();
        let runner = &mut self.runners[self.at];
        if self.heat == 0 {
            self.best_cold_ns =
                found.costs_ns(self.launch_ns).into_iter().fold(self.best_cold_ns, u64::min);
        }
        if self.heat == 1 && found.samples.len() > 1 {
            // The first sample ran with cold caches.
            runner.measurement.samples.clear();
        }
        runner.measurement.spill_bytes.clone_from(&found.spill_bytes);
        runner.measurement.absorb(found);
        (self.at, self.spent) = (self.at + 1, self.spent + took);
        runner.clone()
    }

    /// Whether more samples could still put this variant first.
    fn contends(&self, variant: &Measurement) -> bool {
        let timed = |it: &Measurement| {
            let costs = it.costs_ns(self.launch_ns);
            Some((median(&costs)?, costs))
        };
        let leader = self.runners.iter().filter_map(|runner| timed(&runner.measurement)).min();
        let (Some((best, leader)), Some((cost, own))) = (leader, timed(variant)) else {
            return false;
        };
        if self.heat == 1 {
            // Earlier runners have warm samples by now, which this one has had no chance of.
            return (cost as f64) < OUT_AT_ONCE * self.best_cold_ns as f64;
        }
        let ratio = cost as f64 / best as f64;
        let unsettled = ratio_interval(&leader, &own).is_none_or(|it| it.low <= 1.0 + SAME);
        ratio < 1.0 + 2.0 * TIE && unsettled
    }
}
