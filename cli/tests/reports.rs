//! `compare`, `export` and `apply`, on a made-up run: none of its times was measured.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use acctune_results::{Kernel, Report};
use serde_json::Value;
use tempfile::TempDir;

const ACCTUNE: &str = env!("CARGO_BIN_EXE_acctune");
const FIXTURE: &str = "../results/tests/fixtures/made-up-1/report.json";

/// The made-up run in `acctune.out`, with each kernel in a file of its own.
struct Project {
    folder: TempDir,
    report: Report,
}

impl Project {
    fn new() -> Self {
        let mut report =
            Report::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join(FIXTURE)).unwrap();
        for kernel in &mut report.kernels {
            kernel.file = format!("my {}.c", kernel.id);
        }
        let project = Self { folder: tempfile::tempdir().unwrap(), report };
        fs::create_dir(project.path("acctune.out")).unwrap();
        project.report.save(&project.path("acctune.out")).unwrap();
        project.reset();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The second file is the larger, for a limit on file size to strike after the first is written.
    fn contents(kernel: &Kernel, tuned: bool) -> Vec<u8> {
        let source = kernel.source_of(if tuned { &kernel.best } else { &kernel.baseline });
        let tail = b"// caf\xe9\n".repeat(if kernel.id == "l_5" { 1 } else { 2000 });
        [b"\n".repeat(kernel.line as usize - 1), source, tail].concat()
    }

    fn reset(&self) {
        for kernel in &self.report.kernels {
            fs::write(self.path(&kernel.file), Self::contents(kernel, false)).unwrap();
        }
    }

    /// For each file, whether it is tuned. It must be wholly that, or wholly as written.
    fn tuned(&self) -> Vec<bool> {
        let state = |kernel: &Kernel| {
            let bytes = fs::read(self.path(&kernel.file)).unwrap();
            [false, true].into_iter().find(|&tuned| bytes == Self::contents(kernel, tuned))
        };
        self.report.kernels.iter().map(|kernel| state(kernel).expect("a damaged file")).collect()
    }

    fn entries(&self) -> usize {
        fs::read_dir(self.folder.path()).unwrap().count()
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.folder.path());
        command
    }

    fn run(&self, arguments: &[&str], status: i32) -> Output {
        let output = self.command(ACCTUNE, arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{}", text(&output.stderr));
        output
    }

    fn json(&self, arguments: &[&str], status: i32) -> Value {
        serde_json::from_slice(&self.run(&[arguments, &["--json"]].concat(), status).stdout)
            .unwrap()
    }

    fn save_slower(&self, name: &str, percent: u64) {
        let mut report = self.report.clone();
        report.kernels[0].baseline.time_ns = Some(8000 * (100 + percent));
        report.save(&self.path(name)).unwrap();
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[test]
fn compare_exits_with_1_only_on_a_regression() {
    let project = Project::new();
    project.save_slower("slow.json", 10);
    let verdict = |arguments: &[&str], status| {
        project.json(&[&["compare"], arguments].concat(), status)["kernels"][0]["verdict"].clone()
    };
    assert_eq!(verdict(&["acctune.out", "acctune.out"], 0), "same");
    assert_eq!(verdict(&["acctune.out", "slow.json"], 1), "slower");
    assert_eq!(verdict(&["slow.json", "acctune.out"], 0), "faster");
    assert_eq!(verdict(&["acctune.out", "slow.json", "--threshold", "25%"], 0), "same");
    let trend = project.run(&["compare", "acctune.out", "slow.json", "slow.json"], 1);
    assert!(text(&trend.stdout).contains("broke at slow.json"));
}

#[test]
fn a_bad_report_is_exit_2_with_the_reason_for_every_command() {
    let project = Project::new();
    let whole = fs::read(project.path("acctune.out/report.json")).unwrap();
    let cases: [(&[u8], &str); 3] = [
        (&whole[..500], "cut off"),
        (b"{\"name\": 1}", "not an acctune report"),
        (b"{\"schema_version\": 99}", "newer acctune"),
    ];
    for (bytes, reason) in cases {
        fs::write(project.path("bad.json"), bytes).unwrap();
        for command in [&["apply"][..], &["export", "--format", "csv"], &["compare", "acctune.out"]]
        {
            let output = project.run(&[command, &["bad.json"]].concat(), 2);
            assert!(text(&output.stderr).contains(reason) && output.stdout.is_empty());
        }
    }
}

#[test]
fn every_format_is_exported_and_is_one_document_under_json() {
    let project = Project::new();
    for (format, start) in [
        ("html", "<!DOCTYPE html>"),
        ("markdown", "## "),
        ("csv", "\"kernel\","),
        ("t4", "{\"schema_version\""),
        ("github-benchmark", "["),
    ] {
        let arguments = ["export", "acctune.out", "--format", format];
        let exported = text(&project.run(&arguments, 0).stdout);
        assert!(exported.starts_with(start), "{exported}");
        let document = project.json(&arguments, 0);
        assert!(document["text"] == exported || document == exported.parse::<Value>().unwrap());
    }
    let one = project.json(&["export", "--format", "t4", "--kernel", "l_11"], 0);
    assert_eq!(one["metadata"]["kernel"], "l_10 my l_10.c");
}

#[test]
fn a_dry_run_changes_nothing_and_prints_what_apply_does() {
    let project = Project::new();
    fs::write(project.path("dry.patch"), project.run(&["apply", "--dry-run"], 0).stdout).unwrap();
    assert_eq!(project.tuned(), [false, false]);
    assert!(project.command("patch", &["-sp1", "-i", "dry.patch"]).status().unwrap().success());
    assert_eq!(project.tuned(), [true, true]);
    let undone = project.json(&["apply", "--kernel", "l_5", "--variant", "baseline"], 0);
    assert_eq!(undone["files"], serde_json::json!(["my l_5.c"]));
    assert_eq!(project.tuned(), [false, true]);
}

#[test]
fn a_foreign_report_cannot_choose_the_root() {
    let (project, victim) = (Project::new(), Project::new());
    let mut report = project.report.clone();
    report.run.root = victim.folder.path().to_str().unwrap().to_owned();
    report.save(&project.path("acctune.out")).unwrap();
    project.run(&["apply"], 0);
    assert_eq!((project.tuned(), victim.tuned()), (vec![true; 2], vec![false; 2]));
    project.run(&["apply", "--root", &report.run.root], 0);
    assert_eq!(victim.tuned(), [true, true]);
}

#[test]
fn a_full_disk_changes_no_file() {
    let project = Project::new();
    let script = r#"trap '' XFSZ; ulimit -f 4; exec "$0" apply"#;
    let output = project.command("sh", &["-c", script, ACCTUNE]).output().unwrap();
    assert!(text(&output.stderr).contains("make room"), "{}", text(&output.stderr));
    assert_eq!((project.tuned(), project.entries()), (vec![false; 2], 3));
}
