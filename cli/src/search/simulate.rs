//! `acctune simulate`: how well a strategy does on a space that was measured in full.

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use acctune_results::{format_count, format_time};
use acctune_strategies::{DEFAULT_STRATEGY, Score};
use serde::Serialize;

use super::measured::{self, Kind, Measured};
use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Arguments {
    /// A T4 results file, gzipped or not, or the report of an exhaustive run
    space: PathBuf,
    /// How many points a search may look up: a count, or a share such as 5%
    #[arg(long, value_name = "N", default_value = "100", value_parser = budget)]
    budget: Budget,
    /// guided, exhaustive, random, annealing or swarm
    #[arg(long, value_name = "NAME", default_value = DEFAULT_STRATEGY)]
    strategy: String,
    /// The seed of the first search
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Search with this many consecutive seeds, and give the median
    #[arg(long, value_name = "N", default_value = "1")]
    seeds: NonZeroUsize,
    /// How many points the strategy proposes before it is told their times
    #[arg(long, value_name = "N", default_value = "1")]
    batch: NonZeroUsize,
    /// Which of a report's kernels
    #[arg(long, short, value_name = "K")]
    kernel: Option<String>,
    /// The kernel's source file, if it is no longer where the report says
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
}

#[derive(Clone, Copy)]
enum Budget {
    Count(usize),
    Percent(f64),
}

fn budget(text: &str) -> Result<Budget, &'static str> {
    let budget = match text.strip_suffix('%') {
        Some(share) => {
            share.parse().ok().filter(|&share| share > 0.0 && share <= 100.0).map(Budget::Percent)
        }
        None => text.parse().ok().filter(|&count| count > 0).map(Budget::Count),
    };
    budget.ok_or("give a count of at least 1, or a share of the space such as 5%")
}

#[derive(Clone, Serialize)]
struct Search {
    seed: u64,
    evaluations: usize,
    /// Null if every point that was looked up had failed.
    best_time: Option<f64>,
    ratio: Option<f64>,
    found_at: Option<usize>,
}

#[derive(Serialize)]
struct Simulation {
    strategy: String,
    kind: Kind,
    space_size: usize,
    optimum_time: f64,
    /// The median search; of an even number, the slower of the middle two.
    #[serde(flatten)]
    median: Search,
    searches: Vec<Search>,
}

pub fn run(arguments: Arguments, output: Output) -> anyhow::Result<Exit> {
    let Measured { recording, kind } =
        measured::load(&arguments.space, arguments.kernel.as_deref(), arguments.source.as_deref())?;
    let budget = match arguments.budget {
        Budget::Count(count) => count,
        Budget::Percent(share) => ((share * recording.size() as f64 / 100.0) as usize).max(1),
    };
    let mut searches = Vec::new();
    for seed in (0..arguments.seeds.get() as u64).map(|offset| arguments.seed.wrapping_add(offset))
    {
        let Score { evaluations, best_time, found_at } =
            recording.search(&arguments.strategy, seed, budget, arguments.batch.get())?;
        let ratio = best_time.map(|time| time / recording.optimum());
        searches.push(Search { seed, evaluations, best_time, ratio, found_at });
    }
    let mut ranked: Vec<_> = searches.iter().collect();
    let time = |search: &Search| search.best_time.unwrap_or(f64::INFINITY);
    ranked.sort_by(|a, b| time(a).total_cmp(&time(b)));
    let simulation = Simulation {
        strategy: arguments.strategy,
        kind,
        space_size: recording.size(),
        optimum_time: recording.optimum(),
        median: ranked[ranked.len() / 2].clone(),
        searches,
    };
    output.emit(&simulation, || text(&simulation))?;
    Ok(Exit::Done)
}

fn text(simulation: &Simulation) -> String {
    let Simulation { strategy, kind, median, searches, .. } = simulation;
    let time = |time: f64| match kind {
        Kind::T4 => format!("{time:.*}", (3.0 - time.log10().floor()).max(0.0) as usize),
        Kind::Kernel | Kind::KernelTable => format_time(time as u64),
    };
    let mut text = format!(
        "{strategy}: {} of {} recorded points looked up\n  optimum  {}\n",
        format_count(median.evaluations as u64),
        format_count(simulation.space_size as u64),
        time(simulation.optimum_time),
    );
    let _ = match (median.best_time, median.ratio, median.found_at) {
        (Some(best), Some(ratio), Some(at)) => {
            writeln!(text, "  best     {}, {ratio:.3}× the optimum, at evaluation {at}", time(best))
        }
        _ => writeln!(text, "  best     none: every one of them had failed"),
    };
    if searches.len() > 1 {
        let ratios = searches.iter().map(|search| search.ratio.unwrap_or(f64::INFINITY));
        let (low, high) =
            (ratios.clone().fold(f64::INFINITY, f64::min), ratios.fold(1.0, f64::max));
        let _ = writeln!(
            text,
            "  That is the median of {} seeds, which gave {low:.3}× to {high:.3}×.",
            searches.len()
        );
    }
    text
}
