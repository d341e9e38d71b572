//! A search for a best value and its place that no parallel loop surrounds, as two kernels.

use acctune_source::{Construct, Edit, Stmt};
use acctune_steps::{LoopName, Step};

use crate::analysis::{Analysis, Grain};
use crate::nest::changes::Kernels;
use crate::nest::clauses::Needs;
use crate::nest::construct;
use crate::nest::draft::Draft;
use crate::nest::group::trip_of;
use crate::nest::host::{suits_host, takes_host_variables};
use crate::nest::inner::SequentialLoop;
use crate::nest::offer::{Built, Offer, partition};
use crate::nest::score::coalescing;
use crate::nest::search::Search;
use crate::nest::uncombine::uncombined;
use crate::nest::work::thread_work;
use crate::transformation::{Findings, Transformation};
use crate::write::{Form, Head, Item, Piece, Style, Wording};
use crate::{Placement, Spread};

pub(super) struct SearchKernels;

impl Transformation<Kernels> for SearchKernels {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Kernels>) {
        kernels(analysis, draft).into_iter().for_each(|change| found.proven(change));
    }

    /// The statement is such a search, and the host can finish it.
    fn claims(&self, analysis: &Analysis, style: &Style, stmt: &Stmt) -> bool {
        let region = analysis.context.region;
        let own = analysis.id_of(stmt).and_then(|id| SequentialLoop::new(analysis, style, id));
        let on_host = |search: Search| suits_host(analysis, &search.host_spans());
        region.construct == Construct::Kernels
            && !region.directive.has("async")
            && takes_host_variables(analysis)
            && own.as_ref().and_then(Search::of).is_some_and(on_host)
    }
}

/// What stands for the search which is all of `analysis`.
fn kernels(analysis: &Analysis, draft: &Draft) -> Option<Kernels> {
    let style = draft.style;
    let sequential = SequentialLoop::new(analysis, style, 0)?;
    let passes = Search::of(&sequential)?.passes();
    let (open, close) = style.scope_lines(sequential.indent, &passes.temporaries);
    let text = |text: String| Piece::Text(text.into_bytes());
    let [before, between, after] = passes.around;
    let pieces =
        vec![text(open + &before), Piece::Part, text(between), Piece::Part, text(after + &close)];
    let declared = if style.fortran() { passes.temporaries } else { Vec::new() };
    let parts = passes.loops.into_iter().map(|(needs, text)| {
        let levels: [&[Grain]; 2] = [&[Grain::Gang, Grain::Vector], &Grain::ALL];
        let offers = levels.map(|grains| offer(&sequential, draft, grains, &needs, text.clone()));
        let mut offers: Vec<_> = offers.into_iter().flatten().collect();
        offers.iter_mut().for_each(|offer| offer.form.temporaries.clone_from(&declared));
        Built::of(offers)
    });
    let step = Step::SearchKernels { line: sequential.line() };
    Some(Kernels { step, pieces, parts: parts.collect::<Option<_>>()? })
}

fn offer(
    sequential: &SequentialLoop,
    draft: &Draft,
    grains: &[Grain],
    needs: &Needs,
    text: Vec<u8>,
) -> Option<Offer> {
    let SequentialLoop { analysis, style, counted, .. } = *sequential;
    let levels: Vec<_> = grains.iter().map(|grain| grain.name()).collect();
    let spread = |grain| {
        grains.contains(&grain).then_some(Spread { depth: 0, trip: counted.trip(), reduces: true })
    };
    let trip = trip_of(analysis, &[0]);
    let loops = vec![LoopName { index: counted.index.clone(), line: None }];
    let placement = Placement {
        name: String::new(),
        steps: vec![Step::Partition(partition(loops, grains)), Step::SearchPass],
        gang: spread(Grain::Gang),
        worker: spread(Grain::Worker),
        vector: spread(Grain::Vector),
        collapse: 1,
        tile: Vec::new(),
        coalescing: coalescing(analysis, &[0]),
        trip_expressible: trip.is_some(),
        reorders: false,
        mixes_reductions: false,
        forced_vector_length: None,
        work: thread_work(analysis, |id| id == 0),
    };
    let leading: Vec<Item> = levels.iter().map(|level| style.keyword(level).into()).collect();
    let rest = construct::items(analysis, draft, needs, |_| false);
    let form = Form {
        lines: draft.lines,
        edits: vec![Edit::replace(draft.lines, text)],
        head: Head::Inserted(
            draft.lines.start,
            style.indent_above(analysis.context.file, counted.header.start),
        ),
        wording: Wording {
            name: "parallel loop",
            items: [leading, needs.items(analysis, style), rest].concat(),
        },
        inner: None,
        sizes_at: levels.len(),
        trip,
        temporaries: Vec::new(),
    };
    let form = match analysis.is_counted_on_device(0) {
        true => uncombined(analysis, draft, form)?,
        false => form,
    };
    Some(Offer { placement, form, score: 0.0 })
}
