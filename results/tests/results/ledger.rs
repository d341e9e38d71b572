use acctune_results::*;
use proptest::prelude::*;

use crate::made_up::{self, variant};

fn measured(variant: Variant) -> Event {
    Event::Measured { kernel: 0, variant: Box::new(variant) }
}

fn searching() -> Ledger {
    let (kernel, _) = made_up::found(5, b"text\n", variant(BASELINE, 100, 32, 0.5));
    let planned = Event::Planned { kernel: 0, method: Method::Replay, space_size: 9 };
    Ledger::from_events([made_up::started(), Event::Found(Box::new(kernel)), planned])
}

#[test]
fn a_newer_measurement_replaces_the_older_in_its_place() {
    let mut ledger = searching();
    ledger.apply(measured(variant("a", 50, 32, 0.5)));
    ledger.apply(measured(variant("b", 60, 32, 0.5)));
    assert_eq!(ledger.report().kernels[0].best.id, "a");
    ledger.apply(measured(variant("a", 70, 32, 0.5)));
    ledger.apply(measured(variant(BASELINE, 90, 32, 0.5)));
    let kernel = &ledger.report().kernels[0];
    assert_eq!(kernel.variants.iter().map(|v| &v.id).collect::<Vec<_>>(), [BASELINE, "a", "b"]);
    assert_eq!((&*kernel.best.id, kernel.baseline.time_ns), ("b", Some(90)));
    assert_eq!(ledger.variant(0, "a").unwrap().time_ns, Some(70));
    assert_eq!([ledger.variant(0, "c"), ledger.variant(1, "a")], [None, None]);
}

#[test]
fn a_decision_stands_and_follows_later_measurements_of_its_variant() {
    let mut ledger = searching();
    ledger.apply(measured(variant("a", 50, 32, 0.5)));
    ledger.apply(measured(variant("b", 60, 32, 0.5)));
    ledger.apply(made_up::decided(0, "b", "why"));
    let mut ledger = Ledger::from_report(ledger.into_report());
    ledger.apply(measured(variant("b", 65, 32, 0.5)));
    ledger.apply(measured(variant("c", 10, 32, 0.5)));
    assert_eq!(ledger.report().kernels[0].best, variant("b", 65, 32, 0.5));
}

#[test]
fn a_variant_that_needs_a_toolchain_is_on_the_front_but_is_not_the_best() {
    let report = made_up::report();
    assert_eq!(report.kernels[0].pareto, ["rows-j-12.4-32"]);
    let mut ledger = Ledger::from_report(report);
    ledger.apply(Event::Planned { kernel: 0, method: Method::Replay, space_size: 9 });
    assert_eq!(ledger.report().kernels[0].best.id, "rows-j");
}

#[test]
fn resuming_keeps_measurements_and_drops_the_ending() {
    let report =
        Ledger::from_events(made_up::events().into_iter().chain([Event::Resumed])).into_report();
    assert_eq!((report.status, report.notes.len()), (Status::Unfinished, 0));
    assert_eq!((report.confirmation, report.kernels), (None, made_up::report().kernels));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn best_and_front_equal_a_search_of_every_variant(
        steps in prop::collection::vec((0..12u8, 1..8u64, 1..5u32, 1..4u8, 0..5u8), 0..60),
    ) {
        let mut ledger = searching();
        for (id, time, registers, occupancy, luck) in steps {
            let outcome = if luck == 0 { Outcome::Wrong } else { Outcome::Identical };
            let made = variant(&id.to_string(), time * 20, registers * 16, f64::from(occupancy) / 4.0);
            ledger.apply(measured(Variant { outcome, ..made }));
            let kernel = &ledger.report().kernels[0];
            let correct = || kernel.variants.iter().filter(|v| v.outcome.is_correct());
            let costs = |v: &Variant| {
                [v.time_ns.unwrap() as i64, v.registers.unwrap().into(), (-4.0 * v.occupancy.unwrap()) as i64]
            };
            let beaten = |a: &[i64; 3]| {
                correct().map(costs).any(|b| b != *a && b.iter().zip(a).all(|(b, a)| b <= a))
            };
            let mut expected: Vec<_> = correct().map(costs).filter(|a| !beaten(a)).collect();
            expected.sort_unstable();
            expected.dedup();
            let mut front: Vec<_> = kernel.pareto.iter().map(|id| costs(kernel.variant(id).unwrap())).collect();
            prop_assert!(front.is_sorted_by_key(|costs| costs[0]));
            front.sort_unstable();
            prop_assert_eq!(front, expected);
            prop_assert_eq!(Some(&kernel.best), correct().min_by_key(|v| v.time_ns));
        }
    }
}
