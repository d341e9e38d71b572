//! What a transformation is, and what it answers.

use std::fmt;

use crate::candidate::{Candidate, RegionId};
use crate::revision::Revision;

/// One kind of change. It knows neither the other transformations nor how it is measured.
pub trait Transformation: Sync {
    /// One lower-case word, which begins the ids of its sites.
    fn name(&self) -> &'static str;

    /// One offer for each site where it applies or was refused.
    ///
    /// The offers are independent: any choice of at most one candidate from each is legal, and
    /// their edits do not overlap. Only regions that [`Revision::may_change`] are in a site.
    fn offers(&self, revision: &Revision) -> Vec<Offer>;
}

/// What is tuned together: a run of neighbouring regions, or host code with the regions it reaches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OfferedSite {
    pub file: usize,
    /// Where it starts in the user's own file; see [`Revision::line`].
    pub line: u32,
    /// The regions whose launches and copies a candidate changes. Their share of the span judges it.
    pub regions: Vec<RegionId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub site: OfferedSite,
    /// Alternatives that are all proven legal, the most promising first. Each costs a run.
    pub candidates: Vec<Candidate>,
    pub refusals: Vec<SiteRefusal>,
}

/// A change that is not offered, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SiteRefusal {
    /// Such as "fuse the regions on lines 25 and 29".
    pub what: String,
    pub why: String,
    /// It is known to be wrong, rather than not known to be right.
    pub proven: bool,
    /// The file and the user's line that stand in the way.
    pub file: usize,
    pub line: u32,
}

impl fmt::Display for SiteRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot {}, because {}", self.what, self.why)
    }
}
