use acctune_loops::{PartSchedule, Placement};
use acctune_spaces::Space;

use crate::nests::*;

/// The schedule that the prior likes best, and its number of gangs if that is fixed.
fn favourite(placements: Vec<Placement>) -> (PartSchedule, Option<u32>) {
    let space = space(placements, "");
    let prior = |point: &acctune_spaces::Point| space.factor(0, 0).prior(point.parts[0]);
    let best = points(&space).into_iter().min_by(|a, b| prior(a).total_cmp(&prior(b))).unwrap();
    let part = space.schedule(&best).parts[0];
    (
        part,
        if let acctune_loops::Gangs::Fixed(count) = part.sizes.gangs { Some(count) } else { None },
    )
}

#[test]
fn the_vector_loop_goes_where_accesses_coalesce() {
    let (part, _) = favourite(rows());
    assert_eq!(rows()[part.placement].coalescing, 1.0);
}

#[test]
fn a_short_loop_alone_loses_to_scattered_accesses_that_fill_the_device() {
    let (part, _) =
        favourite(vec![placement("j:gang,vector", 1.0), placement("j:gang,worker i:vector", 0.0)]);
    assert_eq!(part.placement, 1);
}

#[test]
fn a_gang_reduction_gets_few_large_gangs() {
    let mut sum = placement("i:gang,worker,vector", 1.0);
    for spread in [&mut sum.gang, &mut sum.worker, &mut sum.vector].into_iter().flatten() {
        (spread.trip, spread.reduces) = (Some(1 << 22), true);
    }
    let (part, gangs) = favourite(vec![sum]);
    assert!(gangs.is_some_and(|gangs| gangs <= 264), "{part:?}");
    assert!(part.sizes.workers.unwrap() * part.sizes.vector.unwrap() >= 512, "{part:?}");
}

#[test]
fn with_run_time_bounds_neither_the_outer_loop_alone_nor_the_inner_one_is_ruled_out() {
    let lowest = |name| {
        let mut placement = placement(name, 1.0);
        [&mut placement.gang, &mut placement.vector]
            .into_iter()
            .flatten()
            .for_each(|spread| spread.trip = None);
        let space = space(vec![placement], "");
        let priors =
            points(&space).into_iter().map(|point| space.factor(0, 0).prior(point.parts[0]));
        priors.fold(f32::INFINITY, f32::min)
    };
    assert!((lowest("i:gang,vector") - lowest("i:gang j:vector")).abs() < 0.7);
}

#[test]
fn priors_and_features_are_finite_whatever_the_trip() {
    for trip in [None, Some(0), Some(1), Some(u64::MAX)] {
        let mut placements = rows();
        placements.push(placement("seq", 0.0));
        for placement in &mut placements {
            let spreads = [&mut placement.gang, &mut placement.worker, &mut placement.vector];
            spreads.into_iter().flatten().for_each(|spread| spread.trip = trip);
        }
        let space = space(placements, "preset = 'quick'");
        let factor = space.factor(0, 0);
        for choice in points(&space).iter().map(|point| point.parts[0]) {
            assert!(factor.prior(choice).is_finite());
            assert!(factor.features(choice).iter().all(|feature| feature.is_finite()));
        }
    }
}
