//! The lines for OpenMP or for the compiler that belong to a statement. Nothing may come between them.

use acctune_source::{Language, SourceFile, Span};

use super::tokens::{Kind, Token, tokens};

/// One directive of another tool, with its continuation lines.
struct Hint {
    first: u32,
    last: u32,
    /// It ends the statement before it. Any other belongs to the next.
    closes: bool,
}

/// The start of a statement's line, or of the hints that open it. `scope` is its procedure.
pub fn above(file: &SourceFile, scope: Span, offset: usize) -> usize {
    start_above(file, &tokens(file, Span::new(scope.start, offset)), offset)
}

/// The same, given the procedure's tokens up to the statement.
fn start_above(file: &SourceFile, before: &[Token], offset: usize) -> usize {
    let mut start = None;
    for hint in among(file, before) {
        start = hint.filter(|it| !it.closes).map(|it| start.unwrap_or(it.first));
    }
    file.lines.span_of(start.unwrap_or(file.line_of(offset))).start
}

/// Something that opens the statement stands where [`above`] does not reach it: before another line
/// of the preprocessor, or in a line that it does not start. `openmp` has the starts of OpenMP's
/// directives, also where a macro holds them.
pub fn is_out_of_reach(
    file: &SourceFile,
    scope: Span,
    offset: usize,
    mut openmp: impl Iterator<Item = usize>,
) -> bool {
    let mut before = tokens(file, Span::new(scope.start, offset));
    let reached = start_above(file, &before, offset);
    before.retain(|token| token.span.start < reached);
    let ends_statement = |it: &Token| match it.kind {
        Kind::Mark if !file.language.is_fortran() => {
            matches!(file.slice(it.span), b";" | b"{" | b"}")
        }
        Kind::Word | Kind::Mark => file.language.is_fortran(),
        Kind::Comment | Kind::Foreign => false,
    };
    let gap = &before[before.iter().rposition(ends_statement).map_or(0, |at| at + 1)..];
    let start = gap.first().map_or(reached, |it| it.span.start);
    openmp.any(|at| (start..reached).contains(&at))
        || among(file, gap).into_iter().flatten().any(|hint| !hint.closes)
}

/// The last line of a statement, or of the hints that close it.
pub fn last_line(file: &SourceFile, scope: Span, statement: Span) -> u32 {
    let own = file.line_of(statement.end - 1);
    let start = file.lines.span_of(own).end;
    let after = tokens(file, Span::new(start, scope.end.max(start)));
    let hints = among(file, &after);
    hints.into_iter().map_while(|it| it.filter(|it| it.closes)).last().map_or(own, |it| it.last)
}

/// In order, each hint, and `None` for each other token but comments.
fn among(file: &SourceFile, tokens: &[Token]) -> Vec<Option<Hint>> {
    let mut found: Vec<Option<Hint>> = Vec::new();
    for &Token { kind, span } in tokens {
        let line = file.line_of(span.start);
        let is_hint = kind != Kind::Word && starts_hint(file, span);
        match found.last_mut() {
            Some(Some(hint)) if hint.last == line => {}
            Some(Some(hint)) if continues(file, hint.last, line, is_hint) => hint.last = line,
            _ if is_hint => {
                let closes = words(file, line).get(1).is_some_and(|it| it.starts_with("end"));
                found.push(Some(Hint { first: line, last: line, closes }));
            }
            _ if kind == Kind::Comment => {}
            _ => found.push(None),
        }
    }
    found
}

fn words(file: &SourceFile, line: u32) -> Vec<String> {
    file.text(file.lines.span_of(line)).to_lowercase().split_whitespace().map(Into::into).collect()
}

fn starts_hint(file: &SourceFile, token: Span) -> bool {
    if !matches!(file.slice(token).first(), Some(b'#' | b'!' | b'c' | b'C' | b'*')) {
        return false;
    }
    let words = words(file, file.line_of(token.start));
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["#pragma", tool, ..] | ["#", "pragma", tool, ..] => tool != "acc",
        [sentinel, ..] => ["$omp", "gcc$", "dir$", "dec$"]
            .iter()
            .any(|it| sentinel.get(1..).is_some_and(|rest| rest.starts_with(it))),
        [] => false,
    }
}

/// The hint that has reached line `last` goes on in `line`.
fn continues(file: &SourceFile, last: u32, line: u32, is_hint: bool) -> bool {
    let text = |line| file.slice(file.lines.span_of(line)).trim_ascii();
    match file.language {
        Language::C | Language::Cpp => line == last + 1 && text(last).ends_with(b"\\"),
        Language::FortranFixed => {
            is_hint && text(line).get(5).is_some_and(|it| !b" 0".contains(it))
        }
        Language::FortranFree => {
            let code = text(last).split(|&byte| byte == b'!').nth(1).unwrap_or_default();
            is_hint && code.trim_ascii_end().ends_with(b"&")
        }
    }
}
