//! The branches taken on the way to a point, and whether two ways can be one.

use std::rc::Rc;

use crate::place::{Location, Place, ProcedureId};

/// Counts the events of a walk.
pub type Tick = u64;

/// One outcome of an `if` statement, or a directive's `if` clause holding.
#[derive(Debug, PartialEq, Eq)]
pub struct Branch {
    /// When the test was made. The two outcomes of one test share it.
    pub fork: Tick,
    /// Equal for tests that are written alike.
    pub condition: u64,
    pub taken: bool,
    pub reads: Vec<Place>,
    /// Those of them that only serve as subscripts.
    pub subscripts: Vec<Place>,
    /// The procedure beyond which nothing is concluded from it, because its callers decide it: by
    /// constant arguments, or by choosing between host and device.
    pub confined_to: Option<ProcedureId>,
    /// It stands for a directive's `if` clause.
    pub is_clause: bool,
    /// It tests an option of which this build refuses some value.
    pub is_refused: bool,
    pub outer: Path,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(Option<Rc<Branch>>);

/// When, where and under which branches something happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub tick: Tick,
    pub at: Location,
    pub procedure: ProcedureId,
    pub path: Path,
    /// It hangs on a directive's `if` clause, which `path` no longer shows once paths have met.
    pub is_optional: bool,
}

/// Whether a run that reaches one point has passed an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Odds {
    /// The branches to the two may well exclude each other.
    Doubtful,
    /// Some runs do, since no test ties the two together.
    Likely,
    Sure,
}

impl From<Branch> for Path {
    fn from(branch: Branch) -> Self {
        Self(Some(Rc::new(branch)))
    }
}

impl Path {
    /// Innermost first, and so with falling `fork`.
    pub fn branches(&self) -> impl Iterator<Item = &Branch> + Clone {
        std::iter::successors(self.0.as_deref(), |branch| branch.outer.0.as_deref())
    }

    pub fn ends_in_clause(&self) -> bool {
        self.0.as_ref().is_some_and(|branch| branch.is_clause)
    }

    /// The part that both have in common.
    pub fn shared_with(&self, other: &Path) -> Path {
        let (mut one, mut other) = (self, other);
        loop {
            match (&one.0, &other.0) {
                (Some(a), Some(b)) if Rc::ptr_eq(a, b) => return one.clone(),
                (Some(a), Some(b)) if a.fork >= b.fork => one = &a.outer,
                (Some(_), Some(b)) => other = &b.outer,
                _ => return Path::default(),
            }
        }
    }

    /// Its branches that `other` has not.
    pub fn beyond(&self, other: &Path) -> impl Iterator<Item = &Branch> + Clone {
        let last = self.shared_with(other).0.map_or(0, |branch| branch.fork);
        self.branches().take_while(move |branch| branch.fork > last)
    }

    /// The two went opposite ways at one test.
    pub fn parts_from(&self, other: &Path) -> bool {
        let fork = |one: &Path, other| one.beyond(other).last().map(|branch| branch.fork);
        fork(self, other).is_some_and(|own| Some(own) == fork(other, self))
    }
}

impl Mark {
    /// The odds that a run which reaches `later` has passed this.
    pub fn precedes(&self, later: &Mark) -> Odds {
        let is_same = |a: &Branch, b: &Branch| a.condition == b.condition && a.reads == b.reads;
        let is_tied = |a: &Branch, b: &Branch| {
            a.reads.iter().any(|read| b.reads.iter().any(|other| read.overlaps(other)))
        };
        let is_foreign = |branch: &Branch, to: &Mark| {
            branch.is_refused || branch.confined_to.is_some_and(|it| it != to.procedure)
        };
        if self.is_optional && !self.path.ends_in_clause() && self.procedure != later.procedure {
            return Odds::Doubtful;
        }
        let repeats = |branch: &Branch, path: &Path| {
            path.branches().find(|other| is_same(branch, other)).map(|it| it.taken == branch.taken)
        };
        let mut others = later.path.beyond(&self.path);
        let odds = |own: &Branch| match repeats(own, &later.path) {
            Some(true) => Odds::Sure,
            Some(false) => Odds::Doubtful,
            None if is_foreign(own, later) => Odds::Doubtful,
            None if others.clone().any(|other| is_tied(own, other)) => Odds::Doubtful,
            None => Odds::Likely,
        };
        let odds = self.path.beyond(&later.path).map(odds).min().unwrap_or(Odds::Sure);
        let may_not_run = |other: &Branch| match repeats(other, &self.path) {
            Some(agrees) => !agrees,
            None => is_foreign(other, self),
        };
        if others.any(may_not_run) { Odds::Doubtful } else { odds }
    }
}
