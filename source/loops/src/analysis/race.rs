//! A fault of a region as it is written.

use std::fmt;

use serde::Serialize;

use super::conflict::Conflict;
use super::findings::Analysis;
use super::stated::Promise;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RaceKind {
    /// Iterations of a partitioned loop use the same element, or pass a scalar along.
    CarriedDependence,
    /// A partitioned loop accumulates into a scalar without a `reduction` clause.
    MissingReduction,
    /// An inner reduction's variable is not private to the gang loop, so GCC shares it among gangs.
    SharedReduction,
    /// A data clause makes all threads share a temporary.
    SharedScalar,
    /// An array is private to a gang or worker, but a loop of a finer level uses it as scratch.
    SharedScratch,
    /// `private` replaces a value that the loop reads with an unset copy.
    HiddenValue,
    /// Two runs of gang loops in one `parallel` region depend on each other, with no barrier between.
    SiblingGangs,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Race {
    pub kind: RaceKind,
    /// The line of the loop concerned.
    pub line: u32,
    /// That loop, as an index into [`Analysis::loops`].
    #[serde(skip)]
    pub loop_id: usize,
    pub conflict: Conflict,
    /// The next step, as a phrase.
    pub cure: String,
}

impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.conflict, self.cure)
    }
}

impl Analysis<'_> {
    pub(super) fn is_partitioned(&self, id: usize) -> bool {
        let facts = &self.loops[id];
        facts.promise == Promise::Independent
            && !facts.grains.iter().all(|grain| grain.is_single(&self.context.region.directive))
            && facts.trip().is_none_or(|trip| trip > 1)
    }

    pub(super) fn race(&self, kind: RaceKind, id: usize, conflict: Conflict, cure: String) -> Race {
        Race { kind, line: self.line(self.loops[id].stmt.span), loop_id: id, conflict, cure }
    }
}
