//! Puts lines before and after statements, with the braces or the block `if` that this takes.

use acctune_flow::{HostStep, ProcedureId, StepKind};
use acctune_loops::write::{Style, owns_lines, room, starts_line};
use acctune_source::host::{Jump, Standing};
use acctune_source::{Edit, Language, SourceFile, Span};

use super::closed::CLOSED;
use super::facts::{Facts, span_of};
use crate::text::hints;
use crate::text::lines::line_start;
use crate::text::tokens::{Kind, tokens};

/// The statement that a piece such as the jump of `return x` belongs to.
pub fn statement_of<'p>(facts: &Facts<'p>, id: ProcedureId, piece: &'p HostStep) -> &'p HostStep {
    let around = facts.program.procedure(id).steps_around(piece.span);
    let is_whole = |step: &&HostStep| {
        step.standing != Standing::Part
            && matches!(step.kind, StepKind::Block(_) | StepKind::Jump(_))
            && step.lists()[0]
                .iter()
                .all(|it| it.standing == Standing::Part && it.lists() == [&[], &[]])
    };
    around.into_iter().rfind(is_whole).unwrap_or(piece)
}

/// The step around this one, and the one before it in its list.
fn neighbours<'p>(
    facts: &Facts<'p>,
    id: ProcedureId,
    step: &HostStep,
) -> (Option<&'p HostStep>, Option<&'p HostStep>) {
    let procedure = facts.program.procedure(id);
    let before = |list: &'p [HostStep]| {
        list.iter()
            .position(|it| std::ptr::eq(it, step))
            .map(|at| at.checked_sub(1).map(|at| &list[at]))
    };
    let inside =
        |parent: &'p HostStep| Some((Some(parent), parent.lists().into_iter().find_map(before)?));
    let nested = procedure.steps_around(step.span).into_iter().find_map(inside);
    nested.unwrap_or_else(|| (None, before(&procedure.body).flatten()))
}

fn follows_label(facts: &Facts, id: ProcedureId, step: &HostStep) -> bool {
    neighbours(facts, id, step).1.is_some_and(|before| matches!(before.kind, StepKind::Label(_)))
}

/// Lines can go before the first of these steps and after the last.
pub fn check(facts: &Facts, id: ProcedureId, steps: &[HostStep]) -> Result<(), &'static str> {
    let (file, span) = (facts.file(id), span_of(steps));
    let (Some(first), Some(last)) = (steps.first(), steps.last()) else { return Ok(()) };
    let parent = neighbours(facts, id, first).0;
    if first.standing == Standing::Part || last.standing == Standing::Part {
        return Err("no directive can stand beside the statement that uses it");
    } else if facts.closed.contains(&id) {
        return Err(CLOSED);
    } else if !is_within_one_branch(file, span) {
        return Err("an `#if` group crosses the statements that use it");
    } else if facts.threads.may_run(id, facts.program.procedure(id).at(span)) {
        return Err("several threads may run the statement that uses it");
    } else if has_distant_hint(facts, id, first) {
        return Err("a directive of another tool stands apart from the statement that uses it");
    } else if !file.language.is_fortran() {
        return Ok(());
    }
    let is_target = follows_label(facts, id, first)
        && file.slice(first.span).first().is_some_and(u8::is_ascii_digit);
    let mut has_goto = false;
    facts
        .program
        .procedure(id)
        .walk(&mut |it| has_goto |= matches!(it.kind, StepKind::Jump(Jump::Goto(_))));
    let fits = match parent.filter(|_| first.standing == Standing::Sole) {
        Some(parent) => {
            parent.standing == Standing::Listed
                && owns_lines(file, parent.span)
                && gap(file, parent, first).is_some()
        }
        None => owns_lines(file, span),
    };
    match fits && !(is_target && has_goto) {
        true => Ok(()),
        false => Err("the statement that uses it has a label, or shares its line"),
    }
}

fn has_distant_hint(facts: &Facts, id: ProcedureId, step: &HostStep) -> bool {
    let procedure = facts.program.procedure(id);
    // Fortran's directives all start a line, where they are found as hints.
    let own = facts.program.doubts.teams.iter().filter(|it| it.0.file == procedure.file);
    let openmp = own.filter(|_| !procedure.language.is_fortran()).map(|it| it.0.span.start);
    hints::is_out_of_reach(facts.file(id), procedure.function.span, step.span.start, openmp)
}

fn is_within_one_branch(file: &SourceFile, span: Span) -> bool {
    let mut depth = 0;
    for line in file
        .text(span)
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix('#'))
        .map(str::trim_start)
    {
        if depth == 0 && (line.starts_with("el") || line.starts_with("endif")) {
            return false;
        }
        depth += i32::from(line.starts_with("if")) - i32::from(line.starts_with("endif"));
    }
    depth == 0
}

/// What lies between the condition of a one-line `if` and its action, if that can become ` then`.
fn gap(file: &SourceFile, parent: &HostStep, action: &HostStep) -> Option<Span> {
    let head = tokens(file, Span::new(parent.span.start, action.span.start));
    let close = head.iter().rposition(|token| file.slice(token.span) == b")")?;
    let end = head[close].span.end;
    let lines = file.slice(file.lines.whole_lines(parent.span)).split(|&byte| byte == b'\n');
    let is_numbered = |line: &[u8]| {
        file.language == Language::FortranFixed
            && room(file, line).is_some_and(|room| line.trim_ascii_end().len() > room)
    };
    let fits =
        room(file, b"").is_none_or(|room| end - line_start(file, end - 1) + " then".len() <= room);
    let has_comment = head[close..].iter().any(|token| token.kind != Kind::Mark);
    (fits && !has_comment && !lines.into_iter().any(is_numbered))
        .then_some(Span::new(end, action.span.start))
}

/// Lines to go around one step. Each is made for the indentation that it is given.
pub struct Around<'a> {
    pub before: &'a dyn Fn(&str) -> String,
    pub after: &'a dyn Fn(&str) -> String,
    /// `before` is only a directive that applies to the statement, and `after` is nothing.
    pub is_construct: bool,
}

/// The edits for a step that [`check`] has passed. Those before it come first.
pub fn edits(
    facts: &Facts,
    id: ProcedureId,
    step: &HostStep,
    style: &Style,
    around: &Around,
) -> [Vec<Edit>; 2] {
    let (file, end) = (facts.file(id), style.line_end);
    let scope = facts.program.procedure(id).function.span;
    let parent = neighbours(facts, id, step).0;
    let is_sole = step.standing == Standing::Sole;
    let own_line = if style.fortran() { !is_sole } else { starts_line(file, step.span.start) };
    let outer =
        file.indent_at(parent.filter(|_| is_sole).map_or(step.span.start, |it| it.span.start));
    let indent = match own_line || !is_sole {
        true => code_indent(file, step),
        false => format!("{}{}", code_indent(file, parent.unwrap_or(step)), style.step),
    };
    let (before, after) = ((around.before)(&indent), (around.after)(&indent));
    if let Some((parent, gap)) = parent
        .filter(|_| is_sole && style.fortran())
        .and_then(|it| Some((it, gap(file, it, step)?)))
    {
        let is_upper = file
            .slice(parent.span)
            .iter()
            .find(|byte| byte.is_ascii_alphabetic())
            .is_some_and(u8::is_ascii_uppercase);
        let word = |text: &str| if is_upper { text.to_uppercase() } else { text.into() };
        // The statement may not move right, past the last column.
        let column = step.span.start - line_start(file, step.span.start);
        let opening =
            format!(" {}{end}{before}{}", word("then"), &indent[..indent.len().min(column.max(6))]);
        let closing = format!("{after}{}{}{end}", code_indent(file, parent), word("end if"));
        return [
            vec![Edit::replace(gap, opening)],
            vec![below(file, scope, step.span, closing, "")],
        ];
    }
    let wraps = !style.fortran()
        && !around.is_construct
        && (is_sole
            || !before.is_empty() && follows_label(facts, id, step) && !declares(facts, id, step));
    let (mut opening, mut closing) = (Vec::new(), after);
    let mut before = before;
    if wraps {
        let head = parent
            .filter(|_| is_sole)
            .map(|it| tokens(file, Span::new(it.span.start, step.span.start)));
        let last =
            head.and_then(|head| head.into_iter().rfind(|token| token.kind != Kind::Comment));
        let is_code = |at: usize| {
            !file.slice(file.lines.span_of(file.line_of(at))).trim_ascii_start().starts_with(b"#")
        };
        let level =
            if is_sole && last.is_some_and(|it| is_code(it.span.start)) { outer } else { &indent };
        match last.filter(|it| is_code(it.span.start) && !opens_on_own_line(file)) {
            Some(last) => opening.push(Edit::insert(last.span.end, " {")),
            None => before = format!("{level}{{{end}{before}"),
        }
        closing += &format!("{level}}}{end}");
    } else if !style.fortran()
        && !before.is_empty()
        && follows_label(facts, id, step)
        && !around.is_construct
    {
        before = format!("{indent};{end}{before}");
    }
    if own_line {
        opening.push(Edit::insert(hints::above(file, scope, step.span.start), before));
    } else if !before.is_empty() || wraps {
        let blanks = file.bytes[..step.span.start]
            .iter()
            .rev()
            .take_while(|byte| b" \t".contains(byte))
            .count();
        opening.push(Edit::replace(
            Span::new(step.span.start - blanks, step.span.start),
            format!("{end}{before}{indent}"),
        ));
    }
    [
        opening,
        (!closing.is_empty())
            .then(|| below(file, scope, step.span, closing, outer))
            .into_iter()
            .collect(),
    ]
}

fn declares(facts: &Facts, id: ProcedureId, step: &HostStep) -> bool {
    let scopes = facts
        .program
        .procedure(id)
        .names
        .iter()
        .filter_map(|&(it, _)| facts.program.variable(it).scope);
    scopes
        .into_iter()
        .any(|scope| step.span.range().contains(&scope.start) && scope.end > step.span.end)
}

/// The indentation of a step's code, which its directive or label may not have.
fn code_indent(file: &SourceFile, step: &HostStep) -> String {
    let first = step
        .operation()
        .and(step.lists()[0].first())
        .filter(|inner| starts_line(file, inner.span.start));
    if let Some(inner) = first.filter(|_| file.indent_at(step.span.start).is_empty()) {
        return code_indent(file, inner);
    }
    let line = file.slice(file.lines.span_of(file.line_of(step.span.start)));
    let lead = line.iter().take_while(|byte| {
        b" \t".contains(byte) || file.language.is_fortran() && byte.is_ascii_digit()
    });
    lead.map(|&byte| if byte == b'\t' { '\t' } else { ' ' }).collect()
}

/// The author puts the brace of an `if` or a loop on a line of its own.
fn opens_on_own_line(file: &SourceFile) -> bool {
    let indented = file
        .bytes
        .split(|&byte| byte == b'\n')
        .filter(|line| line.first().is_some_and(u8::is_ascii_whitespace));
    let braces = indented.map(<[u8]>::trim_ascii).filter(|line| line.ends_with(b"{"));
    braces.map(|line| if line == b"{" { 1 } else { -1 }).sum::<i32>() > 0
}

/// Puts whole lines after a statement. Code that follows on its line moves below them.
fn below(file: &SourceFile, scope: Span, span: Span, lines: String, indent: &str) -> Edit {
    let rest = Span::new(span.end, file.lines.span_of(file.line_of(span.end - 1)).end);
    let is_comment = |text: &[u8]| {
        text.starts_with(b"//")
            || text.starts_with(b"/*")
                && text.windows(2).position(|it| it == b"*/") == Some(text.len() - 2)
    };
    let text = file.slice(rest).trim_ascii();
    if !file.language.is_fortran() && !text.is_empty() && !is_comment(text) {
        let blanks = file.slice(rest).iter().take_while(|byte| b" \t".contains(byte)).count();
        return Edit::replace(
            Span::new(span.end, span.end + blanks),
            format!("{}{lines}{indent}", file.line_end),
        );
    }
    Edit::insert(file.lines.span_of(hints::last_line(file, scope, span)).end, lines)
}
