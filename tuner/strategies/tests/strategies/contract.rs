//! What holds for every strategy.

use std::collections::HashSet;

use acctune_spaces::{BuildKey, Point, Random, Space};
use acctune_strategies::{Observation, Request, STRATEGIES, strategy};
use rand::SeedableRng;

use crate::landscape::*;

const TINY: &str = "num_gangs = [132, 528]\nnum_workers = 2\nvector_length = [32, 128]\nconstraints = 'num_gangs * vector_length < 20000'";

fn keys(points: &[Point]) -> HashSet<BuildKey> {
    points.iter().map(Point::build_key).collect()
}

#[test]
fn every_point_is_proposed_once_and_then_nothing() {
    let space = space(TINY);
    for name in STRATEGIES {
        let mut strategy = strategy(name, space.clone(), 1).unwrap();
        let mut seen = HashSet::new();
        loop {
            let points =
                round(&mut *strategy, &space, &Request { count: 16, max_builds: 5, among: None });
            if points.is_empty() {
                break;
            }
            assert!(
                points.into_iter().all(|(point, _)| space.contains(&point) && seen.insert(point)),
                "{name}"
            );
        }
        assert_eq!(seen.len() as u64, space.size(), "{name}");
        assert!(strategy.settled(), "{name}");
    }
}

#[test]
fn asks_go_on_while_earlier_ones_are_untold_or_fail() {
    let space = space(SMALL);
    for name in STRATEGIES {
        let mut strategy = strategy(name, space.clone(), 2).unwrap();
        let mut seen = HashSet::new();
        for turn in 0..6 {
            let points = strategy.ask(&Request::any(7));
            assert!((1..=7).contains(&points.len()), "{name}");
            for point in points {
                if turn > 2 {
                    strategy.tell(
                        &point,
                        &Observation {
                            time: [None, Some(0.0), Some(f64::NAN)][turn - 3],
                            ..Observation::default()
                        },
                    );
                }
                assert!(seen.insert(point), "{name}");
            }
        }
    }
}

#[test]
fn the_cap_on_builds_and_the_list_of_keys_are_kept() {
    let space = space("");
    for name in STRATEGIES {
        let mut strategy = strategy(name, space.clone(), 3).unwrap();
        let first = strategy.ask(&Request { count: 24, max_builds: 12, among: None });
        assert!((1..=12).contains(&keys(&first).len()), "{name}");
        first.iter().for_each(|point| strategy.tell(point, &observe(&space, point)));
        let built: Vec<_> = first.iter().map(Point::build_key).collect();
        let more = strategy.ask(&Request { count: 20, max_builds: 0, among: Some(&built) });
        assert!(keys(&more).is_subset(&keys(&first)), "{name}");
        assert!(!more.is_empty() || ["annealing", "swarm"].contains(&name), "{name}");
        assert_eq!(strategy.ask(&Request { count: 5, max_builds: 0, among: None }), [], "{name}");
        assert_eq!(
            strategy.ask(&Request { count: 5, max_builds: 9, among: Some(&[]) }),
            [],
            "{name}"
        );
        assert_eq!(strategy.ask(&Request::any(0)), [], "{name}");
    }
}

#[test]
fn a_point_told_beforehand_is_never_proposed() {
    let space = space(TINY);
    let mut random = Random::seed_from_u64(4);
    let told: HashSet<_> = (0..40).filter_map(|_| space.sample(None, &mut random)).collect();
    for name in STRATEGIES {
        let mut strategy = strategy(name, space.clone(), 4).unwrap();
        told.iter().for_each(|point| strategy.tell(point, &observe(&space, point)));
        strategy.tell(&Point { structure: 9, parts: Vec::new() }, &Observation::timed(1.0));
        let points = strategy.ask(&Request::any(30));
        assert!(!points.is_empty() && points.iter().all(|point| !told.contains(point)), "{name}");
    }
}

#[test]
fn a_seed_repeats_a_search_and_another_seed_does_not() {
    let space = space("");
    for name in STRATEGIES {
        let run = |seed| {
            let mut strategy = strategy(name, space.clone(), seed).unwrap();
            (0..3).flat_map(|_| round(&mut *strategy, &space, &Request::any(6))).collect::<Vec<_>>()
        };
        assert_eq!(run(5), run(5), "{name}");
        assert_eq!(run(5) == run(6), name == "exhaustive", "{name}");
    }
}

#[test]
fn a_space_too_large_to_list_is_searched() {
    let space = space("num_gangs = { from = 1, to = 2_000_000_000 }");
    assert_eq!(space.size(), u64::MAX);
    for name in STRATEGIES {
        let mut strategy = strategy(name, space.clone(), 7).unwrap();
        assert_eq!(round(&mut *strategy, &space, &Request::any(10)).len(), 10, "{name}");
    }
}

#[test]
fn a_space_of_one_point_is_searched() {
    let space = space("structure = 'as-written'\nplacement = 'i:vector'\nvector_length = 32");
    for name in STRATEGIES {
        let mut strategy = strategy(name, space.clone(), 8).unwrap();
        assert_eq!(round(&mut *strategy, &space, &Request::any(10)).len(), 1, "{name}");
        assert_eq!(strategy.ask(&Request::any(10)), [], "{name}");
    }
}

#[test]
fn a_large_count_shares_builds() {
    for name in ["random", "exhaustive"] {
        let points = strategy(name, space(""), 9).unwrap().ask(&Request::any(2000));
        assert_eq!(points.len(), 2000);
        assert!(keys(&points).len() < 100, "{name}: {}", keys(&points).len());
        assert_eq!(
            points.chunk_by(|a, b| a.build_key() == b.build_key()).count(),
            keys(&points).len()
        );
    }
}

#[test]
fn the_solvers_beat_chance() {
    let space = space("structure = 'as-written'\npreset = 'thorough'");
    let median_time = |name| {
        let mut times = Vec::new();
        for seed in 0..5 {
            let mut strategy = strategy(name, space.clone(), seed).unwrap();
            times.extend((0..100).map(|_| round(&mut *strategy, &space, &Request::any(1))[0].1));
        }
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    assert!(median_time("annealing") < 0.7 * median_time("random"));
    assert!(median_time("swarm") < 0.7 * median_time("random"));
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    let error = strategy("genetic", space(SMALL), 0).err().unwrap().to_string();
    assert_eq!(
        error,
        "unknown strategy `genetic`; use one of guided, exhaustive, random, annealing, swarm"
    );
}
