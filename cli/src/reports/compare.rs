//! `acctune compare`.

use std::path::PathBuf;

use acctune_results::compare::{DEFAULT_THRESHOLD, Options, compare, trend};
use acctune_results::{Report, sanitize};
use anyhow::Context;

use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Reports, journals or output folders, oldest first
    #[arg(value_name = "REPORT", num_args = 2.., required = true)]
    reports: Vec<PathBuf>,
    /// The smallest change in time that matters, such as 10%
    #[arg(long, value_name = "PERCENT", value_parser = percent, default_value_t = DEFAULT_THRESHOLD * 100.0)]
    threshold: f64,
    /// Judge times from different GPUs, which are otherwise inconclusive
    #[arg(long)]
    across_devices: bool,
}

fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim_end_matches('%').trim().parse::<f64>();
    let valid = number.ok().filter(|percent| percent.is_finite() && *percent >= 0.0);
    valid.ok_or_else(|| "give a percentage that is not negative, such as 5%".to_owned())
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<Exit> {
    let options = Options {
        threshold: arguments.threshold / 100.0,
        across_devices: arguments.across_devices,
    };
    let mut reports = Vec::new();
    for path in &arguments.reports {
        let mut report = Report::load(path)?;
        // Only baselines are compared, and a long history of tuning runs would not fit in memory.
        report.kernels.iter_mut().for_each(|kernel| kernel.variants = Vec::new());
        reports.push((sanitize(&path.to_string_lossy()), report));
    }
    let regression = if let [(old_name, old), (new_name, new)] = reports.as_slice() {
        let comparison = compare(old, new, options)
            .with_context(|| format!("cannot compare {old_name} with {new_name}"))?;
        output.emit(&comparison, || comparison.to_string())?;
        comparison.regression
    } else {
        let trend = trend(&reports, options).context("cannot compare the reports")?;
        output.emit(&trend, || trend.to_string())?;
        trend.regression
    };
    Ok(if regression { Exit::Finding } else { Exit::Done })
}
