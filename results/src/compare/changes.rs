//! Names what differs between two runs, or two versions of a kernel.

use serde::Serialize;

use crate::model::{Kernel, Launch, Run};
use crate::words::format_decimal;
use crate::{format_bytes, format_count, format_percent, sanitize};

/// One thing that differs. All three are safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// Such as `compiler` or `registers`.
    pub what: &'static str,
    pub old: String,
    pub new: String,
}

#[derive(Default)]
struct Changes(Vec<Change>);

impl Changes {
    /// What either side does not know is no change.
    fn note<T: Copy>(
        &mut self,
        what: &'static str,
        both: [T; 2],
        show: impl Fn(T) -> Option<String>,
    ) {
        if let [Some(old), Some(new)] = both.map(show)
            && old != new
        {
            self.0.push(Change { what, old: sanitize(&old), new: sanitize(&new) });
        }
    }
}

fn known(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn short(hash: &str) -> Option<String> {
    known(&hash.chars().take(12).collect::<String>())
}

pub(super) fn of_runs(old: &Run, new: &Run) -> Vec<Change> {
    let (mut changes, both) = (Changes::default(), [old, new]);
    changes.note("device", both, |run| known(&run.device.name));
    changes.note("driver", both, |run| run.device.driver.clone());
    changes.note("CUDA version", both, |run| run.device.cuda.clone());
    changes.note("compiler", both, |run| known(&run.compiler));
    // Only the flags that differ, unless just their order does.
    let only = |a: &Run, b: &Run| -> Vec<String> {
        a.flags.iter().filter(|flag| !b.flags.contains(flag)).cloned().collect()
    };
    let differing = [only(old, new), only(new, old)];
    let flags = match differing.iter().all(Vec::is_empty) {
        true => [&old.flags, &new.flags],
        false => differing.each_ref(),
    };
    changes.note("flags", flags, |flags| known(&flags.join(" ")).or(known("none")));
    changes.note("build command", both, |run| run.build_command.clone());
    changes.note("run command", both, |run| known(&run.run_command));
    changes.note("source", both, |run| short(&run.source_hash));
    changes.note("commit", both, |run| short(run.commit.as_ref()?));
    changes.0
}

pub(super) fn of_kernels(old: &[&Kernel], new: &[&Kernel]) -> Vec<Change> {
    let (mut changes, both) = (Changes::default(), [old, new]);
    let place = match (old.len(), new.len()) {
        (0, _) | (_, 0) => return Vec::new(),
        (1, 1) => "moved",
        (1, _) => "split",
        (_, 1) => "merged",
        _ => "regrouped",
    };
    let one_file = old.iter().chain(new).all(|kernel| kernel.file == old[0].file);
    changes.note(place, both, |kernels| {
        each(kernels, |kernel| Some(if one_file { kernel.id.clone() } else { kernel.label() }))
    });
    changes.note("source", both, |kernels| {
        let text: Vec<u8> = kernels.iter().flat_map(|k| k.source_of(&k.baseline)).collect();
        let ink: Vec<u8> = text.into_iter().filter(|byte| !byte.is_ascii_whitespace()).collect();
        short(&blake3::hash(&ink).to_hex()).filter(|_| !ink.is_empty())
    });
    changes
        .note("toolchain", both, |k| known(&k[0].baseline.toolchain.describe()).or(known("own")));
    changes.note("launch shape", both, |kernels| {
        launches(kernels, |l| format!("{}×{}×{}", l.gangs, l.workers, l.vector_length))
    });
    changes.note("registers", both, |kernels| {
        kernels.iter().filter_map(|kernel| kernel.baseline.registers).max().map(|n| n.to_string())
    });
    changes.note("occupancy", both, |k| each(k, |k| k.baseline.occupancy.map(format_percent)));
    changes.note("shared memory", both, |k| launches(k, |l| format_bytes(l.shared_bytes.into())));
    changes.note("local memory", both, |k| launches(k, |l| format_bytes(l.local_bytes.into())));
    changes.note("sectors a load", both, |kernels| {
        let sectors = |k: &Kernel| k.baseline.counters.as_ref()?.load_sectors_per_request;
        each(kernels, |kernel| sectors(kernel).map(|sectors| format_decimal(sectors.round())))
    });
    changes.note("entries", both, |k| each(k, |kernel| Some(format_count(kernel.entries))));
    changes.note("copies", both, |kernels| {
        Some(format_count(kernels.iter().fold(0, |sum, k| k.transfers.count.saturating_add(sum))))
    });
    changes.0
}

/// A value for each part, or just one where neighbours agree.
fn each(kernels: &[&Kernel], show: impl Fn(&Kernel) -> Option<String>) -> Option<String> {
    let mut values: Vec<String> =
        kernels.iter().map(|kernel| show(kernel)).collect::<Option<_>>()?;
    values.dedup();
    Some(values.join(" + "))
}

fn launches(kernels: &[&Kernel], show: impl Fn(&Launch) -> String) -> Option<String> {
    each(kernels, |kernel| {
        let mut values: Vec<String> = kernel.baseline.launches.iter().map(&show).collect();
        values.dedup();
        known(&values.join(" + "))
    })
}
