//! One way to change a site: typed steps, and the edits that they come to.

use acctune_source::Edit;

use crate::step::SiteStep;

/// Indices into a revision's files, and into that file's regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionId {
    pub file: usize,
    pub region: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEdit {
    pub file: usize,
    pub edit: Edit,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Candidate {
    pub steps: Vec<SiteStep>,
    /// Insertions at one place keep this order.
    pub edits: Vec<FileEdit>,
    /// Each group of consecutive regions that the edits turn into one. No region is added, and all
    /// others keep their order.
    pub merged: Vec<Vec<RegionId>>,
    /// Floating-point operations may run in another order than before.
    pub reorders: bool,
}

impl Candidate {
    /// Unique within its offer, and the same in every run.
    pub fn name(&self) -> String {
        self.steps.iter().map(SiteStep::name).collect::<Vec<_>>().join("+")
    }

    pub fn needs_inspection(&self) -> bool {
        self.steps.iter().any(SiteStep::needs_inspection)
    }

    pub fn moves_data(&self) -> bool {
        self.steps.iter().any(SiteStep::moves_data)
    }
}
