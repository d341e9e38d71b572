//! Gives each nest of a region a kernel of its own, and leaves the scalar code between to the host.

use crate::analysis::Analysis;
use crate::nest::draft::Draft;
use crate::nest::layout::{Layout, cut};
use crate::transformation::{Findings, Transformation};

pub(super) struct Nests;

impl Transformation<Layout> for Nests {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Layout>) {
        match cut(analysis, draft, &|_| false) {
            Ok(layout) => found.proven(layout),
            Err(reason) => {
                let conflict = analysis.obstacle(&reason, analysis.context.region.directive.span);
                found.unknown("give each nest a kernel of its own".into(), conflict);
            }
        }
    }
}
