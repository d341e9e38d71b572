//! How the times of single entries to the region are spread.

use acctune_results::{BASELINE, Kernel, Variant, format_time, histogram};
use ratatui::layout::{Position, Rect};
use ratatui::style::Color;
use ratatui::text::Line;

use crate::draw::{Pen, Scale, count_of, paint, theme};
use crate::state::Focus;

const EIGHTHS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Each has its own range: on a shared one, a good speed-up would leave two spikes.
pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let title = if focus.app.on_host() { "Host times" } else { "Launch times" };
    let inside = pen.panel(area, title, theme::CHART_EDGE);
    let mut charts = vec![("baseline", &focus.kernel.baseline, theme::BASELINE)];
    if focus.selected != focus.baseline {
        charts.insert(0, ("selected", focus.variant(), theme::speed(0.6)));
    }
    let count = charts.len() as u16;
    let side_by_side = inside.width >= 56;
    for (index, (name, variant, colour)) in (0..).zip(charts) {
        let place = if side_by_side {
            let step = (inside.width + 3) / count;
            Rect { x: inside.x + index * step, width: step - 3, ..inside }
        } else {
            let step = inside.height / count;
            Rect { y: inside.y + index * step, height: step, ..inside }
        };
        let replayed = focus.both_times && variant.program_ns().is_none();
        let name = format!("{name}{}", if replayed { ", replay" } else { "" });
        chart(pen, place, &name, &times(focus.kernel, variant), colour);
    }
}

/// As (time, count), in rising order.
fn times(kernel: &Kernel, variant: &Variant) -> Vec<(u64, u64)> {
    match variant.id == BASELINE && !kernel.histogram.is_empty() {
        true => kernel.histogram.clone(),
        false => histogram(&variant.samples_ns),
    }
}

fn chart(pen: &mut Pen, area: Rect, name: &str, times: &[(u64, u64)], colour: Color) {
    let samples = times.iter().fold(0u64, |sum, time| sum.saturating_add(time.1));
    let heading = format!(" {}", count_of(samples as usize, "sample"));
    pen.line(area, 0, vec![paint(name, colour), paint(heading, theme::DIM)]);
    let scale = Scale::spanning(times.iter().map(|time| time.0 as f64), true);
    let Some(scale) = scale.filter(|_| area.height >= 3 && area.width >= 2) else { return };

    // Few samples get wide bins.
    let bins = usize::from(area.width).min((samples as f64).sqrt() as usize * 5).max(1);
    let mut counts = vec![0.0; bins];
    for &(time, count) in times {
        counts[((scale.share(time as f64) * bins as f64) as usize).min(bins - 1)] += count as f64;
    }
    let tallest = counts.iter().copied().fold(1.0, f64::max);
    let height = area.height - 2;
    for x in 0..area.width {
        let count = counts[usize::from(x) * bins / usize::from(area.width)];
        let foot = Position::new(area.x + x, area.y + height);
        pen.glyph(foot, '_', theme::FAINT);
        column(pen, foot, height, count / tallest, colour);
    }
    let end = |time: f64| Line::from(paint(format_time(time as u64), theme::DIM));
    if scale.low == scale.high {
        pen.line(area, height + 1, end(scale.low).centered());
    } else {
        pen.line(area, height + 1, end(scale.low));
        pen.line(area, height + 1, end(scale.high).right_aligned());
    }
}

/// A bar that rises from `foot` through `share` of `height` rows.
fn column(pen: &mut Pen, foot: Position, height: u16, share: f64, colour: Color) {
    let eighths = (share * f64::from(height) * 8.0).ceil() as usize;
    for row in 0..height {
        let filled = eighths.saturating_sub(usize::from(row) * 8).min(8);
        if filled > 0 {
            pen.glyph(Position { y: foot.y - row, ..foot }, EIGHTHS[filled - 1], colour);
        }
    }
}
