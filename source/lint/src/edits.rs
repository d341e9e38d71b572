//! Small changes to directives, in the author's style. Each gives no edits where it cannot be made
//! safely.

use acctune_source::{Clause, Directive, Edit, Language, SourceFile, Span, Variable};

/// `word` in the case of the directive's name.
pub fn cased(file: &SourceFile, model: &Directive, word: &str) -> String {
    let is_upper = file.slice(model.name_span).first().is_some_and(u8::is_ascii_uppercase);
    if is_upper { word.to_ascii_uppercase() } else { word.to_owned() }
}

/// The directive is written out, with no `#if` among its lines.
fn is_editable(file: &SourceFile, directive: &Directive) -> bool {
    let mut later = file.slice(directive.span).split(|&byte| byte == b'\n').skip(1);
    !directive.generated && !later.any(|line| line.trim_ascii_start().starts_with(b"#"))
}

/// The indentation and sentinel.
pub fn lead(file: &SourceFile, directive: &Directive) -> String {
    format!("{}{}", file.indent_at(directive.span.start), file.text(directive.sentinel))
}

fn fits(file: &SourceFile, at: usize, added: usize) -> bool {
    let line = file.lines.span_of(file.line_of(at.saturating_sub(1)));
    file.column_limit.is_none_or(|limit| file.slice(line).trim_ascii_end().len() + added <= limit)
}

/// Appends `name(argument)`, on a line of its own if it would pass the column limit.
pub fn add_clause(
    file: &SourceFile,
    directive: &Directive,
    name: &str,
    argument: &str,
) -> Vec<Edit> {
    let mut clause = cased(file, directive, name);
    clause.extend((!argument.is_empty()).then(|| format!("({argument})")));
    let end = directive.span.end - file.directive_closer(directive).len();
    let lead = lead(file, directive);
    let has_room = file.column_limit.is_none_or(|limit| lead.len() + clause.len() + 4 <= limit);
    let text = match file.language {
        _ if !is_editable(file, directive) || directive.has("device_type") => return Vec::new(),
        _ if fits(file, end, clause.len() + 1) => format!(" {clause}"),
        Language::FortranFree if has_room && fits(file, end, 2) => {
            format!(" &{}{lead}& {clause}", file.line_end)
        }
        Language::FortranFixed if has_room && fits(file, end, 0) => {
            format!("{}{lead}& {clause}", file.line_end)
        }
        _ => return Vec::new(),
    };
    vec![Edit::insert(end, text)]
}

/// Takes a variable out of its clause, and the clause out of the directive if that empties it.
pub fn remove_variable(
    file: &SourceFile,
    directive: &Directive,
    clause: &Clause,
    variable: &Variable,
) -> Vec<Edit> {
    let at = clause.variables.iter().position(|other| other == variable).unwrap_or(0);
    let blanks = file.bytes[..clause.span.start].iter().rev().take_while(|b| b" \t,".contains(b));
    let span = match (clause.variables.get(at.wrapping_sub(1)), clause.variables.get(at + 1)) {
        (_, Some(next)) => Span::new(variable.span.start, next.span.start),
        (Some(previous), None) => Span::new(previous.span.end, variable.span.end),
        (None, None) => Span::new(clause.span.start - blanks.count(), clause.span.end),
    };
    let is_plain = is_editable(file, directive)
        && !clause.from_macro
        && *file.text(variable.span) == variable.text
        && file.line_of(span.start) == file.line_of(span.end)
        && (clause.variables.len() > 1
            || file.bytes[span.start - 1].is_ascii_alphanumeric()
            || file.bytes[span.start - 1] == b')');
    is_plain.then(|| Edit::delete(span)).into_iter().collect()
}

/// Replaces part of a directive.
pub fn rewrite(file: &SourceFile, directive: &Directive, span: Span, text: &str) -> Vec<Edit> {
    let is_plain =
        is_editable(file, directive) && fits(file, span.end, text.len().saturating_sub(span.len()));
    is_plain.then(|| Edit::replace(span, text)).into_iter().collect()
}

/// A directive on a line of its own above `at`, written like the one nearest to it.
pub fn insert_directive(file: &SourceFile, at: usize, words: &str) -> Option<Vec<Edit>> {
    let line = file.lines.span_of(file.line_of(at));
    let written = file.directives.iter().filter(|directive| !directive.generated);
    let model = written.min_by_key(|directive| directive.span.start.abs_diff(at))?;
    let is_flush = file.indent_at(model.span.start).is_empty();
    let indent = if is_flush { "" } else { file.indent_at(at) };
    let (sentinel, closer) = (file.text(model.sentinel), file.directive_closer(model));
    let text = format!("{indent}{sentinel} {}{closer}{}", cased(file, model, words), file.line_end);
    // A label would let a jump pass the new line by.
    let starts_line = file.slice(Span::new(line.start, at)).trim_ascii().is_empty()
        && !file.bytes.get(at)?.is_ascii_digit();
    starts_line.then(|| vec![Edit::insert(line.start, text)])
}
