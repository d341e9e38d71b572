//! `acctune profile`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use acctune_results::{Event, Report, profile_table};
use acctune_tuner::{Budget, Caches, Error, Observer, ProfileSettings};

use super::arguments::RunArguments;
use super::failure;
use super::progress::{Progress, without_findings};
use crate::exit::Exit;
use crate::output::Output;
use crate::setup::ProjectArgs;

#[derive(clap::Args)]
#[command(
    after_help = "With no project named, what follows `--` is a program that is already built:\n  acctune profile -- ./app ARGS"
)]
pub struct Arguments {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    run: RunArguments,
    /// Empty L2 before reading a kernel's DRAM traffic, as Nsight Compute does by default
    #[arg(long, conflicts_with = "no_counters")]
    cold_caches: bool,
    /// End the program after this long, such as 30s or 2m, and report on its run until then
    #[arg(long, value_name = "TIME", value_parser = duration)]
    duration: Option<Duration>,
    /// Time kernels and copies alone, and not each directive, which disturbs the program least
    #[arg(long)]
    no_breakdown: bool,
}

/// A bare number counts seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    match format!("{text}s").parse().or_else(|_| text.parse()) {
        Ok(Budget::Time(time)) => Ok(time),
        _ => Err("give a time such as 30s, 5m or 1h"),
    }
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<Exit> {
    let Arguments { project, run, cold_caches, duration, no_breakdown } = arguments;
    let mut settings = ProfileSettings::default();
    settings.caches = if *cold_caches { Caches::Cold } else { Caches::Warm };
    (settings.duration, settings.no_breakdown) = (*duration, *no_breakdown);
    let (options, progress) = (run.options(), Progress::new());
    let profiled = AtomicBool::new(false);
    let observer: Observer = &|event| {
        profiled.fetch_or(matches!(event, Event::Profiled(_)), Ordering::Relaxed);
        progress.observe(event);
    };
    let named = !project.paths.is_empty()
        || project.build.is_some()
        || project.run.is_some()
        || !project.inputs.is_empty();
    let report = if named || project.args.is_empty() {
        acctune_tuner::profile_as(
            &project.resolve(Some(&options.out))?,
            &options,
            settings,
            observer,
        )
    } else {
        acctune_tuner::profile_program_as(&project.args, &options, settings, observer)
    };
    drop(progress);
    let (report, exit) = match report {
        Err(Error::Interrupted) if profiled.into_inner() => {
            (Report::load(&options.out)?, Exit::Interrupted)
        }
        report => (report.map_err(failure)?, Exit::Done),
    };
    output.emit(&report, || profile_table(&without_findings(&report)))?;
    Ok(exit)
}
