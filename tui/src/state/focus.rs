//! The kernel and the variant that the views are about.

use acctune_results::{BASELINE, Kernel, Variant};

use super::App;
use crate::analysis::{HeatMap, Importance, Measure, VariantFacts};

/// Variants are named by their positions in the kernel's `variants`.
pub(crate) struct Focus<'a> {
    pub app: &'a App,
    pub index: usize,
    pub kernel: &'a Kernel,
    pub facts: &'a VariantFacts,
    /// Fastest first.
    pub front: Vec<usize>,
    pub baseline: Option<usize>,
    pub best: Option<usize>,
    pub selected: Option<usize>,
    /// It has times from replay and from the whole program, which views must keep apart.
    pub both_times: bool,
}

impl App {
    /// `None` until a kernel is found.
    pub(crate) fn focus(&self) -> Option<Focus<'_>> {
        let index = self.kernel_index();
        let kernel = self.report().kernels.get(index)?;
        let position = |id: &str| self.ledger.position(index, id);
        let best = position(&kernel.best.id);
        Some(Focus {
            app: self,
            index,
            kernel,
            facts: &self.facts[index],
            front: kernel.pareto.iter().filter_map(|id| position(id)).collect(),
            baseline: position(BASELINE),
            best,
            selected: self.variant.or(best),
            both_times: !self.on_host() && kernel.has_both_times(),
        })
    }
}

impl<'a> Focus<'a> {
    pub fn variant(&self) -> &'a Variant {
        self.selected.map_or(&self.kernel.best, |at| &self.kernel.variants[at])
    }

    /// The name of the time that variants are plotted and sorted by.
    pub fn time_name(&self) -> &'static str {
        match (self.app.on_host(), self.both_times) {
            (true, _) => "host time",
            (false, true) => "replay time",
            (false, false) => "time",
        }
    }

    /// The variants that pass the filter, in the table's order, as of the last refresh.
    pub fn rows(&self) -> &'a [usize] {
        self.app.rows.as_deref().unwrap_or_default()
    }

    pub fn selected_row(&self) -> Option<usize> {
        self.rows().iter().position(|&at| Some(at) == self.selected)
    }

    /// The plot's axes, with a stand-in for any that this kernel has no values of.
    pub fn axes(&self) -> [Measure; 2] {
        let [across, up] = self.app.axes;
        let across = if self.facts.has(across) { across } else { Measure::Time };
        let stand_in = if across == Measure::Found { Measure::Time } else { Measure::Found };
        [across, if self.facts.has(up) && up != across { up } else { stand_in }]
    }

    /// The heat map's parameters, across and down; `None` until two have been varied.
    pub fn heat_parameters(&self, ranking: &[Importance]) -> Option<[usize; 2]> {
        let [first, second, ..] = ranking else { return None };
        // Rows have room for long names, and columns do not.
        let longest = |index: usize| {
            let parameter = &self.facts.parameters[index];
            let codes = 0..parameter.values.len() as u32;
            codes.map(|code| parameter.label(code).len()).max()
        };
        Some(self.app.heat.unwrap_or_else(|| {
            let mut pair = [second.parameter, first.parameter];
            pair.sort_by_key(|&index| longest(index));
            pair
        }))
    }

    pub fn heat_map(&self, ranking: &[Importance]) -> Option<HeatMap<'a>> {
        self.heat_parameters(ranking).map(|[across, down]| HeatMap::of(self.facts, across, down))
    }

    /// Failures come last and unmeasured values next to last, whichever way the table is sorted.
    pub(super) fn sorted_rows(&self) -> Vec<usize> {
        let (sort, sign) = (self.app.sort, if self.app.reversed { -1.0 } else { 1.0 });
        let key = |at: usize| {
            let point = &self.facts.points[at];
            let failed = !point.outcome.is_correct() && sort != Measure::Found;
            let cost = point.get(sort).map_or(f64::INFINITY, |value| sign * sort.cost(value));
            (failed, cost, point.get(Measure::Time).map_or(u64::MAX, |time| time as u64), at)
        };
        let kept = self.app.filter.select(self.kernel, self.facts, &self.front);
        let mut keys: Vec<_> = kept.into_iter().map(key).collect();
        keys.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then((a.2, a.3).cmp(&(b.2, b.3)))
        });
        keys.into_iter().map(|key| key.3).collect()
    }
}
