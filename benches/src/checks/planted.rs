//! `acctune self-test`, under libgomp and under a runtime that behaves as NVIDIA's is known to.

use std::fs;

use acctune_process::Command;
use acctune_results::Report;
use serde_json::Value;

use crate::bench::Bench;
use crate::cases::Source;
use crate::score::Target::{AtLeast, AtMost};

const RUNTIME: Source =
    Source { name: "runtime.c", text: include_str!("../../programs/pooling_runtime.c") };
const SHORT: Source = Source { name: "many.c", text: include_str!("../../programs/many.c") };

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("planted", RUNTIME)?;
    let flags = ["-O2", "-shared", "-fPIC", RUNTIME.name, "-o", "runtime.so", "-ldl"];
    bench.run(&bench.command(&project, "gcc").args(flags))?;
    let self_test = bench.acctune(&project).args(["self-test", "--json"]);
    let runtime = fs::canonicalize(project.folder.join("runtime.so"))?;
    let pooling = self_test.clone().env("LD_PRELOAD", &runtime);

    let planted = verdicts(bench, &self_test)?;
    score(bench, "variants", &planted, "planted.");
    score(bench, "data patches", &planted, "moved.");
    let planted = verdicts(bench, &pooling)?;
    score(bench, "variants, pooling runtime", &planted, "planted.");
    score(bench, "data patches, pooling runtime", &planted, "moved.");
    for (how, why) in [("unified", "the host's own memory"), ("secretive", "does not tell where")] {
        let project = bench.project(how, SHORT)?;
        let tune = bench.tune_command(&project, "--kernel l_11 --budget 1 --no-counters");
        bench.run(&tune.env("LD_PRELOAD", &runtime).env("POOLING_RUNTIME", how))?;
        let notes = Report::load(&project.out())?.notes;
        let said = notes.iter().find(|note| note.code == "no-replay").map_or("", |it| &it.message);
        bench.score.fact(&format!("replay steps down if {how}"), said.contains(why), said);
    }
    Ok(())
}

fn verdicts(bench: &mut Bench, command: &Command) -> anyhow::Result<Vec<Value>> {
    let finished = bench.try_run(command)?;
    serde_json::from_slice(&finished.stdout)
        .map_err(|_| anyhow::anyhow!("self-test {}: {}", finished.status, finished.tail(4)))
}

/// Scores those whose programs' names start with `prefix`.
fn score(bench: &mut Bench, subject: &str, all: &[Value], prefix: &str) {
    let own: Vec<_> = all
        .iter()
        .filter(|it| it["name"].as_str().is_some_and(|name| name.starts_with(prefix)))
        .collect();
    let is_right = |it: &Value| match it["expected"].as_str() {
        Some("correct") => it["outcome"] == "identical" || it["outcome"] == "within_rounding",
        _ => it["outcome"] == it["expected"],
    };
    let misjudged: Vec<_> =
        own.iter().filter(|it| !is_right(it)).map(|it| it.to_string()).collect();
    bench.score.target(&format!("{subject}: planted"), own.len() as f64, AtLeast(1.0), "");
    bench.score.target(
        &format!("{subject}: misjudged"),
        misjudged.len() as f64,
        AtMost(0.0),
        &misjudged.join("\n"),
    );
}
