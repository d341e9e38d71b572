//! Version 1 of each file format.
//!
//! Release 0.1.0 wrote `0.1.0/acctune.toml` with `init`, the two output folders by tuning on the
//! host in `space.toml`, and `variants.json` by listing that space. `thorough.toml` is one of its
//! presets. Never regenerate them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use acctune_results::{Report, Status};
use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.1.0");

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Command::new("cp")
            .arg("-R")
            .arg(format!("{FIXTURES}/."))
            .arg(folder.path())
            .assert()
            .success();
        Self(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    fn acctune(&self, line: &str) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_acctune"));
        let done = command.args(line.split(' ')).current_dir(self.0.path()).assert().success();
        String::from_utf8_lossy(&done.get_output().stdout).into_owned()
    }

    fn tune(&self, more: &str) -> Report {
        let line = format!("--all --device host --space space.toml --json {more}");
        serde_json::from_str(&self.acctune(&line)).unwrap()
    }
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// `new` may have more fields, but every value of `old` is in it.
#[track_caller]
fn assert_holds(new: &Value, old: &Value, at: &str) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().for_each(|(key, value)| {
            let at = format!("{at}.{key}");
            assert_holds(new.get(key).unwrap_or_else(|| panic!("{at} is gone")), value, &at);
        }),
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).for_each(|(new, old)| assert_holds(new, old, at));
        }
        _ => assert_eq!(new, old, "{at}"),
    }
}

fn ids(report: &Report) -> Vec<&str> {
    let variants = report.kernels.iter().flat_map(|kernel| &kernel.variants[1..]);
    variants.map(|variant| variant.id.as_str()).collect()
}

#[test]
fn reports_and_journals_open_whole() {
    let project = Project::new();
    for run in ["finished", "interrupted"] {
        let written = json(&project.text(&format!("{run}/report.json")));
        for file in ["report.json", "journal.jsonl"] {
            let shown = json(&project.acctune(&format!("show --json {run}/{file}")));
            assert_holds(&shown, &written, file);
        }
    }
    for format in ["html", "markdown", "csv"] {
        assert!(project.acctune(&format!("export finished --format {format}")).contains("l_10"));
    }
    assert!(project.acctune("compare finished finished").contains("l_6"));
}

#[test]
fn apply_makes_the_change_of_the_patch_and_undoes_it() {
    let (applied, patched) = (Project::new(), Project::new());
    let original = applied.text("grid.c");
    applied.acctune("apply finished");
    let mut patch = Command::new("patch");
    patch
        .args(["-p1", "-i", "finished/best.patch"])
        .current_dir(patched.0.path())
        .assert()
        .success();
    assert_eq!(applied.text("grid.c"), patched.text("grid.c"));
    applied.acctune("apply finished --variant baseline");
    assert_eq!(applied.text("grid.c"), original);
}

#[test]
fn the_patch_of_an_old_report_can_be_verified() {
    assert!(
        Project::new().acctune("verify finished --device host").contains("identical (2 numbers")
    );
}

#[test]
fn an_interrupted_run_goes_on_with_its_measurements() {
    let project = Project::new();
    let old = Report::load(&project.path("interrupted")).unwrap();
    // The run must seem to be of this machine. Its hashes stay as the release computed them.
    let here = project.acctune("profile --device host --run ./grid --out here --json");
    let here: Report = serde_json::from_str(&here).unwrap();
    let journal = project.text("interrupted/journal.jsonl");
    let journal = journal.replace(&old.run.compiler, &here.run.compiler);
    let journal = journal.replace(&old.run.device.name, &here.run.device.name);
    fs::write(project.path("interrupted/journal.jsonl"), journal).unwrap();

    let report = project.tune("--budget 4 --out interrupted");
    assert!(report.notes.iter().any(|note| note.code == "resumed"), "{:?}", report.notes);
    assert_eq!((report.status, ids(&old).len(), ids(&report).len()), (Status::Done, 2, 4));
    assert!(ids(&old).iter().all(|id| ids(&report).contains(id)));
}

#[test]
fn the_variants_of_an_old_run_are_tried_first_under_their_old_ids() {
    let project = Project::new();
    let old = Report::load(&project.path("finished")).unwrap();
    let report = project.tune("--budget 6 --from finished --run ./grid");
    assert_eq!(BTreeSet::from_iter(ids(&report)), BTreeSet::from_iter(ids(&old)));
    assert!(report.run.flags.contains(&"-DSCALE=5".to_owned()));
}

#[test]
fn a_space_file_still_holds_its_variants_under_their_ids() {
    let project = Project::new();
    let old = json(&project.text("variants.json"));
    let new = json(&project.acctune("variants grid.c -k l_6 --space space.toml --json"));
    for variant in old["variants"].as_array().unwrap() {
        let same = new["variants"].as_array().unwrap().iter().find(|it| it["id"] == variant["id"]);
        assert_holds(same.unwrap_or(&Value::Null), variant, "variants");
    }
    acctune_spaces::Spec::load(&Path::new(FIXTURES).join("thorough.toml")).unwrap();
}
