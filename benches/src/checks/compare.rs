//! `acctune compare` on profiles of one program, unchanged and with one kernel made slower.

use std::fs;

use acctune_process::Status;
use acctune_results::Report;
use anyhow::{Context, bail};

use crate::bench::{Bench, Project};
use crate::cases::Source;
use crate::score::Target::AtMost;
use crate::score::median;

const PROGRAM: Source = Source { name: "mixed.c", text: include_str!("../../programs/mixed.c") };

/// Every two of them make a comparison: 55 in all.
const UNCHANGED_RUNS: usize = 11;
const SLOWER_RUNS: usize = 5;

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("mixed", PROGRAM)?;
    bench.build(&project)?;
    let (unchanged, before) = profiles(bench, &project, "unchanged", UNCHANGED_RUNS, "2000")?;
    let (slower, after) = profiles(bench, &project, "slower", SLOWER_RUNS, "2200")?;

    let (mut pairs, mut alarms) = (0, 0);
    for (index, old) in unchanged.iter().enumerate() {
        for new in &unchanged[index + 1..] {
            pairs += 1;
            alarms += u32::from(is_regression(bench, &project, old, new)?);
        }
    }
    bench.score.target(
        "false regressions",
        alarms.into(),
        AtMost(0.0),
        &format!("of {pairs} comparisons"),
    );

    let mut missed = 0;
    for old in &unchanged {
        for new in &slower {
            missed += u32::from(!is_regression(bench, &project, old, new)?);
        }
    }
    let detail = format!(
        "of {}; the kernel is {:.1}% slower",
        unchanged.len() * slower.len(),
        100.0 * (after / before - 1.0)
    );
    bench.score.target("planted slowdowns missed", missed.into(), AtMost(0.0), &detail);
    Ok(())
}

/// The reports' files, and the median time of the longest kernel, which takes `steps`.
fn profiles(
    bench: &mut Bench,
    project: &Project,
    label: &str,
    runs: usize,
    steps: &str,
) -> anyhow::Result<(Vec<String>, f64)> {
    let (mut files, mut times) = (Vec::new(), Vec::new());
    for run in 0..runs {
        let profile = bench.profile(project, "--no-counters", steps)?;
        let file = format!("{label}-{run}.json");
        fs::write(project.folder.join(&file), &profile.finished.stdout)?;
        bench.keep(&file, &profile.finished.stdout)?;
        files.push(file);
        times.push(longest(&profile.report).context("the profile has no kernel")? as f64);
    }
    Ok((files, median(times)))
}

fn longest(report: &Report) -> Option<u64> {
    report.kernels.iter().filter_map(|kernel| kernel.baseline.time_ns).max()
}

pub fn is_regression(
    bench: &mut Bench,
    project: &Project,
    old: &str,
    new: &str,
) -> anyhow::Result<bool> {
    let finished = bench.try_run(&bench.acctune(project).args(["compare", old, new]))?;
    match finished.status {
        Status::Exited(code @ (0 | 1)) => Ok(code == 1),
        status => bail!("acctune compare {status}: {}", finished.tail(4)),
    }
}
