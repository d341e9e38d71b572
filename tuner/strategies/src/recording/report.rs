//! One kernel of an acctune report as a measured space.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use acctune_results::{BASELINE, Kernel, Toolchain, Value, Variant};
use acctune_spaces::{Cell, KernelSpace};

use super::{Recording, RecordingError};
use crate::strategy::Observation;

impl From<&Variant> for Observation {
    /// As first measured. Only the best few are timed again, in ways that the others never were.
    fn from(variant: &Variant) -> Self {
        let latest = variant.time_ns.filter(|_| variant.outcome.is_correct()).map(|it| it as f64);
        let first = variant.earlier_ns.values().next().map(|&time| time as f64);
        let scale = first.zip(latest).map_or(1.0, |(first, latest)| first / latest.max(1.0));
        Self {
            time: latest.map(|latest| first.unwrap_or(latest)),
            part_times: variant.launches.iter().map(|it| scale * it.time_ns as f64).collect(),
            registers: variant.registers,
            occupancy: variant.occupancy,
        }
    }
}

/// One variant for each schedule that was searched: not the baseline, nor a change of toolchain.
fn searched(kernel: &Kernel) -> Vec<&Variant> {
    let mut by_schedule: BTreeMap<_, &Variant> = BTreeMap::new();
    for variant in kernel.variants.iter().filter(|variant| variant.id != BASELINE) {
        let held = by_schedule.entry(&variant.schedule).or_insert(variant);
        if variant.toolchain == Toolchain::default() {
            *held = variant;
        }
    }
    by_schedule.into_values().collect()
}

impl Recording {
    /// The kernel's variants as a plain table of their parameters.
    pub fn of_kernel(kernel: &Kernel) -> Result<Self, RecordingError> {
        let variants = searched(kernel);
        let names: BTreeSet<&String> =
            variants.iter().flat_map(|variant| variant.schedule.keys()).collect();
        let names: Vec<String> = names.into_iter().cloned().collect();
        let cell = |value: Option<&Value>| match value {
            Some(Value::Number(number)) => Cell::Number(*number as f64),
            Some(Value::Word(word)) => Cell::Word(word.clone()),
            None => Cell::Number(1.0),
        };
        let rows = variants.into_iter().map(|variant| {
            (names.iter().map(|name| cell(variant.schedule.get(name))).collect(), variant.into())
        });
        Self::of_rows(&names, rows.collect())
    }

    /// The kernel's variants as the points of `space` that they are, so that strategies see the
    /// parts and priors that they see when tuning. `None` if a variant is not in `space`, or if not
    /// every combination of the parts' choices was measured.
    pub fn of_kernel_in(kernel: &Kernel, space: &KernelSpace) -> Option<Self> {
        let variants = searched(kernel);
        let schedules: Vec<_> = variants
            .iter()
            .map(|variant| space.schedule_named(&variant.schedule))
            .collect::<Option<_>>()?;
        let space = space.restricted(&schedules)?;
        let observations: HashMap<_, _> = (schedules.iter().zip(variants))
            .map(|(schedule, variant)| Some((space.point(schedule)?, variant.into())))
            .collect::<Option<_>>()?;
        if observations.len() as u64 != space.size() {
            return None;
        }
        Self::new(Arc::new(space), observations).ok()
    }
}
