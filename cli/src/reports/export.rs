//! `acctune export`.

use std::io::{BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use acctune_results::export::TraceError;
use acctune_results::{Kernel, Report, export};
use serde::Serialize;

use crate::exit::Exit;
use crate::output::{Output, write_json};

#[derive(clap::Args)]
pub struct Arguments {
    /// A report, a journal or an output folder
    #[arg(default_value = "acctune.out")]
    report: PathBuf,
    /// What to write
    #[arg(long, value_enum)]
    format: Format,
    /// Export this kernel alone
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Format {
    /// One self-contained page with plots
    Html,
    /// For a pull request
    #[value(alias = "md")]
    Markdown,
    /// One row for each variant
    Csv,
    /// One kernel's variants, for `simulate` and other autotuners
    T4,
    /// For github-action-benchmark's customSmallerIsBetter
    GithubBenchmark,
    /// Every kernel, copy and directive over time, as Chrome's trace JSON, which Perfetto opens
    Perfetto,
}

/// Holds, under `--json`, a format that is not JSON itself.
#[derive(Serialize)]
struct Wrapped<'a> {
    format: Format,
    text: &'a str,
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<Exit> {
    let mut report = Report::load(&arguments.report)?;
    if let Some(name) = &arguments.kernel {
        report.keep_kernel(report.find_kernel(name)?);
        report.program.take_if(|_| matches!(arguments.format, Format::GithubBenchmark));
    }
    let format = arguments.format;
    let text = match format {
        Format::Html => export::html(&report),
        Format::Markdown => export::markdown(&report),
        Format::Csv => export::csv(&report),
        Format::T4 => export::t4(&report, one_kernel(&report)?),
        Format::GithubBenchmark
            if report.kernels.iter().all(|it| it.baseline.time_ns.is_none()) =>
        {
            // An empty list would pass for a benchmark in which nothing got slower.
            return Err(Exit::Usage.because(
                "the report holds no kernel's time, because its run failed or was stopped; repeat the run",
            ));
        }
        Format::GithubBenchmark => export::github_benchmark(&report),
        Format::Perfetto => return perfetto(&report, &arguments.report),
    };
    match format {
        Format::T4 | Format::GithubBenchmark => write_json(&text)?,
        _ => output.emit(&Wrapped { format, text: &text }, || text.clone())?,
    }
    Ok(Exit::Done)
}

/// The trace may be far larger than memory should be, so it goes straight to stdout.
fn perfetto(report: &Report, named: &Path) -> anyhow::Result<Exit> {
    let file = Report::locate(named);
    let stdout = BufWriter::new(std::io::stdout().lock());
    match export::perfetto(report, file.parent().unwrap_or(&file), stdout) {
        Err(TraceError::Write(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(Exit::Done),
        other => Ok(other.map(|()| Exit::Done)?),
    }
}

/// A T4 file is one search space, so it takes the hottest kernel that was tuned.
fn one_kernel(report: &Report) -> anyhow::Result<&Kernel> {
    let tuned = report.kernels.iter().find(|kernel| kernel.variants.len() > 1);
    let kernel = tuned.or(report.kernels.first()).ok_or_else(|| {
        Exit::Usage.because("the report has no kernel to export; name that of a finished run")
    })?;
    if report.kernels.len() > 1 {
        eprintln!("note: T4 holds one kernel, here {}; --kernel chooses another", kernel.label());
    }
    Ok(kernel)
}
