//! Checks patches of random time loops against a machine with separate host and device memory.
//!
//! A run on the CPU would hide every stale copy. The machine reads the text by itself, and shares no
//! code with the analysis.

mod machine;
mod programs;
mod syntax;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::patches::patched;
use machine::run;
use programs::{Kind, generate};

/// The lengths of the arrays. The smaller two give some loops a negative count, or none.
const SIZES: [i64; 3] = [3, 4, 7];

/// `ACCTUNE_SEEDS` asks for more programs.
fn seeds() -> u64 {
    std::env::var("ACCTUNE_SEEDS").map_or(48, |seeds| seeds.parse().unwrap())
}

fn program(seed: u64, kind: Kind) -> (&'static str, String) {
    let fortran = seed % 2 == 1;
    let text = generate(&mut ChaCha8Rng::seed_from_u64(seed), fortran, kind);
    (if fortran { "loop.f90" } else { "loop.c" }, text)
}

/// Applies the transformations in turn to each program. Returns how many each one changed.
fn check(kind: Kind, transformations: &[&str]) -> Vec<u64> {
    let mut changed = vec![0; transformations.len()];
    let (mut moved_before, mut moved_after) = (0, 0);
    for seed in 0..seeds() {
        let (name, original) = program(seed, kind);
        let mut text = original.clone();
        for (transformation, changed) in transformations.iter().zip(&mut changed) {
            let next = patched(transformation, &[(name, text.clone())]).remove(0);
            *changed += u64::from(next != text);
            text = next;
            for size in SIZES {
                let (before, after) = (run(&original, size).unwrap(), run(&text, size));
                let seen = after.as_ref().map(|after| &after.seen);
                assert!(
                    seen == Ok(&before.seen),
                    "seed {seed}, {transformation}, size {size}: {:?}\n{text}",
                    seen.err()
                );
                moved_before += before.moved;
                moved_after += after.unwrap().moved;
            }
        }
    }
    assert!(
        moved_after < moved_before,
        "{moved_after} elements are copied, and {moved_before} before"
    );
    changed
}

#[test]
fn regions_and_the_host_read_the_same_once_data_is_kept() {
    let changed = check(Kind::Copying, &["data", "copies", "unnest", "async"]);
    assert!(changed[0] > seeds() * 3 / 4, "{changed:?}");
    assert!(changed[2] > seeds() / 8 && changed[3] > seeds() / 8, "{changed:?}");
}

#[test]
fn they_read_the_same_once_copies_are_narrowed() {
    assert!(check(Kind::Copying, &["copies"])[0] > seeds() / 2);
}

#[test]
fn they_read_the_same_once_the_authors_updates_are_narrowed() {
    assert!(check(Kind::Updating, &["updates", "data", "async"])[0] > seeds() / 2);
}

/// The share of the lines with `words` without which the machine sees a difference.
fn share_caught(transformations: &[&str], words: &str) -> f64 {
    let (mut planted, mut caught) = (0, 0);
    for seed in 0..12 {
        let (name, original) = program(seed, Kind::Copying);
        let patch = |text: String, transformation: &&str| {
            patched(transformation, &[(name, text)]).remove(0)
        };
        let text = transformations.iter().fold(original.clone(), patch);
        let expected = run(&original, 7).map(|it| it.seen);
        let lines: Vec<&str> = text.lines().collect();
        for at in (0..lines.len())
            .filter(|&at| lines[at].contains(words) && !lines[at].ends_with(['&', '\\']))
        {
            let without = [&lines[..at], &lines[at + 1..]].concat().join("\n");
            planted += 1;
            caught += u32::from(run(&without, 7).map(|it| it.seen) != expected);
        }
    }
    f64::from(caught) / f64::from(planted)
}

/// Not every one: some lie in branches that are never taken, or fetch what has not changed.
#[test]
fn the_machine_sees_planted_missing_updates_and_waits() {
    for (transformations, words) in [
        (&["data"][..], "update self"),
        (&["data"], "update device"),
        (&["data", "async"], "wait(1)"),
    ] {
        let share = share_caught(transformations, words);
        assert!(share > 0.2, "{share} of the missing `{words}` are seen");
    }
}
