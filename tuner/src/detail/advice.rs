//! Advice on data directives whose copies move nothing new.

use acctune_results::{Breakdown, Note, Severity, format_bytes, format_percent, format_time};

/// Below this share of the span, a copy is not worth a change.
const WORTH_SAVING: f64 = 0.02;
/// Fewer comparisons show no habit.
const FEWEST_COMPARED: u64 = 3;

/// One note for each `update` of a variable whose bytes were the same whenever they were compared.
pub fn on_updates(breakdown: &Breakdown) -> Vec<Note> {
    let span_ns = breakdown.span().total_ns().max(1);
    let note = |copies: &acctune_results::VariableCopies| {
        let directive =
            breakdown.directives.get(copies.directive).filter(|it| it.name == "update")?;
        let share = copies.time_ns as f64 / span_ns as f64;
        let always = copies.compared >= FEWEST_COMPARED && copies.unchanged == copies.compared;
        (always && share >= WORTH_SAVING).then(|| Note {
            code: "unchanged-update".into(),
            severity: Severity::Warning,
            file: (directive.line > 0).then(|| directive.file.clone()),
            line: (directive.line > 0).then_some(directive.line),
            message: format!(
                "this update moves {} of `{}` in {} ({} of the span), and in all {} copies that were \
                 compared its bytes had not changed. Unless it resets them, or another input changes \
                 them, it can go",
                format_bytes(copies.bytes),
                copies.label(),
                format_time(copies.time_ns),
                format_percent(share),
                copies.compared,
            ),
        })
    };
    breakdown.copies.iter().filter_map(note).collect()
}
