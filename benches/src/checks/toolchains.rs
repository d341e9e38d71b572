//! One command tries several CUDA versions and register caps, and its winner can be used afterwards.

use std::collections::BTreeSet;

use anyhow::Context;

use crate::answers;
use crate::bench::Bench;
use crate::cases::TURBULENCE;
use crate::score::Target::{AtLeast, AtMost};

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("turbulence", TURBULENCE.program)?;
    let tuned = bench.tune(&project, "--all")?;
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
        "the summary has a row for each version",
        !versions.is_empty() && versions.iter().all(has_row),
        "",
    );

    let confirmation = tuned.report.confirmation.as_ref().context("nothing was confirmed")?;
    let choice = confirmation.toolchains.first();
    let winner = choice.and_then(|choice| kernel.variants.iter().find(|v| v.id == choice.variant));
    let winner = winner.unwrap_or(&kernel.best);
    let searched = winner.time_ns.context("the winner has no time")? as f64;
    let plain = confirmation.with_toolchain.unwrap_or(confirmation.after).kernel_ns;
    let plain = plain.context("the confirmation has no time")? as f64 / kernel.entries as f64;
    let detail =
        format!("{searched:.0} and {plain:.0} ns, {}", serde_json::to_string(&winner.toolchain)?);
    bench.score.target(
        "winner in and outside the search, % apart",
        100.0 * (plain / searched - 1.0).abs(),
        AtMost(5.0),
        &detail,
    );

    let patched = bench.build_patched(&project)?;
    bench.build(&project)?;
    let expected = bench.answer(&project)?;
    let command =
        bench.acctune(&patched).arg("run").arg(project.out().join(acctune_results::REPORT_FILE));
    let found = bench.run(&command.args(["--", "./app"]))?;
    bench.score.fact(
        "`acctune run` gives the same answers",
        answers::same(&expected, &found.stdout_text()),
        "",
    );
    Ok(())
}
