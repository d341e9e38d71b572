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

    fn value(self, share: f64) -> f64 {
        match self.log {
            true => self.low * (self.high / self.low).powf(share),
            false => self.low + (self.high - self.low) * share,
        }
    }

    /// About `wanted` cells out of `cells`, both ends among them, each with its own value's label.
    fn ticks(self, cells: u16, wanted: u16, label: &dyn Fn(f64) -> String) -> Vec<(u16, String)> {
        let last = f64::from(cells.saturating_sub(1));
        if self.low == self.high || cells < 2 {
            return vec![((last / 2.0).round() as u16, label(self.low))];
        }
        let gaps = wanted.max(2) - 1;
        let cell = |tick: u16| (f64::from(tick) * last / f64::from(gaps)).round();
        let mut ticks: Vec<_> = (0..=gaps)
            .map(cell)
            .map(|cell| (cell as u16, label(self.value(cell / last))))
            .collect();
        ticks.dedup_by(|later, earlier| later.1 == earlier.1);
        ticks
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
        let rows = up.0.ticks(height, height.div_ceil(3).min(6), up.1);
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
        for (cell, label) in across.0.ticks(width, width / 14 + 1, across.1) {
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
