//! Every variant that is offered for a random program computes what the program does.
//!
//! These are the first seeds of each pattern. `scripts/variants` goes on from there.

use acctune_generator::{Campaign, Program, Target};

#[test]
fn every_variant_of_a_random_program_is_right() {
    check(Target::Host);
}

#[test]
fn every_variant_is_right_on_a_device_with_its_own_memory() {
    check(Target::Apart);
}

fn check(target: Target) {
    let campaign = Campaign {
        acctune: env!("CARGO_BIN_EXE_acctune").into(),
        target,
        seeds: 0..6 * Program::patterns().count() as u64,
        only: String::new(),
        variants_per_program: 4,
        enough: usize::MAX,
        end: None,
        threads: 2,
    };
    let tally = campaign.run().unwrap();
    let total = tally.total();
    assert!(tally.faults.is_empty(), "{tally}");
    // Neither invalid programs nor a timid acctune may leave the test with nothing to check.
    assert!(total.invalid * 6 < total.programs && total.variants > 2 * total.programs, "{tally}");
}
