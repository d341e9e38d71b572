//! Turns a nest into a part: every placement that the transformations of one kernel allow.

use acctune_source::Edit;
use acctune_steps::{LoopName, Step};

use super::arrangements::{arrangements, widest};
use crate::Spread;
use crate::analysis::{Analysis, Grain};
use crate::nest::changes::{Hints, derive};
use crate::nest::clauses::needs;
use crate::nest::draft::{Draft, Frame};
use crate::nest::group::{Group, head};
use crate::nest::headers::headers;
use crate::nest::inner::LaneLoop;
use crate::nest::offer::{Built, Offer, offer, partition};
use crate::nest::score::{coalescing, score};
use crate::nest::work::thread_work;
use crate::transformation::Findings;
use crate::transformations::{GROUPS, HINTS, LANE_LOOPS, ORDERS, STATEMENTS};

/// Of two equally promising placements, the one that leaves the loops in place wins by this much.
const INTERCHANGE_COST: f32 = 0.04;

/// How many of the most promising placements are also offered with hints.
const MOST_HINTED: usize = 2;

/// Some loop of these statements can take the gangs as they stand.
pub(super) fn has_gangs(analysis: &Analysis, frame: Frame) -> bool {
    let leads = |head: usize| needs(analysis, &[Group::new(&[head], &[Grain::Gang])]).is_some();
    head(analysis, frame).is_some_and(leads)
}

pub(super) fn can_reorder(analysis: &Analysis, draft: &Draft) -> bool {
    !Findings::up_to(1, ORDERS, analysis, draft).changes.is_empty()
}

/// The rewrites of inner loops whose lines the compiler will read in full.
pub(super) fn lane_loops(analysis: &Analysis, draft: &Draft) -> Vec<LaneLoop> {
    let mut all = Findings::of(LANE_LOOPS, analysis, draft).changes;
    all.retain(|rewrite| rewrite.is_readable(analysis));
    all.sort_by_key(|rewrite| rewrite.id);
    all
}

/// Every placement of the nest, in its own order of loops and, if it `reorders`, in others.
pub(super) fn build(analysis: &Analysis, draft: &Draft, reorders: bool) -> Option<Built> {
    let mut hinted = Vec::new();
    let mut all = Findings::of(STATEMENTS, analysis, draft).changes;
    if all.is_empty() {
        all = offers(analysis, draft, reorders, &mut hinted);
    }
    for order in Findings::of(if reorders { ORDERS } else { &[] }, analysis, draft).changes {
        let swapped = derive(analysis, &order.body, analysis.live.clone());
        let draft = Draft { moves: order.moves, steps: vec![order.step], ..draft.clone() };
        if head(&swapped, draft.frame).is_some() {
            let own = offers(&swapped, &draft, reorders, &mut hinted).into_iter();
            all.extend(own.map(|offer| Offer { score: offer.score - INTERCHANGE_COST, ..offer }));
        }
    }
    let mut built = Built::of(all)?;
    hinted.sort_by(|a, b| b.score.total_cmp(&a.score));
    for Offer { placement, form, .. } in hinted.into_iter().take(MOST_HINTED) {
        built.placements.push(placement);
        built.forms.push(form.into());
    }
    Some(built)
}

/// Unless the nest `is_free`, the gangs take all the outermost loops that can be joined.
/// Adds to `hinted` the same placements with hints on their sequential loops.
fn offers(
    analysis: &Analysis,
    draft: &Draft,
    is_free: bool,
    hinted: &mut Vec<Offer>,
) -> Vec<Offer> {
    let joinable = Findings::of(GROUPS, analysis, draft).changes;
    let fewest = if is_free { 0 } else { widest(&joinable, 0).len() };
    let is_legal = |groups: &[Group]| {
        groups.first().map_or(0, |first| first.loops.len()) >= fewest
            && needs(analysis, groups).is_some()
    };
    let head = head(analysis, draft.frame);
    let mut all =
        head.map_or_else(Vec::new, |_| arrangements(analysis, &joinable, head, &is_legal));
    if all.is_empty() && draft.frame != Frame::Whole {
        all = arrangements(analysis, &joinable, None, &is_legal);
    }
    let write = |groups: &Vec<Group>| offer(analysis, draft, groups, needs(analysis, groups)?);
    let plain: Vec<_> = all.iter().filter_map(|groups| Some((groups, write(groups)?))).collect();
    for Hints { step, edits } in Findings::of(HINTS, analysis, draft).changes {
        for (groups, offer) in &plain {
            let is_inside =
                |id| groups.iter().all(|g| g.loops.iter().all(|&own| !analysis.encloses(id, own)));
            let own: Vec<_> = edits.iter().filter(|(id, _)| is_inside(*id)).collect();
            if !own.is_empty() && head.is_some() {
                let mut offer = offer.clone();
                offer.placement.steps.insert(0, step.clone());
                offer.form.edits.extend(own.into_iter().map(|(_, edit)| edit.clone()));
                hinted.push(offer);
            }
        }
    }
    let rewritten = head.map(|head| with_lane_loops(analysis, draft, widest(&joinable, head)));
    plain.into_iter().map(|(_, offer)| offer).chain(rewritten.into_iter().flatten()).collect()
}

/// The placements that have gangs on the `outer` loops and lanes on a rewritten loop inside them.
fn with_lane_loops(analysis: &Analysis, draft: &Draft, mut outer: Vec<usize>) -> Vec<Offer> {
    let file = analysis.context.file;
    while headers(analysis, draft, &[Group::new(&outer, &[])]).is_none() {
        outer.pop();
    }
    let mut all = Vec::new();
    for rewrite in lane_loops(analysis, draft) {
        let stmt = analysis.loops[rewrite.id].stmt;
        let lines = file.lines.whole_lines(stmt.full_span());
        // The new text is made from the loop as written, which a split or a swap may have changed.
        let mut changed =
            draft.edits.iter().map(|edit| edit.span).chain(draft.moves.iter().map(|m| m.to));
        if changed.any(|span| span.overlaps(lines)) {
            continue;
        }
        let mut text = rewrite.text.clone();
        let parent =
            analysis.loops[rewrite.id].parent.and_then(|parent| analysis.loops[parent].counted());
        let in_list = parent.is_some_and(|parent| {
            parent.end.is_some() && parent.body.iter().any(|own| std::ptr::eq(own, stmt))
        });
        if !draft.style.fortran() && !in_list {
            let brace =
                |brace| draft.style.statement(file.indent_at(stmt.span.start), brace).into_bytes();
            text = [brace("{"), text, brace("}")].concat();
        }
        let mut draft = Draft { replaced: Some(lines), ..draft.clone() };
        draft.edits.push(Edit::replace(lines, text));
        let levels: &[&[Grain]] = &[&[Grain::Gang], &[Grain::Gang, Grain::Worker]];
        for grains in &levels[..if rewrite.lanes.is_some() { 1 } else { 2 }] {
            let groups = [Group::new(&outer, grains)];
            let Some(mut clauses) = needs(analysis, &groups) else { continue };
            clauses[0]
                .private
                .extend(rewrite.temporaries.iter().map(|temporary| temporary.name.clone()));
            let Some(mut offer) = offer(analysis, &draft, &groups, clauses) else {
                continue;
            };
            let (placement, index) =
                (&mut offer.placement, analysis.loops[rewrite.id].index().unwrap_or_default());
            let name = LoopName { index: index.to_owned(), line: Some(analysis.line(stmt.span)) };
            let lanes = Step::Partition(partition(vec![name], &[Grain::Vector]));
            placement.steps.extend([lanes, rewrite.step.clone()]);
            placement.vector = Some(Spread {
                depth: 1,
                trip: analysis.loops[rewrite.id].trip(),
                reduces: rewrite.lanes.is_none(),
            });
            placement.coalescing = coalescing(analysis, &[rewrite.id]);
            placement.work = thread_work(analysis, |id| id == rewrite.id || outer.contains(&id));
            placement.reorders |= rewrite.reorders;
            placement.forced_vector_length = rewrite.lanes;
            let inner = Group::new(&[rewrite.id], &[Grain::Vector]);
            offer.score =
                score(analysis, &[groups[0].clone(), inner], placement.coalescing) - rewrite.cost;
            offer.form.temporaries = rewrite.temporaries.clone();
            all.push(offer);
        }
    }
    all
}
