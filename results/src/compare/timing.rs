//! The ratio of two kernels' times, and how far it can be trusted.
//!
//! Launches in one process share its clocks and its placement in memory, so more of them narrow
//! the interval only so far. Every interval is therefore widened by the drift between runs.

use serde::Serialize;

use crate::model::Kernel;
use crate::{Estimate, histogram, percentile};

/// What an unchanged kernel usually drifts by, from one run on a GPU to the next.
pub(super) const GPU_DRIFT: f64 = 0.02;

/// Host times are a whole process's, on cores that others share.
const HOST_DRIFT: f64 = 0.10;

/// What kernels of a few microseconds drift by, where that is more than the share above.
pub(super) const SHORT_KERNEL_DRIFT_NS: f64 = 200.0;

/// What a busy machine adds to a short process: a few of the scheduler's time slices.
const SHORT_PROGRAM_DRIFT_NS: f64 = 10e6;

/// Entries do unlike amounts of work where the 90th percentile is this many times the 10th.
const MIXED: f64 = 1.5;

/// Fewer entries than this cannot show that they are mixed.
const FEWEST_MIXED: u64 = 10;

/// Of very many entries, each step then stands for 1%, which is about the histogram's own grain.
const MOST_QUANTILES: u64 = 100;

/// Which time of an entry is compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    #[default]
    Median,
    /// For a kernel that runs on several sizes, as in multigrid: its median is blind to most of them.
    Mean,
}

pub(super) struct Times {
    pub old_ns: Option<u64>,
    pub new_ns: Option<u64>,
    pub basis: Basis,
    pub ratio: Option<Estimate>,
}

pub(super) fn times(old: &[&Kernel], new: &[&Kernel], host: bool) -> Times {
    let drift = |time_ns: f64| match host {
        true => HOST_DRIFT.max(SHORT_PROGRAM_DRIFT_NS / time_ns),
        false => GPU_DRIFT.max(SHORT_KERNEL_DRIFT_NS / time_ns),
    };
    let widen = |ratio: Estimate, time_ns: f64| Estimate {
        value: ratio.value,
        low: ratio.low / (1.0 + drift(time_ns)),
        high: ratio.high * (1.0 + drift(time_ns)),
    };
    if let ([old], [new]) = (old, new)
        && let Some((before, after, ratio)) = mixed(old, new)
    {
        let (old_ns, new_ns) = (Some(before.round() as u64), Some(after.round() as u64));
        return Times { old_ns, new_ns, basis: Basis::Mean, ratio: Some(widen(ratio, before)) };
    }
    let medians = |from_baseline: bool| {
        let (before, after) = (total(old, from_baseline, host), total(new, from_baseline, host));
        let ratio = before.zip(after).and_then(|(old, new)| Some(widen(new.over(old)?, old.value)));
        let rounded = |time: Option<Estimate>| time.map(|time| time.value.round() as u64);
        Times { old_ns: rounded(before), new_ns: rounded(after), basis: Basis::Median, ratio }
    };
    // A replayed time is biased against one from a plain run; the histogram is always from one.
    let all = || old.iter().chain(new);
    if all().zip(all().skip(1)).any(|(a, b)| a.baseline.evidence != b.baseline.evidence) {
        return medians(false);
    }
    // A baseline's samples are of some entries only, and a change may lie in the others.
    let partial = all().any(|k| count(&k.histogram) > k.baseline.samples_ns.len() as u64);
    let size = |times: &Times| times.ratio.map_or(-1.0, |ratio| ratio.value.ln().abs());
    let (sampled, whole) = (medians(true), medians(false));
    if partial && size(&whole) > size(&sampled) { whole } else { sampled }
}

/// The time of all parts for one entry to the part that is entered most.
fn total(parts: &[&Kernel], from_baseline: bool, host: bool) -> Option<Estimate> {
    // On the host every kernel's time is already the whole program's.
    let parts = if host { parts.get(..1)? } else { parts };
    let most = parts.iter().map(|kernel| kernel.entries.max(1)).max()? as f64;
    parts.iter().try_fold(Estimate { value: 0.0, low: 0.0, high: 0.0 }, |sum, kernel| {
        let (time, weight) = (median(kernel, from_baseline)?, kernel.entries.max(1) as f64 / most);
        Some(Estimate {
            value: sum.value + time.value * weight,
            low: sum.low + time.low * weight,
            high: sum.high + time.high * weight,
        })
    })
}

fn median(kernel: &Kernel, from_baseline: bool) -> Option<Estimate> {
    let baseline = &kernel.baseline;
    let (mut times, stated) = match (from_baseline, baseline.samples_ns.as_slice()) {
        (false, _) if !kernel.histogram.is_empty() => (kernel.histogram.clone(), None),
        (_, []) => (kernel.histogram.clone(), baseline.time_ns),
        (_, samples) => (histogram(samples), baseline.time_ns),
    };
    let Some(sampled) = Estimate::median_of(&times).filter(|time| time.value > 0.0) else {
        return stated.map(|time| time as f64).map(|value| Estimate {
            value,
            low: value,
            high: value,
        });
    };
    // The first launch is cold, and among a few samples it would set the interval by itself.
    if count(&times) >= 3
        && let Some((_, slowest @ 1..)) = times.last_mut()
    {
        *slowest -= 1;
    }
    let high =
        Estimate::median_of(&times).map_or(sampled.high, |warm| warm.high.max(sampled.value));
    // The samples may be only some of those behind the stated time, so they give just the spread.
    let scale = stated.map_or(1.0, |time| time as f64 / sampled.value);
    Some(Estimate { value: sampled.value * scale, low: sampled.low * scale, high: high * scale })
}

fn count(times: &[(u64, u64)]) -> u64 {
    times.iter().fold(0, |sum, &(_, count)| sum.saturating_add(count))
}

/// Both mean times and their ratio, where the same mix of unlike entries ran in both. Equal
/// quantiles are paired, so the mix itself adds nothing to the interval.
fn mixed(old: &Kernel, new: &Kernel) -> Option<(f64, f64, Estimate)> {
    let entries = count(&old.histogram);
    let is_mixed = |kernel: &Kernel| {
        let [low, high] = [0.1, 0.9].map(|share| percentile(&kernel.histogram, share).unwrap_or(0));
        low > 0 && high as f64 >= low as f64 * MIXED
    };
    if entries < FEWEST_MIXED
        || entries != count(&new.histogram)
        || !is_mixed(old)
        || !is_mixed(new)
    {
        return None;
    }
    let steps = entries.min(MOST_QUANTILES);
    // The top step is left out, with the cold first launch in it.
    let quantiles = |kernel: &Kernel| -> Option<Vec<f64>> {
        let shares = (0..steps - 1).map(|step| (step as f64 + 0.5) / steps as f64);
        shares.map(|share| percentile(&kernel.histogram, share).map(|time| time as f64)).collect()
    };
    let (before, after) = (quantiles(old)?, quantiles(new)?);
    let (old_sum, new_sum) = (before.iter().sum::<f64>(), after.iter().sum::<f64>());
    let value = new_sum / old_sum;
    let squares = before.iter().zip(&after).map(|(old, new)| (new - value * old).powi(2));
    let reach = 2.0 * squares.sum::<f64>().sqrt() / old_sum;
    let ratio = Estimate { value, low: (value - reach).max(0.0), high: value + reach };
    Some((old_sum / before.len() as f64, new_sum / after.len() as f64, ratio))
}
