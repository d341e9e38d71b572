//! Each set of toolchain settings at its best.

use std::collections::{BTreeMap, HashMap};

use super::VariantFacts;

#[derive(Clone, Copy, Debug)]
pub struct ToolchainRow {
    /// The fastest correct variant with these settings, or else the first that failed.
    pub variant: usize,
    pub tried: usize,
    /// The same schedule with the project's own settings, which is the fair comparison.
    pub reference: Option<usize>,
}

/// The project's own settings first, then the others from the fastest. The first row has the
/// schedule of the second, so that its time is the one to beat.
pub fn toolchain_rows(facts: &VariantFacts) -> Vec<ToolchainRow> {
    let time = |at: usize| facts.points[at].correct_time().unwrap_or(f64::INFINITY);
    let mut groups: BTreeMap<u32, ToolchainRow> = BTreeMap::new();
    for (variant, point) in facts.points.iter().enumerate() {
        let first = ToolchainRow { variant, tried: 0, reference: None };
        let row = groups.entry(point.toolchain).or_insert(first);
        row.tried += 1;
        if time(variant) < time(row.variant) {
            row.variant = variant;
        }
    }
    let mut rows: Vec<ToolchainRow> = groups.into_values().collect();
    let schedule = |row: &ToolchainRow| facts.points[row.variant].schedule;
    let mut references: HashMap<u64, Option<usize>> =
        rows.iter().map(|row| (schedule(row), None)).collect();
    for (at, point) in facts.points.iter().enumerate().filter(|(_, point)| point.toolchain == 0) {
        references.entry(point.schedule).and_modify(|reference| *reference = Some(at));
    }
    for row in &mut rows {
        row.reference = references[&schedule(row)].filter(|&at| at != row.variant);
    }
    let is_other = |row: &ToolchainRow| facts.points[row.variant].toolchain != 0;
    rows.sort_by(|a, b| {
        is_other(a).cmp(&is_other(b)).then(time(a.variant).total_cmp(&time(b.variant)))
    });
    if let [own, ToolchainRow { reference: Some(reference), .. }, ..] = &mut rows[..]
        && !is_other(own)
    {
        (own.variant, own.reference) = (*reference, None);
    }
    rows
}
