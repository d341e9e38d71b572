//! Where a campaign's time goes.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Costs(Mutex<BTreeMap<&'static str, (usize, Duration)>>);

impl Costs {
    /// Does the work, and adds it to those of its kind.
    pub fn of<T>(&self, kind: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        let mut costs = self.0.lock().expect("no thread has panicked");
        let (count, time) = costs.entry(kind).or_default();
        *count += 1;
        *time += start.elapsed();
        result
    }

    pub fn so_far(&self) -> BTreeMap<&'static str, (usize, Duration)> {
        self.0.lock().expect("no thread has panicked").clone()
    }
}
