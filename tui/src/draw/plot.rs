//! Axes, and the place of a value between them.

use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::{Pen, paint, theme};

/// A range this many times its least value is shown in logarithms.
const LOG_FROM: f64 = 4.0;

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    pub log: bool,
}

impl Scale {
    /// The scale that just holds `values`; `None` if there are none.
    pub fn spanning(values: impl Iterator<Item = f64>, may_be_log: bool) -> Option<Self> {
        let ends = values.map(|value| (value, value));
        let (low, high) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        Some(Self { low, high, log: may_be_log && low > 0.0 && high >= LOG_FROM * low })
    }

    pub fn holds(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// From 0 at the low end to 1 at the high. A scale of one value has it in the middle.
    pub fn share(self, value: f64) -> f64 {
        let share = match self.log {
            true => (value / self.low).ln() / (self.high / self.low).ln(),
            false => (value - self.low) / (self.high - self.low),
        };
        if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) }
    }

    /// Labels for at most `most` round values, each with the one of `cells` that it falls in.
    fn ticks(self, cells: u16, most: u16, label: &dyn Fn(f64) -> String) -> Vec<(u16, String)> {
        let most = usize::from(most.max(2));
        let mut values = if self.log { self.decades(most) } else { self.multiples(most) };
        if values.len() < 2 {
            values = vec![self.low, self.high];
        }
        let cell = |value| (self.share(value) * f64::from(cells - 1)).round() as u16;
        let mut ticks: Vec<_> =
            values.into_iter().map(|value| (cell(value), label(value))).collect();
        ticks.dedup_by(|later, earlier| later.0 == earlier.0 || later.1 == earlier.1);
        ticks
    }

    /// The multiples of the least round step that gives no more than `most`.
    fn multiples(self, most: usize) -> Vec<f64> {
        let counts = self.high > 1.0 && self.low.fract() == 0.0 && self.high.fract() == 0.0;
        let unit = 10f64.powf(((self.high - self.low) / most as f64).log10().floor());
        let unit = if counts { unit.max(1.0) } else { unit };
        let within = |step: f64| -> Vec<f64> {
            let first = (self.low / step).ceil();
            let values = (0..=most).map(|index| (first + index as f64) * step);
            values.filter(|&value| self.holds(value)).collect()
        };
        let mut choices = [1.0, 2.0, 5.0, 10.0, 20.0].into_iter().map(|times| within(times * unit));
        choices.find(|values| values.len() <= most).unwrap_or_default()
    }

    /// Round values in each power of ten, or every so many powers, no more than `most`.
    fn decades(self, most: usize) -> Vec<f64> {
        let powers = self.low.log10().floor() as i32..=self.high.log10().ceil() as i32;
        let within = |digits: &[f64]| -> Vec<f64> {
            let values = powers.clone().flat_map(|p| digits.iter().map(move |d| d * 10f64.powi(p)));
            values.filter(|&value| self.holds(value)).collect()
        };
        let mut choices = [within(&[1.0, 2.0, 5.0]), within(&[1.0, 3.0])].into_iter();
        choices.find(|values| values.len() <= most).unwrap_or_else(|| {
            let tens = within(&[1.0]);
            tens.iter().copied().step_by(tens.len().div_ceil(most).max(1)).collect()
        })
    }
}

/// A scale, and how to write a value of it.
pub type Axis<'a> = (Scale, &'a dyn Fn(f64) -> String);

pub struct Plot {
    /// Between the axes.
    pub area: Rect,
    across: Scale,
    up: Scale,
}

impl Plot {
    /// Draws the axes along the left and the bottom of `area`; `None` if that leaves no room.
    pub fn new(pen: &mut Pen, area: Rect, across: Axis, up: Axis) -> Option<Self> {
        let height = area.height.checked_sub(2).filter(|&height| height >= 2)?;
        let rows = up.0.ticks(height, (height / 2 + 1).min(8), up.1);
        let margin = rows.iter().map(|(_, label)| label.chars().count() as u16).max()? + 1;
        let width = area.width.checked_sub(margin).filter(|&width| width >= 8)?;
        let inside = Rect { x: area.x + margin, width, height, ..area };

        let (left, bottom) = (inside.x - 1, inside.bottom());
        (inside.y..bottom).for_each(|y| pen.glyph(Position::new(left, y), '│', theme::FAINT));
        (left..inside.right()).for_each(|x| pen.glyph(Position::new(x, bottom), '─', theme::FAINT));
        pen.glyph(Position::new(left, bottom), '└', theme::FAINT);
        for (cell, label) in rows {
            let row = height - 1 - cell;
            let label = Line::from(paint(label, theme::DIM)).right_aligned();
            pen.line(Rect { width: margin - 1, ..area }, row, label);
            pen.glyph(Position::new(left, inside.y + row), '┤', theme::FAINT);
        }
        let mut free_from = area.x;
        for (cell, label) in across.0.ticks(width, width / 10 + 1, across.1) {
            let length = label.chars().count() as u16;
            let centred = (inside.x + cell).saturating_sub(length / 2);
            let x = centred.min(area.right().saturating_sub(length));
            if x >= free_from {
                pen.glyph(Position::new(inside.x + cell, bottom), '┬', theme::FAINT);
                pen.line(Rect { x, width: length, ..area }, height + 1, paint(label, theme::DIM));
                free_from = x + length + 1;
            }
        }
        Some(Self { area: inside, across: across.0, up: up.0 })
    }

    /// Counted from the plot's left.
    pub fn column(&self, value: f64) -> u16 {
        (self.across.share(value) * f64::from(self.area.width - 1)).round() as u16
    }

    pub fn place(&self, across: f64, up: f64) -> Position {
        let rise = (self.up.share(up) * f64::from(self.area.height - 1)).round() as u16;
        Position::new(self.area.x + self.column(across), self.area.bottom() - 1 - rise)
    }
}
