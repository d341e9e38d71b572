//! What came of running one variant, by replay or in whole runs.

use std::collections::BTreeMap;
use std::time::Duration;

use acctune_results::{Difference, Outcome, median};
use acctune_wire::Launch;
use serde::{Deserialize, Serialize};

use crate::record::nanoseconds;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub outcome: Outcome,
    /// Each sample's launches.
    pub samples: Vec<Vec<Launch>>,
    pub difference: Option<Difference>,
    pub detail: Option<String>,
    /// By symbol, where acctune ran the assembler.
    pub spill_bytes: BTreeMap<String, u32>,
}

impl Measurement {
    pub fn failed(outcome: Outcome, detail: impl Into<String>) -> Self {
        Self { outcome, detail: Some(detail.into()), ..Self::default() }
    }

    /// Host runs, each as one launch that is the whole program.
    pub fn of_whole_runs(outcome: Outcome, walls: impl IntoIterator<Item = Duration>) -> Self {
        let sample = |wall| vec![Launch { time_ns: nanoseconds(wall), ..Launch::default() }];
        Self { outcome, samples: walls.into_iter().map(sample).collect(), ..Self::default() }
    }

    /// Adds further runs of the same variant. One bad run spoils all.
    pub fn absorb(&mut self, more: Self) {
        if !self.outcome.is_correct() {
            return;
        }
        if !more.outcome.is_correct() {
            *self = more;
            return;
        }
        self.samples.extend(more.samples);
        let size =
            |difference: Option<Difference>| difference.map(|difference| difference.relative);
        if size(more.difference) > size(self.difference) {
            (self.outcome, self.difference) = (more.outcome, more.difference);
        }
    }

    /// The median, if the variant is correct.
    pub fn time_ns(&self) -> Option<u64> {
        median(&self.times_ns()).filter(|_| self.outcome.is_correct())
    }

    /// Each sample's time, with `launch_ns` for each launch after its first. None if it is not correct.
    pub fn costs_ns(&self, launch_ns: u64) -> Vec<u64> {
        let samples = self.samples.iter().filter(|_| self.outcome.is_correct());
        let launches = samples.map(|sample| sample.len().saturating_sub(1) as u64);
        launches.zip(self.times_ns()).map(|(more, time)| time + more * launch_ns).collect()
    }

    pub fn times_ns(&self) -> Vec<u64> {
        self.samples.iter().map(|sample| sample.iter().map(|launch| launch.time_ns).sum()).collect()
    }
}
