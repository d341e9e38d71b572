//! Shares an inner search among the lanes in one pass.
//!
//! Each lane searches every so-manyth iteration, and then one thread compares their winners.

use acctune_source::{Edit, Span};
use acctune_steps::Step;

use crate::analysis::Analysis;
use crate::analysis::syntax::bounds;
use crate::nest::draft::Draft;
use crate::nest::inner::{LaneLoop, SequentialLoop};
use crate::nest::search::Search;
use crate::transformation::{Findings, Transformation};

/// The numbers of lanes that may each keep their own best, with how much each is expected to lose.
const LANES: [(u32, f32); 3] = [(128, 0.0), (256, 0.01), (32, 0.02)];

pub(super) struct Lanes;

impl Transformation<LaneLoop> for Lanes {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<LaneLoop>) {
        for sequential in SequentialLoop::inner(analysis, draft.style) {
            let Some(search) = Search::inner(&sequential) else { continue };
            let all = LANES.into_iter().filter_map(|(lanes, cost)| by_lanes(&search, lanes, cost));
            all.for_each(|change| found.proven(change));
        }
    }
}

fn by_lanes(search: &Search, lanes: u32, cost: f32) -> Option<LaneLoop> {
    let SequentialLoop { analysis, style, indent, counted, .. } = *search.sequential;
    let (file, best, at) = (analysis.context.file, &search.best, &search.at.name);
    let like = search.target.as_name()?;
    // Each lane's first value is worked out even where the loop is empty.
    let room = analysis.index_type(search.sequential.id).most() - i128::from(lanes);
    (analysis.interval(&counted.start).high <= room).then_some(())?;
    let lane = search.sequential.temporary("lane", &counted.index, None)?;
    let values = search.sequential.temporary(&format!("lane_{best}"), like, Some(lanes))?;
    let places =
        search.sequential.temporary(&format!("lane_{best}_at"), &counted.index, Some(lanes))?;
    let (own_value, own_place) =
        (style.element(&values.name, &lane.name), style.element(&places.name, &lane.name));
    // Lanes count from 1 in Fortran and from 0 in C.
    let first = match search.text(counted.start.span).as_str() {
        origin if origin == if style.fortran() { "1" } else { "0" } => lane.name.clone(),
        _ => format!(
            "{} + {}{}",
            search.operand(&counted.start),
            lane.name,
            if style.fortran() { " - 1" } else { "" }
        ),
    };
    let stride = if style.fortran() {
        let end = bounds(counted).last()?.span.end;
        Edit::replace(Span::new(counted.limit.span.end, end), format!(", {lanes}"))
    } else {
        let last = counted.header.start
            + file.slice(counted.header).iter().rposition(|&byte| byte == b';')?;
        Edit::replace(
            Span::new(last, counted.header.end),
            format!("; {} += {lanes})", counted.index),
        )
    };
    let keep = [
        format!("{best} = {}", search.text(search.value.span)),
        format!("{at} = {}", counted.index),
    ];
    let test = style.conditional(search.test_indent(), &search.condition(), &keep);
    let own_search = style
        .indented(search.with_test(test, vec![Edit::replace(counted.start.span, first), stride]));
    let mut needs = search.needs.clone();
    needs.private.extend([like.to_owned(), at.clone()]);
    needs
        .private
        .extend((!style.fortran() && !counted.declares_index).then(|| counted.index.clone()));
    let inner = format!("{indent}{}", style.step);
    let reset = |indent: &str| {
        style.assignment(indent, best, &search.start.name)
            + &style.assignment(indent, at, &search.nowhere())
    };
    let ties = style.both(&format!("{own_value} == {best}"), &search.precedes(&own_place, at));
    let wins = style.either(&search.beats(&own_value, best), &format!("({ties})"));
    let (open, close) = style.counting(indent, &lane.name, lanes);
    let opening = [
        style.assignment(indent, &search.start.name, best),
        search.sequential.vector_directive(&needs),
        open.clone(),
        reset(&inner),
    ];
    let closing = [
        style.assignment(&inner, &own_value, best),
        style.assignment(&inner, &own_place, at),
        close.clone(),
        reset(indent),
        open,
        style.conditional(
            &inner,
            &wins,
            &[format!("{best} = {own_value}"), format!("{at} = {own_place}")],
        ),
        close,
        search.conclusion(None),
    ];
    let text = [opening.concat().into_bytes(), own_search, closing.concat().into_bytes()].concat();
    let temporaries = vec![search.start.clone(), values, search.at.clone(), places, lane];
    let step = Step::Lanes { best: best.clone(), line: search.sequential.line(), lanes };
    Some(LaneLoop {
        lanes: Some(lanes),
        cost,
        ..search.sequential.rewritten(step, text, temporaries)
    })
}
