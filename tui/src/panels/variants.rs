//! The table of one kernel's variants.

use acctune_results::{BASELINE, Evidence, Gain, Value, Variant, format_count};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::figures::{figure, gain, mark_of, marked, outcome, time_titles, times};
use crate::analysis::{Measure, Subset, short_size};
use crate::draw::{Column, Pen, Table, keep_in_view, paint, theme};
use crate::state::{Focus, Target};

/// Marks a time that was taken with run-time sizes, and may be longer than the patch's would be.
const SCREENED: &str = "screened";

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let inside = pen.panel(area, &format!("Variants of {}", focus.kernel.id), theme::VARIANT_EDGE);
    pen.remark(area, filter(focus));
    let table = Table::new(pen, inside, &columns(focus));
    let (rows, selected) = (focus.rows(), focus.selected_row());
    if rows.is_empty() {
        pen.notice(table.body, "No variant passes the filter. Esc clears it.");
    }
    let top = keep_in_view(pen.surface.variant_top, selected, rows.len(), table.body.height);
    pen.surface.variant_top = top;
    for (row, &at) in (0..table.body.height).zip(&rows[top..]) {
        table.choice(pen, row, Target::Variant(at), Some(at) == focus.selected);
        table.row(pen, row, cells(focus, at));
    }
    let count = |count: usize| format_count(count as u64);
    let mut place = selected.map_or(String::new(), |row| format!("{} of ", count(row + 1)));
    place += &count(rows.len());
    if rows.len() < focus.facts.points.len() {
        place += &format!(", {} hidden", count(focus.facts.points.len() - rows.len()));
    }
    pen.caption(area, vec![paint(place, theme::DIM)]);
}

fn filter(focus: &Focus) -> Vec<Span<'static>> {
    let app = focus.app;
    let mut terms = Vec::new();
    match app.filter.subset {
        Subset::All => {}
        Subset::Front => terms.push("front only".to_owned()),
        Subset::Failed => terms.push("failed only".to_owned()),
    }
    if !app.filter.text.is_empty() {
        terms.push(format!("/{}", app.filter.text));
    }
    if terms.is_empty() {
        return vec![paint(format!("by {}", app.sort.name(focus.time_name())), theme::DIM)];
    }
    vec![paint(terms.join(" "), theme::WARNING)]
}

fn columns(focus: &Focus) -> Vec<Column> {
    let app = focus.app;
    let sortable = |measure: Measure, title: &str, width: u16, spare: u8| {
        let sorted = app.sort == measure;
        let rising = (measure == Measure::Occupancy) == app.reversed;
        let arrow = [(sorted && rising, "▲"), (sorted, "▼")].into_iter().find(|arrow| arrow.0);
        Column::number(format!("{title}{}", arrow.map_or("", |arrow| arrow.1)), width)
            .clickable(Target::Sort(measure))
            .spare(if sorted { 0 } else { spare })
    };
    let id_width = focus.kernel.variants.last().map_or(0, |variant| variant.id.len().min(16));
    let titles = time_titles(focus);
    let mut columns = vec![Column::text("", 1), sortable(Measure::Time, titles[0], 8, 0)];
    columns.extend(titles[1..].iter().map(|title| Column::number(*title, 8)));
    columns.extend([
        Column::number("speed-up", 8),
        sortable(Measure::Registers, "regs", 4, 1),
        sortable(Measure::Occupancy, "occ", 4, 1),
        sortable(Measure::LocalMemory, "local", 7, 3),
        sortable(Measure::Difference, "diff", 7, 5),
        sortable(Measure::Found, "tried at", 8, 5),
        Column::text(" schedule", if focus.both_times { 31 } else { 40 }).stretching(),
        Column::text("", SCREENED.len() as u16).spare(2),
        Column::text("output", 15).spare(4),
        Column::text("id", id_width.max(BASELINE.len()) as u16).spare(6),
    ]);
    columns
}

fn cells(focus: &Focus, at: usize) -> Vec<Line<'static>> {
    let (variant, point) = (&focus.kernel.variants[at], &focus.facts.points[at]);
    let value = |measure: Measure| figure(point.get(measure).map(|value| measure.format(value)));
    let mut words = vec![Span::raw(" ")];
    if !variant.outcome.is_correct() {
        words.extend([outcome(variant.outcome), Span::raw(" ")]);
    }
    words.extend(schedule(variant));
    let screened = focus.both_times && point.replayed && variant.evidence == Evidence::Screened;
    let mut cells = vec![mark_of(focus, at).map(marked).unwrap_or_default().into()];
    cells.extend(times(focus, variant));
    cells.extend([
        gain(Gain::ranking(&focus.kernel.baseline, variant)).into(),
        value(Measure::Registers),
        value(Measure::Occupancy),
        value(Measure::LocalMemory),
        value(Measure::Difference),
        value(Measure::Found),
        words.into(),
        paint(if screened { SCREENED } else { "" }, theme::DIM).into(),
        outcome(variant.outcome).into(),
        paint(&variant.id, theme::DIM).into(),
    ]);
    cells
}

/// The schedule in short, such as `split-39 k*i:gang,vector v128 + i:gang,vector g=trip`. Settings
/// of the toolchain come first, where a narrow table still shows them.
pub fn schedule(variant: &Variant) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    let mut add = |text: String, colour| spans.push(paint(text + " ", colour));
    if variant.id == BASELINE {
        add("as written".to_owned(), theme::BASELINE);
    }
    if !variant.toolchain.is_default() {
        add(format!("[{}]", variant.toolchain.describe()), theme::WARNING);
    }
    let mut entries: Vec<_> = variant.schedule.iter().collect();
    entries.sort_by_key(|(name, _)| (part_of(name), *name != "structure", !is_placement(name)));
    let mut part = 1;
    for (name, value) in entries {
        if part_of(name) > std::mem::replace(&mut part, part_of(name)) {
            add("+".to_owned(), theme::DIM);
        }
        match short_size(name, value) {
            _ if is_default(value) => {}
            Some(size) => add(size, theme::ACCENT),
            None if name == "structure" => add(value.to_string(), theme::FRONT),
            None if is_placement(name) => add(value.to_string(), theme::TEXT),
            None => add(format!("{name}={value}"), theme::TEXT),
        }
    }
    if let Some(last) = spans.last_mut() {
        last.content.to_mut().pop();
    }
    spans
}

fn part_of(name: &str) -> u32 {
    name.rsplit_once('_').and_then(|(_, number)| number.parse().ok()).unwrap_or(1)
}

fn is_placement(name: &str) -> bool {
    name.starts_with("placement")
}

fn is_default(value: &Value) -> bool {
    matches!(value, Value::Word(word) if ["auto", "default", "as-written"].contains(&word.as_str()))
}
