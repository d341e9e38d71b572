//! `acctune profile`.

use acctune_results::profile_table;
use acctune_tuner::{Caches, Observer};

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
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<Exit> {
    let Arguments { project, run, cold_caches } = arguments;
    let caches = if *cold_caches { Caches::Cold } else { Caches::Warm };
    let (options, progress) = (run.options(), Progress::new());
    let observer: Observer = &|event| progress.observe(event);
    let named = !project.paths.is_empty() || project.build.is_some() || project.run.is_some();
    let report = if named || project.args.is_empty() {
        acctune_tuner::profile_with(
            &project.resolve(Some(&options.out))?,
            &options,
            caches,
            observer,
        )
    } else {
        acctune_tuner::profile_program_with(&project.args, &options, caches, observer)
    };
    drop(progress);
    let report = report.map_err(failure)?;
    output.emit(&report, || profile_table(&without_findings(&report)))?;
    Ok(Exit::Done)
}
