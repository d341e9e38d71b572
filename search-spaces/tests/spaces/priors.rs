use acctune_loops::{Gangs, PartSchedule, Placement, Sizes};
use acctune_spaces::Space;

use crate::nests::*;

/// The schedule that the prior likes best.
fn favourite(placements: Vec<Placement>) -> PartSchedule {
    let space = space(placements, "");
    let prior = |point: &acctune_spaces::Point| space.factor(0, 0).prior(point.parts[0]);
    let best = points(&space).into_iter().min_by(|a, b| prior(a).total_cmp(&prior(b))).unwrap();
    space.schedule(&best).parts[0]
}

#[test]
fn the_vector_loop_goes_where_accesses_coalesce() {
    let part = favourite(rows());
    assert_eq!(rows()[part.placement].coalescing, 1.0);
}

#[test]
fn a_short_loop_alone_loses_to_scattered_accesses_that_fill_the_device() {
    let part =
        favourite(vec![placement("j:gang,vector", 1.0), placement("j:gang,worker i:vector", 0.0)]);
    assert_eq!(part.placement, 1);
}

#[test]
fn a_gang_reduction_gets_few_large_gangs() {
    let mut sum = placement("i:gang,worker,vector", 1.0);
    for spread in [&mut sum.gang, &mut sum.worker, &mut sum.vector].into_iter().flatten() {
        (spread.trip, spread.reduces) = (Some(1 << 22), true);
    }
    let sizes = favourite(vec![sum]).sizes;
    let threads = sizes.workers.unwrap() * sizes.vector.unwrap();
    let gangs = match sizes.gangs {
        Gangs::Fixed(count) => count,
        Gangs::PerTrip(each) => (1u32 << 22).div_ceil(threads * each),
        Gangs::Auto => u32::MAX,
    };
    assert!(gangs <= 264 && threads >= 512, "{sizes:?}");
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

/// The prior of one gang for each iteration, with this many workers and lanes.
fn prior_of(placement: Placement, workers: Option<u32>, lanes: u32) -> f32 {
    let space = space(vec![placement], "");
    let sizes = Sizes { gangs: Gangs::PerTrip(1), workers, vector: Some(lanes) };
    let point = space.point(&whole(PartSchedule { placement: 0, sizes })).unwrap();
    space.factor(0, 0).prior(point.parts[0])
}

#[test]
fn a_wide_inner_reduction_pays_only_on_a_long_loop() {
    let widening = |trip| {
        let mut sum = placement("i:gang j:vector", 1.0);
        sum.vector.as_mut().unwrap().trip = Some(trip);
        prior_of(sum.clone(), None, 256) - prior_of(sum, None, 32)
    };
    assert!(widening(4096) > 1.5, "{}", widening(4096));
    assert!(widening(1 << 22) < 0.05, "{}", widening(1 << 22));
}

#[test]
fn workers_on_neighbouring_rows_soften_a_stride() {
    let cost = |name, workers| {
        prior_of(placement(name, 0.0), workers, 32) - prior_of(placement(name, 1.0), workers, 32)
    };
    let (alone, together) =
        (cost("i:gang j:vector", None), cost("i:gang,worker j:vector", Some(4)));
    assert!(0.0 < together && together < 0.5 * alone, "{together}, {alone}");
}

#[test]
fn a_last_wave_that_is_nearly_empty_counts_against_a_launch() {
    let prior = |gangs: u64| {
        let mut flat = placement("i:gang,vector", 1.0);
        for spread in [&mut flat.gang, &mut flat.vector].into_iter().flatten() {
            spread.trip = Some(gangs * 256);
        }
        prior_of(flat, None, 256)
    };
    // The default device holds eight such gangs on each of 132 multiprocessors.
    assert!(prior(9 * 132) > prior(8 * 132) + 0.2);
}
