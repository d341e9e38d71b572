//! Which panels each view has, and where they go at each size.

use acctune_results::{Status, Verdict};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;

use crate::draw::{Pen, theme};
use crate::panels::{
    counters, footer, header, heat, histogram, importance, kernels, notes, overlay, patch, program,
    scatter, source, span, summary, timeline, toolchains, variants,
};
use crate::state::{App, Focus, View};

/// Less has no room for the tabs, or for a plot with its axes above a table.
const MIN_WIDTH: u16 = 60;
const MIN_HEIGHT: u16 = 16;

/// From this size on, panels go side by side and the overview shows more of them.
const WIDE: u16 = 130;
const TALL: u16 = 34;

impl App {
    pub fn draw(&mut self, frame: &mut Frame) {
        self.refresh();
        let area = frame.area();
        let mut pen = Pen { buffer: frame.buffer_mut(), surface: self.surface.next_frame() };
        pen.buffer.set_style(area, Style::new().fg(theme::TEXT).bg(theme::BACKGROUND));
        if area.width < MIN_WIDTH || area.height < MIN_HEIGHT {
            pen.notice(area, &format!("acctune needs {MIN_WIDTH}×{MIN_HEIGHT}. q quits."));
        } else {
            let [top, body, bottom] = rows(area, [Length(2), Fill(1), Length(1)]);
            header::draw(&mut pen, top, self);
            match self.focus() {
                _ if self.view == View::Patch => patch::draw(&mut pen, body, self),
                _ if self.view == View::Run => run(&mut pen, body, self),
                _ if self.view == View::Timeline => span::draw(&mut pen, body, self),
                Some(focus) => view(&mut pen, body, &focus),
                None => no_kernel(&mut pen, body, self),
            }
            footer::draw(&mut pen, bottom, self);
        }
        overlay::draw(&mut pen, area, self);
        if !self.colour {
            theme::strip(pen.buffer);
        }
        self.surface = pen.surface;
    }
}

fn rows<const N: usize>(area: Rect, heights: [Constraint; N]) -> [Rect; N] {
    Layout::vertical(heights).areas(area)
}

fn columns<const N: usize>(area: Rect, widths: [Constraint; N]) -> [Rect; N] {
    Layout::horizontal(widths).areas(area)
}

fn view(pen: &mut Pen, area: Rect, focus: &Focus) {
    match focus.app.view {
        View::Overview => overview(pen, area, focus),
        View::Patch => patch::draw(pen, area, focus.app),
        View::Variants => browser(pen, area, focus),
        View::Detail => detail(pen, area, focus),
        View::Source => source::draw(pen, area, focus),
        View::Space => space(pen, area, focus),
        View::Toolchain => {
            let [table, advice] = rows(area, [Fill(1), Length(7)]);
            toolchains::draw(pen, table, focus);
            toolchains::draw_advice(pen, advice, focus);
        }
        View::Run => run(pen, area, focus.app),
        View::Timeline => span::draw(pen, area, focus.app),
    }
}

fn overview(pen: &mut Pen, area: Rect, focus: &Focus) {
    let app = focus.app;
    let listed = app.report().kernels.len().min(100) as u16 + 3;
    let searched = focus.facts.points.len() > 1 || focus.kernel.verdict == Verdict::Searching;
    if area.width < WIDE || area.height < TALL {
        let [top, bottom] = rows(area, [Length(listed.min(area.height / 3 + 1)), Fill(1)]);
        kernels::draw(pen, top, app);
        let [left, right] = columns(bottom, [Percentage(54), Fill(1)]);
        if searched {
            scatter::draw(pen, left, focus)
        } else {
            counters::draw(pen, left, focus)
        }
        if searched && app.is_growing() {
            timeline::draw(pen, right, focus);
        } else {
            summary::draw(pen, right, focus);
        }
        return;
    }
    let quarter = area.height / 4;
    let [top, middle, bottom] =
        rows(area, [Length(listed.clamp(9, quarter.max(9))), Fill(1), Length(quarter + 2)]);
    let split = |area| columns(area, [Percentage(60), Fill(1)]);
    let [left, right] = split(top);
    kernels::draw(pen, left, app);
    program::draw(pen, right, app);
    let [left, right] = split(middle);
    if searched {
        scatter::draw(pen, left, focus);
        timeline::draw(pen, right, focus);
    } else {
        counters::draw(pen, left, focus);
        histogram::draw(pen, right, focus);
    }
    let [left, right] = split(bottom);
    variants::draw(pen, left, focus);
    summary::draw(pen, right, focus);
}

fn browser(pen: &mut Pen, area: Rect, focus: &Focus) {
    if area.width < WIDE {
        let [plot, table] = rows(area, [Percentage(54), Fill(1)]);
        scatter::draw(pen, plot, focus);
        variants::draw(pen, table, focus);
        return;
    }
    let [top, table] = rows(area, [Percentage(54), Fill(1)]);
    let [plot, words] = columns(top, [Percentage(66), Fill(1)]);
    scatter::draw(pen, plot, focus);
    summary::draw(pen, words, focus);
    variants::draw(pen, table, focus);
}

fn detail(pen: &mut Pen, area: Rect, focus: &Focus) {
    let failed = !focus.variant().outcome.is_correct();
    let wide = area.width >= WIDE && !failed;
    let [left, right] = columns(area, [Length(if wide { 68 } else { area.width }), Fill(1)]);
    let words = summary::height(left.width, focus).min(area.height * 2 / 5 + 1);
    let [top, rest] = rows(left, [Length(words), Fill(1)]);
    summary::draw(pen, top, focus);
    if failed {
        return source::draw(pen, rest, focus);
    }
    let [figures, times] = if wide {
        let [diff, times] = rows(right, [Fill(1), Length((area.height / 4).max(7))]);
        source::draw(pen, diff, focus);
        [rest, times]
    } else {
        columns(rest, [Fill(1), Length(area.width / 3)])
    };
    counters::draw(pen, figures, focus);
    histogram::draw(pen, times, focus);
}

fn space(pen: &mut Pen, area: Rect, focus: &Focus) {
    let ranking = crate::analysis::importance(focus.facts);
    let listed = ranking.len().max(1) as u16 + 3;
    let [map, bottom] = rows(area, [Fill(1), Length(listed.max(9).min(area.height / 3 + 1))]);
    heat::draw(pen, map, focus, &ranking);
    if area.width < WIDE {
        return importance::draw(pen, bottom, focus, &ranking);
    }
    let [left, right] = columns(bottom, [Percentage(55), Fill(1)]);
    importance::draw(pen, left, focus, &ranking);
    summary::draw(pen, right, focus);
}

fn run(pen: &mut Pen, area: Rect, app: &App) {
    let Some(focus) = app.focus() else { return notes::draw(pen, area, app) };
    let [top, bottom] = rows(area, [Fill(1), Length((area.height * 11 / 20).min(20))]);
    let [chart, whole] = columns(top, [Fill(1), Length((area.width / 3).max(42))]);
    timeline::draw(pen, chart, &focus);
    program::draw(pen, whole, app);
    notes::draw(pen, bottom, app);
}

fn no_kernel(pen: &mut Pen, area: Rect, app: &App) {
    let inside = pen.panel(area, "Kernels", theme::KERNEL_EDGE);
    let text = match app.report().status {
        _ if app.is_growing() => {
            "Kernels appear here once the program has been built and profiled."
        }
        Status::Done => "This run found no kernel. View 7 has its notes.",
        _ => "This run ended before it found a kernel. View 7 has its notes.",
    };
    pen.notice(inside, text);
}
