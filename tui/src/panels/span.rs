//! The program's run over time by what it spends that on, and the directives and copies behind it.

use acctune_results::{
    Breakdown, Causes, DirectiveTime, TimelineStep, format_bytes, format_count, format_percent,
    format_time,
};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::style::Color;
use ratatui::text::Line;

use crate::draw::{Column, Pen, Table, paint, theme};
use crate::state::{App, Target};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// In the order of [`Causes::NAMES`].
const COLOURS: [Color; 7] = [
    theme::GOOD,
    theme::BASELINE,
    theme::BAD,
    theme::FRONT,
    theme::WARNING,
    theme::ACCENT,
    theme::DIM,
];
/// For a cause's name and its share of the span.
const MARGIN: u16 = 16;

pub fn draw(pen: &mut Pen, area: Rect, app: &App) {
    let Some(breakdown) = app.breakdown() else {
        let inside = pen.panel(area, "Timeline", theme::CHART_EDGE);
        return pen
            .notice(inside, "This run has no timeline. `acctune profile` records one on a GPU.");
    };
    let [top, bottom] = Layout::vertical([Length(10), Fill(1)]).areas(area);
    lanes(pen, top, app, breakdown);
    let tables = if area.width >= 150 {
        Layout::horizontal([Fill(1); 2])
    } else {
        Layout::vertical([Fill(1); 2])
    };
    let [first, second] = tables.areas(bottom);
    directives(pen, first, app, breakdown);
    copies(pen, second, app, breakdown);
}

fn sum(steps: &[TimelineStep]) -> Causes {
    steps.iter().map(|step| Causes::from(step.times_ns)).sum()
}

fn share(part: u64, whole: Causes) -> f64 {
    part as f64 / whole.total_ns().max(1) as f64
}

fn lanes(pen: &mut Pen, area: Rect, app: &App, breakdown: &Breakdown) {
    let inside = pen.panel(area, "Timeline", theme::CHART_EDGE);
    let (span, steps) = (breakdown.span(), &breakdown.timeline.steps);
    pen.remark(area, vec![paint(format!("span {}", format_time(span.total_ns())), theme::DIM)]);
    for (row, (name, time)) in (0..).zip(Causes::NAMES.into_iter().zip(span.times_ns())) {
        let label = format!("{name:<10}{:>5}", format_percent(share(time, span)));
        pen.line(inside, row, paint(label, COLOURS[usize::from(row)]));
    }
    let plot = Rect { x: inside.x + MARGIN, width: inside.width.saturating_sub(MARGIN), ..inside };
    pen.surface.timeline_width = plot.width.into();
    let columns = app.moment.columns(steps.len(), plot.width.into());
    let clock = |step: usize| format_time(breakdown.timeline.step_ns.saturating_mul(step as u64));
    if let (Some(first), Some(last)) = (columns.first(), columns.last()) {
        let axis = Rect { width: columns.len() as u16, ..plot };
        // The marker starts in the first column.
        pen.line(axis, 7, paint(format!("  {}", clock(first.start)), theme::DIM));
        pen.line(axis, 7, Line::from(paint(clock(last.end), theme::DIM)).right_aligned());
    }
    for (x, column) in (plot.x..).zip(columns) {
        let (times, strip) = (sum(&steps[column.clone()]), Rect { x, width: 1, height: 7, ..plot });
        for (y, (time, colour)) in (plot.y..).zip(times.times_ns().into_iter().zip(COLOURS)) {
            let eighths = (share(time, times) * 8.0).round() as usize;
            let (glyph, colour) = match eighths {
                0 if time > 0 => ('·', colour),
                0 => (' ', colour),
                _ => (BARS[eighths.min(8) - 1], colour),
            };
            pen.glyph(Position { x, y }, glyph, colour);
        }
        pen.target(strip, Target::Moment(column.start));
        if column.contains(&app.moment.step) {
            pen.fill(strip, theme::SELECTION);
            pen.glyph(Position { x, y: plot.y + 7 }, '▲', theme::BRIGHT);
            let (cause, time) = Causes::NAMES
                .into_iter()
                .zip(times.times_ns())
                .max_by_key(|it| it.1)
                .unwrap_or_default();
            let directive = steps[column.clone()].iter().find_map(|step| step.directive);
            let directive = directive.and_then(|index| breakdown.directives.get(index));
            let place = directive.map(|it| format!(", {}", it.label())).unwrap_or_default();
            let (at, most) = (clock(column.start), format_percent(share(time, times)));
            pen.caption(area, vec![paint(format!("at {at}: {most} {cause}{place}"), theme::TEXT)]);
        }
    }
}

/// Draws a panel with a table that scrolls.
fn listed(
    pen: &mut Pen,
    area: Rect,
    title: &str,
    columns: &[Column],
    rows: Vec<Vec<Line<'static>>>,
    scroll: usize,
) {
    let inside = pen.panel(area, title, theme::RUN_EDGE);
    let table = Table::new(pen, inside, columns);
    let skip = pen.scroller(area, table.body, rows.len(), scroll);
    for (row, cells) in (0..table.body.height).zip(rows.into_iter().skip(skip)) {
        table.row(pen, row, cells);
    }
}

fn cell(text: impl AsRef<str>, colour: Color) -> Line<'static> {
    paint(text, colour).into()
}

fn directives(pen: &mut Pen, area: Rect, app: &App, breakdown: &Breakdown) {
    let spares = [0, 0, 1, 2, 3, 3, 0];
    let causes = Causes::NAMES.into_iter().zip(spares);
    let causes = causes.map(|(name, spare)| Column::number(name, 7).spare(spare));
    let first = [Column::text("directive", 20).stretching(), Column::number("share", 5)];
    let columns: Vec<_> = first.into_iter().chain(causes).collect();
    let span = breakdown.span();
    let row = |directive: &DirectiveTime| {
        let part = format_percent(share(directive.times.total_ns(), span));
        let times =
            directive.times.times_ns().into_iter().zip(COLOURS).map(|(time, colour)| match time {
                0 => cell("–", theme::FAINT),
                _ => cell(format_time(time), colour),
            });
        [cell(directive.label(), theme::TEXT), cell(part, theme::TEXT)]
            .into_iter()
            .chain(times)
            .collect()
    };
    let rows = breakdown.directives.iter().filter(|it| it.times.total_ns() > 0).map(row).collect();
    listed(pen, area, "Span by directive", &columns, rows, app.scroll);
}

fn copies(pen: &mut Pen, area: Rect, app: &App, breakdown: &Breakdown) {
    let columns = [
        Column::text("directive", 18).stretching(),
        Column::text("variable", 10),
        Column::text("to", 4),
        Column::number("count", 6).spare(2),
        Column::number("bytes", 7).spare(1),
        Column::number("time", 7),
        Column::number("unchanged", 9),
    ];
    let rows = breakdown.copies.iter().map(|row| {
        let directive = breakdown.directives.get(row.directive).map(DirectiveTime::label);
        let unchanged = match (row.unchanged, row.compared) {
            (_, 0) => cell("–", theme::FAINT),
            (same, compared) => cell(
                format!("{same}/{compared}"),
                if same > 0 { theme::WARNING } else { theme::TEXT },
            ),
        };
        let texts = [
            directive.unwrap_or_default(),
            row.label().into(),
            if row.to_device { "GPU" } else { "host" }.into(),
            format_count(row.count),
            format_bytes(row.bytes),
            format_time(row.time_ns),
        ];
        texts.into_iter().map(|text| cell(text, theme::TEXT)).chain([unchanged]).collect()
    });
    listed(pen, area, "Copies", &columns, rows.collect(), app.scroll);
}
