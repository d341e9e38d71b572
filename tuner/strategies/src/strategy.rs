//! The interface between a strategy and whatever measures its points.

use acctune_spaces::{BuildKey, Point};

/// Decides which points to measure.
pub trait Strategy: Send {
    /// At most `request.count` points that were never asked or told before. Earlier points may
    /// still be untold. Without `among`, no points means that the space is used up.
    fn ask(&mut self, request: &Request) -> Vec<Point>;

    /// Reports on any point of the space, whether it was asked or not, or told before.
    fn tell(&mut self, point: &Point, observation: &Observation);

    /// Whether more measurements are unlikely to find anything faster. `ask` goes on regardless.
    fn settled(&self) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub count: usize,
    /// The most distinct build keys in the answer. It does not apply together with `among`.
    pub max_builds: usize,
    /// Only points with these keys are wanted. The answer is empty once the strategy has no more
    /// use for them.
    pub among: Option<&'a [BuildKey]>,
}

impl Request<'_> {
    /// Asks for points with any number of build keys.
    pub fn any(count: usize) -> Self {
        Self { count, max_builds: usize::MAX, among: None }
    }
}

/// What came of measuring a point. The default is a failure.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    /// In any unit, the same throughout; `None` for a failure.
    pub time: Option<f64>,
    /// One for each part of the structure, in the unit of `time`; empty where they are not known.
    /// What `time` holds beyond them is the cost of the launches, which no choice changes.
    pub part_times: Vec<f64>,
    pub registers: Option<u32>,
    /// From 0 to 1.
    pub occupancy: Option<f64>,
}

impl Observation {
    pub fn timed(time: f64) -> Self {
        Self { time: Some(time), ..Self::default() }
    }

    /// The time, if it is one whose logarithm can be taken.
    pub(crate) fn usable_time(&self) -> Option<f64> {
        self.time.filter(|time| time.is_finite() && *time > 0.0)
    }
}
