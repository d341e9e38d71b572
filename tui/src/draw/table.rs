//! Columns of text, of which the least needed give way on a narrow screen.

use ratatui::layout::{Alignment, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::{Pen, paint, theme};
use crate::state::Target;

/// Room for the pointer to the selected row.
const GUTTER: u16 = 2;

#[derive(Clone, Debug)]
pub struct Column {
    title: String,
    width: u16,
    alignment: Alignment,
    /// It takes the width that is left over.
    stretches: bool,
    /// The highest gives way first, and 0 never does.
    spare: u8,
    target: Option<Target>,
}

impl Column {
    pub fn text(title: impl Into<String>, width: u16) -> Self {
        let title: String = title.into();
        let width = width.max(title.chars().count() as u16);
        Self { title, width, alignment: Alignment::Left, stretches: false, spare: 0, target: None }
    }

    pub fn number(title: impl Into<String>, width: u16) -> Self {
        Self { alignment: Alignment::Right, ..Self::text(title, width) }
    }

    pub fn stretching(self) -> Self {
        Self { stretches: true, ..self }
    }

    pub fn spare(self, spare: u8) -> Self {
        Self { spare, ..self }
    }

    pub fn clickable(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }
}

pub struct Table {
    /// Below the titles.
    pub body: Rect,
    /// By column; `None` for one that gave way.
    places: Vec<Option<(Rect, Alignment)>>,
}

impl Table {
    /// Lays out the columns and draws their titles.
    pub fn new(pen: &mut Pen, area: Rect, columns: &[Column]) -> Self {
        let needed = |up_to: u8| -> u16 {
            let kept = columns.iter().filter(|column| column.spare <= up_to);
            (GUTTER + kept.map(|column| column.width + 1).sum::<u16>()).saturating_sub(1)
        };
        let levels = columns.iter().map(|column| column.spare);
        let level = levels.filter(|&level| needed(level) <= area.width).max().unwrap_or(0);
        let left_over = area.width.saturating_sub(needed(level));

        let body = Rect { y: area.y + 1, height: area.height.saturating_sub(1), ..area };
        let mut x = area.x + GUTTER;
        let mut places = Vec::new();
        for column in columns {
            if column.spare > level {
                places.push(None);
                continue;
            }
            let wanted = column.width + if column.stretches { left_over } else { 0 };
            let width = wanted.min(area.right().saturating_sub(x));
            let head = Rect { x, width, height: area.height.min(1), ..area };
            let title = Line::from(paint(&column.title, theme::DIM).bold());
            pen.line(head, 0, title.alignment(column.alignment));
            column.target.into_iter().for_each(|target| pen.target(head, target));
            places.push(Some((Rect { x, width, ..body }, column.alignment)));
            x = x.saturating_add(width + 1);
        }
        Self { body, places }
    }

    pub fn width_of(&self, column: usize) -> u16 {
        self.places[column].map_or(0, |(place, _)| place.width)
    }

    /// `cells` has one entry for every column, shown or not.
    pub fn row(&self, pen: &mut Pen, row: u16, cells: Vec<Line<'static>>) {
        for (cell, place) in cells.into_iter().zip(&self.places) {
            if let Some((place, alignment)) = *place {
                pen.line(place, row, cell.alignment(alignment));
            }
        }
    }

    /// Makes a row something to click on, and shows whether it is the selected one.
    pub fn choice(&self, pen: &mut Pen, row: u16, target: Target, selected: bool) {
        let area = Rect { y: self.body.y + row, height: 1, ..self.body };
        pen.target(area, target);
        if selected {
            pen.fill(area, theme::SELECTION);
            pen.line(area, 0, paint("▶", theme::ACCENT));
        }
    }
}

/// The first row to show: as near to `top` as keeps `selected` among the `height` rows.
pub fn keep_in_view(top: usize, selected: Option<usize>, count: usize, height: u16) -> usize {
    let height = usize::from(height).max(1);
    let top = selected.map_or(top, |row| top.clamp((row + 1).saturating_sub(height), row));
    top.min(count.saturating_sub(height))
}
