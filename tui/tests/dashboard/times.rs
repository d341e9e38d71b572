//! Times from replay and from the whole program are never set against each other unmarked.

use acctune_results::{BASELINE, DeviceKind, Event, Evidence, Ledger};

use crate::driver::{Driver, LARGE, SMALL, assert_shows, finished};

/// A made-up run whose program takes twice as long as replay, for the baseline and for the best.
/// By its time in the program alone, the best would rank behind five other variants.
fn confirmed(keeps_replay: bool, size: (u16, u16)) -> Driver {
    let mut events = finished(20, DeviceKind::Gpu);
    let ledger = Ledger::from_events(events.clone());
    for id in [BASELINE, "000000"] {
        let mut variant = Box::new(ledger.variant(0, id).unwrap().clone());
        let replay_ns = variant.time_ns.unwrap();
        (variant.evidence, variant.time_ns) = (Evidence::Program, Some(2 * replay_ns + 2000));
        variant.earlier_ns.extend(keeps_replay.then_some((Evidence::Replayed, replay_ns)));
        events.push(Event::Measured { kernel: 0, variant });
    }
    Driver::saved(events, size)
}

#[test]
fn a_confirmed_variant_keeps_its_rank_and_shows_both_times() {
    let mut driver = confirmed(true, SMALL);
    assert_shows(&driver.line_with("▶"), "1.80 ms 202 µs 8.92× faster");
    let screen = driver.after("2g");
    assert_shows(&driver.line_with("▶"), "★ 100 µs 202 µs 9.00×");
    assert_shows(&driver.line_with("120 µs"), "120 µs – 7.50×");
    assert_shows(&screen, "x replay time");
    assert!(!screen.contains(['~', '☆', '□']), "{screen}");
    assert_shows(&driver.after("j3"), "900 µs → 120 µs  7.50× in replay");
}

#[test]
fn without_replay_times_of_the_baseline_and_the_best_the_difference_is_marked() {
    let mut driver = confirmed(false, LARGE);
    let screen = driver.after("2g");
    assert_shows(&driver.line_with("▶"), "120 µs – ~15.0×");
    assert_shows(&driver.line_with("202 µs"), "★ – 202 µs 8.92×");
    for mark in ["☆", "□", "hollow: program time", "rough: replay against the program"] {
        assert_shows(&screen, mark);
    }
    assert_shows(&driver.after("b5"), "~202 µs");
}
