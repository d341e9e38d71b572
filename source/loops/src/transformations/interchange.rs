//! Reorders the loops of a tight nest.
//!
//! A loop is free when no dependence moves along it. Free loops may go anywhere in the nest, and
//! the others keep their order, so every dependence keeps its direction.

use acctune_source::{Loop, SourceFile, Span, Stmt, StmtKind};
use acctune_steps::Step;

use crate::analysis::syntax::bounds;
use crate::analysis::syntax::same;
use crate::analysis::{Access, Analysis, Conflict, Relation, Storage, VariableClass};
use crate::nest::changes::Order;
use crate::nest::draft::{Draft, Move};
use crate::nest::group::{describe_loop, is_rectangular, tight_nest};
use crate::nest::limits::is_pinned;
use crate::nest::score::coalescing;
use crate::transformation::{Findings, Transformation};
use crate::write::room;

pub(super) struct Interchange;

impl Transformation<Order> for Interchange {
    fn find(&self, analysis: &Analysis, _: &Draft, found: &mut Findings<Order>) {
        let nest = movable(analysis);
        let mut free = Vec::new();
        for n in (0..nest.len()).filter(|&n| analysis.loops[nest[n]].is_parallel()) {
            match bond(analysis, &nest, n) {
                None => free.push(n),
                Some(conflict) => {
                    let what = format!("move {} outwards", describe_loop(analysis, nest[n]));
                    found.unknown(what, conflict);
                }
            }
        }
        orders(analysis, &nest, &free).into_iter().for_each(|order| found.proven(order));
    }
}

/// The loops of the tight nest whose headers could trade places, dependences aside.
fn movable(analysis: &Analysis) -> Vec<usize> {
    let mut nest = tight_nest(analysis);
    let steady = |id: usize| {
        let facts = &analysis.loops[id];
        let Some(counted) = facts.counted() else { return false };
        let reads =
            analysis.inside(id).iter().filter(|a| !a.writes() && counted.header.contains(a.span));
        let changed =
            reads.filter(|read| read.root != counted.index).any(|read| is_changed(analysis, read));
        facts.runs_to_its_end()
            && !facts.resumed_from_inside
            && !changed
            && analysis.escape(id, &counted.index).is_none()
            && control(analysis.context.file, counted).is_some()
    };
    // The outer loop has iterations whenever the inner one's limit has wrapped.
    let reaches = |outer: usize, inner: usize| {
        let limits = analysis.loops[outer].counted().zip(analysis.loops[inner].counted());
        analysis.surely_runs(outer) || limits.is_some_and(|(a, b)| same(&a.limit, &b.limit))
    };
    let good = (0..nest.len())
        .take_while(|&n| {
            steady(nest[n])
                && is_rectangular(analysis, &nest[..n], nest[n])
                && analysis.may_hoist_bounds(&nest[..n], nest[n])
                && (!analysis.may_wrap(nest[n]) || nest[..n].iter().all(|&id| reaches(id, nest[n])))
        })
        .count();
    nest.truncate(if is_pinned(analysis) { 0 } else { good });
    // No scalar may pass from one run of the innermost body to the next, except as a reduction.
    while let Some(&last) = nest.last() {
        let self_contained = |(root, class): (&String, &VariableClass)| {
            nest.iter().any(|&id| analysis.loops[id].index() == Some(root))
                || matches!(class, VariableClass::Reduction(_))
                || analysis.loops[last].variables.get(root) == Some(&VariableClass::Private)
        };
        if analysis.loops[nest[0]].variables.iter().all(self_contained) {
            break;
        }
        nest.pop();
    }
    nest
}

/// A region's scalars are its own copies, which a call changes only where the accesses say so.
fn is_changed(analysis: &Analysis, read: &Access) -> bool {
    match read.storage {
        Storage::Scalar => analysis.uses(&read.root).any(Access::writes),
        Storage::Private | Storage::Shared => !analysis.is_steady(read),
    }
}

/// Why the parallel loop `nest[n]` cannot move outwards.
fn bond(analysis: &Analysis, nest: &[usize], n: usize) -> Option<Conflict> {
    let depth = analysis.loops[nest[n]].depth;
    let all_parallel = nest[..n].iter().all(|&id| analysis.loops[id].is_parallel());
    if all_parallel {
        None
    } else {
        analysis.doubt_about(nest[n], Relation { same: 0, later: Some(depth) })
    }
}

/// Free loops first; and then with the one that walks memory best last among them, or first.
fn orders(analysis: &Analysis, nest: &[usize], free: &[usize]) -> Vec<Order> {
    let bound: Vec<_> = (0..nest.len()).filter(|n| !free.contains(n)).collect();
    let quality = |n: &usize| coalescing(analysis, &[nest[*n]]);
    let Some(best) = free.iter().copied().max_by(|a, b| quality(a).total_cmp(&quality(b))) else {
        return Vec::new();
    };
    let others: Vec<_> = free.iter().copied().filter(|&n| n != best).collect();
    let mut orders = vec![
        [free, &bound].concat(),
        [&others[..], &[best], &bound].concat(),
        [&[best], &others[..], &bound].concat(),
    ];
    orders.retain(|order| !order.is_sorted());
    orders.sort();
    orders.dedup();
    orders.iter().filter_map(|order| permute(analysis, nest, order)).collect()
}

/// The text that says which values the index takes: `for (…)`, or `i = 1, n`.
fn control(file: &SourceFile, counted: &Loop) -> Option<Span> {
    let span = if file.language.is_fortran() {
        let before = file
            .text(Span::new(counted.header.start, counted.start.span.start))
            .to_ascii_lowercase();
        let name = before.trim_end().strip_suffix('=')?.trim_end().strip_suffix(&counted.index)?;
        let spaced = name.ends_with([' ', '\t', ',']) && !name.contains("concurrent");
        Span::new(
            counted.header.start + name.len(),
            bounds(counted).last().filter(|_| spaced)?.span.end,
        )
    } else {
        counted.header
    };
    (!file.slice(span).contains(&b'\n')).then_some(span)
}

fn permute(analysis: &Analysis, nest: &[usize], order: &[usize]) -> Option<Order> {
    let file = analysis.context.file;
    let loops: Vec<&Loop> =
        nest.iter().map(|&id| analysis.loops[id].counted()).collect::<Option<_>>()?;
    let mut body = analysis.body.to_vec();
    let mut moves = Vec::new();
    let mut list = &mut body;
    for (place, &from) in order.iter().enumerate() {
        let (old, new) = (control(file, loops[place])?, control(file, loops[from])?);
        let line = file.slice(file.lines.span_of(file.line_of(old.start))).trim_ascii_end();
        let longest = line.len().max(line.len() + new.len() - old.len());
        if room(file, line).is_some_and(|limit| longest > limit) {
            return None;
        }
        moves.push(Move { from: new, to: old });
        let counted = first_loop(list)?;
        let Loop { index, declares_index, start, limit, inclusive, step, .. } = loops[from];
        (counted.index, counted.declares_index, counted.inclusive) =
            (index.clone(), *declares_index, *inclusive);
        (counted.start, counted.limit, counted.step) = (start.clone(), limit.clone(), step.clone());
        list = &mut counted.body;
    }
    let order = order.iter().map(|&from| loops[from].index.clone()).collect();
    let step = Step::Interchange { line: analysis.line(loops[0].header), order };
    Some(Order { body, moves, step })
}

fn first_loop(list: &mut [Stmt]) -> Option<&mut Loop> {
    match &mut list.first_mut()?.kind {
        StmtKind::Loop(counted) => Some(counted),
        StmtKind::Block(inner) => first_loop(inner),
        _ => None,
    }
}
