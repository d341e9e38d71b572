//! Each variant's speed-up and the best so far, against the run's time.

use acctune_results::{Gain, TimedIn, format_time};
use ratatui::layout::{Position, Rect};

use super::figures::{BEST, gain};
use crate::analysis::Measure;
use crate::draw::{Pen, Plot, Scale, count_of, paint, theme};
use crate::state::Focus;

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let (app, kernel) = (focus.app, focus.kernel);
    let title = match (app.on_host(), focus.both_times) {
        (true, _) => "Best host time so far",
        (false, true) => "Best so far, in replay",
        (false, false) => "Best so far",
    };
    let inside = pen.panel(area, title, theme::CHART_EDGE);
    let Some(baseline) = kernel.baseline.ranking_ns().filter(|_| kernel.variants.len() > 1) else {
        return pen.notice(inside, &format!("No variant of {} has been tried.", kernel.id));
    };
    let best = Gain::expected(&kernel.baseline, &kernel.best);
    let confirmed = focus.both_times && best.is_some_and(|best| best.timed_in == TimedIn::Program);
    pen.remark(
        area,
        vec![gain(best), paint(if confirmed { " in the program" } else { "" }, theme::DIM)],
    );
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
    let points = focus.facts.points.iter().enumerate();
    let patches = points.filter(|&(at, point)| point.toolchain == 0 && !focus.facts.is_unlike(at));
    let gains: Vec<(f64, f64)> = patches
        .filter_map(|(_, p)| Some((p.get(Measure::Found)?, baseline as f64 / p.correct_time()?)))
        .collect();
    let now = gains.iter().map(|gain| gain.0).fold(progress.elapsed_ns as f64, f64::max);
    let top = gains.iter().map(|gain| gain.1).fold(1.0, f64::max);
    let across = Scale { low: 0.0, high: now + remaining.unwrap_or(0) as f64, log: false };
    let up = Scale { low: 0.0, high: top, log: false };
    let clock = |time: f64| if time == 0.0 { "0".to_owned() } else { format_time(time as u64) };
    let about = if focus.baseline.is_some_and(|at| focus.facts.is_unlike(at)) { "~" } else { "" };
    let factor = |factor: f64| format!("{about}{factor:.*}×", usize::from(top < 100.0));
    let Some(plot) = Plot::new(pen, inside, (across, &clock), (up, &factor)) else { return };

    let even = plot.place(0.0, 1.0).y;
    (plot.area.x..plot.area.right()).for_each(|x| pen.glyph((x, even).into(), '┄', theme::FAINT));
    let mut best = vec![0.0; usize::from(plot.column(now)) + 1];
    for (at, gain) in gains {
        pen.glyph(plot.place(at, gain), '•', theme::speed(up.share(gain)));
        let slot = &mut best[usize::from(plot.column(at))];
        *slot = gain.max(*slot);
    }
    let mut so_far = 1.0_f64;
    let mut corners = vec![plot.place(0.0, so_far)];
    for (x, gain) in (plot.area.x..).zip(best) {
        so_far = so_far.max(gain);
        corners.push(Position { x, ..plot.place(0.0, so_far) });
    }
    let latest = plot.place(now, so_far);
    (latest.x..plot.area.right()).for_each(|x| pen.glyph((x, latest.y).into(), '┄', theme::DIM));
    pen.steps(&corners, theme::GOOD);
    pen.glyph(latest, BEST.0, BEST.1);
}
