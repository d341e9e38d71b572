//! Where the whole program's time goes, and what the patch does to it.

use acctune_results::{Confirmation, Program, Report, format_bytes, format_time};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::figures::{outcome, speedup};
use crate::draw::{Pen, bar, count_of, paint, theme};
use crate::state::App;

pub fn draw(pen: &mut Pen, area: Rect, app: &App) {
    let report = app.report();
    let title = if app.on_host() { "Program, in host time" } else { "Program" };
    let inside = pen.panel(area, title, theme::RUN_EDGE);
    let Some(program) = &report.program else { return pen.notice(inside, "Not profiled.") };
    let mut lines = Vec::new();
    if app.on_host() {
        lines.push(paint("Times are the CPU's, not a GPU's.", theme::WARNING).into());
    } else {
        lines.extend(breakdown(program, inside.width));
        let moved =
            program.transfers.to_device_bytes.saturating_add(program.transfers.to_host_bytes);
        pen.caption(area, vec![paint(format!("{} copied", format_bytes(moved)), theme::DIM)]);
    }
    pen.remark(area, vec![paint(format!("{} wall", format_time(program.wall_ns)), theme::DIM)]);
    if let Some(confirmation) = &report.confirmation {
        let patched = patched(report, confirmation);
        if lines.len() + patched.len() < usize::from(inside.height) {
            lines.push(Line::default());
        }
        lines.extend(patched);
    }
    pen.lines(inside, lines);
}

fn breakdown(program: &Program, width: u16) -> Vec<Line<'static>> {
    let parts = [
        ("kernels", program.kernel_ns, theme::GOOD),
        ("transfers", program.transfers.time_ns, theme::BASELINE),
        ("start-up", program.startup_ns, theme::ACCENT),
    ];
    let rest = parts.iter().fold(program.wall_ns, |rest, part| rest.saturating_sub(part.1));
    let line = |(name, time, colour): (&str, u64, _)| {
        let mut spans = vec![
            paint(format!("{name:<10}"), theme::DIM),
            paint(format!("{:>8} ", format_time(time)), theme::TEXT),
        ];
        let share = time as f64 / program.wall_ns.max(1) as f64;
        spans.extend(bar(share, width.saturating_sub(19), |_| colour));
        Line::from(spans)
    };
    parts.into_iter().chain([("other", rest, theme::DIM)]).map(line).collect()
}

fn patched(report: &Report, confirmation: &Confirmation) -> Vec<Line<'static>> {
    let (before, after) = (confirmation.before, confirmation.after);
    let times = [
        ("span", before.span_ns.zip(after.span_ns)),
        ("kernels", before.kernel_ns.zip(after.kernel_ns)),
        ("wall", Some((before.wall_ns, after.wall_ns))),
    ];
    let compared = count_of(confirmation.values_compared as usize, "value");
    let mut lines = vec![Line::from(vec![
        paint("patched   ", theme::DIM),
        paint(format!("{compared} "), theme::TEXT),
        match report.is_blind_to_patch() {
            true => paint("prove nothing", theme::WARNING),
            false => outcome(confirmation.outcome),
        },
    ])];
    for (name, (before, after)) in times.into_iter().filter_map(|(n, times)| Some((n, times?))) {
        let noise = name == "wall" && report.is_wall_noise(before, after);
        lines.push(Line::from(vec![
            paint(format!(" {name:<9}"), theme::DIM),
            paint(format!("{:>8} → {} ", format_time(before), format_time(after)), theme::TEXT),
            if noise { paint("noise", theme::DIM) } else { speedup(before, after) },
        ]));
    }
    lines
}
