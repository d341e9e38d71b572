//! What CUDA versions and compiler settings do to one kernel.

use acctune_results::{Gain, Variant, format_bytes, format_count, format_percent, format_time};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::figures::{FAILED, figure, gain, marked, outcome, time_titles, times};
use super::variants::schedule;
use crate::analysis::toolchain_rows;
use crate::draw::{Column, Pen, Table, keep_in_view, paint, theme, wrap};
use crate::state::{Focus, Target};

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let title = format!("Toolchains for {}", focus.kernel.id);
    let inside = pen.panel(area, &title, theme::VARIANT_EDGE);
    let rows = toolchain_rows(focus.facts);
    let mut columns = vec![Column::text("settings", (inside.width / 3).min(48) + 7)];
    columns.extend(time_titles(focus).into_iter().map(|title| Column::number(title, 8)));
    columns.extend([
        Column::number("gain", 6),
        Column::number("regs", 4),
        Column::number("occ", 4),
        Column::number("spills", 7).spare(2),
        Column::number("tried", 6).spare(5),
        Column::text("output", 15).spare(3),
        Column::text("schedule", 24).stretching().spare(4),
    ]);
    let table = Table::new(pen, inside, &columns);
    let selected = rows.iter().position(|row| Some(row.variant) == focus.selected);
    let top = keep_in_view(0, selected, rows.len(), table.body.height);
    let variants = &focus.kernel.variants;
    for (line, row) in (0..table.body.height).zip(&rows[top..]) {
        let reference = row.reference.map(|at| &variants[at]);
        table.choice(pen, line, Target::Variant(row.variant), Some(row.variant) == focus.selected);
        table.row(pen, line, cells(focus, &variants[row.variant], reference, row.tried));
    }
    let legend = match rows.len() {
        0 | 1 => "no other settings were tried".to_owned(),
        count => format!("{count} settings; gain is over the same schedule, measured alike"),
    };
    pen.caption(area, vec![paint(legend, theme::DIM)]);
}

fn cells(
    focus: &Focus,
    variant: &Variant,
    reference: Option<&Variant>,
    tried: usize,
) -> Vec<Line<'static>> {
    let settings = match variant.toolchain.describe() {
        words if words.is_empty() => paint("the project's own", theme::BASELINE),
        words => paint(words, theme::TEXT),
    };
    let spills = variant.launches.iter().filter_map(|launch| launch.spill_bytes).max();
    let own = usize::from(!variant.toolchain.is_default());
    // Replay and a plain build can differ by more than two toolchains do.
    let alike = reference.and_then(|own| Gain::ranking(own, variant)).filter(Gain::is_alike);
    let mut cells = vec![settings.into()];
    match variant.outcome.is_correct() {
        true => cells.extend(times(focus, variant)),
        false => cells.extend(time_titles(focus).into_iter().map(|_| marked(FAILED).into())),
    }
    cells.extend([
        gain(alike).into(),
        figure(variant.registers.map(|registers| registers.to_string())),
        figure(variant.occupancy.map(format_percent)),
        figure(spills.map(|bytes| format_bytes(bytes.into()))),
        figure(Some(format_count(tried as u64))),
        outcome(variant.outcome).into(),
        schedule(variant).split_off(own).into(),
    ]);
    cells
}

/// The project's own toolchain, and the settings that were confirmed to do better.
pub fn draw_advice(pen: &mut Pen, area: Rect, focus: &Focus) {
    let report = focus.app.report();
    let inside = pen.panel(area, "This build", theme::RUN_EDGE);
    let mut lines = Vec::new();
    let choices = report.confirmation.iter().flat_map(|confirmation| &confirmation.toolchains);
    for choice in choices.filter(|choice| choice.kernel == focus.index) {
        let mut advice = format!("Faster with {}", choice.toolchain.describe());
        if !choice.flags.is_empty() {
            advice += &format!(": {}", choice.flags.join(" "));
        }
        let totals = report.confirmation.as_ref().and_then(|confirmation| {
            confirmation.after.kernel_ns.zip(confirmation.with_toolchain?.kernel_ns)
        });
        if let Some((patched, tuned)) = totals {
            advice += &format!(" (all kernels {} → {})", format_time(patched), format_time(tuned));
        }
        lines.extend(wrap(&advice, inside.width, theme::GOOD));
    }
    let run = &report.run;
    let versions = [
        Some(run.compiler.clone()).filter(|name| !name.is_empty()),
        run.device.driver.as_ref().map(|version| format!("driver {version}")),
        run.device.cuda.as_ref().map(|version| format!("CUDA {version}")),
    ];
    let versions: Vec<String> = versions.into_iter().flatten().collect();
    lines.extend(wrap(&versions.join(", "), inside.width, theme::TEXT));
    lines.extend(wrap(&run.flags.join(" "), inside.width, theme::DIM));
    pen.lines(inside, lines);
}
