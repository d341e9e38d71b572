//! Shares an inner search among the lanes as two reductions: the best value, and then its place.

use acctune_steps::Step;

use crate::analysis::Analysis;
use crate::nest::draft::Draft;
use crate::nest::inner::{LaneLoop, SequentialLoop};
use crate::nest::search::{Passes, Search};
use crate::transformation::{Findings, Transformation};

/// What the second pass costs, on the scale of a placement's score.
const COST: f32 = 0.1;

pub(super) struct TwoPass;

impl Transformation<LaneLoop> for TwoPass {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<LaneLoop>) {
        for own in SequentialLoop::inner(analysis, draft.style) {
            let Some(search) = Search::inner(&own) else { continue };
            let Passes { loops, around, temporaries } = search.passes();
            let [first, second] = loops
                .map(|(needs, text)| [own.vector_directive(&needs).into_bytes(), text].concat());
            let [before, between, after] = around.map(String::into_bytes);
            let text = [before, first, between, second, after].concat();
            let step = Step::TwoPass { best: search.best.clone(), line: own.line() };
            found.proven(LaneLoop { cost: COST, ..own.rewritten(step, text, temporaries) });
        }
    }
}
