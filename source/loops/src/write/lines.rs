//! Where statements and directives lie on their lines.

use acctune_source::{Directive, Edit, Language, SourceFile, Span};

pub fn starts_line(file: &SourceFile, offset: usize) -> bool {
    let line = file.lines.span_of(file.line_of(offset));
    file.slice(Span::new(line.start, offset)).iter().all(u8::is_ascii_whitespace)
}

/// How many bytes of a line the compiler reads. In fixed form a leading tab fills six columns.
pub fn room(file: &SourceFile, line: &[u8]) -> Option<usize> {
    let fixed = file.language == Language::FortranFixed;
    let tab = line.iter().take(6).position(|&byte| byte == b'\t').filter(|_| fixed);
    Some(file.column_limit?.saturating_sub(tab.map_or(0, |at| 5 - at)))
}

/// What follows `offset` on its line, trimmed.
fn rest_of_line(file: &SourceFile, offset: usize) -> &[u8] {
    let line = file.lines.span_of(file.line_of(offset.saturating_sub(1)));
    let margin = match room(file, file.slice(line)) {
        Some(limit) if file.language == Language::FortranFixed => line.start + limit,
        _ => line.end,
    };
    file.slice(Span::new(offset, line.end.min(margin).max(offset))).trim_ascii()
}

/// Nothing but blanks and a comment shares its lines, so they can be moved or dropped whole.
pub fn owns_lines(file: &SourceFile, span: Span) -> bool {
    let rest = rest_of_line(file, span.end);
    let comment = if file.language.is_fortran() {
        rest.starts_with(b"!")
    } else {
        let closes = rest.windows(2).position(|pair| pair == b"*/");
        rest.starts_with(b"//") || rest.starts_with(b"/*") && closes == Some(rest.len() - 2)
    };
    starts_line(file, span.start) && (rest.is_empty() || comment)
}

/// Drops a directive's lines, keeping a comment that follows it.
pub fn remove_directive(file: &SourceFile, directive: &Directive) -> Edit {
    let lines = file.lines.whole_lines(directive.span);
    let rest = rest_of_line(file, directive.span.end);
    if rest.is_empty() {
        return Edit::delete(lines);
    }
    let blanks = file.bytes[directive.span.end..].iter().take_while(|byte| b" \t".contains(byte));
    Edit::delete(Span::new(directive.span.start, directive.span.end + blanks.count()))
}

/// Pieces, with their trailing blanks, between which a line may break.
pub(super) fn words(text: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) => quote = (open != c).then_some(open),
            (None, '"' | '\'') => quote = Some(c),
            (None, ' ' | ',' | '%' | '(') if !text[at + 1..].starts_with([' ', '/']) => {
                pieces.push(&text[start..=at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    pieces.push(&text[start..]);
    pieces
}
