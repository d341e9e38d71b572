//! The selected variant's diff, after its log or mismatch if it failed.

use acctune_results::{Kernel, Variant};
use ratatui::layout::Rect;
use ratatui::style::Color;
use ratatui::text::Line;

use crate::draw::{Pen, paint, strong, theme, wrap};
use crate::state::Focus;

/// A line number and a sign.
const GUTTER: u16 = 7;

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let (kernel, variant) = (focus.kernel, focus.variant());
    let failed = !variant.outcome.is_correct();
    let diff = kernel.diff(variant);
    let title = match (failed, diff.is_empty()) {
        (true, _) => "What went wrong",
        (false, false) => "Diff",
        (false, true) => "Source, unchanged",
    };
    let inside = pen.panel(area, title, theme::KERNEL_EDGE);
    pen.remark(area, vec![paint(format!("{} · {}", kernel.name(), variant.id), theme::DIM)]);

    let mut lines = Vec::new();
    if failed {
        let detail = variant.detail.as_deref().unwrap_or("Nothing more was recorded.");
        lines.push(strong(variant.outcome.describe(), theme::BAD).into());
        lines.extend(wrap(detail, inside.width, theme::TEXT));
        lines.push(Line::default());
    }
    if diff.is_empty() {
        lines.extend(unchanged(kernel, variant, inside.width));
    } else {
        lines.extend(changes(&diff, inside.width));
    }
    if lines.is_empty() {
        return pen.notice(inside, "The report holds no source for this kernel.");
    }
    pen.scrolled(area, inside, lines, focus.app.scroll);
}

fn unchanged(kernel: &Kernel, variant: &Variant, width: u16) -> Vec<Line<'static>> {
    let source = kernel.source_of(variant);
    let first = u64::from(kernel.text.first_line.max(1));
    let text = String::from_utf8_lossy(&source);
    (first..)
        .zip(text.lines())
        .flat_map(|(number, line)| code(Some(number), ' ', line, width))
        .collect()
}

/// Lines are numbered as in the file today, so added ones have no number.
pub fn changes(diff: &str, width: u16) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut number = 0;
    for line in diff.lines() {
        let mut characters = line.chars();
        match (characters.next(), characters.as_str()) {
            (Some('@'), header) => {
                let start = header.trim_start_matches(['@', ' ', '-']).split([',', ' ']).next();
                number = start.and_then(|start| start.parse().ok()).unwrap_or(0);
                if !lines.is_empty() {
                    lines.push(paint("    ⋮", theme::DIM).into());
                }
            }
            (Some('+'), text) => lines.extend(code(None, '+', text, width)),
            (Some(sign @ ('-' | ' ')), text) => {
                lines.extend(code(Some(number), sign, text, width));
                number += 1;
            }
            _ => {}
        }
    }
    lines
}

/// A long line goes on in the next row, under the same sign.
fn code(number: Option<u64>, sign: char, text: &str, width: u16) -> Vec<Line<'static>> {
    let directive = ["!$acc", "#pragma"].iter().any(|start| text.to_lowercase().contains(start));
    let colour: Color = match sign {
        '+' => theme::GOOD,
        '-' => theme::BAD,
        _ if directive => theme::ACCENT,
        _ => theme::DIM,
    };
    let mut rows = wrap(text, width.saturating_sub(GUTTER), colour);
    if rows.is_empty() {
        rows.push(Line::default());
    }
    for (index, row) in rows.iter_mut().enumerate() {
        let label = match index {
            0 => number.map(|number| number.to_string()).unwrap_or_default(),
            _ => "↪".to_owned(),
        };
        let gutter = [paint(format!("{label:>5} "), theme::FAINT), paint(sign.to_string(), colour)];
        row.spans.splice(0..0, gutter);
    }
    rows
}
