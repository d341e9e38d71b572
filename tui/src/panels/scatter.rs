//! The Pareto plot: one mark for each cell of the screen that holds a variant.

use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

use super::figures::{self, Mark, mark_of, marked};
use crate::analysis::{Measure, Point};
use crate::draw::{Pen, Plot, Scale, paint, strong, theme};
use crate::state::{Focus, Target};

/// The variants in one cell.
#[derive(Clone, Copy)]
struct Heap {
    count: usize,
    fastest: usize,
    /// Infinite if none of them is correct.
    time: f64,
}

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let [across, up] = focus.axes();
    let inside = pen.panel(area, "Pareto", theme::CHART_EDGE);
    let points = &focus.facts.points;
    let pair = |at: usize| Some((at, points[at].get(across)?, points[at].get(up)?));
    // The baseline and the selection stay in sight whatever the filter hides.
    let anchors = [focus.baseline, focus.selected].into_iter().flatten();
    let mut shown: Vec<_> = focus.rows().iter().copied().chain(anchors).filter_map(pair).collect();
    // A variant that skips its work can be as fast as it likes, and must not set the scale.
    let any_correct = focus.rows().iter().any(|&at| points[at].outcome.is_correct());
    let framed = shown.iter().filter(|&&(at, ..)| {
        !any_correct || points[at].outcome.is_correct() || Some(at) == focus.selected
    });
    let log = |measure| matches!(measure, Measure::Time | Measure::Difference);
    let scales = Scale::spanning(framed.clone().map(|point| point.1), log(across))
        .zip(Scale::spanning(framed.map(|point| point.2), log(up)));
    let Some((x, y)) = scales else { return pen.notice(inside, "Nothing has been measured yet.") };
    shown.retain(|point| x.holds(point.1) && y.holds(point.2));
    let host = focus.app.on_host();
    pen.remark(
        area,
        [name("y", up, y, host), vec![Span::raw("  ")], name("x", across, x, host)].concat(),
    );
    pen.caption(area, legend());
    let labels = (|value| across.format(value), |value| up.format(value));
    let Some(plot) = Plot::new(pen, inside, (x, &labels.0), (y, &labels.1)) else { return };
    pen.target(plot.area, Target::Plot);

    let place = |at: usize| pair(at).map(|(_, x, y)| plot.place(x, y));
    let front: Vec<usize> =
        shown.iter().map(|p| p.0).filter(|at| focus.front.contains(at)).collect();
    if let Some(selected) = focus.selected.and_then(place) {
        crosshair(pen, plot.area, selected);
    }
    let corners = frontier(points, &front, [across, up]).into_iter().filter_map(place);
    pen.steps(&corners.collect::<Vec<_>>(), theme::FRONT_LINE);
    crowd(pen, &plot, points, &shown);
    for at in front.into_iter().chain([focus.best, focus.baseline].into_iter().flatten()) {
        if let Some((place, (glyph, colour))) = place(at).zip(mark_of(focus, at))
            && shown.iter().any(|point| point.0 == at)
        {
            pen.glyph(place, glyph, colour);
            pen.surface.marks.push((place, at));
        }
    }
    if let Some((at, place)) = focus.selected.and_then(|at| Some((at, place(at)?))) {
        let (glyph, colour) = mark_of(focus, at).unwrap_or(('◉', theme::BRIGHT));
        pen.glyph(place, glyph, colour);
        let spot = Style::new().bg(theme::SELECTION).add_modifier(Modifier::BOLD);
        pen.buffer.set_style(Rect::new(place.x, place.y, 1, 1), spot);
    }
    let best = focus.best.filter(|_| focus.best != focus.baseline);
    for (at, name, mark) in
        [(best, "best", figures::BEST), (focus.baseline, "baseline", figures::BASELINE)]
    {
        if let Some(place) =
            at.filter(|&at| shown.iter().any(|point| point.0 == at)).and_then(place)
        {
            annotate(pen, &plot, place, name, mark.1);
        }
    }
}

fn name(key: &str, measure: Measure, scale: Scale, host: bool) -> Vec<Span<'static>> {
    let log = if scale.log { " (log)" } else { "" };
    vec![strong(key, theme::KEY), paint(format!(" {}{log}", measure.name(host)), theme::TEXT)]
}

fn legend() -> Vec<Span<'static>> {
    let entries: [(Mark, &str); 3] = [
        (figures::BEST, " best  "),
        (figures::FRONT, " front  "),
        (figures::BASELINE, " baseline"),
    ];
    entries.into_iter().flat_map(|(mark, name)| [marked(mark), paint(name, theme::DIM)]).collect()
}

/// Leads the eye from the selection to both axes.
fn crosshair(pen: &mut Pen, area: Rect, at: Position) {
    (area.x..at.x).for_each(|x| pen.glyph(Position { x, ..at }, '┄', theme::FAINT));
    (at.y..area.bottom()).for_each(|y| pen.glyph(Position { y, ..at }, '┆', theme::FAINT));
}

/// The members of the front that nothing beats in these two measures alone, best `across` first.
fn frontier(points: &[Point], front: &[usize], [across, up]: [Measure; 2]) -> Vec<usize> {
    let cost = |at: usize, measure: Measure| Some(measure.cost(points[at].get(measure)?));
    let mut costs: Vec<_> =
        front.iter().filter_map(|&at| Some((cost(at, across)?, cost(at, up)?, at))).collect();
    costs.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    costs.dedup_by(|later, earlier| later.1 >= earlier.1);
    costs.into_iter().map(|(.., at)| at).collect()
}

/// Names a mark beside it, on whichever side covers no other mark.
fn annotate(pen: &mut Pen, plot: &Plot, mark: Position, name: &str, colour: Color) {
    let width = name.len() as u16 + 2;
    let centred = mark.x.saturating_sub(width / 2);
    let places = [
        (mark.x + 1, mark.y),
        (mark.x.saturating_sub(width), mark.y),
        (mark.x.saturating_sub(1), mark.y - 1),
        (centred, mark.y - 1),
        (mark.x.saturating_sub(1), mark.y + 1),
        (centred, mark.y + 1),
    ];
    let free = places.into_iter().map(|(x, y)| Rect::new(x, y, width, 1)).find(|&place| {
        let is_clear = |cell| [" ", "┄", "┆"].contains(&pen.buffer[cell].symbol());
        plot.area.union(place) == plot.area
            && place.positions().all(|cell: Position| is_clear(cell))
    });
    if let Some(place) = free {
        pen.line(place, 0, paint(format!(" {name} "), colour));
    }
}

fn crowd(pen: &mut Pen, plot: &Plot, points: &[Point], shown: &[(usize, f64, f64)]) {
    let area = plot.area;
    let mut heaps: Vec<Option<Heap>> = vec![None; area.area() as usize];
    for &(at, x, y) in shown {
        let place = plot.place(x, y);
        let index =
            usize::from(place.y - area.y) * usize::from(area.width) + usize::from(place.x - area.x);
        let time = points[at].correct_time().unwrap_or(f64::INFINITY);
        let heap = heaps[index].get_or_insert(Heap { count: 0, fastest: at, time });
        heap.count += 1;
        if time < heap.time {
            (heap.fastest, heap.time) = (at, time);
        }
    }
    let times = heaps.iter().flatten().map(|heap| heap.time).filter(|time| time.is_finite());
    let speeds = Scale::spanning(times, true);
    for (place, heap) in area.positions().zip(heaps) {
        let Some(heap) = heap else { continue };
        let (glyph, colour) = match speeds.filter(|_| heap.time.is_finite()) {
            Some(speeds) => (
                if heap.count > 2 { '●' } else { '•' },
                theme::speed(1.0 - speeds.share(heap.time)),
            ),
            None => figures::FAILED,
        };
        pen.glyph(place, glyph, colour);
        pen.surface.marks.push((place, heap.fastest));
    }
}
