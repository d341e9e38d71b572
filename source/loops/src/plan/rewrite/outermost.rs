//! A search for a best value and its place that no parallel loop surrounds, as two kernels.

use acctune_source::{Construct, Edit};

use super::Candidate;
use super::location::Search;
use crate::analysis::{Analysis, Grain};
use crate::plan::clauses::Needs;
use crate::plan::construct;
use crate::plan::host::suits_host;
use crate::plan::part::{Built, Offer, Source};
use crate::plan::placements::{coalescing, trip_of};
use crate::write::{Form, Head, Item, Piece, Style, Wording};
use crate::{Placement, Spread};

/// The loop `id` is such a search, and the host can finish it.
pub(in crate::plan) fn is_search(analysis: &Analysis, style: &Style, id: usize) -> bool {
    let region = analysis.context.region;
    let candidate = Candidate::new(analysis, style, id);
    let on_host = |search: Search| suits_host(analysis, &search.host_spans());
    region.construct == Construct::Kernels
        && !region.directive.has("async")
        && candidate.as_ref().and_then(Search::of).is_some_and(on_host)
}

/// The text that stands for the search which is all of `analysis`, and its two parts.
pub(in crate::plan) fn kernels(
    analysis: &Analysis,
    source: &Source,
) -> Option<(Vec<Piece>, Vec<Built>)> {
    let style = source.style;
    let candidate = Candidate::new(analysis, style, 0)?;
    let passes = Search::of(&candidate)?.passes();
    let (open, close) = style.scope_lines(candidate.indent, &passes.temporaries);
    let text = |text: String| Piece::Text(text.into_bytes());
    let [before, between, after] = passes.around;
    let pieces =
        vec![text(open + &before), Piece::Part, text(between), Piece::Part, text(after + &close)];
    let parts = passes.loops.into_iter().map(|(needs, text)| {
        let levels: [&[Grain]; 2] = [&[Grain::Gang, Grain::Vector], &Grain::ALL];
        Built::of(
            levels.map(|grains| offer(&candidate, source, grains, &needs, text.clone())).into(),
        )
    });
    Some((pieces, parts.collect::<Option<_>>()?))
}

fn offer(
    candidate: &Candidate,
    source: &Source,
    grains: &[Grain],
    needs: &Needs,
    text: Vec<u8>,
) -> Offer {
    let Candidate { analysis, style, counted, .. } = *candidate;
    let levels: Vec<_> = grains.iter().map(|grain| grain.name()).collect();
    let spread = |grain| {
        grains.contains(&grain).then_some(Spread { depth: 0, trip: counted.trip(), reduces: true })
    };
    let trip = trip_of(analysis, &[0]);
    let placement = Placement {
        name: format!("{}:{},two-pass", counted.index, levels.join(",")),
        gang: spread(Grain::Gang),
        worker: spread(Grain::Worker),
        vector: spread(Grain::Vector),
        collapse: 1,
        tile: Vec::new(),
        coalescing: coalescing(analysis, &[0]),
        trip_expressible: trip.is_some(),
        reorders: false,
        forced_vector_length: None,
    };
    let leading: Vec<Item> = levels.iter().map(|level| style.keyword(level).into()).collect();
    let rest = construct::items(analysis, style, source.frame, needs, |_| false);
    let form = Form {
        lines: source.lines,
        edits: vec![Edit::replace(source.lines, text)],
        head: Head::Inserted(
            source.lines.start,
            style.indent_above(analysis.context.file, counted.header.start),
        ),
        wording: Wording {
            name: "parallel loop",
            items: [leading, needs.items(analysis, style), rest].concat(),
        },
        sizes_at: levels.len(),
        trip,
        steps: Vec::new(),
        temporaries: Vec::new(),
    };
    Offer { placement, form, score: 0.0 }
}
