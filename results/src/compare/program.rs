//! Compares two runs' totals, which show what no single kernel does: copies, launches and gaps.

use serde::Serialize;

use super::timing::{GPU_DRIFT, SHORT_KERNEL_DRIFT_NS};
use super::{Judgement, judge};
use crate::model::{Kernel, Mode, Program, Report};
use crate::{Estimate, format_bytes, format_count, format_time, percentile};

/// The share by which a busy machine lengthens the program's own code.
const HOST_DRIFT: f64 = 0.25;
/// The same for the other time between kernels. It is short calls into the driver, which beside
/// other work on the CPUs have taken up to three times as long.
const DRIVER_DRIFT: f64 = 2.0;
/// What a busy machine adds to any span: a few of the scheduler's time slices.
const SPAN_DRIFT_NS: f64 = 10e6;
/// The most that timing every call adds to a launch.
const DETAIL_NS: f64 = 20e3;
/// More arguments to a kernel, or a few more scalars, are copies too, but cost next to nothing.
const ARGUMENT_BYTES: u64 = 256;
const NEGLIGIBLE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Total {
    SpanNs,
    KernelNs,
    Launches,
    CopiedBytes,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TotalComparison {
    pub what: Total,
    pub verdict: Judgement,
    pub old: u64,
    pub new: u64,
    /// New over old; null where the old is 0.
    pub ratio: Option<Estimate>,
}

impl Total {
    pub const ALL: [Self; 4] = [Self::SpanNs, Self::KernelNs, Self::Launches, Self::CopiedBytes];

    /// `None` for what the report did not measure.
    pub fn of(self, report: &Report) -> Option<u64> {
        let program = report.program.as_ref().filter(|_| !report.is_host())?;
        let copies = program.transfers;
        match self {
            Self::SpanNs => Some(program.span_ns).filter(|&time| time > 0),
            Self::KernelNs => Some(program.kernel_ns),
            Self::Launches => Some(program.launches).filter(|&count| count > 0),
            Self::CopiedBytes => Some(copies.to_device_bytes.saturating_add(copies.to_host_bytes)),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::SpanNs => "device span",
            Self::KernelNs => "kernel time",
            Self::Launches => "launches",
            Self::CopiedBytes => "bytes copied",
        }
    }

    pub fn format(self, value: u64) -> String {
        match self {
            Self::SpanNs | Self::KernelNs => format_time(value),
            Self::Launches => format_count(value),
            Self::CopiedBytes => format_bytes(value),
        }
    }
}

/// With no threshold, nothing is judged. Nor is a run that was ended early.
pub(super) fn totals(old: &Report, new: &Report, threshold: Option<f64>) -> Vec<TotalComparison> {
    let (Some(before), Some(after)) = (&old.program, &new.program) else { return Vec::new() };
    let threshold = threshold.filter(|_| !before.partial && !after.partial);
    let row = |what: Total| {
        let (was, is) = (what.of(old)?, what.of(new)?);
        let over_old = |amount: f64| amount.max(0.0) / was as f64;
        let ratio = Estimate {
            value: over_old(is as f64),
            low: over_old(is as f64 - noise(what, old, new)),
            high: over_old(is as f64 + noise(what, new, old)),
        };
        let is_time = matches!(what, Total::SpanNs | Total::KernelNs);
        let verdict = match threshold {
            None => Judgement::Inconclusive,
            Some(_) if is_time && was_kept_waiting(old, new) => Judgement::Inconclusive,
            Some(_) if what == Total::CopiedBytes && is.abs_diff(was) < trifle(before) => {
                Judgement::Same
            }
            Some(_) if was == 0 => {
                if is == 0 {
                    Judgement::Same
                } else {
                    Judgement::Slower
                }
            }
            Some(threshold) => judge(ratio, threshold),
        };
        Some(TotalComparison {
            what,
            verdict,
            old: was,
            new: is,
            ratio: (was > 0).then_some(ratio),
        })
    };
    let mut rows: Vec<_> = Total::ALL.into_iter().filter_map(row).collect();
    // More launches, copies or kernel time may be just what made the span shorter.
    if rows.iter().any(|row| (row.what, row.verdict) == (Total::SpanNs, Judgement::Faster)) {
        let slower = rows.iter_mut().filter(|row| row.verdict == Judgement::Slower);
        slower.for_each(|row| row.verdict = Judgement::Inconclusive);
    }
    rows
}

/// Whether the new run had to take turns on the GPU, which also leaves its kernels cold caches. A
/// process that only holds a context there makes nobody wait.
pub(super) fn was_kept_waiting(old: &Report, new: &Report) -> bool {
    let wait_ns =
        |report: &Report| Some(report.program.as_ref()?.breakdown.as_ref()?.span().wait_ns);
    new.notes.iter().any(|note| note.code == "gpu-busy")
        && wait_ns(old).zip(wait_ns(new)).is_some_and(|(was, is)| is / 2 > was)
}

fn trifle(program: &Program) -> u64 {
    program.launches.saturating_mul(ARGUMENT_BYTES).saturating_add(NEGLIGIBLE_BYTES)
}

/// How far a total may grow beyond that of `old` although the program is the same.
fn noise(what: Total, old: &Report, new: &Report) -> f64 {
    let Some(before) = &old.program else { return 0.0 };
    let launches =
        old.kernels.iter().map(|kernel| kernel.launches.max(kernel.entries) as f64).sum::<f64>();
    let outliers = old.kernels.iter().chain(&new.kernels).map(slowest_beyond_usual).sum::<f64>();
    let kernels =
        (GPU_DRIFT * before.kernel_ns as f64).max(SHORT_KERNEL_DRIFT_NS * launches) + outliers;
    let detailed = |report: &Report| {
        report.run.mode == Mode::Profile && report.program.iter().any(|it| it.breakdown.is_some())
    };
    match what {
        Total::Launches | Total::CopiedBytes => 0.0,
        Total::KernelNs => kernels,
        Total::SpanNs => {
            let host_ns = before.breakdown.as_ref().map_or(0, |it| it.span().host_ns);
            let driver_ns = before.gaps_ns().saturating_sub(host_ns);
            let gaps = HOST_DRIFT * host_ns as f64 + DRIVER_DRIFT * driver_ns as f64;
            let instruments =
                if detailed(old) == detailed(new) { 0.0 } else { DETAIL_NS * launches };
            kernels + gaps + SPAN_DRIFT_NS + instruments
        }
    }
}

/// A cold or interrupted launch counts in a total, where a median passes it over.
fn slowest_beyond_usual(kernel: &Kernel) -> f64 {
    let slowest = kernel.histogram.last().map_or(0, |&(time, _)| time);
    slowest.saturating_sub(percentile(&kernel.histogram, 0.5).unwrap_or(slowest)) as f64
}
