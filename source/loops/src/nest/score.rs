//! How promising an arrangement of loops is, which decides the order of a part's placements.

use super::group::Group;
use crate::analysis::Grain::{Gang, Worker};
use crate::analysis::{Access, Analysis, Storage, Stride};

/// The trip count that is assumed where the source states none.
const PRESUMED_TRIP: f32 = 256.0;

fn presumed_trip(analysis: &Analysis, loops: &[usize]) -> f32 {
    let trip = |&id: &usize| analysis.loops[id].trip().map_or(PRESUMED_TRIP, |n| n.max(1) as f32);
    loops.iter().map(trip).product()
}

/// The share of accesses in which adjacent lanes of these loops stay on adjacent elements.
pub(crate) fn coalescing(analysis: &Analysis, lanes: &[usize]) -> f32 {
    let (mut good, mut total) = (0.0, 0.0);
    let is_array = |a: &&Access| {
        a.storage == Storage::Shared && analysis.context.symbol(&a.path).is_none_or(|s| s.rank > 0)
    };
    for access in analysis.accesses.iter().filter(is_array) {
        let weight: f64 =
            access.loops.iter().map(|&id| f64::from(presumed_trip(analysis, &[id]))).product();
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

/// Higher for arrangements that read memory in order, fill the GPU and keep their lanes busy.
pub(crate) fn score(analysis: &Analysis, groups: &[Group], coalescing: f32) -> f32 {
    let threads = |group: &Group| -> f32 {
        let around = groups.iter().filter(|outer| analysis.encloses(outer.first(), group.first()));
        around.map(|outer| presumed_trip(analysis, &outer.loops)).product()
    };
    let filled = (groups.iter().map(threads).fold(1.0, f32::max).log10() / 5.0).min(1.0);
    let mut score = 2.0 * coalescing + 2.0 * filled;
    for group in groups {
        let inner = !group.grains.contains(&Gang);
        let idle = inner && presumed_trip(analysis, &group.loops) < 32.0;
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
