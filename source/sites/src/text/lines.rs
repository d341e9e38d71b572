//! Keeps edits within a line's limits, and moves lines sideways.

use std::collections::BTreeMap;

use acctune_loops::write::room;
use acctune_source::{Edit, Language, SourceFile, Span, apply_edits};

use super::tokens::code;

/// After these edits within lines, the compiler reads no more and no less of each line than before.
pub fn fit(file: &SourceFile, edits: &[Edit]) -> bool {
    let mut growth = BTreeMap::<u32, isize>::new();
    for edit in edits {
        *growth.entry(file.line_of(edit.span.start)).or_default() +=
            edit.text.len() as isize - edit.span.len() as isize;
    }
    growth.into_iter().all(|(line, growth)| {
        let line = file.lines.span_of(line);
        let text = file.slice(line).trim_ascii_end();
        let Some(limit) = room(file, text) else { return true };
        let end = code(file, line).last().map_or(0, |token| token.span.end - line.start);
        let commented = text[end.min(text.len())..].trim_ascii_start().starts_with(b"!");
        let numbered = text.len() > limit && !commented;
        growth == 0 || !numbered && end.saturating_add_signed(growth) <= limit
    })
}

/// Moves the lines that start in `span` from one indentation to another. In fixed form, where
/// columns carry meaning, they stay.
pub fn reindent(file: &SourceFile, span: Span, from: &str, to: &str) -> Vec<Edit> {
    if from == to || file.language == Language::FortranFixed {
        return Vec::new();
    }
    let lines = (file.line_of(span.start)..=file.line_of(span.end)).map(|n| file.lines.span_of(n));
    let moves = |line: &Span| {
        let text = file.slice(*line);
        span.range().contains(&line.start)
            && text.starts_with(from.as_bytes())
            && !text.trim_ascii().is_empty()
    };
    lines
        .filter(moves)
        .map(|line| Edit::replace(Span::new(line.start, line.start + from.len()), to))
        .collect()
}

/// The text of `span` after edits that lie within it; `None` if they do not, or overlap.
pub fn edited(file: &SourceFile, span: Span, edits: &[Edit]) -> Option<Vec<u8>> {
    let inside = |edit: &Edit| {
        let (start, end) = (edit.span.start.checked_sub(span.start)?, edit.span.end - span.start);
        Some(Edit::replace(Span::new(start, end), edit.text.clone()))
    };
    apply_edits(file.slice(span), &edits.iter().map(inside).collect::<Option<Vec<_>>>()?).ok()
}

/// The start of the line that holds `offset`.
pub fn line_start(file: &SourceFile, offset: usize) -> usize {
    file.lines.span_of(file.line_of(offset)).start
}
