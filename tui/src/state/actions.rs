//! The changes that keys and clicks make to the state.

use super::{App, Control, Overlay, Pace, Request, View};
use crate::analysis::{Filter, Measure, Subset, importance, toolchain_rows};

impl App {
    pub(super) fn show(&mut self, view: View) {
        (self.view, self.scroll) = (view, 0);
    }

    pub(super) fn go_in(&mut self) {
        match self.view {
            View::Overview => self.show(View::Variants),
            View::Variants | View::Space | View::Toolchain => self.show(View::Detail),
            View::Detail => self.show(View::Source),
            View::Source | View::Run | View::Timeline | View::Patch => {}
        }
    }

    pub(super) fn go_back(&mut self) {
        let filtered = !self.filter.text.is_empty() || self.filter.subset != Subset::All;
        match self.view {
            View::Source => self.show(View::Detail),
            View::Detail => self.show(View::Variants),
            View::Overview | View::Variants if filtered => {
                self.edit_filter(|filter| *filter = Filter::default());
            }
            _ => self.show(View::Overview),
        }
    }

    /// Moves down whatever the view lists, or up for a negative count.
    pub(super) fn step(&mut self, count: isize) {
        match self.view {
            View::Patch => self.step_change(count),
            View::Overview => self.step_kernel(count),
            View::Variants | View::Detail => self.step_variant(count),
            View::Source | View::Run | View::Timeline => self.scroll_by(count),
            View::Space => self.step_cell(0, count.signum()),
            View::Toolchain => self.step_through(count, |app| {
                let rows = toolchain_rows(app.focus()?.facts);
                Some(rows.iter().map(|row| row.variant).collect())
            }),
        }
    }

    pub(super) fn step_sideways(&mut self, count: isize) {
        match self.view {
            View::Space => self.step_cell(count, 0),
            View::Timeline => self.step_moment(count),
            _ => self.step_through(count, |app| Some(app.focus()?.front)),
        }
    }

    pub(super) fn page(&mut self, count: isize) {
        if matches!(self.view, View::Detail | View::Patch) {
            self.scroll_by(count)
        } else {
            self.step(count)
        }
    }

    pub(super) fn scroll_by(&mut self, lines: isize) {
        let limit = self.surface.scroll_limit;
        self.scroll = self.scroll.min(limit).saturating_add_signed(lines).min(limit);
    }

    pub(super) fn step_kernel(&mut self, count: isize) {
        let last = self.report().kernels.len().saturating_sub(1);
        self.select_kernel(self.kernel_index().saturating_add_signed(count).min(last));
    }

    pub(super) fn select_kernel(&mut self, index: usize) {
        if index >= self.report().kernels.len() {
            return;
        }
        if index != self.kernel_index() {
            (self.variant, self.heat, self.rows, self.scroll) = (None, None, None, 0);
        }
        self.kernel = Some(index);
    }

    pub(super) fn step_variant(&mut self, count: isize) {
        self.step_through(count, |app| app.rows.clone());
    }

    /// A second click on a variant opens it.
    pub(super) fn click_variant(&mut self, position: usize) {
        if self.variant == Some(position) {
            self.show(View::Detail);
        } else {
            self.select_variant(position);
        }
    }

    /// From a variant that is not in the list, any step lands on the first.
    fn step_through(&mut self, count: isize, list: impl Fn(&Self) -> Option<Vec<usize>>) {
        let (Some(focus), Some(list)) = (self.focus(), list(self)) else { return };
        let from = list.iter().position(|&at| Some(at) == focus.selected);
        let to = from.map_or(0, |from| from.saturating_add_signed(count));
        if let Some(&position) = list.get(to).or(list.last()) {
            self.select_variant(position);
        }
    }

    fn step_cell(&mut self, right: isize, down: isize) {
        let next = self.focus().and_then(|focus| {
            focus.heat_map(&importance(focus.facts))?.neighbour(focus.selected?, right, down)
        });
        if let Some(position) = next {
            self.select_variant(position);
        }
    }

    fn select_variant(&mut self, position: usize) {
        // A click can come from a frame that showed another kernel.
        if self.focus().is_some_and(|focus| position < focus.facts.points.len()) {
            (self.kernel, self.variant) = (Some(self.kernel_index()), Some(position));
            self.scroll = 0;
        }
    }

    /// Gives one axis of the plot or the heat map the next choice that the other does not have.
    pub(super) fn cycle_axis(&mut self, axis: usize) {
        let Some(focus) = self.focus() else { return };
        if self.view == View::Space {
            let ranking = importance(focus.facts);
            let Some(mut pair) = focus.heat_parameters(&ranking) else { return };
            let order = ranking.iter().map(|entry| entry.parameter);
            let mut later = order.clone().skip_while(|&index| index != pair[axis]).chain(order);
            match later.find(|index| !pair.contains(index)) {
                Some(next) => pair[axis] = next,
                None => pair.reverse(),
            }
            (self.kernel, self.heat) = (Some(focus.index), Some(pair));
        } else {
            let mut axes = focus.axes();
            match axes[axis].following().find(|&m| !axes.contains(&m) && focus.facts.has(m)) {
                Some(next) => axes[axis] = next,
                None => axes.reverse(),
            }
            self.axes = axes;
        }
    }

    /// Puts a parameter down the heat map's side, and the one that was there across.
    pub(super) fn map_parameter(&mut self, index: usize) {
        let Some(focus) = self.focus() else { return };
        if let Some([_, down]) = focus.heat_parameters(&importance(focus.facts))
            && down != index
            && index < focus.facts.parameters.len()
        {
            (self.kernel, self.heat) = (Some(focus.index), Some([down, index]));
        }
    }

    pub(super) fn cycle_sort(&mut self) {
        let next = self.focus().and_then(|f| self.sort.following().find(|&m| f.facts.has(m)));
        if let Some(measure) = next {
            self.sort_by(measure);
        }
    }

    /// Sorting by the same measure again reverses the order.
    pub(super) fn sort_by(&mut self, measure: Measure) {
        self.reversed = self.sort == measure && !self.reversed;
        (self.sort, self.rows) = (measure, None);
    }

    /// The selection moves to the first row if the new filter hides it.
    pub(super) fn edit_filter(&mut self, edit: impl FnOnce(&mut Filter)) {
        edit(&mut self.filter);
        self.rows = None;
        self.refresh();
        if self.focus().is_some_and(|focus| focus.selected_row().is_none()) {
            self.step_variant(0);
        }
    }

    pub(super) fn toggle_pause(&mut self) -> Option<Request> {
        let (pace, control) = match self.pace {
            _ if !self.is_running() => return None,
            Pace::Going => (Pace::Paused, Control::Pause),
            Pace::Paused => (Pace::Going, Control::Resume),
            Pace::Stopping => return None,
        };
        self.pace = pace;
        Some(Request::Control(control))
    }

    pub(super) fn stop(&mut self) -> Option<Request> {
        self.pace = Pace::Stopping;
        Some(Request::Control(Control::Stop))
    }

    pub(super) fn ask_to_apply(&mut self) {
        let Some(focus) = self.focus() else { return };
        let Some(position) = focus.selected else { return };
        let outcome = focus.variant().outcome;
        if self.is_running() {
            self.applied(Err("The run is still going. Wait for it, or stop it with S.".into()));
        } else if !outcome.is_correct() && focus.selected != focus.baseline {
            let outcome = outcome.describe();
            self.applied(Err(format!("Its outcome is \"{outcome}\". b selects the best variant.")));
        } else {
            self.overlay = Some(Overlay::Apply { kernel: focus.index, position });
        }
    }
}
