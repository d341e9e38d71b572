//! The ways to deal gang, worker and vector out to a nest's loops, and how promising each is.

use acctune_source::{Loop, RoutineLevel, TypeClass};

use super::collapse::may_overflow;
use super::limits::conditionals;
use crate::Dialect;
use crate::analysis::syntax::{bounds, tight_child};
use crate::analysis::{Access, Analysis, Grain, Operator, Promise, Storage, Stride, VariableClass};
use crate::write::{Trip, starts_line};

use Grain::{Gang, Vector, Worker};

/// An inner loop shorter than this leaves most of a warp idle.
const SHORTEST_INNER_TRIP: u64 = 8;
/// The trip count that is assumed where the source states none.
const PRESUMED_TRIP: f32 = 256.0;
/// Tiles that hold 128 and 256 threads, innermost loop first.
const TILES: [[u32; 2]; 2] = [[32, 4], [16, 16]];

/// Loops that share one directive.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Group {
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

    fn presumed_trip(&self, analysis: &Analysis) -> f32 {
        self.loops.iter().map(|&id| presumed_trip(analysis, id)).product()
    }
}

fn presumed_trip(analysis: &Analysis, id: usize) -> f32 {
    analysis.loops[id].trip().map_or(PRESUMED_TRIP, |trip| trip.max(1) as f32)
}

/// The loop is parallel, and under an `#if` only the author can vouch for the other branches.
fn may_partition(analysis: &Analysis, id: usize) -> bool {
    let facts = &analysis.loops[id];
    facts.is_parallel()
        && (facts.promise != Promise::None || conditionals(analysis).next().is_none())
}

/// A directive can be written above it.
pub(super) fn may_lead(analysis: &Analysis, id: usize) -> bool {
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
pub(super) fn tight_inner(analysis: &Analysis, id: usize) -> Option<usize> {
    let outer = analysis.loops[id].counted()?;
    let inner = tight_child(outer)?;
    let direct = !analysis.context.fortran() || outer.body[0].as_loop().is_some();
    let hidden = conditionals(analysis)
        .any(|span| outer.body_span.contains(span) && !inner.body_span.contains(span));
    (direct && !hidden).then_some(id + 1)
}

/// The loop's bounds use none of the indices of `outer`.
pub(super) fn is_rectangular(analysis: &Analysis, outer: &[usize], id: usize) -> bool {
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

/// The loops from `id` inwards that one directive may collapse.
pub(super) fn band(analysis: &Analysis, id: usize) -> Vec<usize> {
    let mut band = vec![id];
    let mut outer = id;
    while let Some(inner) = tight_inner(analysis, outer) {
        let (above, below) = (&analysis.loops[outer], &analysis.loops[inner]);
        let alike = above.variables.iter().all(|(root, class)| {
            Some(root.as_str()) == below.index() || below.variables.get(root) == Some(class)
        });
        if !may_partition(analysis, inner)
            || !is_rectangular(analysis, &band, inner)
            || !alike
            || above.resumed_from_inside
            || may_overflow(analysis, &[&band[..], &[inner]].concat())
        {
            break;
        }
        band.push(inner);
        outer = inner;
    }
    band
}

/// The outermost loops inside `id`, or at the top for `None`, that are worth partitioning.
fn layer(analysis: &Analysis, id: Option<usize>) -> Vec<usize> {
    let mut found: Vec<usize> = Vec::new();
    for inner in 0..analysis.loops.len() {
        let inside = id.is_none_or(|id| inner != id && analysis.encloses(id, inner));
        let long = analysis.loops[inner].trip().is_none_or(|trip| trip >= SHORTEST_INNER_TRIP);
        if inside
            && long
            && may_lead(analysis, inner)
            && !found.iter().any(|&outer| analysis.encloses(outer, inner))
        {
            found.push(inner);
        }
    }
    found
}

/// Sets of inner groups: all of a layer or one of its loops, each alone or collapsed.
fn selections(
    analysis: &Analysis,
    layer: &[usize],
    legal: &dyn Fn(&Group) -> bool,
    grains: &[Grain],
) -> Vec<Vec<Group>> {
    let groups = |collapse: bool| -> Vec<Group> {
        let group =
            |&id: &usize| Group::new(&if collapse { band(analysis, id) } else { vec![id] }, grains);
        layer.iter().map(group).filter(legal).collect()
    };
    let (single, collapsed) = (groups(false), groups(true));
    let mut all = vec![single.clone(), collapsed];
    if (2..=3).contains(&single.len()) {
        all.extend(single.into_iter().map(|group| vec![group]));
    }
    all.retain(|groups| !groups.is_empty());
    all
}

/// Every arrangement under `head`, each outermost group first. With no head, one gang runs the nest.
pub(super) fn arrangements(
    analysis: &Analysis,
    head: Option<usize>,
    is_legal: &dyn Fn(&[Group]) -> bool,
) -> Vec<Vec<Group>> {
    let mut all: Vec<Vec<Group>> = Vec::new();
    let band = head.map_or_else(Vec::new, |head| band(analysis, head));
    let depths = if head.is_some() { 1..=band.len() } else { 0..=0 };
    for loops in depths.map(|depth| &band[..depth]) {
        let top = |grains: &[Grain]| {
            head.map(|_| Group::new(loops, grains)).into_iter().collect::<Vec<_>>()
        };
        if head.is_some() {
            let flat = Group::new(loops, &[Gang, Vector]);
            all.extend([top(&[Gang, Vector]), top(&[Gang, Worker, Vector])]);
            all.push(vec![Group { round_robin: true, ..flat.clone() }]);
            // GCC 12 skips or overruns iterations wherever a tile is not full. Sizes that divide
            // today may not after the next edit, so it is never given tiles.
            if analysis.context.dialect != Dialect::Gcc
                && loops.len() == band.len()
                && loops.len() > 1
            {
                let padded = |tile: [u32; 2]| {
                    tile.into_iter().chain(std::iter::repeat(1)).take(loops.len()).collect()
                };
                all.extend(TILES.map(|tile| vec![Group { tile: padded(tile), ..flat.clone() }]));
            }
        }
        let first = layer(analysis, loops.last().copied());
        let second: Vec<_> = first.iter().flat_map(|&id| layer(analysis, Some(id))).collect();
        let mut nest = |outer: Vec<Group>, layer: &[usize], grains: &[Grain]| {
            let legal =
                |group: &Group| is_legal(&[&outer[..], std::slice::from_ref(group)].concat());
            let chosen = selections(analysis, layer, &legal, grains);
            all.extend(chosen.into_iter().map(|inner| [outer.clone(), inner].concat()));
        };
        for layer in [&first, &second] {
            nest(top(&[Gang]), layer, &[Vector]);
            nest(top(&[Gang, Worker]), layer, &[Vector]);
        }
        nest(top(&[Gang]), &first, &[Worker, Vector]);
        let workers = first.iter().map(|&id| {
            let deeper = second.iter().any(|&inner| analysis.encloses(id, inner));
            Group::new(&[id], if deeper { &[Worker] } else { &[Worker, Vector] })
        });
        nest([top(&[Gang]), workers.collect()].concat(), &second, &[Vector]);
        // Without vector most of each warp idles, so these are for loops that cannot have it.
        if head.is_none() || !is_legal(&top(&[Gang, Vector])) {
            all.extend([top(&[Gang, Worker]), top(&[Gang])]);
        }
    }
    let mut distinct: Vec<Vec<Group>> = Vec::new();
    for groups in all {
        if !distinct.contains(&groups) && is_legal(&groups) {
            distinct.push(groups);
        }
    }
    distinct
}

/// The share of accesses in which adjacent lanes of these loops stay on adjacent elements.
pub(super) fn coalescing(analysis: &Analysis, lanes: &[usize]) -> f32 {
    let (mut good, mut total) = (0.0, 0.0);
    let is_array = |a: &&Access| {
        a.storage == Storage::Shared && analysis.context.symbol(&a.path).is_none_or(|s| s.rank > 0)
    };
    for access in analysis.accesses.iter().filter(is_array) {
        let weight: f64 =
            access.loops.iter().map(|&id| f64::from(presumed_trip(analysis, id))).product();
        let lane = lanes.iter().find(|id| access.loops.contains(id));
        total += weight;
        if lane
            .is_some_and(|&id| matches!(analysis.stride(access, id), Stride::Zero | Stride::Unit))
        {
            good += weight;
        }
    }
    if total > 0.0 { (good / total) as f32 } else { 1.0 }
}

/// Floating-point sums or products pass through a loop that is partitioned now or was before.
pub(super) fn reorders(analysis: &Analysis, partitioned: impl Fn(usize) -> bool) -> bool {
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
pub(super) fn forced_vector_length(analysis: &Analysis) -> Option<u32> {
    analysis.calls.iter().any(|call| call.level > Some(RoutineLevel::Seq)).then_some(32)
}

/// The trip count of collapsed loops, where the host can work it out just before they run.
pub(super) fn trip_of(analysis: &Analysis, loops: &[usize]) -> Option<Trip> {
    let nest: Option<Vec<_>> = loops.iter().map(|&id| analysis.loops[id].counted()).collect();
    let unconditional =
        analysis.body.iter().any(|stmt| std::ptr::eq(stmt, analysis.loops[loops[0]].stmt));
    let changes = |path: &str| analysis.accesses.iter().any(|a| a.writes() && a.path == path);
    Trip::of(analysis.context.file, analysis.context.region, &nest?, changes)
        .filter(|_| unconditional)
}

/// Higher for arrangements that read memory in order, fill the GPU and keep their lanes busy.
pub(super) fn score(analysis: &Analysis, groups: &[Group], coalescing: f32) -> f32 {
    let threads = |group: &Group| -> f32 {
        let around = groups.iter().filter(|outer| analysis.encloses(outer.first(), group.first()));
        around.map(|outer| outer.presumed_trip(analysis)).product()
    };
    let filled = (groups.iter().map(threads).fold(1.0, f32::max).log10() / 5.0).min(1.0);
    let mut score = 2.0 * coalescing + 2.0 * filled;
    for group in groups {
        let inner = !group.grains.contains(&Gang);
        let idle = inner && group.presumed_trip(analysis) < 32.0;
        let penalties = [
            (inner, 0.05),
            (idle, 0.5),
            (group.round_robin, 0.03),
            (!group.tile.is_empty(), 0.3),
            (group.grains.contains(&Worker), 0.02),
        ];
        score -=
            penalties.iter().filter(|(applies, _)| *applies).map(|(_, cost)| cost).sum::<f32>();
    }
    score - if groups.first().is_some_and(|group| group.grains.contains(&Gang)) { 0.0 } else { 3.0 }
}
