//! Draws on a frame, and notes what a click on each part would mean.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

use super::{fit, paint, strong, theme, wrap};
use crate::state::{Surface, Target};

/// Everything is clipped to the frame, so a panel need not mind how small it is.
pub struct Pen<'a> {
    pub buffer: &'a mut Buffer,
    pub surface: Surface,
}

impl Pen<'_> {
    /// Draws a box with a title, and returns the area inside it.
    pub fn panel(&mut self, area: Rect, title: &str, edge: Color) -> Rect {
        let block = Block::bordered().border_type(BorderType::Rounded);
        block.border_style(Style::new().fg(edge)).render(area, self.buffer);
        self.on_edge(area, 0, padded(vec![strong(title, theme::BRIGHT)]));
        area.inner(Margin::new(2, 1))
    }

    /// Text at the right of a panel's top edge, unless the title leaves no room for it.
    pub fn remark(&mut self, area: Rect, spans: Vec<Span<'static>>) {
        if spans.is_empty() {
            return;
        }
        let line = padded(spans).right_aligned();
        let start = area.right().saturating_sub(line.width() as u16 + 3);
        if self.buffer.cell((start, area.y)).is_some_and(|cell| cell.symbol() == "─")
            && start > area.x
        {
            self.on_edge(area, 0, line);
        }
    }

    /// Text at the right of a panel's bottom edge.
    pub fn caption(&mut self, area: Rect, spans: Vec<Span<'static>>) {
        self.on_edge(area, area.height.saturating_sub(1), padded(spans).right_aligned());
    }

    fn on_edge(&mut self, area: Rect, row: u16, line: Line<'static>) {
        self.line(area.inner(Margin::new(2, 0)), row, line);
    }

    /// Draws on one row of `area`, if it has that row.
    pub fn line(&mut self, area: Rect, row: u16, line: impl Into<Line<'static>>) {
        if row < area.height {
            let place = Rect { y: area.y + row, height: 1, ..area };
            fit(line.into(), area.width).render(place, self.buffer);
        }
    }

    /// Draws as many lines as fit, and marks the last if there are more.
    pub fn lines(&mut self, area: Rect, lines: Vec<Line<'static>>) {
        let cut = lines.len() > usize::from(area.height);
        for (row, mut line) in (0..area.height).zip(lines) {
            if cut && row + 1 == area.height {
                line.push_span(paint(" …", theme::DIM));
            }
            self.line(area, row, line);
        }
    }

    /// How many of `count` lines to skip in the area `inside` a panel, whose edge says so.
    pub fn scroller(&mut self, panel: Rect, inside: Rect, count: usize, scroll: usize) -> usize {
        let height = usize::from(inside.height);
        let limit = count.saturating_sub(height);
        let skip = scroll.min(limit);
        if limit > 0 {
            self.surface.scrollers.push(panel);
            self.surface.scroll_limit = self.surface.scroll_limit.max(limit);
            let place = format!("lines {}–{} of {count}", skip + 1, skip + height);
            self.caption(panel, vec![paint("PgDn ", theme::KEY), paint(place, theme::DIM)]);
        }
        skip
    }

    pub fn scrolled(&mut self, panel: Rect, inside: Rect, lines: Vec<Line<'static>>, by: usize) {
        let skip = self.scroller(panel, inside, lines.len(), by);
        self.lines(inside, lines.into_iter().skip(skip).take(inside.height.into()).collect());
    }

    /// Says in the middle of `area` why it is empty.
    pub fn notice(&mut self, area: Rect, text: &str) {
        let lines = wrap(text, area.width.min(64), theme::DIM);
        let above = area.height.saturating_sub(lines.len() as u16) / 2;
        let middle = Rect { y: area.y + above, height: area.height - above, ..area };
        self.lines(middle, lines.into_iter().map(Line::centered).collect());
    }

    pub fn glyph(&mut self, place: Position, glyph: char, colour: Color) {
        if let Some(cell) = self.buffer.cell_mut(place) {
            cell.set_char(glyph).set_fg(colour);
        }
    }

    /// Joins each corner to the next, first sideways and then up or down.
    pub fn steps(&mut self, corners: &[Position], colour: Color) {
        let mut heading_down: Option<bool> = None;
        for (&from, &to) in corners.iter().zip(corners.iter().skip(1)) {
            let mut draw = |x, y, glyph| self.glyph(Position::new(x, y), glyph, colour);
            let rightwards = to.x > from.x;
            // The corner where a line that runs `down` or up meets one to its left or right.
            let bend = |down: bool, right: bool| {
                [['╯', '╰'], ['╮', '╭']][usize::from(down)][usize::from(right)]
            };
            if from.x != to.x {
                (from.x.min(to.x)..=from.x.max(to.x)).for_each(|x| draw(x, from.y, '─'));
                if let Some(down) = heading_down.take() {
                    draw(from.x, from.y, bend(!down, rightwards));
                }
            }
            if from.y != to.y {
                (from.y.min(to.y)..=from.y.max(to.y)).for_each(|y| draw(to.x, y, '│'));
                if from.x != to.x {
                    draw(to.x, from.y, bend(to.y > from.y, !rightwards));
                }
                heading_down = Some(to.y > from.y);
            }
        }
    }

    pub fn fill(&mut self, area: Rect, colour: Color) {
        self.buffer.set_style(area, Style::new().bg(colour));
    }

    pub fn target(&mut self, area: Rect, target: Target) {
        self.surface.targets.push((area, target));
    }

    /// Draws at the left of `area` what a click turns into `target`, and returns the rest.
    pub fn button(&mut self, area: Rect, line: Line<'static>, target: Target) -> Rect {
        let width = area.width.min(line.width() as u16);
        self.line(area, 0, line);
        self.target(Rect { width, ..area }, target);
        Rect { x: area.x + width, width: area.width - width, ..area }
    }
}

fn padded(mut spans: Vec<Span<'static>>) -> Line<'static> {
    spans.insert(0, Span::raw(" "));
    spans.push(Span::raw(" "));
    Line::from(spans)
}
