//! The top two lines: the device, the run's state, and the tabs.

use acctune_results::{Severity, Status, format_time};
use crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

use crate::draw::{Pen, bar, count_of, paint, strong, theme};
use crate::state::{App, Link, Pace, Target, View};

pub fn draw(pen: &mut Pen, area: Rect, app: &App) {
    let state = Line::from(state(app, area.width / 10));
    let room = area.width.saturating_sub(state.width() as u16 + 1);
    pen.line(Rect { width: room, ..area }, 0, identity(app, area.width));
    pen.line(area, 0, state.right_aligned());
    tabs(pen, Rect { y: area.y + 1, height: 1, ..area }, app);
}

fn identity(app: &App, width: u16) -> Vec<Span<'static>> {
    let run = &app.report().run;
    let mut spans = vec![strong(" acctune ", theme::ACCENT).reversed(), Span::raw(" ")];
    if app.on_host() {
        spans.extend([strong(" HOST TIMES ", theme::WARNING).reversed(), Span::raw(" ")]);
    }
    let activity = &app.ledger.progress().activity;
    let busy = app.is_growing() && !activity.is_empty();
    if busy && width < 120 {
        spans.push(paint(activity, theme::TEXT));
        return spans;
    }
    spans.push(strong(&run.device.name, theme::TEXT));
    if busy {
        spans.extend([paint(" · ", theme::DIM), paint(activity, theme::TEXT)]);
    } else if !run.compiler.is_empty() {
        spans.push(paint(format!(" · {}", run.compiler), theme::DIM));
    }
    spans
}

fn state(app: &App, meter: u16) -> Vec<Span<'static>> {
    let (report, progress) = (app.report(), app.ledger.progress());
    let (word, colour): (&str, Color) = match (report.status, app.link, app.pace) {
        (Status::Done, ..) => ("✓ done", theme::GOOD),
        (Status::Interrupted, ..) => ("■ stopped", theme::WARNING),
        (Status::Failed, ..) => ("× failed", theme::BAD),
        (Status::Unfinished, Link::Saved, _) => ("○ unfinished", theme::WARNING),
        (Status::Unfinished, Link::Following, _) => ("● following", theme::ACCENT),
        (Status::Unfinished, Link::Live, Pace::Going) => ("● running", theme::ACCENT),
        (Status::Unfinished, Link::Live, Pace::Paused) => ("‖ paused", theme::WARNING),
        (Status::Unfinished, Link::Live, Pace::Stopping) => ("■ stopping", theme::WARNING),
    };
    let mut spans = vec![strong(word, colour), Span::raw(" ")];
    if app.is_growing() {
        spans.extend(bar(progress.done, meter, theme::speed));
        let clock = match progress.remaining_ns {
            Some(remaining) => format!(" {} left ", format_time(remaining)),
            None => format!(" {} ", format_time(progress.elapsed_ns)),
        };
        spans.push(paint(clock, theme::TEXT));
    } else {
        let variants = report.kernels.iter().map(|kernel| kernel.variants.len().saturating_sub(1));
        let tried = match variants.sum() {
            0 => String::new(),
            count => count_of(count, "variant") + " ",
        };
        spans.push(paint(format!("{tried}in {} ", format_time(report.elapsed_ns)), theme::DIM));
    }
    spans
}

fn tabs(pen: &mut Pen, mut area: Rect, app: &App) {
    let views = app.views();
    let roomy = usize::from(area.width) + 8 >= 12 * views.len();
    for (view, digit) in views {
        let name = match view {
            View::Overview => "Overview",
            View::Variants => "Variants",
            View::Detail => "Detail",
            View::Source => "Source",
            View::Space => "Space",
            View::Toolchain => "Toolchain",
            View::Run => "Run",
            View::Patch => "Patch",
            View::Timeline => "Timeline",
        };
        let number = strong(format!(" {digit}"), theme::KEY);
        let tab = match (view == app.view, roomy) {
            (true, _) => Line::from(vec![number, strong(format!(" {name} "), theme::BRIGHT)]),
            (false, true) => Line::from(vec![number, paint(format!(" {name} "), theme::DIM)]),
            (false, false) => {
                let short = if name.len() > 5 { &name[..4] } else { name };
                Line::from(vec![number, paint(format!(" {short}"), theme::DIM)])
            }
        };
        let rest = pen.button(area, tab, Target::Key(KeyCode::Char(digit)));
        if view == app.view {
            pen.fill(Rect { width: area.width - rest.width, ..area }, theme::SELECTION);
        }
        area = rest;
    }
    // A click on the count of notes opens the view that has them.
    let notes = &app.report().notes;
    let count = |severity| notes.iter().filter(|note| note.severity == severity).count();
    let (count, noun, colour) = match (count(Severity::Error), count(Severity::Warning)) {
        (0, 0) => return,
        (0, warnings) => (warnings, "warning", theme::WARNING),
        (errors, _) => (errors, "error", theme::BAD),
    };
    let text = if area.width > 15 { count_of(count, noun) } else { count.to_string() };
    pen.button(area, strong(format!(" ! {text}"), colour).into(), Target::Key(KeyCode::Char('7')));
}
