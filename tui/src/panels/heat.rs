//! The heat map over two parameters.

use std::ops::Range;

use acctune_results::format_time;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

use super::figures::FAILED;
use crate::analysis::{Cell, HeatMap, Importance};
use crate::draw::{Pen, Scale, count_of, paint, strong, theme};
use crate::state::{Focus, Target};

/// A time, a mark on either side, and a gap.
const CELL_WIDTH: u16 = 10;

/// From this speed on, a cell is light enough to need dark text.
const LIGHT_FROM: f64 = 0.45;

/// What stands for colour where there is none, from slow to fast.
const SHADES: [char; 4] = ['░', '▒', '▓', '█'];

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus, ranking: &[Importance]) {
    let title = format!("Best {} of {}", focus.time_name(), focus.kernel.id);
    let inside = pen.panel(area, &title, theme::CHART_EDGE);
    let Some(map) = focus.heat_map(ranking) else {
        return pen.notice(inside, "A heat map needs two parameters that have been varied.");
    };
    let axis =
        |key: &str, name: &str| [strong(key, theme::KEY), paint(format!(" {name}"), theme::TEXT)];
    let (across, down) = (&map.across.parameter.name, &map.down.parameter.name);
    pen.remark(area, [axis("y", down), axis("  x", across)].concat());

    let cursor = focus.selected.map_or((0, 0), |at| map.place(at));
    let grid = Grid::fit(inside, &map, cursor);
    for (x, rank) in grid.columns() {
        let label = Line::from(paint(map.across.label(rank), tint(rank == cursor.0))).centered();
        pen.line(Rect { x, width: grid.cell_width - 1, ..inside }, 0, label);
    }
    let speeds = Scale::spanning(map.cells.values().filter_map(|cell| cell.time), true);
    for (y, row) in grid.rows() {
        let label = Line::from(paint(map.down.label(row), tint(row == cursor.1))).right_aligned();
        let margin = Rect { y, width: grid.margin - 1, height: grid.cell_height, ..inside };
        pen.line(margin, (grid.cell_height - 1) / 2, label);
        for (x, column) in grid.columns() {
            let place = Rect::new(x, y, grid.cell_width - 1, grid.cell_height);
            let cell = map.cells.get(&(column, row));
            let speed = speeds.zip(cell.and_then(|cell| cell.time)).map(|(s, t)| 1.0 - s.share(t));
            draw_cell(pen, place, cell, speed, (column, row) == cursor, focus.app.colour);
        }
    }
    pen.caption(area, caption(&map, &grid, map.cells.get(&cursor)));
}

fn tint(at_cursor: bool) -> Color {
    if at_cursor { theme::BRIGHT } else { theme::DIM }
}

/// The part of the map that fits, around the cursor.
struct Grid {
    area: Rect,
    margin: u16,
    cell_width: u16,
    cell_height: u16,
    across: Range<usize>,
    down: Range<usize>,
}

impl Grid {
    fn fit(area: Rect, map: &HeatMap, cursor: (usize, usize)) -> Self {
        let (columns, rows) = (map.across.codes.len(), map.down.codes.len());
        let height = area.height.saturating_sub(1);
        let down = window(rows, height.into(), cursor.1);
        let longest = |labels: &mut dyn Iterator<Item = String>| {
            labels.map(|label| label.chars().count().min(99) as u16).max().unwrap_or(0)
        };
        let margin =
            longest(&mut down.clone().map(|row| map.down.label(row))).min(area.width / 3) + 1;
        let width = area.width.saturating_sub(margin) + 1;
        let wanted = longest(&mut (0..columns).take(64).map(|column| map.across.label(column))) + 1;
        let even = (usize::from(width) / columns.max(1)) as u16;
        let cell_width = even.clamp(CELL_WIDTH, 32).max(wanted.min(width / 3));
        let across = window(columns, (width / cell_width).into(), cursor.0);
        let cell_height = (usize::from(height) / rows.max(1)).clamp(1, 5) as u16;
        Self { area, margin, cell_width, cell_height, across, down }
    }

    fn columns(&self) -> impl Iterator<Item = (u16, usize)> {
        let x = |index: usize| self.area.x + self.margin + index as u16 * self.cell_width;
        self.across.clone().enumerate().map(move |(index, rank)| (x(index), rank))
    }

    fn rows(&self) -> impl Iterator<Item = (u16, usize)> {
        let y = |index: usize| self.area.y + 1 + index as u16 * self.cell_height;
        self.down.clone().enumerate().map(move |(index, rank)| (y(index), rank))
    }
}

/// At most `room` of `count` places, with `centre` as near their middle as can be.
fn window(count: usize, room: usize, centre: usize) -> Range<usize> {
    let first = centre.saturating_sub(room / 2).min(count.saturating_sub(room));
    first..count.min(first + room)
}

fn draw_cell(
    pen: &mut Pen,
    area: Rect,
    cell: Option<&Cell>,
    speed: Option<f64>,
    selected: bool,
    colour: bool,
) {
    let middle = (area.height - 1) / 2;
    let Some(cell) = cell else {
        return pen.line(area, middle, Line::from(paint("·", theme::FAINT)).centered());
    };
    pen.target(area, Target::Variant(cell.variant));
    let (text, ink, mut edge) = match cell.time.zip(speed) {
        Some((time, speed)) => {
            pen.fill(area, theme::speed(speed));
            let ink = if speed > LIGHT_FROM { theme::BACKGROUND } else { theme::BRIGHT };
            let shade = SHADES[((speed * 4.0) as usize).min(3)];
            (format_time(time as u64), ink, [if colour { ' ' } else { shade }; 2])
        }
        None => (FAILED.0.to_string(), FAILED.1, [' '; 2]),
    };
    if selected {
        edge = ['▶', '◀'];
    }
    if cell.unlike {
        edge[0] = '~';
    }
    let label = paint(format!("{}{text}{}", edge[0], edge[1]), ink);
    pen.line(area, middle, Line::from(if selected { label.bold() } else { label }).centered());
}

fn caption(map: &HeatMap, grid: &Grid, cell: Option<&Cell>) -> Vec<Span<'static>> {
    let mut text = cell.map_or(String::new(), |cell| count_of(cell.tried, "variant") + " here");
    if cell.is_some_and(|cell| cell.unlike) {
        text += ", timed only in the whole program";
    }
    let sides = [("rows", &grid.down, &map.down), ("columns", &grid.across, &map.across)];
    for (name, shown, side) in sides.into_iter().filter(|side| side.1.len() < side.2.codes.len()) {
        text += &format!(" · {name} {}–{} of {}", shown.start + 1, shown.end, side.codes.len());
    }
    vec![paint(text, theme::DIM)]
}
