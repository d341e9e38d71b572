//! Kernel Tuner and acctune on the row product of atax, both with empty caches.

use std::fs;

use acctune_results::{BASELINE, Report, Verdict};
use anyhow::Context;
use serde::Deserialize;

use crate::bench::Bench;
use crate::cases::{ATAX, Source};
use crate::score::Target::{AtLeast, AtMost};

const SCRIPT: Source =
    Source { name: "kernel_tuner_atax.py", text: include_str!("../../kernel_tuner_atax.py") };
const SPACE: &str = include_str!("../../kernel_tuner_atax.toml");

/// The last line that the script prints.
#[derive(Deserialize)]
struct Peer {
    variants: usize,
    /// Of the search alone, without Python's start.
    seconds: f64,
}

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    // acctune goes first, so that a failure of its own does not waste the peer's minute.
    let project = bench.project("same-96", ATAX.program)?;
    fs::write(project.folder.join("space.toml"), SPACE)?;
    let same = bench
        .tune(&project, "--kernel l_14 --space space.toml --strategy exhaustive --no-counters")?;
    let project = bench.project("random-2000", ATAX.program)?;
    let many = bench.tune(&project, "--kernel l_14 --strategy random --budget 2000");

    let project = bench.project("peer", SCRIPT)?;
    let finished = bench.run(&bench.command(&project, "python3").arg(SCRIPT.name))?;
    let stdout = finished.stdout_text();
    let peer: Peer = serde_json::from_str(stdout.lines().last().unwrap_or_default())
        .context("the peer's script printed no result")?;
    bench.peer_seconds = Some(peer.seconds);
    bench.score.figure(
        "Kernel Tuner's time in s",
        peer.seconds,
        &format!("{} schedules", peer.variants),
    );

    let (seconds, count) = (same.finished.wall.as_secs_f64(), verified(&same.report));
    let confirmed = same.report.kernels.iter().any(|kernel| kernel.verdict == Verdict::Faster);
    bench.score.fact(
        "the same schedules, and a confirmed patch",
        count >= peer.variants && confirmed,
        &format!("{count} schedules"),
    );
    bench.score.target(
        "times faster on those",
        peer.seconds / seconds,
        AtLeast(10.0),
        &format!("{seconds:.2} s"),
    );

    let many = many?;
    let (seconds, count) = (many.finished.wall.as_secs_f64(), verified(&many.report) as f64);
    let ratio = (count / seconds) / (peer.variants as f64 / peer.seconds);
    let detail = format!("{count} in {seconds:.1} s");
    bench.score.target("times as many variants a second", ratio, AtLeast(70.0), &detail);
    bench.score.target("the same, against the goal", ratio, AtLeast(100.0), "");
    bench.score.target("ms a verified variant", 1e3 * seconds / count, AtMost(50.0), "");
    Ok(())
}

/// How many variants were timed and gave the right output.
fn verified(report: &Report) -> usize {
    let variants = report.kernels.iter().flat_map(|kernel| &kernel.variants);
    variants.filter(|v| v.id != BASELINE && v.time_ns.is_some() && v.outcome.is_correct()).count()
}
