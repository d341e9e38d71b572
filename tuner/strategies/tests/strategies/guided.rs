use std::collections::HashSet;

use acctune_spaces::{KernelSpace, Point};
use acctune_strategies::{Observation, Request, Strategy, strategy};

use crate::landscape::*;

/// One round as the tuner makes it: a batch of new builds, then more points among them.
fn tune(strategy: &mut dyn Strategy, space: &KernelSpace, builds: usize) -> Vec<(Point, f64)> {
    let mut found =
        round(strategy, space, &Request { count: 2 * builds, max_builds: builds, among: None });
    let built: Vec<_> = found.iter().map(|(point, _)| point.build_key()).collect();
    for _ in 0..2 {
        found.extend(round(
            strategy,
            space,
            &Request { count: builds, max_builds: 0, among: Some(&built) },
        ));
    }
    found
}

fn fastest(found: &[(Point, f64)]) -> f64 {
    found.iter().map(|(_, time)| *time).fold(f64::INFINITY, f64::min)
}

#[test]
fn three_rounds_come_near_the_best_of_a_million_points_and_skip_the_hopeless() {
    let space = space("");
    assert!(space.size() > 1_000_000);
    for seed in 0..3 {
        let mut strategy = strategy("default", space.clone(), seed).unwrap();
        let found: Vec<_> = (0..3).flat_map(|_| tune(&mut *strategy, &space, 12)).collect();
        assert!(fastest(&found) < 1.06 * OPTIMUM, "seed {seed}: {}", fastest(&found));
        let starved = |point| space.schedule(point).parts.iter().any(|part| part.placement == 0);
        assert!(!found.iter().any(|(point, _)| starved(point)), "seed {seed}");
    }
}

#[test]
fn the_first_point_is_coalesced_and_a_ration_of_builds_is_used() {
    let space = space("");
    let request = Request { count: 20, max_builds: 10, among: None };
    let points = strategy("guided", space.clone(), 0).unwrap().ask(&request);
    assert!(space.schedule(&points[0]).parts.iter().all(|part| part.placement >= 2));
    assert_eq!(points.iter().map(Point::build_key).collect::<HashSet<_>>().len(), 10);
}

#[test]
fn the_best_parts_of_different_points_are_put_together() {
    let space = space(SMALL);
    let mut others = strategy("random", space.clone(), 0).unwrap().ask(&Request::any(60));
    others.retain(|point| point.parts.len() == 2);
    let a = &others[0];
    let b = others.iter().find(|b| b.parts[0] != a.parts[0] && b.parts[1] != a.parts[1]).unwrap();
    let mut strategy = strategy("guided", space, 0).unwrap();
    strategy.tell(a, &Observation { part_times: vec![1.0, 9.0], ..Observation::timed(10.0) });
    strategy.tell(b, &Observation { part_times: vec![9.0, 1.0], ..Observation::timed(10.0) });
    assert_eq!(strategy.ask(&Request::any(1))[0].parts, [a.parts[0], b.parts[1]]);
}

#[test]
fn a_slower_build_with_fewer_registers_is_tuned_too() {
    let space = space("structure = 'as-written'");
    let visits = |registers: u32| {
        let mut strategy = strategy("guided", space.clone(), 0).unwrap();
        let mut candidates = acctune_strategies::strategy("exhaustive", space.clone(), 0)
            .unwrap()
            .ask(&Request::any(999));
        candidates.retain(|point| (250.0..290.0).contains(&observe(&space, point).time.unwrap()));
        let lean = candidates[0].build_key();
        let mut points = vec![candidates[0].clone()];
        let mut visits = 0;
        for _ in 0..5 {
            for point in &points {
                visits += usize::from(point.build_key() == lean);
                let registers = Some(if point.build_key() == lean { registers } else { 64 });
                strategy.tell(point, &Observation { registers, ..observe(&space, point) });
            }
            points = strategy.ask(&Request::any(12));
        }
        visits
    };
    assert!(visits(16) >= visits(64) + 3, "{} and {}", visits(16), visits(64));
}

#[test]
fn the_search_settles_but_not_before_it_is_near_the_optimum() {
    let space = space("");
    let mut strategy = strategy("guided", space.clone(), 0).unwrap();
    let mut found = Vec::new();
    while !strategy.settled() {
        found.extend(tune(&mut *strategy, &space, 16));
        assert!(found.len() < 1000);
    }
    assert!(fastest(&found) < 1.02 * OPTIMUM, "{}", fastest(&found));
}

#[test]
fn a_budget_beyond_the_promising_points_is_still_spent_in_full_batches() {
    let space = space("structure = 'as-written'\npreset = 'quick'");
    let mut strategy = strategy("guided", space.clone(), 0).unwrap();
    let sizes: Vec<_> =
        (0..5).map(|_| round(&mut *strategy, &space, &Request::any(20)).len()).collect();
    assert!(sizes.iter().sum::<usize>() > 80, "{sizes:?}");
}

#[test]
fn a_range_of_a_thousand_million_gang_counts_is_narrowed_down() {
    let space = space("structure = 'as-written'\nnum_gangs = { from = 1, to = 1_000_000_000 }");
    let mut strategy = strategy("guided", space.clone(), 0).unwrap();
    let found: Vec<_> = (0..3).flat_map(|_| tune(&mut *strategy, &space, 8)).collect();
    assert!(fastest(&found) < 105.0, "{}", fastest(&found));
}
