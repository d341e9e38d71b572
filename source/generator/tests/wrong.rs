//! The generator finds wrong variants, when a stand-in for acctune offers them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use acctune_generator::{Campaign, Target};

/// What is found when each variant is the program after this `sed` script.
fn found(only: &str, seeds: u64, script: &str) -> String {
    found_on(Target::Host, only, seeds, script)
}

fn found_on(target: Target, only: &str, seeds: u64, script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let acctune = folder.path().join("acctune");
    // Its arguments start with `variants FILE --dialect D --emit DIR`.
    let listing = r#"{\"variants\": [{\"steps\": [], \"path\": \"$6/$2\"}]}"#;
    let text =
        format!("#!/bin/sh\nmkdir -p $6 && sed -E '{script}' $2 >$6/$2\necho \"{listing}\"\n");
    fs::write(&acctune, text).unwrap();
    fs::set_permissions(&acctune, fs::Permissions::from_mode(0o755)).unwrap();
    let campaign = Campaign {
        acctune,
        target,
        seeds: 0..seeds,
        only: only.into(),
        variants_per_program: 1,
        enough: usize::MAX,
        end: None,
        threads: 1,
    };
    campaign.run().unwrap().faults.iter().map(|fault| format!("{fault}\n")).collect()
}

#[test]
fn each_way_of_being_wrong_is_found() {
    assert_eq!(found("overlaps.c", 6, ""), "");
    assert!(found("overlaps.c", 12, "s/kernels loop.*/parallel loop gang/").contains("order=1"));
    assert!(found("overlaps.c", 2, "s/i < n/i < n + 2000/").contains("exited with status 1"));
    assert!(found("overlaps.c", 2, "s/i < n/i < nn/").contains("does not compile"));
    assert!(found("nests.f90", 12, "s/ private.t, r, w.//").contains("threads would share"));
}

#[test]
fn a_memory_apart_shows_lost_updates_and_waits() {
    let (lost, queued) = ("/acc update/d", "s/(acc update self.p.)/\\1 async/");
    assert_eq!(found("updates.c", 4, lost), "");
    assert_eq!(found_on(Target::Apart, "updates.c", 4, ""), "");
    for script in [lost, queued] {
        assert!(found_on(Target::Apart, "updates.c", 4, script).contains("its answer differs"));
    }
}
