//! One command tries several CUDA versions and register caps, and its winner can be used afterwards.

use std::collections::BTreeSet;

use acctune_results::REPORT_FILE;
use anyhow::Context;

use crate::answers;
use crate::bench::Bench;
use crate::cases::TURBULENCE;
use crate::score::Target::{AtLeast, AtMost};
use crate::score::median;

const RUNS: usize = 3;

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("turbulence", TURBULENCE.program)?;
    let tuned = bench.tune(&project, "--all --verbose")?;
    let kernel = tuned.report.kernels.first().context("the report has no kernel")?;
    let measured =
        || kernel.variants.iter().filter(|v| v.time_ns.is_some() && v.outcome.is_correct());
    let versions: BTreeSet<_> = measured().filter_map(|v| v.toolchain.cuda.as_deref()).collect();
    let caps: BTreeSet<_> = measured().filter_map(|v| v.toolchain.max_registers).collect();
    bench.score.target(
        "CUDA versions measured",
        versions.len() as f64,
        AtLeast(3.0),
        &format!("{versions:?}"),
    );
    bench.score.target(
        "register caps measured",
        caps.len() as f64,
        AtLeast(3.0),
        &format!("{caps:?}"),
    );
    let summary = tuned.finished.stdout_text();
    let has_row = |version: &&str| {
        summary.lines().any(|line| line.trim_start().starts_with(&format!("CUDA {version}")))
    };
    bench.score.fact(
        "the full summary has a row for each version",
        !versions.is_empty() && versions.iter().all(has_row),
        "",
    );

    let confirmation = tuned.report.confirmation.as_ref().context("nothing was confirmed")?;
    let choice = confirmation.toolchains.first();
    let winner = choice.and_then(|choice| kernel.variants.iter().find(|v| v.id == choice.variant));
    let winner = winner.unwrap_or(&kernel.best);
    let searched = winner.time_ns.context("the winner has no time")? as f64;

    let patched = bench.build_patched(&project)?;
    bench.build(&project)?;
    let expected = bench.answer(&project)?;
    let (mut times, mut same) = (Vec::new(), true);
    for _ in 0..RUNS {
        let command = bench.acctune(&patched).arg("run").arg(project.out().join(REPORT_FILE));
        let finished = bench.run(&command.args(["--time", "--", "./app"]))?;
        same &= answers::same(&expected, &finished.stdout_text());
        let total = kernel_ns(&finished.stderr_text()).context("`acctune run` gave no time")?;
        times.push(total / kernel.entries as f64);
    }
    bench.score.fact("`acctune run` gives the same answers", same, "");
    let outside = median(times);
    let apart = 100.0 * (outside / searched - 1.0).abs();
    let detail = format!("{searched:.0} and {outside:.0} ns {}", winner.toolchain.describe());
    bench.score.target("winner in and outside the search, % apart", apart, AtMost(5.0), &detail);
    Ok(())
}

fn kernel_ns(stderr: &str) -> Option<f64> {
    stderr.split_once("kernel time ")?.1.split(' ').next()?.parse().ok()
}
