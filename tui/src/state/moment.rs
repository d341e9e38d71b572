//! The place on the program's timeline that the user is looking at.

use std::ops::Range;

use acctune_results::Breakdown;

use super::App;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    /// An index into the timeline's steps.
    pub step: usize,
    /// Each column is one step, where otherwise the whole run fits the screen.
    pub zoomed: bool,
}

impl Moment {
    /// The steps that each column shows.
    pub fn columns(self, steps: usize, width: usize) -> Vec<Range<usize>> {
        if self.zoomed || steps <= width {
            let first = self.step.saturating_sub(width / 2).min(steps.saturating_sub(width));
            return (first..steps).take(width).map(|step| step..step + 1).collect();
        }
        (0..width).map(|column| column * steps / width..(column + 1) * steps / width).collect()
    }
}

impl App {
    pub(crate) fn breakdown(&self) -> Option<&Breakdown> {
        self.report().program.as_ref()?.breakdown.as_deref()
    }

    /// Moves by columns of the last frame.
    pub(super) fn step_moment(&mut self, count: isize) {
        let steps = self.breakdown().map_or(0, |it| it.timeline.steps.len());
        let columns = self.moment.columns(steps, self.surface.timeline_width);
        let here = columns.iter().position(|column| column.contains(&self.moment.step));
        if let Some(column) = columns.get(here.unwrap_or(0).saturating_add_signed(count)) {
            self.moment.step = column.start;
        }
    }
}
