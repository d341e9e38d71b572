//! Runs the sequential loops around parallel ones on the host, which launches a kernel in each pass.

use crate::analysis::Analysis;
use crate::nest::draft::Draft;
use crate::nest::host::suits_host;
use crate::nest::layout::{Layout, cut};
use crate::transformation::{Findings, Transformation};

pub(super) struct HostLoops;

impl Transformation<Layout> for HostLoops {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Layout>) {
        let hoists = |id: usize| {
            let facts = &analysis.loops[id];
            !facts.is_parallel()
                && facts.runs_to_its_end()
                && facts.counted().is_some_and(|counted| suits_host(analysis, &[counted.header]))
        };
        match cut(analysis, draft, &hoists) {
            Ok(layout) if layout.host_loops.is_empty() => {}
            Ok(layout) => found.proven(layout),
            Err(reason) => {
                let conflict = analysis.obstacle(&reason, analysis.context.region.directive.span);
                found.unknown("run its sequential loops on the host".into(), conflict);
            }
        }
    }
}
