//! The best speed-up so far, against the run's time.

use acctune_results::format_time;
use ratatui::layout::{Position, Rect};
use ratatui::style::Color;

use super::figures::speedup;
use crate::analysis::Measure;
use crate::draw::{Pen, Plot, Scale, count_of, paint, theme};
use crate::state::Focus;

const EIGHTHS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let (app, kernel) = (focus.app, focus.kernel);
    let title = if app.on_host() { "Best host time so far" } else { "Best so far" };
    let inside = pen.panel(area, title, theme::CHART_EDGE);
    let Some(baseline) = kernel.baseline.time_ns.filter(|_| kernel.variants.len() > 1) else {
        return pen.notice(inside, &format!("No variant of {} has been tried.", kernel.id));
    };
    pen.remark(area, vec![speedup(Some(baseline), kernel.best.time_ns)]);
    let progress = app.ledger.progress();
    let remaining = progress.remaining_ns.filter(|_| app.is_growing());
    let tried = count_of(kernel.variants.len() - 1, "variant");
    pen.caption(
        area,
        match remaining {
            Some(left) => vec![paint(format!("{tried}, {} left", format_time(left)), theme::TEXT)],
            None => vec![paint(format!("{tried} of {}", kernel.id), theme::DIM)],
        },
    );

    // As for `best`, a variant that needs toolchain settings does not count.
    let patches = focus.facts.points.iter().filter(|point| point.toolchain == 0);
    let gains: Vec<(f64, f64)> = patches
        .filter_map(|p| Some((p.get(Measure::Found)?, baseline as f64 / p.correct_time()?)))
        .collect();
    let now = gains.iter().map(|gain| gain.0).fold(progress.elapsed_ns as f64, f64::max);
    let top = gains.iter().map(|gain| gain.1).fold(1.0, f64::max);
    let across = Scale { low: 0.0, high: now + remaining.unwrap_or(0) as f64, log: false };
    let up = Scale { low: 0.0, high: top, log: false };
    let clock = |time: f64| if time == 0.0 { "0".to_owned() } else { format_time(time as u64) };
    let factor = |factor: f64| format!("{factor:.*}×", usize::from(top < 100.0));
    let Some(plot) = Plot::new(pen, inside, (across, &clock), (up, &factor)) else { return };

    let mut best = vec![0.0; plot.area.width.into()];
    for (at, gain) in gains {
        let slot = &mut best[usize::from(plot.column(at))];
        *slot = gain.max(*slot);
    }
    let (mut so_far, rows) = (1.0_f64, f64::from(plot.area.height));
    for (x, gain) in (0..).zip(best) {
        so_far = so_far.max(gain);
        let foot = Position::new(plot.area.x + x, plot.area.bottom() - 1);
        if x <= plot.column(now) {
            // A row's label is the value at its middle.
            let share = (up.share(so_far) * (rows - 1.0) + 0.5) / rows;
            column(pen, foot, plot.area.height, share, theme::speed);
        } else {
            pen.glyph(Position { x: foot.x, ..plot.place(now, so_far) }, '┄', theme::DIM);
        }
    }
}

/// A bar that rises from `foot` through `share` of `height` rows, each coloured by its height.
pub fn column(
    pen: &mut Pen,
    foot: Position,
    height: u16,
    share: f64,
    colour: impl Fn(f64) -> Color,
) {
    let eighths = (share * f64::from(height) * 8.0).ceil() as usize;
    for row in 0..height {
        let filled = eighths.saturating_sub(usize::from(row) * 8).min(8);
        if filled > 0 {
            let tint = colour((f64::from(row) + 0.5) / f64::from(height));
            pen.glyph(Position { y: foot.y - row, ..foot }, EIGHTHS[filled - 1], tint);
        }
    }
}
