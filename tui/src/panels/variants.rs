//! The table of one kernel's variants.

use acctune_results::{BASELINE, Value, Variant, format_count};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::figures::{figure, mark_of, marked, outcome, speedup};
use crate::analysis::{Measure, Subset, short_size};
use crate::draw::{Column, Pen, Table, keep_in_view, paint, theme};
use crate::state::{App, Focus, Target};

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let app = focus.app;
    let inside = pen.panel(area, &format!("Variants of {}", focus.kernel.id), theme::VARIANT_EDGE);
    pen.remark(area, filter(app));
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

fn filter(app: &App) -> Vec<Span<'static>> {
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
        return vec![paint(format!("by {}", app.sort.name(app.on_host())), theme::DIM)];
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
    vec![
        Column::text("", 1),
        sortable(Measure::Time, app.time_name(), 8, 0),
        Column::number("speed-up", 8),
        sortable(Measure::Registers, "regs", 4, 1),
        sortable(Measure::Occupancy, "occ", 4, 1),
        sortable(Measure::LocalMemory, "local", 7, 3),
        sortable(Measure::Difference, "diff", 7, 5),
        sortable(Measure::Found, "tried at", 8, 5),
        Column::text(" schedule", 40).stretching(),
        Column::text("output", 15).spare(4),
        Column::text("id", id_width.max(BASELINE.len()) as u16).spare(6),
    ]
}

fn cells(focus: &Focus, at: usize) -> Vec<Line<'static>> {
    let (variant, point) = (&focus.kernel.variants[at], &focus.facts.points[at]);
    let value = |measure: Measure| figure(point.get(measure).map(|value| measure.format(value)));
    let mut words = vec![Span::raw(" ")];
    if !variant.outcome.is_correct() {
        words.extend([outcome(variant.outcome), Span::raw(" ")]);
    }
    words.extend(schedule(variant));
    vec![
        mark_of(focus, at).map(marked).unwrap_or_default().into(),
        value(Measure::Time),
        speedup(focus.kernel.baseline.time_ns, variant.correct_time_ns()).into(),
        value(Measure::Registers),
        value(Measure::Occupancy),
        value(Measure::LocalMemory),
        value(Measure::Difference),
        value(Measure::Found),
        words.into(),
        outcome(variant.outcome).into(),
        paint(&variant.id, theme::DIM).into(),
    ]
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
