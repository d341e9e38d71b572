//! Where `acctune profile` says that the time went, and what `compare` makes of a program's totals.

use std::collections::BTreeSet;
use std::fs;

use acctune_process::Status;
use acctune_results::{Breakdown, Report};
use anyhow::Context;
use serde_json::Value;

use super::compare::is_regression;
use crate::bench::{Bench, Project};
use crate::cases::Source;
use crate::score::Target::{AtLeast, AtMost};

const PROGRAM: Source =
    Source { name: "wasteful.c", text: include_str!("../../programs/wasteful.c") };
const STEPS: u64 = 200;
/// Every two of them make a comparison: 55 in all.
const UNCHANGED_RUNS: usize = 11;

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("wasteful", PROGRAM)?;
    bench.attempt("the breakdown", |bench| breakdown(bench, &project));
    bench.build(&project)?;
    bench.attempt("ending early", |bench| ending_early(bench, &project));
    gate(bench, &project)
}

fn breakdown(bench: &mut Bench, project: &Project) -> anyhow::Result<()> {
    let command = bench.tune_command(project, "profile --no-counters");
    bench.run(&command.args(["--", &STEPS.to_string(), "1"]))?;
    let report = Report::load(&project.out())?;
    let program = report.program.as_ref().context("the report has no totals")?;
    let breakdown: &Breakdown =
        program.breakdown.as_ref().context("the report has no breakdown")?;
    bench.score.target(
        "% of the span with a line",
        100.0 * breakdown.named_share(),
        AtLeast(95.0),
        "",
    );
    let off = (breakdown.span().total_ns() as f64 / program.span_ns as f64 - 1.0).abs();
    bench.score.target("% by which its parts miss the span", 100.0 * off, AtMost(1.0), "");

    let updated = |name: &str| {
        let by_update = |it: &&acctune_results::VariableCopies| {
            it.variable == name && breakdown.directives[it.directive].name == "update"
        };
        breakdown.copies.iter().find(by_update).cloned().unwrap_or_default()
    };
    let (level, depth) = (updated("level"), updated("depth"));
    let detail = format!(
        "level {}/{}, depth {}/{}",
        level.unchanged, level.compared, depth.unchanged, depth.compared
    );
    let counted = level.count == STEPS && depth.count == STEPS;
    let marked =
        level.compared > 0 && level.unchanged == 0 && depth.unchanged == depth.compared.max(1);
    bench.score.fact("copies are named, and the unchanged marked", counted && marked, &detail);
    let warned = report.notes.iter().filter(|note| note.code == "unchanged-update");
    let warned: Vec<_> = warned.map(|note| note.message.contains("`depth`")).collect();
    bench.score.fact("the needless update gets a warning", warned == [true], "");
    let blamed: u64 = report.kernels.iter().map(|kernel| kernel.transfers.to_host_bytes).sum();
    bench.score.target("bytes of updates blamed on kernels", blamed as f64, AtMost(0.0), "");

    let export = bench.acctune(project).args(["export", "--format", "perfetto"]).arg(project.out());
    let trace: Value = serde_json::from_slice(&bench.run(&export)?.stdout)?;
    let events = trace["traceEvents"].as_array().context("the trace has no events")?;
    let kernels: Vec<_> = events.iter().filter(|event| event["cat"] == "kernel").collect();
    let tracks: BTreeSet<_> = kernels.iter().map(|event| event["tid"].as_u64()).collect();
    let named = |name: &str| events.iter().any(|event| event["args"]["name"] == name);
    let whole = kernels.len() as u64 == 3 * STEPS
        && tracks.len() == 3
        && named("GPU queue 1")
        && named("GPU queue 2");
    bench.score.fact(
        "the trace has each launch on its queue",
        whole,
        &format!("{} launches", kernels.len()),
    );
    Ok(())
}

fn ending_early(bench: &mut Bench, project: &Project) -> anyhow::Result<()> {
    let endless = "--no-counters --json -- ./app 100000000 0";
    let timed = bench.acctune(project).args(format!("profile --duration 3s {endless}").split(' '));
    let interrupted = bench.command(project, "timeout").args([
        "--foreground",
        "--preserve-status",
        "-s",
        "INT",
        "3",
    ]);
    let interrupted = interrupted.arg(timed.get_program()).arg("profile").args(endless.split(' '));
    for (subject, command, status) in [("--duration", timed, 0), ("Ctrl-C", interrupted, 130)] {
        let finished = bench.try_run(&command)?;
        let report = Report::parse(&finished.stdout, "the profile".as_ref())?;
        let program = report.program.unwrap_or_default();
        let holds = finished.status == Status::Exited(status)
            && program.partial
            && report.kernels.len() == 3;
        let detail =
            format!("{} launches in {:.1} s", program.launches, finished.wall.as_secs_f64());
        bench.score.fact(&format!("{subject} leaves a profile"), holds, &detail);
    }
    Ok(())
}

fn gate(bench: &mut Bench, project: &Project) -> anyhow::Result<()> {
    let mut profile = |name: String, updates: u8| {
        let profile = bench.profile(project, "--no-counters", &format!("{STEPS} {updates}"))?;
        fs::write(project.folder.join(&name), &profile.finished.stdout)?;
        bench.keep(&name, &profile.finished.stdout).map(|()| name)
    };
    let updating = profile("updating.json".into(), 1)?;
    let unchanged = (0..UNCHANGED_RUNS).map(|run| profile(format!("unchanged-{run}.json"), 0));
    let unchanged = unchanged.collect::<anyhow::Result<Vec<_>>>()?;
    let (mut alarms, mut missed) = (0, 0);
    for (index, old) in unchanged.iter().enumerate() {
        missed += u32::from(!is_regression(bench, project, old, &updating)?);
        for new in &unchanged[index + 1..] {
            alarms += u32::from(is_regression(bench, project, old, new)?);
        }
    }
    bench.score.target("false regressions", alarms.into(), AtMost(0.0), "of 55 comparisons");
    bench.score.target("added updates missed", missed.into(), AtMost(0.0), "of 11");
    Ok(())
}
