//! Measures all of each case's quick space, then lets the default strategy see 5% of it.

use acctune_results::{Kernel, REPORT_FILE};
use anyhow::ensure;
use serde::Deserialize;

use crate::bench::{Bench, Project};
use crate::cases::Case;
use crate::score::Target::{AtLeast, AtMost};
use crate::score::median;

const SEEDS: u32 = 15;

#[derive(Deserialize)]
struct Simulation {
    best_time: Option<f64>,
    optimum_time: f64,
}

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    bench.each_case(check);
    Ok(())
}

fn check(bench: &mut Bench, case: Case) -> anyhow::Result<()> {
    let project = bench.project(case.name, case.program)?;
    let report = bench
        .tune(&project, "--all --space quick --strategy exhaustive --budget 25s --no-counters")?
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
    let (recorded, size) = (kernel.variants.len(), kernel.space_size);
    let share = (100.0 * recorded as f64 / size as f64).min(100.0);
    bench.score.target(
        &format!("{name}: % of the space recorded"),
        share,
        AtLeast(100.0),
        &format!("of {size}"),
    );

    let export = bench.acctune(project).arg("export").arg(project.out().join(REPORT_FILE));
    let table = bench.run(&export.args(["--format", "t4", "--kernel", &kernel.id]))?.stdout;
    let file = format!("{case}-{}.t4.json", kernel.id);
    std::fs::write(project.folder.join(&file), &table)?;
    bench.keep(&file, &table)?;

    let budget = (recorded / 20).max(1).to_string();
    let mut ratios = Vec::new();
    for seed in 0..SEEDS {
        let arguments =
            ["simulate", &file, "--json", "--budget", &budget, "--seed", &seed.to_string()];
        let stdout = bench.run(&bench.acctune(project).args(arguments))?.stdout;
        let result: Simulation = serde_json::from_slice(&stdout)?;
        ratios.push(result.best_time.map_or(f64::INFINITY, |best| best / result.optimum_time));
    }
    let detail = format!("{budget} variants, median of {SEEDS} seeds");
    bench.score.target(
        &format!("{name}: best / optimum at 5%"),
        median(ratios),
        AtMost(1.03),
        &detail,
    );
    Ok(())
}
