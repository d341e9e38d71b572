//! Measures all of a space of five of the cases, then lets the default strategy see 5% of it.

use acctune_results::{BASELINE, Kernel, REPORT_FILE, Variant};
use anyhow::ensure;
use serde::Deserialize;

use crate::bench::{Bench, Project};
use crate::cases::Case;
use crate::score::Target::{AtLeast, AtMost};

/// The choices of a split region's parts multiply, to millions even in the quick space.
const UNSPLIT: &str = "constraints = ['parts == 1']";

/// Its variants take up to a second, so its default space would take a quarter of an hour.
const SLOW_CASE: &str = "life";

/// The default spaces of the cases with rewritten bodies would take hours, or hold no good point unsplit.
const LEFT_OUT: [&str; 3] = ["matmul", "moments", "rings"];

const SEEDS: &str = "15";

#[derive(Deserialize)]
struct Simulation {
    evaluations: usize,
    best_time: Option<f64>,
    optimum_time: f64,
}

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    bench.each_case(
        |bench, case| if LEFT_OUT.contains(&case.name) { Ok(()) } else { check(bench, case) },
    );
    Ok(())
}

fn check(bench: &mut Bench, case: Case) -> anyhow::Result<()> {
    let project = bench.project(case.name, case.program)?;
    let preset = if case.name == SLOW_CASE { "quick" } else { "default" };
    let space = format!("version = 1\npreset = '{preset}'\n{UNSPLIT}\n");
    std::fs::write(project.folder.join("space.toml"), space)?;
    let report = bench
        .tune(&project, "--all --space space.toml --strategy exhaustive --no-counters")?
        .report;
    let searched: Vec<_> = report.kernels.iter().filter(|kernel| kernel.space_size > 0).collect();
    ensure!(!searched.is_empty(), "no kernel was searched");
    for kernel in searched {
        simulate(bench, &project, case.name, kernel)?;
    }
    Ok(())
}

fn simulate(
    bench: &mut Bench,
    project: &Project,
    case: &str,
    kernel: &Kernel,
) -> anyhow::Result<()> {
    let name = format!("{case} {}", kernel.id);
    let searched = |variant: &&Variant| variant.id != BASELINE && variant.toolchain.is_default();
    let (recorded, size) = (kernel.variants.iter().filter(searched).count(), kernel.space_size);
    let share = 100.0 * recorded as f64 / size as f64;
    bench.score.target(
        &format!("{name}: % of the space recorded"),
        share,
        AtLeast(100.0),
        &format!("of {size}"),
    );

    let simulate = bench.acctune(project).arg("simulate").arg(project.out().join(REPORT_FILE));
    let flags = ["--json", "--budget", "5%", "--seeds", SEEDS, "--kernel", &kernel.id];
    let median: Simulation = serde_json::from_slice(&bench.run(&simulate.args(flags))?.stdout)?;
    let ratio = median.best_time.map_or(f64::INFINITY, |best| best / median.optimum_time);
    let detail = format!("{} variants, median of {SEEDS} seeds", median.evaluations);
    bench.score.target(&format!("{name}: best / optimum at 5%"), ratio, AtMost(1.03), &detail);
    Ok(())
}
