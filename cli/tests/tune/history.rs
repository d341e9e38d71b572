//! No later run hides or deletes results, and `apply` does what was asked or says why not.

use std::fs;
use std::process::Stdio;

use acctune_results::Report;

use crate::programs;
use crate::user::{ACCTUNE, Said, User, is_original, names_in, wait_until};

/// A finished run, and the id of a variant that it measured.
fn tuned(source: impl AsRef<[u8]>) -> (User, String) {
    let user = User::with([("fill.c", source)]);
    user.tune(1, &["fill.c"]).exits(0);
    let id = user.report().kernels[0].variants[1].id.clone();
    (user, id)
}

#[test]
fn every_run_stays_in_the_folder_also_one_without_its_journal() {
    let (user, _) = tuned(programs::C);
    let mut reports = vec![user.report()];
    user.tune(2, &["fill.c"]).exits(0);
    fs::remove_file(user.out().join("journal.jsonl")).unwrap();
    for _ in 0..2 {
        reports.push(user.report());
        user.acctune(&["profile", "--device", "host", "fill.c"]).exits(0);
    }
    let names = names_in(&user.out()).into_iter().filter(|name| name.starts_with("report."));
    let kept: Vec<_> = names.map(|name| Report::load(&user.out().join(name)).unwrap()).collect();
    assert!(reports.iter().all(|report| kept.contains(report)));
    assert_eq!(Report::load(&user.out().join("report.previous.json")).unwrap(), reports[1]);
    user.acctune(&["show"]).exits(0).says("report.previous.json");
}

#[test]
fn an_undo_reaches_past_a_profile_and_names_an_earlier_tuning_run() {
    let (user, id) = tuned(programs::C);
    let original = user.files();
    user.acctune(&["apply", "--variant", &id]).exits(0);
    user.acctune(&["profile", "--device", "host", "fill.c"]).exits(0);
    user.acctune(&["apply", "--variant", "baseline"]).exits(0).says("report.previous.json");
    assert_eq!(user.files(), original);

    user.acctune(&["apply", "--variant", &id]).exits(0);
    user.tune(1, &["fill.c"]).exits(0);
    user.acctune(&["apply", "--variant", "baseline"]).exits(2).says("report.previous.json");
    user.acctune(&["apply", "acctune.out/report.previous.json", "--variant", "baseline"]).exits(0);
    assert_eq!(user.files(), original);
}

#[test]
fn a_profile_or_a_failed_run_is_no_result() {
    let user = User::with_c();
    user.acctune(&["profile", "--device", "host"]).exits(0);
    user.acctune(&["apply"]).exits(2).says("is a profile");
    user.tune(1, &["--run", "exit 7"]).exits(1);
    user.acctune(&["apply"]).exits(2).says("stopped before it measured");
    user.acctune(&["export", "--format", "github-benchmark"]).exits(2).says("no kernel's time");
}

#[test]
fn the_winner_of_an_unfinished_run_is_applied_with_a_warning() {
    let user = User::with_c();
    let measured = "grep -q '^{\"measured' \"$NOTES/../project/acctune.out/journal.jsonl\"";
    let run = format!(
        "{} && sleep 0.5; {measured} && kill -INT $PPID && sleep 600; ./fill",
        is_original("fill.c")
    );
    user.tune(4, &["--jobs", "1", "--run", &run]).exits(130);
    user.acctune(&["apply"]).exits(0).says("unfinished, so it is not confirmed");
}

#[test]
fn a_dead_copy_of_an_edited_region_is_not_patched() {
    let (user, id) = tuned(programs::C);
    let lines: Vec<_> = programs::C.split_inclusive('\n').collect();
    let [before, region, after] = [&lines[..4], &lines[4..8], &lines[8..]].map(<[_]>::concat);
    let edited = region.replace("3 *", "4 *");
    for (opening, closing) in [("#if 0", "#endif"), ("#ifdef OLD", "#endif"), ("/*", "*/")] {
        user.write("fill.c", format!("{before}{opening}\n{region}{closing}\n{edited}{after}"));
        let files = user.files();
        user.acctune(&["apply", "--variant", &id]).exits(2).says("nothing was applied");
        assert_eq!(user.files(), files);
    }
}

#[test]
fn mixed_line_ends_come_back_byte_for_byte() {
    let mixed = programs::C.replace('\n', "\r\n").replace("copyout(a)\r\n", "copyout(a)\n");
    let user = User::with([("fill.c", mixed)]);
    let original = user.files();
    user.tune(3, &["fill.c"]).exits(0);
    for variant in &user.report().kernels[0].variants[1..] {
        user.acctune(&["apply", "--variant", &variant.id]).exits(0);
        user.acctune(&["apply", "--variant", &variant.id]).exits(0).says("Nothing to change");
        user.acctune(&["apply", "--variant", "baseline"]).exits(0);
        assert_eq!(user.files(), original);
    }
}

#[test]
fn a_full_stderr_changes_no_exit_status() {
    let (user, id) = tuned(programs::C);
    for (variant, status) in [(id.as_str(), 0), ("none", 2)] {
        let mut apply = user.command(ACCTUNE);
        apply.args(["apply", "--variant", variant]).stderr(fs::File::create("/dev/full").unwrap());
        Said::by(&mut apply).exits(status);
    }
}

#[test]
fn json_holds_no_character_that_steers_a_terminal() {
    let (user, _) = tuned(programs::C.replace("j++)", "j++) // \u{9b}2J \u{202e}"));
    let json = user.acctune(&["show", "--json"]).exits(0).stdout;
    assert!(json.is_ascii());
    assert_eq!(serde_json::from_str::<Report>(&json).unwrap(), user.report());
}

#[test]
fn a_killed_run_is_known_to_be_gone() {
    let user = User::with_c();
    let mut tuning = user.tuning(1, &["--run", r#"touch "$NOTES/up"; sleep 600"#]);
    let mut tuning = tuning.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the program runs", || user.notes.join("up").exists());
    let is_abandoned = || acctune_results::FolderLock::is_abandoned(&user.out());
    assert!(!is_abandoned());
    tuning.kill().unwrap();
    tuning.wait().unwrap();
    wait_until("the folder is seen to be free", is_abandoned);
}
