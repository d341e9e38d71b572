//! Carries what has won on some regions over to their likes.

use std::collections::BTreeMap;

use acctune_loops::{PartSchedule, Placement, Schedule, Sizes};

use super::region::RegionSearch;

/// A placement this many times slower than the best is no place for another setting.
const PLAUSIBLE: u64 = 2;
/// How many of the others' winners a region tries in one round.
const BORROWED: usize = 2;

/// What a placement does, whatever its loops are called.
type Shape = ([Option<(u32, bool)>; 3], u32, Vec<u32>, bool, usize, u8);

fn shape(placement: &Placement) -> Shape {
    let levels = [&placement.gang, &placement.worker, &placement.vector];
    let levels = levels.map(|level| level.as_ref().map(|spread| (spread.depth, spread.reduces)));
    let (tile, coalesced) = (placement.tile.clone(), (placement.coalescing * 2.0).round() as u8);
    (levels, placement.collapse, tile, placement.is_round_robin(), placement.steps.len(), coalesced)
}

/// The shapes and sizes of the regions' fastest kernels, with the most time behind them first.
pub fn leaders(regions: &[RegionSearch]) -> Vec<(Shape, Sizes)> {
    let mut times = BTreeMap::<_, u64>::new();
    for region in regions.iter().filter(|_| regions.len() > 1) {
        let Some((schedule, timed)) = region.ranking().into_iter().next() else { continue };
        for (placement, part) in region.tunable.placements(schedule).zip(&schedule.parts) {
            *times.entry((shape(placement), part.sizes)).or_default() +=
                timed.cost_ns * region.tunable.entries();
        }
    }
    let mut leaders: Vec<_> = times.into_iter().collect();
    leaders.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
    leaders.into_iter().map(|(leader, _)| leader).collect()
}

/// The first few of the `leaders` that fit a region, in a structure that keeps it one kernel.
pub fn like_leaders(region: &RegionSearch, leaders: &[(Shape, Sizes)]) -> Vec<Schedule> {
    let structures = region.tunable.plan.structures.iter().enumerate();
    let whole = structures.filter(|(_, structure)| structure.parts.len() == 1);
    let own: Vec<_> = whole
        .flat_map(|(structure, it)| {
            let placements = it.parts[0].placements.iter().enumerate();
            placements.map(move |(placement, it)| (shape(it), structure, placement))
        })
        .collect();
    let like = |(wanted, sizes): &(Shape, Sizes)| {
        own.iter().filter(|(shape, ..)| shape == wanted).find_map(|&(_, structure, placement)| {
            let parts = vec![PartSchedule { placement, sizes: *sizes }];
            Some(Schedule { structure, parts }).filter(|it| region.may_try(it))
        })
    };
    leaders.iter().filter_map(like).take(BORROWED).collect()
}

/// For each setting, the region's fastest placement that takes it.
pub fn with_settings(region: &RegionSearch, settings: &[Sizes]) -> Vec<Schedule> {
    let ranking = if settings.is_empty() { Vec::new() } else { region.ranking() };
    let limit = region.best_ns.unwrap_or(0) * PLAUSIBLE;
    let plausible = || ranking.iter().take_while(|(_, timed)| timed.cost_ns <= limit);
    let with = |sizes: &Sizes| {
        plausible().find_map(|(schedule, _)| {
            let mut changed = (*schedule).clone();
            changed.parts.iter_mut().for_each(|part| part.sizes = *sizes);
            region.may_try(&changed).then_some(changed)
        })
    };
    settings.iter().filter_map(with).collect()
}
