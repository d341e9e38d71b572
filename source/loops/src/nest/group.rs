//! Loops that share a directive, and the shapes of nest that let them.

use acctune_source::{Loop, RoutineLevel, TypeClass};

use super::draft::Frame;
use super::limits::conditionals;
use crate::analysis::syntax::{bounds, tight_child};
use crate::analysis::{Analysis, Grain, Operator, Promise, VariableClass};
use crate::write::{Trip, starts_line};

/// Loops that share one directive.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Group {
    /// Outermost first.
    pub loops: Vec<usize>,
    pub grains: Vec<Grain>,
    /// `gang(static:1)`.
    pub round_robin: bool,
    pub tile: Vec<u32>,
}

impl Group {
    pub fn new(loops: &[usize], grains: &[Grain]) -> Self {
        Self { loops: loops.to_vec(), grains: grains.to_vec(), ..Self::default() }
    }

    pub fn first(&self) -> usize {
        self.loops[0]
    }

    pub fn last(&self) -> usize {
        self.loops[self.loops.len() - 1]
    }

    pub fn trip(&self, analysis: &Analysis) -> Option<u64> {
        self.loops
            .iter()
            .try_fold(1_u64, |total, &id| total.checked_mul(analysis.loops[id].trip()?))
    }
}

/// The loop is parallel, and under an `#if` only the author can vouch for the other branches.
pub(crate) fn may_partition(analysis: &Analysis, id: usize) -> bool {
    let facts = &analysis.loops[id];
    facts.is_parallel()
        && (facts.promise == Promise::Independent || conditionals(analysis).next().is_none())
}

/// A directive can be written above it.
pub(crate) fn may_lead(analysis: &Analysis, id: usize) -> bool {
    let facts = &analysis.loops[id];
    let Some(counted) = facts.counted().filter(|_| may_partition(analysis, id)) else {
        return false;
    };
    let outer = facts.parent.and_then(|parent| analysis.loops[parent].counted());
    let shares_end =
        counted.label.is_some() && outer.is_some_and(|outer| outer.label == counted.label);
    counted.directive.is_some()
        || starts_line(analysis.context.file, facts.stmt.span.start) && !shares_end
}

/// The loop that is all of this one's body, with nothing between the two headers.
pub(crate) fn tight_inner(analysis: &Analysis, id: usize) -> Option<usize> {
    let outer = analysis.loops[id].counted()?;
    let inner = tight_child(outer)?;
    let direct = !analysis.context.fortran() || outer.body[0].as_loop().is_some();
    let hidden = conditionals(analysis)
        .any(|span| outer.body_span.contains(span) && !inner.body_span.contains(span));
    (direct && !hidden).then_some(id + 1)
}

/// The loop's bounds use none of the indices of `outer`.
pub(crate) fn is_rectangular(analysis: &Analysis, outer: &[usize], id: usize) -> bool {
    let uses = |counted: &Loop, other: usize| {
        analysis.loops[other]
            .index()
            .is_none_or(|index| bounds(counted).any(|bound| bound.mentions(index)))
    };
    let calls =
        |counted: &Loop| analysis.calls.iter().any(|call| counted.header.contains(call.span));
    analysis.loops[id]
        .counted()
        .is_some_and(|counted| !outer.iter().any(|&o| uses(counted, o)) && !calls(counted))
}

/// Floating-point sums or products pass through a loop that is partitioned now or was before.
pub(crate) fn reorders(analysis: &Analysis, partitioned: impl Fn(usize) -> bool) -> bool {
    analysis.accesses.iter().filter(|access| access.writes()).any(|access| {
        let exact = analysis
            .context
            .symbol(&access.path)
            .is_some_and(|s| matches!(s.class, TypeClass::Integer | TypeClass::Logical));
        let spread = |&id: &usize| {
            let facts = &analysis.loops[id];
            let reduced = matches!(
                facts.variables.get(&access.root),
                Some(VariableClass::Reduction(Operator::Add | Operator::Mul))
            );
            (reduced || access.atomic) && (partitioned(id) || !facts.grains.is_empty())
        };
        !exact && access.loops.iter().any(spread)
    })
}

/// A routine with vector loops of its own is compiled for one warp.
pub(crate) fn forced_vector_length(analysis: &Analysis) -> Option<u32> {
    analysis.calls.iter().any(|call| call.level > Some(RoutineLevel::Seq)).then_some(32)
}

/// The trip count of collapsed loops, where the host can work it out just before they run.
pub(crate) fn trip_of(analysis: &Analysis, loops: &[usize]) -> Option<Trip> {
    trip_of_modest(analysis, loops).filter(|_| analysis.is_modest(loops))
}

/// The same for loops that are known to be few enough.
pub(crate) fn trip_of_modest(analysis: &Analysis, loops: &[usize]) -> Option<Trip> {
    let nest: Vec<_> =
        loops.iter().map(|&id| analysis.loops[id].counted()).collect::<Option<_>>()?;
    let is_known = |n: usize| {
        bounds(nest[n]).all(|bound| analysis.host_may_estimate(bound))
            && analysis.may_hoist_bounds(&loops[..n], loops[n])
    };
    let allowed =
        analysis.body.iter().any(|stmt| std::ptr::eq(stmt, analysis.loops[loops[0]].stmt))
            && (0..loops.len()).all(is_known);
    allowed.then(|| Trip::of(analysis.context.file, analysis.context.region, &nest))?
}

/// The loop that takes the gangs: the only outermost one, if it is parallel.
pub(crate) fn head(analysis: &Analysis, frame: Frame) -> Option<usize> {
    let alone =
        frame == Frame::Whole || matches!(analysis.body, [only] if only.as_loop().is_some());
    let outermost = analysis.loops.iter().filter(|facts| facts.depth == 0).count();
    (alone && outermost == 1 && may_lead(analysis, 0)).then_some(0)
}

/// The outermost loop and those that nest tightly inside it.
pub(crate) fn tight_nest(analysis: &Analysis) -> Vec<usize> {
    let alone = matches!(analysis.body, [only] if only.as_loop().is_some());
    std::iter::successors(alone.then_some(0), |&id| tight_inner(analysis, id)).collect()
}

/// Such as "the `k` loop on line 40".
pub(crate) fn describe_loop(analysis: &Analysis, id: usize) -> String {
    let facts = &analysis.loops[id];
    let index = facts.index().map(|index| format!("`{index}` ")).unwrap_or_default();
    format!("the {index}loop on line {}", analysis.line(facts.stmt.span))
}
