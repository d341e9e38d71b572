//! Comparisons and trends for an 80-column terminal.

use std::fmt;

use super::{Basis, Change, Comparison, Judgement, KernelTrend, Trend};
use crate::words::layout::{Table, blocks, paragraph};
use crate::words::{format_decimal, or_dash};
use crate::{format_percent, format_time};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// How many of the latest reports a sparkline shows.
const MOST_BARS: usize = 20;

impl fmt::Display for Judgement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Same => "same",
            Self::Inconclusive => "inconclusive",
            Self::Added => "added",
            Self::Removed => "removed",
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.what {
            "source" => formatter.write_str("source edited"),
            what => write!(formatter, "{what} {} → {}", self.old, self.new),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (old, new) = if self.host { (">Host old", ">Host new") } else { (">Old", ">New") };
        let mut table = Table::new(&["Kernel", old, new, ">Change", ">Interval", "Verdict"]);
        let mut changed = listed("Whole run", &self.changes);
        for kernel in &self.kernels {
            let label = format!("{} {}", kernel.id, kernel.file);
            table.push([
                label.clone(),
                or_dash(kernel.old_ns, format_time),
                or_dash(kernel.new_ns, format_time),
                or_dash(kernel.ratio, |ratio| signed(ratio.value) + "%"),
                or_dash(kernel.ratio, |r| format!("{} to {}%", signed(r.low), signed(r.high))),
                kernel.verdict.to_string(),
            ]);
            changed += &listed(label.trim_end(), &kernel.changes);
            if kernel.basis == Basis::Mean {
                changed +=
                    &paragraph(&format!("{label}: its entries differ, so these are means"), 2);
            }
        }
        let verdicts = self.kernels.iter().map(|kernel| kernel.verdict);
        let tally = tally(&verdicts.collect::<Vec<_>>(), self.threshold);
        formatter.write_str(&blocks([warnings(&self.warnings), table.text(0), changed, tally]))
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let now = if self.host { ">Host now" } else { ">Now" };
        let mut table = Table::new(&["Kernel", ">Trend", now, ">Since first", "Verdict"]);
        let mut breaks = String::new();
        for kernel in &self.kernels {
            let first = kernel.relative_times.iter().flatten().next();
            table.push([
                format!("{} {}", kernel.id, kernel.file),
                sparkline(&kernel.relative_times, self.threshold),
                or_dash(kernel.time_ns, format_time),
                or_dash(first, |first| signed(1.0 / first) + "%"),
                kernel.verdict.to_string(),
            ]);
            breaks += &self.describe_break(kernel).unwrap_or_default();
        }
        let verdicts = self.kernels.iter().map(|kernel| kernel.verdict);
        let tally = tally(&verdicts.collect::<Vec<_>>(), self.threshold);
        formatter.write_str(&blocks([warnings(&self.warnings), table.text(0), breaks, tally]))
    }
}

impl Trend {
    fn describe_break(&self, kernel: &KernelTrend) -> Option<String> {
        let broke = kernel.broke.as_ref()?;
        let (good, change) = (&self.reports[broke.last_good], format_percent(broke.ratio - 1.0));
        let when = match broke.first_bad {
            Some(bad) => {
                format!("broke at {}, and is {change} slower than in {good}", self.reports[bad])
            }
            None => format!("has crept up by {change} since {good}"),
        };
        let title = format!("{} {} {when}", kernel.id, kernel.file);
        Some(match broke.changes.as_slice() {
            [] => paragraph(&title, 2),
            changes => listed(&title, changes),
        })
    }
}

/// A ratio as a change in percent.
fn signed(ratio: f64) -> String {
    let percent = (ratio - 1.0) * 100.0;
    format!("{percent:+.*}", usize::from(percent.abs() < 99.95))
}

fn listed(title: &str, changes: &[Change]) -> String {
    match changes.iter().map(Change::to_string).collect::<Vec<_>>().join("; ") {
        list if list.is_empty() => list,
        list => paragraph(&format!("{title}: {list}"), 2),
    }
}

fn warnings(warnings: &[String]) -> String {
    warnings.iter().map(|warning| paragraph(&format!("warning: {warning}"), 2)).collect()
}

fn tally(verdicts: &[Judgement], threshold: f64) -> String {
    use Judgement::{Added, Faster, Inconclusive, Removed, Same, Slower};
    let counts =
        [Slower, Faster, Same, Inconclusive, Added, Removed].into_iter().filter_map(|kind| {
            let count = verdicts.iter().filter(|&&verdict| verdict == kind).count();
            (count > 0).then(|| format!("{count} {kind}"))
        });
    let result = if verdicts.contains(&Slower) { "Regression" } else { "No regression found" };
    let (counts, percent) =
        (counts.collect::<Vec<_>>().join(", "), format_decimal(threshold * 100.0));
    paragraph(&format!("{result} at a threshold of {percent}%: {counts}."), 2)
}

/// The full height is at least four thresholds, so that noise looks flat.
fn sparkline(times: &[Option<f64>], threshold: f64) -> String {
    let times = &times[times.len().saturating_sub(MOST_BARS)..];
    let low = times.iter().flatten().copied().fold(f64::INFINITY, f64::min);
    let high = times.iter().flatten().copied().fold(low * (1.0 + 4.0 * threshold), f64::max);
    let bar = |time: f64| BARS[(((time - low) / (high - low) * 8.0) as usize).min(7)];
    times.iter().map(|time| time.map_or('·', bar)).collect()
}
