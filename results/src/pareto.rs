//! The Pareto front of one kernel, kept current as variants come and are measured again.

use std::collections::{BTreeSet, HashMap};

use crate::model::{Objective, Variant};

impl Objective {
    pub const ALL: [Self; 5] =
        [Self::Time, Self::Registers, Self::Occupancy, Self::LocalMemory, Self::Difference];

    /// The variant's value, where it was measured.
    pub fn of(self, variant: &Variant) -> Option<f64> {
        match self {
            Self::Time => variant.time_ns.map(|time| time as f64),
            Self::Registers => variant.registers.map(f64::from),
            Self::Occupancy => variant.occupancy,
            Self::LocalMemory => variant.local_bytes().map(f64::from),
            Self::Difference => match variant.difference {
                Some(difference) => Some(difference.relative),
                None => variant.outcome.is_correct().then_some(0.0),
            },
        }
    }

    /// Less is better, and a value that is missing is the worst.
    fn cost(self, variant: &Variant) -> f64 {
        match self.of(variant).filter(|value| !value.is_nan()) {
            Some(value) if self == Self::Occupancy => -value,
            Some(value) => value,
            None => f64::INFINITY,
        }
    }
}

/// A time, and an index into the kernel's variants.
type TimedVariant = (u64, usize);

/// One for each of [`Objective::ALL`]; 0 for those that are not asked for.
type Costs = [f64; 5];

/// The bits of every cost but time.
type Cell = [u64; 4];

/// Only the fastest variant of a cell can be on the front. Cells are few, so a member that leaves
/// is replaced without a look at every variant.
#[derive(Clone, Debug)]
pub(crate) struct Front {
    objectives: Vec<Objective>,
    cells: HashMap<Cell, BTreeSet<TimedVariant>>,
    /// Fastest first. Of variants that are equal in every objective, only one is here.
    members: Vec<(TimedVariant, Costs)>,
}

impl Front {
    pub fn new(objectives: &[Objective]) -> Self {
        let objectives = if objectives.is_empty() { &[Objective::Time] } else { objectives };
        Self { objectives: objectives.to_vec(), cells: HashMap::new(), members: Vec::new() }
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|&((_, index), _)| index)
    }

    /// Returns whether the front changed.
    pub fn insert(&mut self, index: usize, variant: &Variant) -> bool {
        let Some(time) = variant.correct_time_ns() else { return false };
        let costs = self.costs(variant);
        self.cells.entry(cell(costs)).or_default().insert((time, index));
        self.offer((time, index), costs)
    }

    /// Returns whether the front changed.
    pub fn remove(&mut self, index: usize, variant: &Variant) -> bool {
        let Some(time) = variant.correct_time_ns() else { return false };
        let key = cell(self.costs(variant));
        if let Some(entries) = self.cells.get_mut(&key) {
            entries.remove(&(time, index));
        }
        if self.members().all(|member| member != index) {
            return false;
        }
        let timed = self.objectives.contains(&Objective::Time);
        let heads = self.cells.iter().filter_map(|(key, entries)| Some((*entries.first()?, *key)));
        let heads: Vec<(TimedVariant, Cell)> = heads.collect();
        self.members.clear();
        for (entry, key) in heads {
            let [a, b, c, d] = key.map(f64::from_bits);
            self.offer(entry, [if timed { entry.0 as f64 } else { 0.0 }, a, b, c, d]);
        }
        true
    }

    fn costs(&self, variant: &Variant) -> Costs {
        Objective::ALL.map(|o| if self.objectives.contains(&o) { o.cost(variant) } else { 0.0 })
    }

    fn offer(&mut self, entry: TimedVariant, costs: Costs) -> bool {
        let new = (entry, costs);
        if self.members.iter().any(|member| displaces(member, &new)) {
            return false;
        }
        self.members.retain(|member| !displaces(&new, member));
        let at = self.members.partition_point(|member| member.0 < entry);
        self.members.insert(at, new);
        true
    }
}

fn cell([_, others @ ..]: Costs) -> Cell {
    others.map(f64::to_bits)
}

fn displaces(a: &(TimedVariant, Costs), b: &(TimedVariant, Costs)) -> bool {
    a.1.iter().zip(&b.1).all(|(a, b)| a <= b) && (a.1 != b.1 || a.0 < b.0)
}
