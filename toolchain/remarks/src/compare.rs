//! What changed between two logs. Lines that only moved, and rewordings, are no change.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::log::{Log, RemarkedKernel, Resources, Timing, same_file, same_function};
use crate::remark::{Kind, Remark};

/// The changes to one kernel, or to what a function does outside its kernels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub file: Option<String>,
    pub function: String,
    /// The kernel's id in each log. Both are null for what lies outside the kernels.
    pub old_id: Option<String>,
    pub new_id: Option<String>,
    pub changes: Vec<Change>,
}

/// One thing that differs. A null side means that its log has no such thing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// Such as `registers`, `schedule`, `kept in registers` or `remark`.
    pub what: &'static str,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The differences, in the old log's order. Kernels that did not change are left out.
pub fn compare(old: &Log, new: &Log) -> Vec<Difference> {
    // One log may hold a build and the other a run, or both.
    let both = |has: fn(&Log) -> bool| has(old) && has(new);
    let compiled = both(|log| {
        log.formats.contains(&crate::Format::Minfo) || log.formats.contains(&crate::Format::OptInfo)
    });
    let mut differences = Vec::new();
    for (before, after) in pairs(&old.kernels, &new.kernels) {
        let Some(kernel) = after.or(before) else { continue };
        let id = |kernel: Option<&RemarkedKernel>| kernel.map(|kernel| kernel.id.clone());
        let changes = match before.zip(after) {
            Some((before, after)) => kernel_changes(before, after, compiled),
            None => vec![Change { what: "kernel", old: id(before), new: id(after) }],
        };
        let (file, function) = (kernel.file.clone(), kernel.function.clone());
        differences.push(Difference {
            file,
            function,
            old_id: id(before),
            new_id: id(after),
            changes,
        });
    }
    let mut seen: Vec<&Remark> = Vec::new();
    for first in
        old.remarks.iter().chain(&new.remarks).filter(|_| compiled || old.formats == new.formats)
    {
        let is_beside = |remark: &Remark| {
            same_function(&remark.function, &first.function)
                && same_file(remark.file.as_deref(), first.file.as_deref())
        };
        if !seen.iter().any(|remark| is_beside(remark)) {
            seen.push(first);
            let [before, after] = [old, new].map(|log| {
                log.remarks.iter().filter(|r| is_beside(r)).cloned().collect::<Vec<_>>()
            });
            let (file, function) = (first.file.clone(), first.function.clone());
            let changes = remark_changes(&before, &after);
            differences.push(Difference { file, function, old_id: None, new_id: None, changes });
        }
    }
    differences.retain(|difference| !difference.changes.is_empty());
    differences
}

/// A function's kernels pair by their order while their number is the same, and else by their line.
fn pairs<'a>(
    old: &'a [RemarkedKernel],
    new: &'a [RemarkedKernel],
) -> Vec<(Option<&'a RemarkedKernel>, Option<&'a RemarkedKernel>)> {
    let siblings = |all: &[RemarkedKernel], of: &RemarkedKernel| {
        let is_sibling = |kernel: &RemarkedKernel| {
            same_function(&kernel.function, &of.function)
                && same_file(kernel.file.as_deref(), of.file.as_deref())
        };
        let mut found: Vec<_> = (0..all.len()).filter(|&index| is_sibling(&all[index])).collect();
        found.sort_by_key(|&index| (all[index].line, &all[index].id));
        found
    };
    let mut unpaired: BTreeSet<_> = (0..new.len()).collect();
    let mut pairs = Vec::new();
    for (index, kernel) in old.iter().enumerate() {
        let (before, after) = (siblings(old, kernel), siblings(new, kernel));
        let partner = match before.len() == after.len() {
            true => before.iter().position(|&other| other == index).map(|rank| after[rank]),
            false => after.into_iter().find(|&other| new[other].id == kernel.id),
        };
        pairs.push((Some(kernel), partner.filter(|at| unpaired.remove(at)).map(|at| &new[at])));
    }
    pairs.extend(unpaired.into_iter().map(|index| (None, Some(&new[index]))));
    pairs
}

fn kernel_changes(old: &RemarkedKernel, new: &RemarkedKernel, compiled: bool) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut note = |what, [old, new]: [Option<String>; 2]| {
        if old.is_some() && new.is_some() && old != new {
            changes.push(Change { what, old, new });
        }
    };
    if let (Some(old), Some(new)) = (&old.timing, &new.timing) {
        let each = |timing: &Timing, total: Option<u64>| {
            Some(format!("{} us", total?.checked_div(timing.launches)? / 1000))
        };
        let both = [old, new];
        match old.total_ns.and(new.total_ns) {
            Some(_) => note("time a launch", both.map(|t| each(t, t.total_ns))),
            None => note("elapsed time a launch", both.map(|t| each(t, t.elapsed_ns))),
        }
        note("launches", both.map(|t| Some(t.launches.to_string())));
        note("grid", both.map(|t| Some(t.grid.clone())));
        note("block", both.map(|t| Some(t.block.clone())));
    }
    if let Some(both) = comparable(&old.resources, &new.resources) {
        let text = |number: Option<u32>| number.map(|number| number.to_string());
        note("compute capability", both.map(|r| Some(r.compute_capability.clone())));
        note("registers", both.map(|r| text(r.registers)));
        note("occupancy", both.map(|r| r.occupancy.map(|share| format!("{:.0}%", share * 100.0))));
        note("shared bytes", both.map(|r| text(r.shared_bytes)));
        note("local bytes", both.map(|r| text(r.local_bytes)));
        note("spill bytes", both.map(|r| text(r.spill_bytes)));
    }
    if compiled {
        let schedules = [old, new].map(|kernel| {
            let loops: Vec<_> = kernel.loops.iter().map(|each| each.schedule.as_str()).collect();
            // PGI 11 called gangs `parallel`.
            Some(if loops.is_empty() {
                "none".into()
            } else {
                loops.join(" > ").replace("parallel", "gang")
            })
        });
        note("schedule", schedules);
        changes.extend(remark_changes(&old.remarks, &new.remarks));
    }
    changes
}

/// Those for the last compute capability that both were compiled for, or else each one's last.
fn comparable<'a>(old: &'a [Resources], new: &'a [Resources]) -> Option<[&'a Resources; 2]> {
    let common = old.iter().rev().find_map(|old| {
        Some([old, new.iter().find(|new| new.compute_capability == old.compute_capability)?])
    });
    common.or(Some([old.last()?, new.last()?]))
}

const PLACEMENTS: [(Kind, &str); 4] = [
    (Kind::InRegisters, "kept in registers"),
    (Kind::InSharedMemory, "kept in shared memory"),
    (Kind::InLocalMemory, "kept in local memory"),
    (Kind::Strided, "accessed with a stride"),
];

fn remark_changes(old: &[Remark], new: &[Remark]) -> Vec<Change> {
    let mut changes = Vec::new();
    for (kind, what) in PLACEMENTS {
        let [before, after] = [old, new].map(|remarks| {
            let placed = remarks.iter().filter(|remark| remark.kind == kind);
            placed.flat_map(|remark| &remark.variables).map(String::as_str).collect::<BTreeSet<_>>()
        });
        let list = |names: Vec<&str>| (!names.is_empty()).then(|| names.join(", "));
        let lost = list(before.difference(&after).copied().collect());
        let gained = list(after.difference(&before).copied().collect());
        changes.extend(lost.map(|names| Change { what, old: Some(names), new: None }));
        changes.extend(gained.map(|names| Change { what, old: None, new: Some(names) }));
    }
    for text in only_in(old, new) {
        changes.push(Change { what: "remark", old: Some(text), new: None });
    }
    for text in only_in(new, old) {
        changes.push(Change { what: "remark", old: None, new: Some(text) });
    }
    changes
}

fn only_in(these: &[Remark], others: &[Remark]) -> Vec<String> {
    let mut known: BTreeSet<_> = others.iter().map(meaning).collect();
    let unplaced = these.iter().filter(|r| PLACEMENTS.iter().all(|(kind, _)| *kind != r.kind));
    unplaced.filter(|remark| known.insert(meaning(remark))).map(|r| r.text.clone()).collect()
}

/// A remark without the wording that changed from one release to the next.
fn meaning(remark: &Remark) -> (Kind, String) {
    let text = match remark.kind {
        Kind::Reduction => remark.variables.join(","),
        _ => remark.text.replace(" [if not already present]", "").replace("implicit ", ""),
    };
    (remark.kind, text.to_lowercase().replace('\'', ""))
}
