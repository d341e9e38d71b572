//! The driver's own bookkeeping, against a script that stands in for `acctune`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use acctune_process::{Command, Status};
use acctune_results::{Note, Report};
use serde_json::{Value, json};

/// The exit status, each row's verdict, and the names in the archive.
fn drive(script: &str, arguments: &[&str]) -> (Status, Vec<Value>, String) {
    let folder = tempfile::tempdir().unwrap();
    let acctune = folder.path().join("acctune");
    fs::write(&acctune, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(&acctune, fs::Permissions::from_mode(0o755)).unwrap();
    let command = Command::new(env!("CARGO_BIN_EXE_acctune-benches")).dir(folder.path());
    let finished =
        command.args(["--acctune", "acctune", "--out", "out"]).args(arguments).run().unwrap();
    let results = fs::read(folder.path().join("out/results.json")).unwrap();
    let results: Value = serde_json::from_slice(&results).unwrap();
    let verdicts = results["rows"].as_array().unwrap().iter().map(|row| row["passed"].clone());
    let archive = Command::new("tar").arg("-tzf").arg(folder.path().join("out/benches.tar.gz"));
    (finished.status, verdicts.collect(), archive.run().unwrap().stdout_text().into_owned())
}

#[test]
fn a_pass_exits_with_0_and_leaves_its_log() {
    let judged = |name| json!({"name": name, "expected": "wrong", "outcome": "wrong"});
    let message = "the host's own memory; does not tell where".into();
    let notes = vec![Note { code: "no-replay".into(), message, ..Note::default() }];
    let report = Report { schema_version: 1, notes, ..Report::default() };
    let script = format!(
        "[ \"$1\" = self-test ] && echo '{}' && exit\nfor out; do :; done; mkdir -p \"$out\"\n\
         cat > \"$out/report.json\" <<'END'\n{}\nEND",
        json!([judged("planted.c"), judged("moved.c")]),
        json!(report),
    );
    let (status, verdicts, archive) = drive(&script, &["planted"]);
    assert_eq!((status, verdicts), (Status::Exited(0), vec![json!(true); 10]));
    assert!(archive.contains("benches/planted/commands.log"), "{archive}");
}

#[test]
fn a_failure_is_a_miss_and_the_other_checks_still_run() {
    let (status, verdicts, _) = drive("exit 3", &["planted", "cases", "resume", "--case", "life"]);
    assert_eq!((status, verdicts), (Status::Exited(1), vec![json!(false); 3]));
}

#[test]
fn checks_past_the_deadline_are_missed() {
    let (status, verdicts, _) = drive("exit 0", &["planted", "--deadline", "0"]);
    assert_eq!((status, verdicts), (Status::Exited(1), vec![json!(false)]));
}
