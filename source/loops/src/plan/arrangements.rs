//! The ways to deal gang, worker and vector out to a nest's loops.

use crate::analysis::Grain::{Gang, Vector, Worker};
use crate::analysis::{Analysis, Grain};
use crate::nest::group::{Group, may_lead};

/// An inner loop shorter than this leaves most of a warp idle.
const SHORTEST_INNER_TRIP: u64 = 8;

/// The most loops from `id` inwards that are among the `joinable` groups.
pub(super) fn widest(joinable: &[Group], id: usize) -> Vec<usize> {
    let own = joinable.iter().filter(|group| group.first() == id);
    own.map(|group| group.loops.clone()).max_by_key(Vec::len).unwrap_or_else(|| vec![id])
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
    joinable: &[Group],
    layer: &[usize],
    legal: &dyn Fn(&Group) -> bool,
    grains: &[Grain],
) -> Vec<Vec<Group>> {
    let groups = |collapse: bool| -> Vec<Group> {
        let group = |&id: &usize| {
            Group::new(&if collapse { widest(joinable, id) } else { vec![id] }, grains)
        };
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
    joinable: &[Group],
    head: Option<usize>,
    is_legal: &dyn Fn(&[Group]) -> bool,
) -> Vec<Vec<Group>> {
    let mut all: Vec<Vec<Group>> = Vec::new();
    let band = head.map_or_else(Vec::new, |head| widest(joinable, head));
    let depths = if head.is_some() { 1..=band.len() } else { 0..=0 };
    for loops in depths.map(|depth| &band[..depth]) {
        let top = |grains: &[Grain]| {
            head.map(|_| Group::new(loops, grains)).into_iter().collect::<Vec<_>>()
        };
        if head.is_some() {
            let flat = Group::new(loops, &[Gang, Vector]);
            all.extend([top(&[Gang, Vector]), top(&[Gang, Worker, Vector])]);
            all.push(vec![Group { round_robin: true, ..flat.clone() }]);
            let tiled =
                joinable.iter().filter(|group| group.loops == loops && !group.tile.is_empty());
            all.extend(tiled.map(|group| vec![Group { tile: group.tile.clone(), ..flat.clone() }]));
        }
        let first = layer(analysis, loops.last().copied());
        let second: Vec<_> = first.iter().flat_map(|&id| layer(analysis, Some(id))).collect();
        let mut nest = |outer: Vec<Group>, layer: &[usize], grains: &[Grain]| {
            let legal =
                |group: &Group| is_legal(&[&outer[..], std::slice::from_ref(group)].concat());
            let chosen = selections(joinable, layer, &legal, grains);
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
