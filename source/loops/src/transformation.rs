//! What every transformation is: something that looks at code, and says what it can make of it.

use std::fmt;

use acctune_source::Stmt;
use serde::Serialize;

use crate::analysis::{Analysis, Conflict};
use crate::nest::draft::Draft;
use crate::write::Style;

/// `Change` is the kind of thing that it makes, which also fixes when it is asked.
pub(crate) trait Transformation<Change>: Sync {
    /// Reports each place in the code of `analysis` where it applies, as proven, with the change to
    /// make there, or as forbidden or unknown, with the reason.
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Change>);

    /// It can make parallel kernels of this statement, which has no parallel loop as it stands.
    fn claims(&self, _analysis: &Analysis, _style: &Style, _stmt: &Stmt) -> bool {
        false
    }
}

/// A transformation that is not offered, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// Such as "run the `k` loop on line 40 in parallel".
    pub what: String,
    /// It is known to be wrong, rather than not known to be right.
    pub proven: bool,
    pub conflict: Conflict,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot {}, because {}", self.what, self.conflict)
    }
}

/// What transformations have found. Only what is proven is ever offered.
pub(crate) struct Findings<Change> {
    pub changes: Vec<Change>,
    pub refusals: Vec<Refusal>,
    wanted: usize,
}

impl<Change> Findings<Change> {
    /// Asks each transformation in turn.
    pub fn of(all: &[&dyn Transformation<Change>], analysis: &Analysis, draft: &Draft) -> Self {
        Self::up_to(usize::MAX, all, analysis, draft)
    }

    /// The same, where only the first `wanted` changes are of use.
    pub fn up_to(
        wanted: usize,
        all: &[&dyn Transformation<Change>],
        analysis: &Analysis,
        draft: &Draft,
    ) -> Self {
        let mut found = Self { changes: Vec::new(), refusals: Vec::new(), wanted };
        for transformation in all {
            if !found.is_full() {
                transformation.find(analysis, draft, &mut found);
            }
        }
        found
    }

    pub fn proven(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// Doing `what` is known to be wrong.
    pub fn forbidden(&mut self, what: String, conflict: Conflict) {
        self.refusals.push(Refusal { what, proven: true, conflict });
    }

    /// Doing `what` is not known to be right.
    pub fn unknown(&mut self, what: String, conflict: Conflict) {
        self.refusals.push(Refusal { what, proven: false, conflict });
    }

    /// A transformation whose checks are costly may stop looking.
    pub fn is_full(&self) -> bool {
        self.changes.len() >= self.wanted
    }
}
