//! One placement of a nest, with its directives and clauses written out.

use std::collections::BTreeSet;
use std::sync::Arc;

use acctune_source::{Construct, Directive, Edit, Loop};
use acctune_steps::{LoopName, Partition, Step, placement_name};

use super::clauses::Needs;
use super::construct;
use super::draft::{Draft, Frame};
use super::group::{Group, forced_vector_length, reorders, tight_nest, trip_of};
use super::headers::headers;
use super::limits::is_spliced;
use super::score::{coalescing, score};
use super::uncombine::uncombined;
use super::work::thread_work;
use crate::analysis::{Analysis, Grain, VariableClass};
use crate::write::{Form, Head, Item, Style, Wording, remove_directive};
use crate::{Placement, Spread};

/// The most placements that one part offers.
const MOST_PLACEMENTS: usize = 36;

#[derive(Clone)]
pub(crate) struct Offer {
    pub placement: Placement,
    pub form: Form,
    pub score: f32,
}

/// A part and its text, which structures may share.
#[derive(Clone)]
pub(crate) struct Built {
    pub placements: Vec<Placement>,
    pub forms: Vec<Arc<Form>>,
}

impl Built {
    /// Names the offers, and keeps the most promising. `None` if there is none.
    pub fn of(mut offers: Vec<Offer>) -> Option<Self> {
        for Offer { placement, .. } in &mut offers {
            placement.name = placement_name(&placement.steps);
        }
        offers.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut names = BTreeSet::new();
        offers.retain(|offer| names.insert(offer.placement.name.clone()));
        offers.truncate(MOST_PLACEMENTS);
        offers.first()?;
        let (placements, forms) =
            offers.into_iter().map(|offer| (offer.placement, Arc::new(offer.form))).unzip();
        Some(Self { placements, forms })
    }
}

/// `None` where the loops cannot be collapsed safely.
pub(crate) fn offer(
    analysis: &Analysis,
    draft: &Draft,
    groups: &[Group],
    needs: Vec<Needs>,
) -> Option<Offer> {
    let headers = headers(analysis, draft, groups)?;
    let with = |grain: Grain| {
        groups.iter().zip(&needs).filter(move |(group, _)| group.grains.contains(&grain))
    };
    let spread = |grain: Grain| {
        let depth = |group: &Group| {
            groups.iter().filter(|outer| analysis.encloses(outer.first(), group.first())).count()
                - 1
        };
        Some(Spread {
            depth: with(grain).map(|(group, _)| depth(group)).max()? as u32,
            trip: with(grain).try_fold(0, |most, (group, _)| Some(group.trip(analysis)?.max(most))),
            reduces: with(grain).any(|(_, needs)| !needs.reductions.is_empty()),
        })
    };
    let lanes: Vec<_> = with(Grain::Vector).map(|(group, _)| group.last()).collect();
    let top = with(Grain::Gang).next().map(|(group, _)| group);
    let trip =
        top.filter(|group| group.tile.is_empty()).and_then(|group| trip_of(analysis, &group.loops));
    let swapped = !draft.steps.is_empty();
    let placement = Placement {
        name: String::new(),
        steps: [draft.steps.clone(), partitions(analysis, groups, swapped), headers.steps].concat(),
        gang: spread(Grain::Gang),
        worker: spread(Grain::Worker),
        vector: spread(Grain::Vector),
        collapse: groups
            .iter()
            .filter(|group| group.tile.is_empty())
            .map(|group| group.loops.len() as u32)
            .max()
            .unwrap_or(1),
        tile: top.map_or_else(Vec::new, |group| group.tile.clone()),
        coalescing: coalescing(analysis, &lanes),
        trip_expressible: trip.is_some(),
        reorders: reorders(analysis, |id| {
            swapped || groups.iter().any(|group| group.loops.contains(&id))
        }),
        mixes_reductions: false,
        forced_vector_length: forced_vector_length(analysis),
        work: thread_work(analysis, |id| groups.iter().any(|group| group.loops.contains(&id))),
    };
    let score = score(analysis, groups, placement.coalescing);
    let mut form = Form { trip, ..form(analysis, draft, groups, &needs) };
    form.edits.extend(headers.edits);
    let mut leading = groups.iter().take(1).flat_map(|group| &group.loops);
    if form.wording.name == "parallel loop" && leading.any(|&id| analysis.is_counted_on_device(id))
    {
        form = uncombined(analysis, draft, form)?;
    }
    Some(Offer { placement, form, score })
}

/// The step that gives these loops these levels.
pub(crate) fn partition(loops: Vec<LoopName>, grains: &[Grain]) -> Partition {
    let [gang, worker, vector] = Grain::ALL.map(|grain| grains.contains(&grain));
    Partition { loops, gang, worker, vector, ..Partition::default() }
}

/// A step for each group. After an interchange the other loops of the tight nest are listed too.
fn partitions(analysis: &Analysis, groups: &[Group], swapped: bool) -> Vec<Step> {
    let name = |&id: &usize| {
        let index = analysis.loops[id].index().unwrap_or_default();
        let namesakes = analysis.loops.iter().filter(|facts| facts.index() == Some(index)).count();
        let line = (namesakes > 1).then(|| analysis.line(analysis.loops[id].stmt.span));
        LoopName { index: index.to_owned(), line }
    };
    let is_sequential = |id: &usize| swapped && !groups.iter().any(|g| g.loops.contains(id));
    let sequential = tight_nest(analysis).into_iter().filter(is_sequential);
    let mut all: Vec<_> =
        sequential.map(|id| Group::new(&[id], &[])).chain(groups.to_vec()).collect();
    all.sort_by_key(Group::first);
    let step = |Group { loops, grains, round_robin, tile }| {
        let loops = loops.iter().map(name).collect();
        Step::Partition(Partition { round_robin, tile, ..partition(loops, &grains) })
    };
    if all.is_empty() { vec![Step::OneThread] } else { all.into_iter().map(step).collect() }
}

fn level_items(style: &Style, group: &Group) -> Vec<Item> {
    let level = |grain: &Grain| match grain {
        Grain::Gang if group.round_robin => style.clause("gang", style.keyword("static:1")),
        _ => style.keyword(grain.name()),
    };
    let mut items: Vec<_> = group.grains.iter().map(level).collect();
    if !group.tile.is_empty() {
        items.push(style.clause(
            "tile",
            group.tile.iter().map(u32::to_string).collect::<Vec<_>>().join(style.comma),
        ));
    } else if group.loops.len() > 1 {
        items.push(style.clause("collapse", group.loops.len()));
    }
    items.into_iter().map(Item::from).collect()
}

fn form(analysis: &Analysis, draft: &Draft, groups: &[Group], needs: &[Needs]) -> Form {
    let (file, region, style) = (analysis.context.file, analysis.context.region, draft.style);
    let has_gangs = groups.first().is_some_and(|group| group.grains.contains(&Grain::Gang));
    let whole = draft.frame == Frame::Whole;
    let combined = has_gangs && (!whole || region.directive.kind.is_combined());
    let mut edits = draft.edits.clone();
    let mut leading = Vec::new();
    let mut head = None;
    for (id, facts) in analysis.loops.iter().enumerate() {
        let kept = |_: &&Loop| !draft.replaced.is_some_and(|lines| lines.contains(facts.stmt.span));
        let Some(counted) = facts.counted().filter(kept) else { continue };
        let own = counted.directive.as_ref().filter(|directive| !directive.kind.is_combined());
        let line = file.lines.span_of(analysis.line(facts.stmt.span)).start;
        let indent = style.indent_above(file, facts.stmt.span.start);
        edits.extend(
            counted
                .end_directive
                .iter()
                .filter(|d| !d.kind.is_combined())
                .map(|d| remove_directive(file, d)),
        );
        let Some(n) = groups.iter().position(|group| group.first() == id) else {
            edits.extend(own.and_then(|own| demote(analysis, style, groups, id, own)));
            continue;
        };
        if n == 0 && combined {
            leading = level_items(style, &groups[0]);
            head =
                Some(own.map_or(Head::Inserted(line, indent), |own| {
                    Head::Replaces(Box::new(own.clone()))
                }));
            continue;
        }
        let items = [level_items(style, &groups[n]), needs[n].items(analysis, style)].concat();
        let wording = Wording { name: "loop", items };
        edits.push(match own {
            Some(own) => wording.replace(file, style, own),
            None => Edit::insert(line, wording.line(style, &indent)),
        });
    }
    let nothing = Needs::default();
    let head_needs = if combined { &needs[0] } else { &nothing };
    let loose = |access: &crate::analysis::Access| {
        !groups.iter().any(|g| access.loops.contains(&g.first()))
    };
    let rest = construct::items(analysis, draft, head_needs, loose);
    let name = if combined { "parallel loop" } else { "parallel" };
    if whole {
        let old = Box::new(region.directive.clone());
        let unchanged = region.construct == Construct::Parallel
            && !combined
            && !Grain::ALL.iter().any(|g| old.has(g.size_clause()));
        head = Some(if unchanged || is_spliced(analysis) {
            Head::Extends(old)
        } else {
            Head::Replaces(old)
        });
        let end = region.end_directive.as_ref().filter(|_| region.construct == Construct::Kernels);
        edits.extend(
            end.map(|end| Edit::replace(end.name_span, style.keyword(&format!("end {name}")))),
        );
    } else if !has_gangs {
        let indent = style.indent_above(file, analysis.body[0].span.start);
        let code = file.indent_at(analysis.body[0].span.start);
        leading.push(style.clause("num_gangs", 1).into());
        if style.fortran() {
            edits.push(Edit::insert(
                draft.lines.end,
                Wording { name: "end parallel", items: vec![] }.line(style, &indent),
            ));
        } else {
            edits.insert(0, Edit::insert(draft.lines.start, style.statement(code, "{")));
            edits.push(Edit::insert(draft.lines.end, style.statement(code, "}")));
        }
        head = Some(Head::Inserted(draft.lines.start, indent));
    }
    Form {
        lines: draft.lines,
        edits,
        head: head.expect("a part has gangs on its first loop, or runs in one gang"),
        inner: None,
        sizes_at: leading.len(),
        wording: Wording {
            name,
            items: [leading, head_needs.items(analysis, style), rest].concat(),
        },
        trip: None,
        temporaries: Vec::new(),
    }
}

/// What becomes of the directive on a loop that is collapsed into another or runs sequentially.
fn demote(
    analysis: &Analysis,
    style: &Style,
    groups: &[Group],
    id: usize,
    own: &Directive,
) -> Option<Edit> {
    let file = analysis.context.file;
    // A directive between two reductions would have to repeat them.
    let above =
        groups.iter().any(|group| group.loops.iter().any(|&inner| analysis.encloses(id, inner)));
    let reduces = analysis.loops[id]
        .variables
        .values()
        .any(|class| matches!(class, VariableClass::Reduction(_)));
    let collapsed = groups.iter().any(|group| group.loops.contains(&id));
    let redundant = !groups.iter().any(|group| analysis.encloses(group.first(), id));
    if !own.has("seq") || collapsed || above && (reduces || redundant) {
        Some(remove_directive(file, own))
    } else {
        let sequential = Wording { name: "loop", items: vec![style.keyword("seq").into()] };
        (own.clauses.len() > 1).then(|| sequential.replace(file, style, own))
    }
}
