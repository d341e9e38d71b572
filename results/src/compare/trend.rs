//! Follows the kernels of the last of several reports back through the others.

use serde::Serialize;

use super::{
    Change, CompareError, Comparison, Judgement, KernelComparison, Options, Total, compare,
    kernels_as_written,
};
use crate::model::{Kernel, Report};
use crate::sanitize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trend {
    /// Some kernel or total is slower in the last report than in an earlier one.
    pub regression: bool,
    pub threshold: f64,
    /// The times are the CPU's.
    pub host: bool,
    pub warnings: Vec<String>,
    /// The reports' names, oldest first.
    pub reports: Vec<String>,
    pub program: Vec<TotalTrend>,
    pub kernels: Vec<KernelTrend>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TotalTrend {
    pub what: Total,
    /// For each report; null where it is missing.
    pub values: Vec<Option<u64>>,
    /// As for a kernel.
    pub verdict: Judgement,
    /// The index of the latest report in which it was better than it is now.
    pub last_good: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelTrend {
    /// As in the last report.
    pub id: String,
    pub file: String,
    pub time_ns: Option<u64>,
    /// `slower` if it is slower than in any earlier report, and otherwise as against the first
    /// that has it.
    pub verdict: Judgement,
    /// For each report, the kernel's time over its time in the last; null where it is missing.
    pub relative_times: Vec<Option<f64>>,
    pub broke: Option<Break>,
}

/// Where a kernel became slower.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Break {
    /// The index of the latest report in which it was faster than it is now.
    pub last_good: usize,
    /// The index of the report whose own step was a regression; null if it crept up.
    pub first_bad: Option<usize>,
    /// The last report's time over that of `last_good`.
    pub ratio: f64,
    /// What differs across that step, or since `last_good` if it crept up.
    pub changes: Vec<Change>,
}

/// `reports` are (name, report), oldest first.
pub fn trend(reports: &[(String, Report)], options: Options) -> Result<Trend, CompareError> {
    let Some(((_, last), earlier @ [_, ..])) = reports.split_last() else {
        return Err(CompareError::TooFew);
    };
    let mut warnings = Vec::new();
    let mut comparisons = Vec::new();
    for (name, report) in earlier {
        let comparison = match compare(report, last, options) {
            Err(CompareError::NothingInCommon) => {
                warnings.push(sanitize(&format!("{name} shares no timed kernel with the last")));
                None
            }
            other => Some(other?),
        };
        for warning in comparison.iter().flat_map(|comparison| &comparison.warnings) {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
        comparisons.push(comparison);
    }
    if comparisons.iter().all(Option::is_none) {
        return Err(CompareError::NothingInCommon);
    }
    let steps = reports.windows(2).map(|pair| compare(&pair[0].1, &pair[1].1, options).ok());
    let history = History { to_last: comparisons, steps: steps.collect() };
    let written = kernels_as_written(last);
    let kernels: Vec<KernelTrend> =
        written.iter().enumerate().map(|(index, kernel)| history.follow(kernel, index)).collect();
    let program: Vec<TotalTrend> =
        Total::ALL.into_iter().filter_map(|what| history.follow_total(reports, what)).collect();
    let verdicts = kernels.iter().map(|it| it.verdict).chain(program.iter().map(|it| it.verdict));
    Ok(Trend {
        regression: verdicts.into_iter().any(|verdict| verdict == Judgement::Slower),
        threshold: options.threshold,
        host: last.is_host(),
        warnings,
        reports: reports.iter().map(|(name, _)| sanitize(name)).collect(),
        program,
        kernels,
    })
}

/// For each report but the last.
struct History {
    to_last: Vec<Option<Comparison>>,
    steps: Vec<Option<Comparison>>,
}

impl History {
    fn follow_total(&self, reports: &[(String, Report)], what: Total) -> Option<TotalTrend> {
        let verdict = |comparison: &Option<Comparison>| {
            Some(comparison.as_ref()?.program.iter().find(|row| row.what == what)?.verdict)
        };
        let last_good = self.to_last.iter().rposition(|it| verdict(it) == Some(Judgement::Slower));
        let first = self.to_last.iter().find_map(verdict)?;
        let values = reports.iter().map(|(_, report)| what.of(report)).collect();
        Some(TotalTrend {
            what,
            values,
            verdict: last_good.map_or(first, |_| Judgement::Slower),
            last_good,
        })
    }

    fn follow(&self, kernel: &Kernel, index: usize) -> KernelTrend {
        let holds = |row: &&KernelComparison| row.new.iter().any(|place| place.index == index);
        let rows: Vec<Option<&KernelComparison>> = (self.to_last.iter())
            .map(|comparison| comparison.as_ref()?.kernels.iter().find(holds))
            .collect();
        let slower =
            |row: &Option<&KernelComparison>| row.is_some_and(|r| r.verdict == Judgement::Slower);
        let broke = rows.iter().rposition(slower).and_then(|at| self.find_break(&rows, at));
        let mut verdicts = rows.iter().flatten().map(|row| row.verdict);
        let first = verdicts.find(|&verdict| verdict != Judgement::Added);
        let relative =
            rows.iter().map(|row| Some(1.0 / (*row)?.ratio?.value).filter(|r| r.is_finite()));
        KernelTrend {
            id: sanitize(&kernel.id),
            file: sanitize(&kernel.file),
            time_ns: kernel.baseline.time_ns,
            verdict: if broke.is_some() {
                Judgement::Slower
            } else {
                first.unwrap_or(Judgement::Added)
            },
            relative_times: relative.chain([Some(1.0)]).collect(),
            broke,
        }
    }

    fn find_break(&self, rows: &[Option<&KernelComparison>], last_good: usize) -> Option<Break> {
        let since = rows[last_good]?;
        let bad_step = (last_good..rows.len()).find_map(|at| {
            let (step, places) = (self.steps[at].as_ref()?, &rows[at]?.old);
            let row = step.kernels.iter().find(|row| {
                row.verdict == Judgement::Slower && row.old.iter().any(|old| places.contains(old))
            })?;
            Some((at + 1, step, row))
        });
        let (comparison, row) = match bad_step {
            Some((_, step, row)) => (step, row),
            None => (self.to_last[last_good].as_ref()?, since),
        };
        // The kernel's own `source` says more than the whole project's.
        let of_run =
            comparison.changes.iter().filter(|c| row.changes.iter().all(|own| own.what != c.what));
        Some(Break {
            last_good,
            first_bad: bad_step.map(|(at, ..)| at),
            ratio: since.ratio?.value,
            changes: row.changes.iter().chain(of_run).cloned().collect(),
        })
    }
}
