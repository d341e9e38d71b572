use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use acctune_results::*;
use tempfile::tempdir;

use crate::made_up;

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn load(bytes: &[u8]) -> Result<Report, Error> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("file"), bytes).unwrap();
    Report::load(&folder.path().join("file"))
}

fn json() -> String {
    serde_json::to_string(&made_up::report()).unwrap()
}

#[test]
fn the_published_schema_is_current() {
    let path = format!("schema/report-{SCHEMA_VERSION}.json");
    assert!(
        fs::read_to_string(in_crate(&path)).unwrap() == Report::schema(),
        "run `cargo run -p acctune-results --example schema > results/{path}`"
    );
}

#[test]
fn format_version_1_still_opens() {
    let report = Report::load(&in_crate("tests/fixtures/made-up-1/report.json")).unwrap();
    assert_eq!(Report::load(&in_crate("tests/fixtures/made-up-1/journal.jsonl")).unwrap(), report);
    let kernel = &report.kernels[0];
    assert_eq!((report.schema_version, kernel.best.time_ns), (1, Some(80_000)));
    assert_eq!(kernel.source_of(&kernel.best), made_up::ROWS_TUNED.as_bytes());
}

#[test]
fn a_saved_report_loads_and_saves_to_the_same_bytes() {
    let folder = tempdir().unwrap();
    made_up::report().save(folder.path()).unwrap();
    let first = fs::read(folder.path().join(REPORT_FILE)).unwrap();
    let loaded = Report::load(folder.path()).unwrap();
    assert_eq!(loaded, made_up::report());
    loaded.save(folder.path()).unwrap();
    assert_eq!(fs::read(folder.path().join(REPORT_FILE)).unwrap(), first);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_folder_means_its_journal_when_that_is_newer_than_its_report() {
    let folder = tempdir().unwrap();
    Journal::create(folder.path()).unwrap().append(&made_up::events()[..5]).unwrap();
    made_up::report().save(folder.path()).unwrap();
    let report = fs::File::open(folder.path().join(REPORT_FILE)).unwrap();
    let minute = Duration::from_secs(60);
    for (time, status) in [
        (SystemTime::now() - minute, Status::Unfinished),
        (SystemTime::now() + minute, Status::Done),
    ] {
        report.set_modified(time).unwrap();
        assert_eq!(Report::load(folder.path()).unwrap().status, status);
    }
}

#[test]
fn a_report_opens_as_an_editor_saves_it() {
    let pretty = serde_json::to_string_pretty(&made_up::report()).unwrap();
    let edited = format!("\u{FEFF}{}", pretty.replace('\n', "\r\n"));
    assert_eq!(load(edited.as_bytes()).unwrap(), made_up::report());
    let added = json().replacen('{', r#"{"from_a_later_release":1,"#, 1);
    assert_eq!(load(added.as_bytes()).unwrap(), made_up::report());
}

#[test]
fn a_report_cut_anywhere_is_called_cut_off() {
    let json = json();
    for cut in (0..json.len()).step_by(7) {
        let result = Report::parse(&json.as_bytes()[..cut], Path::new("report.json"));
        assert!(matches!(result, Err(Error::CutOff { .. })), "at {cut}: {result:?}");
    }
}

#[test]
fn each_bad_file_gets_its_reason() {
    let newer = json().replacen("\"schema_version\":1", "\"schema_version\":2", 1);
    let stray = json().replacen("\"source\":[[0,4]]", "\"source\":[[4294967295,4]]", 1);
    let mistyped = json().replacen("\"line\":5", "\"line\":\"5\"", 1);
    let cases: [(&[u8], &str); 10] = [
        (newer.as_bytes(), "format version 2"),
        (br#"{"schema_version":9,"other":[]}"#, "use a newer acctune"),
        (b"{\"started\":{\"schema_version\":3}}\n", "format version 3"),
        (br#"{"schema_version":"1.0.0","results":[]}"#, "not an acctune report"),
        (b"[1, 2]", "not a JSON object"),
        (b"{ int x; }", "not JSON"),
        (b"\x1f\x8b\x08", "gunzip"),
        (b"\xff\xfe{\0", "UTF-16"),
        (stray.as_bytes(), "source lines that are missing"),
        (mistyped.as_bytes(), "is damaged (invalid type"),
    ];
    for (bytes, reason) in cases {
        let message = load(bytes).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
    assert!(matches!(Report::load(tempdir().unwrap().path()), Err(Error::Missing { .. })));
}

#[test]
fn a_small_report_cannot_stand_for_a_huge_source() {
    let mut report = made_up::report();
    report.kernels[0].text.lines[0] = "x".repeat(100_000);
    report.kernels[0].best.source = vec![(0, 1); 1000];
    let message = load(&serde_json::to_vec(&report).unwrap()).unwrap_err().to_string();
    assert!(message.contains("over 64 MiB"), "{message}");
}

#[test]
fn a_kernel_is_found_by_each_of_its_names() {
    let report = made_up::report();
    for name in ["l_10", "l_11", "_12", "solver.c:11", "./src/solver.c:10", "step$_omp_fn$10"] {
        assert_eq!(report.find_kernel(name).unwrap(), 1, "{name}");
    }
    for name in ["step", "l_9", "olver.c:10", ""] {
        let message = report.find_kernel(name).unwrap_err().to_string();
        assert!(message.ends_with("src/solver.c:5 (l_5), src/solver.c:10 (l_10)"), "{message}");
    }
}
