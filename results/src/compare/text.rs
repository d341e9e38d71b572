//! Comparisons and trends for an 80-column terminal.

use std::fmt;

use super::{Basis, Change, Comparison, Judgement, KernelTrend, Total, Trend};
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
        let mut totals =
            Table::new(&["Whole program", old, new, ">Change", ">Interval", "Verdict"]);
        for row in &self.program {
            let uncertain = row.ratio.filter(|ratio| ratio.low < ratio.high);
            totals.push([
                row.what.name().to_owned(),
                row.what.format(row.old),
                row.what.format(row.new),
                or_dash(row.ratio, |ratio| signed(ratio.value) + "%"),
                or_dash(uncertain, |r| format!("{} to {}%", signed(r.low), signed(r.high))),
                row.verdict.to_string(),
            ]);
        }
        let verdicts: Vec<_> = self.kernels.iter().map(|kernel| kernel.verdict).collect();
        let whole = self.program.iter().map(|row| (row.what, row.verdict));
        let tally = tally(&verdicts, whole, self.threshold);
        let warnings = warnings(&self.warnings);
        formatter.write_str(&blocks([warnings, table.text(0), changed, totals.text(0), tally]))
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
        let mut totals = Table::new(&["Whole program", ">Trend", now, ">Since first", "Verdict"]);
        for row in &self.program {
            let values: Vec<_> = row.values.iter().map(|it| it.map(|value| value as f64)).collect();
            let last = row.values.last().copied().flatten();
            let first = values.iter().flatten().next().filter(|first| **first > 0.0);
            totals.push([
                row.what.name().to_owned(),
                sparkline(&values, self.threshold),
                or_dash(last, |value| row.what.format(value)),
                or_dash(first.zip(last), |(first, last)| signed(last as f64 / first) + "%"),
                row.verdict.to_string(),
            ]);
            if let Some(good) = row.last_good {
                let text = format!("{}: worse than in {}", row.what.name(), self.reports[good]);
                breaks += &paragraph(&text, 2);
            }
        }
        let verdicts: Vec<_> = self.kernels.iter().map(|kernel| kernel.verdict).collect();
        let whole = self.program.iter().map(|row| (row.what, row.verdict));
        let tally = tally(&verdicts, whole, self.threshold);
        let warnings = warnings(&self.warnings);
        formatter.write_str(&blocks([warnings, table.text(0), totals.text(0), breaks, tally]))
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

fn tally(
    verdicts: &[Judgement],
    totals: impl Iterator<Item = (Total, Judgement)>,
    threshold: f64,
) -> String {
    use Judgement::{Added, Faster, Inconclusive, Removed, Same, Slower};
    let counts =
        [Slower, Faster, Same, Inconclusive, Added, Removed].into_iter().filter_map(|kind| {
            let count = verdicts.iter().filter(|&&verdict| verdict == kind).count();
            (count > 0).then(|| format!("{count} {kind}"))
        });
    let worse = totals.filter(|(_, verdict)| *verdict == Slower).map(|(what, _)| what.name());
    let worse = worse.collect::<Vec<_>>().join(", ");
    let (result, whole) = match (worse.is_empty(), verdicts.contains(&Slower)) {
        (true, false) => ("No regression found", String::new()),
        (true, true) => ("Regression", String::new()),
        (false, _) => ("Regression", format!("the whole program's {worse}; of its kernels, ")),
    };
    let (counts, percent) =
        (counts.collect::<Vec<_>>().join(", "), format_decimal(threshold * 100.0));
    paragraph(&format!("{result} at a threshold of {percent}%: {whole}{counts}."), 2)
}

/// The full height is at least four thresholds, so that noise looks flat.
fn sparkline(times: &[Option<f64>], threshold: f64) -> String {
    let times = &times[times.len().saturating_sub(MOST_BARS)..];
    let low = times.iter().flatten().copied().fold(f64::INFINITY, f64::min);
    let high = times.iter().flatten().copied().fold(low * (1.0 + 4.0 * threshold), f64::max);
    let bar = |time: f64| BARS[(((time - low) / (high - low) * 8.0) as usize).min(7)];
    times.iter().map(|time| time.map_or('·', bar)).collect()
}
