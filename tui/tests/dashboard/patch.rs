use acctune_results::{Ledger, Report};
use acctune_tui::{App, Link, Request};

use crate::driver::{Driver, SMALL};

fn chain() -> Driver {
    let report = Report::load(
        concat!(env!("CARGO_MANIFEST_DIR"), "/../results/runs/chain-h100.json").as_ref(),
    )
    .unwrap();
    Driver::new(App::new(Ledger::from_report(report), Link::Saved, true), SMALL)
}

#[test]
fn a_site_shows_its_regions_its_reason_and_its_diff() {
    let mut driver = chain();
    let screen = driver.after("0");
    assert!(
        ["[x] fusion_17", "l_17 l_21 l_25", "launches fell from 14,000"]
            .iter()
            .all(|it| screen.contains(it)),
        "{screen}"
    );
    assert!(driver.after("⇟⇟").contains("-    !$acc parallel loop"), "{}", driver.text());
}

#[test]
fn picking_changes_the_span_and_what_is_applied() {
    let mut driver = chain();
    let measured = driver.after("0");
    assert!(
        measured.contains("device span 1.88 s → ") && !measured.contains("about"),
        "{measured}"
    );
    assert!(driver.after("↓ ").contains("→ about 5"), "{}", driver.text());
    assert!(driver.after("a").contains("not run together"));
    let [Request::ApplyAll(choices)] = &driver.press("y")[..] else { panic!("one request") };
    assert!(choices[0].variant.starts_with("fusion_17:"));
    assert!(choices.iter().all(|choice| !choice.variant.starts_with("launches")));

    // The schedules are those of the fused kernels, so they go with the fusion.
    assert!(driver.after("↑ ").contains("0 of "), "{}", driver.text());
    assert!(driver.after("a").contains("No change is picked"));
    assert_eq!(driver.after("nb"), measured);
}
