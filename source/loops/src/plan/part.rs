//! Turns a nest into a part: its placements, and the text of each.

use std::collections::BTreeSet;
use std::sync::Arc;

use acctune_source::{Construct, Directive, Edit, Loop, Span, Stmt};

use super::clauses::{Needs, needs};
use super::construct::{self, Frame};
use super::interchange::Move;
use super::limits::is_spliced;
use super::placements::{
    Group, arrangements, coalescing, forced_vector_length, may_lead, reorders, score, trip_of,
};
use super::{arrays, collapse, interchange, rewrite};
use crate::analysis::syntax::control_key;
use crate::analysis::{Analysis, Grain, Promise, VariableClass};
use crate::write::{Form, Head, Item, Style, Wording, remove_directive};
use crate::{Part, Placement, Spread};

/// The most placements that one part offers.
const MOST_PLACEMENTS: usize = 36;

pub(super) struct Offer {
    pub placement: Placement,
    pub form: Form,
    pub score: f32,
}

/// A part and its text, which structures may share.
#[derive(Clone)]
pub(super) struct Built {
    pub part: Part,
    pub forms: Arc<Vec<Form>>,
}

impl Built {
    pub fn of(mut offers: Vec<Offer>) -> Option<Self> {
        offers.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut names = BTreeSet::new();
        offers.retain(|offer| names.insert(offer.placement.name.clone()));
        offers.truncate(MOST_PLACEMENTS);
        offers.first()?;
        let (placements, forms) =
            offers.into_iter().map(|offer| (offer.placement, offer.form)).unzip();
        Some(Self { part: Part { placements }, forms: Arc::new(forms) })
    }
}

/// Where a part's text comes from.
#[derive(Clone)]
pub(super) struct Source<'s> {
    pub style: &'s Style,
    pub frame: Frame,
    pub lines: Span,
    /// What has been done to those lines so far.
    pub edits: Vec<Edit>,
    /// The headers that an interchange has moved.
    pub moves: Vec<Move>,
    pub steps: Vec<String>,
    /// Lines that the edits replace whole, directives included.
    pub replaced: Option<Span>,
}

impl<'s> Source<'s> {
    pub fn new(style: &'s Style, frame: Frame, lines: Span, edits: Vec<Edit>) -> Self {
        Self { style, frame, lines, edits, moves: Vec::new(), steps: Vec::new(), replaced: None }
    }
}

/// Analyses statements that were derived from `parent`'s, whose parallel loops stay parallel.
pub(super) fn derive<'a: 'b, 'b>(
    parent: &Analysis<'a>,
    body: &'b [Stmt],
    live: BTreeSet<String>,
) -> Analysis<'b> {
    let mut context = parent.context.clone();
    let parallel = parent.loops.iter().filter(|facts| facts.is_parallel());
    context.stated.promises = parallel
        .filter_map(|facts| Some((control_key(facts.counted()?), Promise::Independent)))
        .collect();
    context.live = Some(live);
    context.derived = true;
    Analysis::new(context, body)
}

/// The loop that takes the gangs: the only outermost one, if it is parallel.
pub(super) fn head(analysis: &Analysis, frame: Frame) -> Option<usize> {
    let alone =
        frame == Frame::Whole || matches!(analysis.body, [only] if only.as_loop().is_some());
    let outermost = analysis.loops.iter().filter(|facts| facts.depth == 0).count();
    (alone && outermost == 1 && may_lead(analysis, 0)).then_some(0)
}

/// Every placement of the nest, in its own order of loops and in each other that is worth trying.
pub(super) fn build(analysis: &Analysis, source: &Source) -> Option<Built> {
    let mut all = arrays::offers(analysis, source);
    if all.is_empty() {
        all = offers(analysis, source);
    }
    for order in interchange::orders(analysis) {
        let swapped = derive(analysis, &order.body, analysis.live.clone());
        let mut source = source.clone();
        source.moves = order.moves;
        source.steps.push(order.step);
        if head(&swapped, source.frame).is_some() {
            // Of two equally promising placements, the one that leaves the loops in place wins.
            all.extend(
                offers(&swapped, &source)
                    .into_iter()
                    .map(|offer| Offer { score: offer.score - 0.04, ..offer }),
            );
        }
    }
    Built::of(all)
}

fn offers(analysis: &Analysis, source: &Source) -> Vec<Offer> {
    let is_legal = |groups: &[Group]| needs(analysis, groups).is_some();
    let mut all = head(analysis, source.frame)
        .map_or_else(Vec::new, |head| arrangements(analysis, Some(head), &is_legal));
    if all.is_empty() && source.frame != Frame::Whole {
        all = arrangements(analysis, None, &is_legal);
    }
    let plain =
        all.iter().filter_map(|groups| offer(analysis, source, groups, needs(analysis, groups)?));
    let rewritten =
        head(analysis, source.frame).map(|head| rewrite::offers(analysis, source, head));
    plain.chain(rewritten.into_iter().flatten()).collect()
}

/// `None` where the loops cannot be collapsed safely.
pub(super) fn offer(
    analysis: &Analysis,
    source: &Source,
    groups: &[Group],
    needs: Vec<Needs>,
) -> Option<Offer> {
    let headers = collapse::headers(analysis, source, groups)?;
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
    let swapped = !source.steps.is_empty();
    let placement = Placement {
        name: name(analysis, groups, swapped),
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
        forced_vector_length: forced_vector_length(analysis),
    };
    let score = score(analysis, groups, placement.coalescing);
    let mut form = Form { trip, ..form(analysis, source, groups, &needs) };
    form.edits.extend(headers.edits);
    form.steps.extend(headers.steps);
    Some(Offer { placement, form, score })
}

/// Such as `k*i:gang,vector`. After an interchange the other loops of the tight nest are listed too.
fn name(analysis: &Analysis, groups: &[Group], swapped: bool) -> String {
    let label = |id: usize| {
        let index = analysis.loops[id].index().unwrap_or_default();
        let namesakes = analysis.loops.iter().filter(|facts| facts.index() == Some(index)).count();
        if namesakes > 1 {
            format!("{index}@{}", analysis.line(analysis.loops[id].stmt.span))
        } else {
            index.to_owned()
        }
    };
    let mut words: Vec<(usize, String)> = Vec::new();
    for group in groups {
        let loops: Vec<_> = group.loops.iter().map(|&id| label(id)).collect();
        let mut levels: Vec<_> = group.grains.iter().map(|grain| grain.name().to_owned()).collect();
        levels.extend(group.round_robin.then(|| "static".to_owned()));
        levels.extend(group.tile.get(..2).map(|tile| format!("tile{}x{}", tile[0], tile[1])));
        words.push((group.first(), format!("{}:{}", loops.join("*"), levels.join(","))));
    }
    let sequential = |id: &usize| swapped && !groups.iter().any(|group| group.loops.contains(id));
    words.extend(
        interchange::tight_nest(analysis)
            .into_iter()
            .filter(sequential)
            .map(|id| (id, format!("{}:seq", label(id)))),
    );
    words.sort();
    let words: Vec<_> = words.into_iter().map(|(_, word)| word).collect();
    if words.is_empty() { "seq".into() } else { words.join(" ") }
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

fn form(analysis: &Analysis, source: &Source, groups: &[Group], needs: &[Needs]) -> Form {
    let (file, region, style) = (analysis.context.file, analysis.context.region, source.style);
    let has_gangs = groups.first().is_some_and(|group| group.grains.contains(&Grain::Gang));
    let whole = source.frame == Frame::Whole;
    let combined = has_gangs && (!whole || region.directive.kind.is_combined());
    let mut edits = source.edits.clone();
    let mut leading = Vec::new();
    let mut head = None;
    for (id, facts) in analysis.loops.iter().enumerate() {
        let kept =
            |_: &&Loop| !source.replaced.is_some_and(|lines| lines.contains(facts.stmt.span));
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
    let rest = construct::items(analysis, style, source.frame, head_needs, loose);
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
                source.lines.end,
                Wording { name: "end parallel", items: vec![] }.line(style, &indent),
            ));
        } else {
            edits.insert(0, Edit::insert(source.lines.start, style.statement(code, "{")));
            edits.push(Edit::insert(source.lines.end, style.statement(code, "}")));
        }
        head = Some(Head::Inserted(source.lines.start, indent));
    }
    Form {
        lines: source.lines,
        edits,
        head: head.expect("a part has gangs on its first loop, or runs in one gang"),
        sizes_at: leading.len(),
        wording: Wording {
            name,
            items: [leading, head_needs.items(analysis, style), rest].concat(),
        },
        trip: None,
        steps: source.steps.clone(),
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
