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

/// A variant's position in its kernel, and its values across and up.
type Dot = (usize, f64, f64);

/// Of a variant's position.
type Test<'a> = &'a dyn Fn(usize) -> bool;

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let [across, up] = focus.axes();
    let inside = pen.panel(area, "Pareto", theme::CHART_EDGE);
    let Some((dots, x, y)) = frame(focus, across, up) else {
        return pen.notice(inside, "Nothing has been measured yet.");
    };
    let time = focus.time_name();
    let axes = [name("y", up, y, time), vec![Span::raw("  ")], name("x", across, x, time)];
    pen.remark(area, axes.concat());
    let timed = [across, up].contains(&Measure::Time);
    let is_hollow = |at: usize| timed && focus.facts.is_unlike(at);
    pen.caption(area, legend(dots.iter().any(|dot| is_hollow(dot.0)), area.width));
    let labels = (|value| across.format(value), |value| up.format(value));
    let Some(plot) = Plot::new(pen, inside, (x, &labels.0), (y, &labels.1)) else { return };
    pen.target(plot.area, Target::Plot);

    let points = &focus.facts.points;
    let mut places = vec![None; points.len()];
    dots.iter().for_each(|&(at, x, y)| places[at] = Some(plot.place(x, y)));
    if let Some(selected) = focus.selected.and_then(|at| places[at]) {
        crosshair(pen, plot.area, selected);
    }
    let front: Vec<usize> =
        focus.front.iter().copied().filter(|&at| places[at].is_some()).collect();
    let corners = frontier(points, &front, [across, up]).into_iter().filter_map(|at| places[at]);
    pen.steps(&corners.collect::<Vec<_>>(), theme::FRONT_LINE);
    crowd(pen, plot.area, points, &places, &is_hollow);
    landmarks(pen, plot.area, focus, &places, &is_hollow);
}

/// What the plot shows, and the scales that hold it.
fn frame(focus: &Focus, across: Measure, up: Measure) -> Option<(Vec<Dot>, Scale, Scale)> {
    let points = &focus.facts.points;
    // The baseline and the selection stay in sight whatever the filter hides.
    let anchors = [focus.baseline, focus.selected].into_iter().flatten();
    let mut listed = vec![false; points.len()];
    focus.rows().iter().copied().chain(anchors).for_each(|at| listed[at] = true);
    let dot = |at: usize| Some((at, points[at].get(across)?, points[at].get(up)?));
    let mut dots: Vec<Dot> = (0..points.len()).filter(|&at| listed[at]).filter_map(dot).collect();
    // A variant that skips its work can be as fast as it likes, and must not set the scale.
    let any_correct = focus.rows().iter().any(|&at| points[at].outcome.is_correct());
    let framed = dots.iter().filter(|&&(at, ..)| {
        !any_correct || points[at].outcome.is_correct() || Some(at) == focus.selected
    });
    let log = |measure| matches!(measure, Measure::Time | Measure::Difference);
    let x = Scale::spanning(framed.clone().map(|dot| dot.1), log(across))?;
    let y = Scale::spanning(framed.map(|dot| dot.2), log(up))?;
    dots.retain(|dot| x.holds(dot.1) && y.holds(dot.2));
    Some((dots, x, y))
}

/// The front, the best, the baseline and the selection, each over those before it.
fn landmarks(
    pen: &mut Pen,
    area: Rect,
    focus: &Focus,
    places: &[Option<Position>],
    is_hollow: Test,
) {
    let singled_out = [focus.best, focus.baseline, focus.selected].into_iter().flatten();
    for at in focus.front.iter().rev().copied().chain(singled_out) {
        let Some(place) = places[at] else { continue };
        let (glyph, colour) = mark_of(focus, at).unwrap_or(('◉', theme::BRIGHT));
        pen.glyph(place, if is_hollow(at) { hollow(glyph) } else { glyph }, colour);
        pen.surface.marks.push((place, at));
        if Some(at) == focus.selected {
            let spot = Style::new().bg(theme::SELECTION).add_modifier(Modifier::BOLD);
            pen.buffer.set_style(Rect::new(place.x, place.y, 1, 1), spot);
        }
    }
    let best = focus.best.filter(|_| focus.best != focus.baseline);
    let named = [(best, "best", figures::BEST), (focus.baseline, "baseline", figures::BASELINE)];
    for (at, name, mark) in named {
        if let Some(place) = at.and_then(|at| places[at]) {
            annotate(pen, area, place, name, mark.1);
        }
    }
}

fn name(key: &str, measure: Measure, scale: Scale, time: &'static str) -> Vec<Span<'static>> {
    let log = if scale.log { " (log)" } else { "" };
    vec![strong(key, theme::KEY), paint(format!(" {}{log}", measure.name(time)), theme::TEXT)]
}

/// The mark of a variant whose only time is from the whole program, among others from replay.
fn hollow(glyph: char) -> char {
    match glyph {
        '★' => '☆',
        '◆' => '◇',
        '■' => '□',
        '×' => '×',
        _ => '○',
    }
}

/// In a narrow panel the best and the baseline give way, since the plot names them.
fn legend(any_hollow: bool, width: u16) -> Vec<Span<'static>> {
    const ROOM_FOR_ALL: u16 = 62;
    let unlike: (Mark, _) = (('○', theme::TEXT), "hollow: program time");
    let [best, front, baseline] =
        [(figures::BEST, "best"), (figures::FRONT, "front"), (figures::BASELINE, "baseline")];
    let entries = match (any_hollow, width >= ROOM_FOR_ALL) {
        (false, _) => vec![best, front, baseline],
        (true, true) => vec![best, front, baseline, unlike],
        (true, false) => vec![front, unlike],
    };
    let entry = |(mark, name)| vec![marked(mark), paint(format!(" {name}"), theme::DIM)];
    entries.into_iter().map(entry).collect::<Vec<_>>().join(&Span::raw("  "))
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
fn annotate(pen: &mut Pen, area: Rect, mark: Position, name: &str, colour: Color) {
    let width = name.len() as u16 + 2;
    let centred = mark.x.saturating_sub(width / 2);
    let places = [
        (mark.x + 1, mark.y),
        (mark.x.saturating_sub(width), mark.y),
        (mark.x, mark.y - 1),
        (centred, mark.y - 1),
        (mark.x, mark.y + 1),
        (centred, mark.y + 1),
    ];
    let free = places.into_iter().map(|(x, y)| Rect::new(x, y, width, 1)).find(|&place| {
        let is_clear = |cell| [" ", "┄", "┆"].contains(&pen.buffer[cell].symbol());
        area.union(place) == area && place.positions().all(|cell: Position| is_clear(cell))
    });
    if let Some(place) = free {
        pen.line(place, 0, paint(format!(" {name} "), colour));
    }
}

fn crowd(
    pen: &mut Pen,
    area: Rect,
    points: &[Point],
    places: &[Option<Position>],
    is_hollow: Test,
) {
    let mut heaps: Vec<Option<Heap>> = vec![None; area.area() as usize];
    for (at, place) in places.iter().enumerate() {
        let Some(place) = place else { continue };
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
        pen.glyph(place, if is_hollow(heap.fastest) { hollow(glyph) } else { glyph }, colour);
        pen.surface.marks.push((place, heap.fastest));
    }
}
