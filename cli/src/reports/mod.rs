//! Commands that read reports: `compare`, `export` and `apply`.

mod apply;
mod compare;
mod export;

use std::path::Path;

use acctune_results::{Report, sanitize};

use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say which kernels got faster or slower between reports, and what changed
    ///
    /// Compares the program as written. Exits with 1 if a kernel is slower. Given more than two
    /// reports, shows each kernel's trend and where it broke.
    Compare(compare::Arguments),
    /// Print a report as HTML, Markdown, CSV, T4, or for github-action-benchmark
    Export(export::Arguments),
    /// Write each kernel's best variant, or a chosen one, into the sources
    ///
    /// Changes every region or none, and refuses one that was edited after it was tuned.
    Apply(apply::Arguments),
}

pub fn run(command: Command, output: Output) -> anyhow::Result<Exit> {
    match command {
        Command::Compare(arguments) => compare::run(&arguments, output),
        Command::Export(arguments) => export::run(&arguments, output),
        Command::Apply(arguments) => apply::run(&arguments, output),
    }
}

/// The report at `path`, for a command that wants variants, which a later profile must not hide.
pub fn load_tuned(path: &Path) -> anyhow::Result<Report> {
    let (report, earlier) = Report::load_tuned(path)?;
    if let Some(earlier) = earlier {
        let earlier = sanitize(&earlier.to_string_lossy());
        eprintln!("note: the latest run measured no variant, so this uses the one in {earlier}");
    }
    Ok(report)
}
