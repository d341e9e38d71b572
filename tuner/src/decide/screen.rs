//! The first look at a variant: one checked sample, and a few more if it shows promise.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::prospects::Prospects;
use super::race::affordable_samples;
use super::task::{Measured, Order};
use crate::case::Case;
use crate::measurement::Measurement;

/// The check leaves the caches cold, which makes a first sample up to about 40% slower.
const PROMISING: f64 = 1.5;
const MORE_SAMPLES: u32 = 3;
/// Longer kernels feel neither caches nor noise.
const STEADY_NS: u64 = 2_000_000;
/// A copy whose case is this many times slower than the best gives its other turns to refills.
const FAR_BEHIND: u64 = 6;
/// How often a trial asks for more variants among what it has compiled.
const REFILLS: usize = 4;

/// How much a trial may do beyond what it was given.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowance {
    pub refills: bool,
    /// After this long, it only makes sure that each copy has been run once.
    pub time: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub struct Screen {
    queue: VecDeque<Case>,
    /// The checked sample of the queue's first case, while that awaits more.
    promising: Option<Measurement>,
    /// One case of each copy that takes its sizes at run time.
    open: Vec<Case>,
    refills_left: usize,
    /// How many more cases are run however long it takes.
    owed: usize,
    time_left: Option<Duration>,
    best_ns: Option<u64>,
    prospects: Prospects,
    /// The strategy learns, and so does not need every point that it named.
    may_skip: bool,
}

impl Screen {
    /// `copies` holds the cases of each compiled copy. Every copy gets a turn before any gets two.
    pub fn new(copies: Vec<Vec<Case>>, allowance: Allowance) -> Self {
        let open = copies.iter().filter_map(|cases| cases.first());
        let open = open.filter(|case| !case.knobs.is_empty()).cloned().collect();
        let owed = copies.len();
        let mut queue: Vec<_> =
            copies.into_iter().flat_map(|cases| cases.into_iter().enumerate()).collect();
        queue.sort_by_key(|(turn, _)| *turn);
        Self {
            queue: queue.into_iter().map(|(_, case)| case).collect(),
            promising: None,
            open,
            refills_left: if allowance.refills { REFILLS } else { 0 },
            owed,
            time_left: allowance.time,
            best_ns: None,
            prospects: Prospects::default(),
            may_skip: allowance.refills && allowance.time.is_some(),
        }
    }

    /// Takes in what other trials have found since this one was planned.
    pub fn catch_up(&mut self, best_ns: Option<u64>, prospects: &Prospects) {
        self.prospects.clone_from(prospects);
        self.compare_with(best_ns);
        if self.promising.is_none() {
            self.skip_the_hopeless();
        }
    }

    fn skip_the_hopeless(&mut self) {
        let (prospects, best_ns) = (&self.prospects, self.best_ns.filter(|_| self.may_skip));
        let has_hope = |case: &Case| !prospects.is_hopeless(&case.layout, best_ns);
        self.owed = self.queue.iter().take(self.owed).filter(|it| has_hope(it)).count();
        self.queue.retain(has_hope);
    }

    /// Takes note of a time that promise is judged by.
    fn compare_with(&mut self, time_ns: Option<u64>) {
        self.best_ns = self.best_ns.into_iter().chain(time_ns).min();
    }

    fn has_time(&self) -> bool {
        self.owed > 0 || self.time_left != Some(Duration::ZERO)
    }

    pub fn next(&self) -> Option<Order> {
        let case = self.queue.front()?.clone();
        match self.promising {
            Some(_) => Some(Order { case, samples: MORE_SAMPLES, check: false }),
            None => self.has_time().then_some(Order { case, samples: 1, check: true }),
        }
    }

    /// The cases that are next, if each is certain to get its first sample whatever the others show.
    pub fn certain(&self) -> impl Iterator<Item = &Case> {
        let is_certain = self.promising.is_none() && !self.may_skip && self.time_left.is_none();
        self.queue.iter().take_while(move |_| is_certain)
    }

    /// Takes the result of the last order, which took this long.
    pub fn observe(&mut self, found: Measurement, took: Duration) -> Option<Measured> {
        self.time_left = self.time_left.map(|left| left.saturating_sub(took));
        let best = self.best_ns.map_or(f64::INFINITY, |best| best as f64);
        let is_cheap = affordable_samples(MORE_SAMPLES, took) == MORE_SAMPLES;
        let promises = |time: u64| is_cheap && time < STEADY_NS && (time as f64) < PROMISING * best;
        let measurement = match self.promising.take() {
            Some(mut checked) => {
                checked.samples.clear();
                checked.absorb(found);
                checked
            }
            None if found.time_ns().is_some_and(promises) => {
                self.promising = Some(found);
                return None;
            }
            None => found,
        };
        self.compare_with(measurement.time_ns());
        self.owed = self.owed.saturating_sub(1);
        let case = self.queue.pop_front()?;
        let is_far_behind = measurement.time_ns() > self.best_ns.map(|best| best * FAR_BEHIND);
        if is_far_behind && self.refills_left > 0 && self.may_skip {
            self.queue.retain(|other| other.number != case.number);
        }
        if let Some(time_ns) = measurement.time_ns() {
            self.prospects.learn(&case.layout, time_ns);
        }
        self.skip_the_hopeless();
        Some(Measured { case, measurement })
    }

    /// The copies for which it could take further cases, once it has run out.
    pub fn refillable(&self) -> &[Case] {
        if self.refills_left > 0 && self.has_time() { &self.open } else { &[] }
    }

    pub fn refill(&mut self, cases: Vec<Case>) {
        self.refills_left = if cases.is_empty() { 0 } else { self.refills_left - 1 };
        self.queue.extend(cases);
    }
}
