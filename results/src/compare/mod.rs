//! Compares the program as written in one report with the program as written in a later one.

mod changes;
mod matching;
mod program;
mod statement;
mod text;
mod timing;
mod trend;
mod written;

use serde::Serialize;

pub use changes::Change;
pub use program::{Total, TotalComparison};
pub use timing::Basis;
pub use trend::{Break, KernelTrend, TotalTrend, Trend, trend};
pub(crate) use written::kernels_as_written;

use crate::model::{Kernel, Report, Status};
use crate::{Estimate, sanitize};

/// Well above the 1 to 3% by which an unchanged program drifts between runs, and well below 10%.
pub const DEFAULT_THRESHOLD: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The smallest change in time that matters, as a share.
    pub threshold: f64,
    /// Judge times from different devices too, which are otherwise inconclusive.
    pub across_devices: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { threshold: DEFAULT_THRESHOLD, across_devices: false }
    }
}

/// Why two reports cannot be compared at all.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CompareError {
    #[error("one holds host times and the other GPU times; make both with the same --device")]
    HostAndGpu,
    #[error(
        "they have no timed kernel in common; check that both are finished runs of one program"
    )]
    NothingInCommon,
    #[error("a comparison needs at least two reports")]
    TooFew,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    /// Beyond the threshold, and the interval leaves out 1.
    Faster,
    Slower,
    /// The whole interval is within the threshold.
    Same,
    Inconclusive,
    /// Only the new report has the kernel.
    Added,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// Some kernel or total is slower.
    pub regression: bool,
    pub threshold: f64,
    /// The times are the CPU's.
    pub host: bool,
    pub warnings: Vec<String>,
    /// What differs for the whole run.
    pub changes: Vec<Change>,
    /// The whole program's totals, as far as both reports have them.
    pub program: Vec<TotalComparison>,
    /// In the new report's order, with removed kernels last.
    pub kernels: Vec<KernelComparison>,
}

/// One kernel, or all the parts of one that was split or merged.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelComparison {
    /// Of the first new kernel, or of the old one if it was removed.
    pub id: String,
    pub file: String,
    pub verdict: Judgement,
    pub old: Vec<Place>,
    pub new: Vec<Place>,
    /// For one entry, summed over the parts.
    pub old_ns: Option<u64>,
    pub new_ns: Option<u64>,
    pub basis: Basis,
    /// New over old. The interval allows for drift between runs.
    pub ratio: Option<Estimate>,
    pub changes: Vec<Change>,
}

/// A kernel in its report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    pub index: usize,
    pub id: String,
    pub file: String,
    pub line: u32,
}

/// Judges the totals and each kernel's baseline. Kernels are followed through moves, splits and merges.
pub fn compare(old: &Report, new: &Report, options: Options) -> Result<Comparison, CompareError> {
    if old.is_host() != new.is_host() {
        return Err(CompareError::HostAndGpu);
    }
    let judged = options.across_devices || old.run.device.name == new.run.device.name;
    let shared = program::was_kept_waiting(old, new);
    let threshold = (judged && !shared).then_some(options.threshold);
    let (before, after) = (kernels_as_written(old), kernels_as_written(new));
    let kernels: Vec<KernelComparison> = matching::match_kernels(&before, &after)
        .iter()
        .map(|group| compare_group(&before, &after, group, new.is_host(), threshold))
        .collect();
    if kernels.iter().all(|kernel| kernel.ratio.is_none()) {
        return Err(CompareError::NothingInCommon);
    }
    let program = program::totals(old, new, judged.then_some(options.threshold));
    let verdicts = kernels.iter().map(|it| it.verdict).chain(program.iter().map(|it| it.verdict));
    Ok(Comparison {
        regression: verdicts.into_iter().any(|verdict| verdict == Judgement::Slower),
        threshold: options.threshold,
        host: new.is_host(),
        warnings: warnings(old, new, judged),
        changes: changes::of_runs(&old.run, &new.run),
        program,
        kernels,
    })
}

/// With no threshold, nothing is judged.
fn compare_group(
    old: &[Kernel],
    new: &[Kernel],
    group: &matching::Group,
    host: bool,
    threshold: Option<f64>,
) -> KernelComparison {
    let before: Vec<&Kernel> = group.old.iter().map(|&index| &old[index]).collect();
    let after: Vec<&Kernel> = group.new.iter().map(|&index| &new[index]).collect();
    let times = timing::times(&before, &after, host);
    let verdict = match (times.ratio, threshold) {
        _ if before.is_empty() => Judgement::Added,
        _ if after.is_empty() => Judgement::Removed,
        (Some(ratio), Some(threshold)) => judge(ratio, threshold),
        _ => Judgement::Inconclusive,
    };
    let places = |indices: &[usize], kernels: &[&Kernel]| -> Vec<Place> {
        let place = |(&index, kernel): (&usize, &&Kernel)| Place {
            index,
            id: sanitize(&kernel.id),
            file: sanitize(&kernel.file),
            line: kernel.line,
        };
        indices.iter().zip(kernels).map(place).collect()
    };
    let (old, new) = (places(&group.old, &before), places(&group.new, &after));
    let named = new.first().or(old.first());
    KernelComparison {
        id: named.map(|place| place.id.clone()).unwrap_or_default(),
        file: named.map(|place| place.file.clone()).unwrap_or_default(),
        verdict,
        old,
        new,
        old_ns: times.old_ns,
        new_ns: times.new_ns,
        basis: times.basis,
        ratio: times.ratio,
        changes: changes::of_kernels(&before, &after),
    }
}

fn judge(ratio: Estimate, threshold: f64) -> Judgement {
    let (floor, limit) = (1.0 / (1.0 + threshold), 1.0 + threshold);
    if ratio.value > limit && ratio.low > 1.0 {
        Judgement::Slower
    } else if ratio.value < floor && ratio.high < 1.0 {
        Judgement::Faster
    } else if floor <= ratio.low && ratio.high <= limit {
        Judgement::Same
    } else {
        Judgement::Inconclusive
    }
}

fn warnings(old: &Report, new: &Report, judged: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    let (before, after) = (&old.run.device.name, &new.run.device.name);
    if before != after {
        let devices = if new.is_host() { "CPUs" } else { "GPUs" };
        let effect = match judged {
            true => "a change may be the device's",
            false => "no kernel is judged; --across-devices judges them anyway",
        };
        warnings.push(format!("different {devices} ({before}, then {after}), so {effect}"));
    }
    if new.is_host() {
        warnings.push("these are host times, which say nothing about a GPU".to_owned());
    }
    if old.run.run_command != new.run.run_command {
        warnings.push("the run command differs, so the input may too".to_owned());
    }
    if program::was_kept_waiting(old, new) {
        let why = "another process had the GPU for part of the new run, so no time is judged";
        warnings.push(why.to_owned());
    }
    if old.status != Status::Done || new.status != Status::Done {
        warnings.push("a run did not finish, so kernels may be missing".to_owned());
    }
    if [old, new].iter().flat_map(|report| &report.program).any(|program| program.partial) {
        warnings.push("a program was ended early, so its totals are not judged".to_owned());
    }
    warnings.iter().map(|warning| sanitize(warning)).collect()
}
