//! The whole program's time: its tables, its trace, and its totals in a comparison.

use acctune_results::compare::Judgement::{self, *};
use acctune_results::compare::{Options, compare, trend};
use acctune_results::export::{TraceError, github_benchmark, perfetto};
use acctune_results::*;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::made_up::{self, ROWS, SCALE, variant};

const MS: u64 = 1_000_000;

/// Made up: 100 ms of kernels in a span of 120.
fn profile() -> Report {
    let found = [(5, ROWS), (20, SCALE)].map(|(line, text)| {
        let (kernel, _) = made_up::found(line, text.as_bytes(), variant(BASELINE, 50_000, 32, 1.0));
        Event::Found(Box::new(kernel))
    });
    let transfers = Transfers { count: 2, to_device_bytes: 8_000_000, ..Transfers::default() };
    let program = Program {
        wall_ns: 600 * MS,
        startup_ns: 400 * MS,
        kernel_ns: 100 * MS,
        span_ns: 120 * MS,
        launches: 2000,
        transfers,
        ..Program::default()
    };
    let events = [made_up::started(), Event::Profiled(program)].into_iter().chain(found);
    Report { status: Status::Done, ..Ledger::from_events(events).into_report() }
}

fn changed(change: impl FnOnce(&mut Program)) -> Report {
    let mut report = profile();
    change(report.program.as_mut().unwrap());
    report
}

fn with_an_update() -> Report {
    changed(|program| {
        program.span_ns = 576 * MS;
        program.transfers.to_host_bytes = 4_000_000_000;
    })
}

/// Of the span, the kernel time, the launches and the bytes; and whether the gate fails.
fn verdicts(new: &Report) -> (Vec<Judgement>, bool) {
    let comparison = compare(&profile(), new, Options::default()).unwrap();
    (comparison.program.iter().map(|row| row.verdict).collect(), comparison.regression)
}

#[test]
fn an_added_update_fails_the_gate_although_every_kernel_is_the_same() {
    assert_eq!(verdicts(&with_an_update()), (vec![Slower, Same, Same, Slower], true));
    assert_snapshot!(compare(&profile(), &with_an_update(), Options::default()).unwrap());
}

#[test]
fn each_total_can_fail_the_gate_by_itself() {
    assert!(verdicts(&changed(|program| program.span_ns = 200 * MS)).1);
    assert!(verdicts(&changed(|program| program.kernel_ns = 110 * MS)).1);
    assert!(verdicts(&changed(|program| program.launches = 2200)).1);
    assert!(verdicts(&changed(|program| program.transfers.to_host_bytes = 2_000_000)).1);
}

#[test]
fn a_busy_host_more_arguments_and_a_change_that_pays_raise_no_alarm() {
    assert!(!verdicts(&changed(|program| program.span_ns = 160 * MS)).1);
    assert!(!verdicts(&changed(|program| program.transfers.to_device_bytes += 900_000)).1);
    assert!(!verdicts(&changed(|it| (it.launches, it.span_ns) = (4000, 60 * MS))).1);
    assert!(!verdicts(&changed(|it| (it.span_ns, it.partial) = (900 * MS, true))).1);
}

#[test]
fn a_report_without_a_span_is_judged_by_the_totals_that_it_has() {
    let old = changed(|program| (program.span_ns, program.launches) = (0, 0));
    let comparison = compare(&old, &with_an_update(), Options::default()).unwrap();
    assert_eq!((comparison.program.len(), comparison.regression), (2, true));
}

#[test]
fn a_trend_names_the_last_report_before_a_total_grew() {
    let reports = [profile(), profile(), with_an_update(), with_an_update()];
    let named: Vec<_> = (1..).map(|day| format!("day {day}")).zip(reports).collect();
    let trend = trend(&named, Options::default()).unwrap();
    assert!(trend.regression && trend.to_string().contains("device span: worse than in day 2"));
}

#[test]
fn regions_that_tuning_fused_are_compared_as_they_were_written() {
    let mut tuned = profile();
    tuned.kernels[0].baseline = variant(BASELINE, 80_000, 48, 1.0);
    tuned.kernels[0].revised = Some(Revised { sites: vec![0], ..Revised::default() });
    tuned.kernels[1].revised = Some(Revised { fused_into: Some(0), ..Revised::default() });
    let comparison = compare(&profile(), &tuned, Options::default()).unwrap();
    assert_eq!(comparison.kernels.iter().map(|it| it.verdict).collect::<Vec<_>>(), [Same, Same]);
    let entries: Value = serde_json::from_str(&github_benchmark(&tuned)).unwrap();
    assert!(entries[0]["value"].as_u64().unwrap() < 51_000);
}

#[test]
fn the_benchmark_export_ends_with_the_totals() {
    let entries: Vec<Value> = serde_json::from_str(&github_benchmark(&profile())).unwrap();
    let totals: Vec<_> = entries[2..].iter().map(|it| json!([it["name"], it["value"]])).collect();
    let expected = json!([
        ["whole program device span", 120 * MS],
        ["whole program kernel time", 100 * MS],
        ["whole program launches", 2000],
        ["whole program bytes copied", 8_000_000],
    ]);
    assert_eq!(Value::from(totals), expected);
}

fn detailed() -> Report {
    let directive = |name: &str, line, times: [u64; 7]| DirectiveTime {
        name: name.into(),
        file: if line > 0 { "src/solver.c".into() } else { String::new() },
        line,
        times: times.map(|time| time * MS).into(),
        ..DirectiveTime::default()
    };
    let copies = |directive, variable: &str, compared| VariableCopies {
        directive,
        variable: variable.into(),
        count: 200,
        bytes: 4_000_000,
        time_ns: 2 * MS,
        compared,
        unchanged: compared / 2,
        ..VariableCopies::default()
    };
    let breakdown = Breakdown {
        directives: vec![
            directive("parallel loop", 5, [100, 1, 6, 2, 1, 1, 3]),
            directive("update", 30, [0, 4, 0, 0, 0, 0, 0]),
            directive("", 0, [0, 0, 2, 0, 0, 0, 0]),
        ],
        copies: vec![copies(1, "grid->heat", 40), copies(0, "", 0)],
        timeline: Timeline { events_id: Some("1f".into()), ..Timeline::default() },
    };
    changed(|program| program.breakdown = Some(Box::new(breakdown)))
}

#[test]
fn times_are_not_judged_where_another_process_kept_the_program_waiting() {
    let slow = |busy: bool, wait_ns: u64| {
        let mut report = detailed();
        report.notes.extend(busy.then(|| Note { code: "gpu-busy".into(), ..Note::default() }));
        let program = report.program.as_mut().unwrap();
        program.span_ns = 600 * MS;
        program.breakdown.as_mut().unwrap().directives[0].times.wait_ns = wait_ns;
        compare(&detailed(), &report, Options::default()).unwrap().regression
    };
    assert_eq!([slow(true, 480 * MS), slow(true, MS), slow(false, 480 * MS)], [false, true, true]);
}

#[test]
fn a_profile_charges_the_span_to_directives_and_lists_their_copies() {
    let text = profile_table(&detailed());
    assert_snapshot!(text[text.find("Whole program").unwrap()..]);
    let named = detailed().program.unwrap().breakdown.unwrap().named_share();
    assert_eq!(named, 118.0 / 120.0);
}

fn exported(report: &Report, id: &str, slices: &str) -> Result<Vec<Value>, TraceError> {
    let label =
        |name: &str, category: &str| json!({"name": name, "category": category, "details": {}});
    let labels = [label("a \"kernel\"", "kernel"), label("step", "nvtx")];
    let process =
        |name| json!({"events_id": id, "name": name, "tracks": ["queue"], "labels": labels});
    let folder = tempfile::tempdir().unwrap();
    let lines = format!("{}\n{slices}\n{}\n{slices}\n", process("rank 0"), process("rank 1"));
    std::fs::write(folder.path().join(EVENTS_FILE), lines).unwrap();
    let mut written = Vec::new();
    let result = perfetto(report, folder.path(), &mut written);
    assert_eq!(result.is_ok(), !written.is_empty());
    result.map(|()| {
        serde_json::from_slice::<Value>(&written).unwrap()["traceEvents"]
            .as_array()
            .unwrap()
            .clone()
    })
}

#[test]
fn the_trace_starts_at_its_earliest_event_and_keeps_ranks_apart() {
    let slices = "[0,0,1700000000000002500,1500,0]\n[0,1,1700000000000000000,9000,0]";
    let events = exported(&detailed(), "1f", slices).unwrap();
    let brief = |event: &Value| json!([event["ph"], event["pid"], event["ts"], event["dur"]]);
    let timed: Vec<_> = events.iter().filter(|event| event["ph"] != "M").map(brief).collect();
    let of = |pid| {
        [json!(["X", pid, 2.5, 1.5]), json!(["b", pid, 0.0, null]), json!(["e", pid, 9.0, null])]
    };
    assert_eq!(timed, [of(1), of(2)].concat());
    assert_eq!(
        (&events[0]["args"]["name"], &events[2]["name"]),
        (&json!("rank 0"), &json!("a \"kernel\""))
    );
}

#[test]
fn events_that_are_missing_damaged_or_of_another_run_give_no_trace() {
    let error = |report: &Report, id, slices| exported(report, id, slices).unwrap_err().to_string();
    assert!(error(&profile(), "1f", "").contains("has no timeline"));
    assert!(error(&detailed(), "2e", "").contains("another run"));
    assert!(error(&detailed(), "1f", "[0,7,1,1,0]").contains("profile again"));
    assert!(error(&detailed(), "1f", "[0,0,1").contains("profile again"));
}
