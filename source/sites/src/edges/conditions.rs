//! The conditions around a run's regions, which the host goes on working out, but all at the start.
//!
//! The device may not have what they read, and GCC 12 copies only eight bytes of a Fortran dummy
//! array that is `firstprivate`. So the merged region gets one scalar for each.

use acctune_flow::{Action, HostStep, StepKind};
use acctune_loops::write::joined;
use acctune_source::host::{Body, Home, HostKind, HostStmt, HostVariable};
use acctune_source::{Expr, Language, SourceFile, Span, Symbol, TypeClass};

use super::edge::Edge;
use super::expressions::{cannot_fault, is_truth, sort};
use super::run::Run;
use crate::data::facts::{Facts, span_of};
use crate::hindrance::Hindrance;
use crate::text::tokens::{Kind, Token, code, spelling, tokens};

/// All that may stand between the regions, apart from the conditions themselves.
const FRAME: [&str; 10] = ["if", "then", "else", "elseif", "end", "endif", "(", ")", "{", "}"];

/// Conditions by their place in the text, each with a value.
type Outcomes = Vec<(usize, bool)>;

pub struct Condition {
    /// Between the parentheses of its `if`.
    pub span: Span,
    /// The same on one line.
    pub text: String,
    /// Its value is 0 or 1, or a Fortran `logical`.
    pub is_truth: bool,
    /// It belongs to one of the run's own statements.
    pub is_outermost: bool,
    /// The earlier conditions that must come out so before it may be worked out. None are needed
    /// for one that cannot fault.
    pub needs: Outcomes,
}

/// In the order of the text. `body` is the run's procedure.
pub fn conditions(
    facts: &Facts,
    run: &Run,
    edges: &[Edge],
    body: &Body,
) -> Result<Vec<Condition>, Hindrance> {
    let (file, whole) = (facts.file(run.procedure), span_of(run.statements));
    let mut tests = Vec::new();
    gather(&body.statements, whole, &[], &mut tests);
    let spans = spans(file, whole, edges)?;
    if spans.len() != tests.len() {
        return Err(Hindrance::at(
            whole.start,
            "the conditions between the regions cannot be told apart",
        ));
    }
    let condition = |(span, (test, path)): (Span, (&Expr, Outcomes))| {
        let text = one_line(file, span).filter(|_| {
            span.overlaps(test.span) && sort(body, file.language.is_fortran(), test).is_some()
        });
        let why = "a condition does more than compare numbers and flags";
        if let Some(at) = growing_macro(file, body, span) {
            return Err(Hindrance::at(
                at,
                "a macro in a condition could make its new line too long",
            ));
        }
        Ok(Condition {
            span,
            text: text.ok_or_else(|| Hindrance::at(span.start, why))?,
            is_truth: file.language.is_fortran() || is_truth(test),
            is_outermost: path.is_empty(),
            needs: if cannot_fault(body, test) { Vec::new() } else { path },
        })
    };
    let conditions = spans.into_iter().zip(tests).map(condition).collect::<Result<_, _>>()?;
    check_unchanged(facts, run, edges).map(|()| conditions)
}

/// Each test within `whole`, with the outcomes of the earlier ones that lead to it.
fn gather<'h>(
    list: &'h [HostStmt],
    whole: Span,
    path: &[(usize, bool)],
    found: &mut Vec<(&'h Expr, Outcomes)>,
) {
    for stmt in list.iter().filter(|it| it.span.overlaps(whole)) {
        match &stmt.kind {
            HostKind::If { condition, then, otherwise } if whole.contains(stmt.span) => {
                let own = found.len();
                found.push((condition, path.to_vec()));
                for (branch, outcome) in [(then, true), (otherwise, false)] {
                    gather(branch, whole, &[path, &[(own, outcome)]].concat(), found);
                }
            }
            HostKind::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|it| gather(it, whole, path, found));
            }
            HostKind::Construct(..) if whole.contains(stmt.span) => {}
            HostKind::Block(body) | HostKind::Loop { body, .. } | HostKind::Construct(_, body) => {
                gather(body, whole, path, found);
            }
            _ => {}
        }
    }
}

/// Where the conditions are written. The text around the regions may hold nothing else of substance.
fn spans(file: &SourceFile, whole: Span, edges: &[Edge]) -> Result<Vec<Span>, Hindrance> {
    let is_outside = |it: &Token| edges.iter().all(|edge| !edge.region().span.overlaps(it.span));
    let mut frame = code(file, whole).into_iter().filter(is_outside);
    let mut spans = Vec::new();
    while let Some(token) = frame.next() {
        let word = spelling(file, token.span);
        if !FRAME.contains(&word.as_str()) || file.macros.contains(&*file.text(token.span)) {
            return Err(Hindrance::at(
                token.span.start,
                "more than `if` and `else` stands between the regions",
            ));
        } else if word == "(" {
            let mut depth = 1;
            let close = frame.find(|it| {
                depth += match file.slice(it.span) {
                    b"(" => 1,
                    b")" => -1,
                    _ => 0,
                };
                depth == 0
            });
            spans.extend(close.map(|close| Span::new(token.span.end, close.span.start)));
        }
    }
    Ok(spans)
}

/// `None` where the text holds more than code, or goes on in another line of fixed form.
fn one_line(file: &SourceFile, span: Span) -> Option<String> {
    let text = String::from_utf8(file.slice(span).to_vec()).ok()?;
    let is_code = tokens(file, span).iter().all(|it| matches!(it.kind, Kind::Word | Kind::Mark));
    let is_breakable = file.language != Language::FortranFixed && !text.contains(['"', '\'', '\\']);
    (is_code && (is_breakable || !text.contains('\n'))).then_some(())?;
    // The closing parenthesis may be all that the last line holds.
    Some(joined(file.language, &text).trim_end_matches('&').trim().to_owned())
}

/// Fortran's last column holds for the expanded text, and fixed form cuts off the rest without a word.
fn growing_macro(file: &SourceFile, body: &Body, span: Span) -> Option<usize> {
    let may_grow = |token: &Token| {
        let name = file.text(token.span);
        let is_short = |it: &HostVariable| {
            it.name.eq_ignore_ascii_case(&name)
                && matches!(it.home, Home::Macro(value) if value.to_string().len() <= name.len())
        };
        file.macros.contains(&*name) && !body.variables.values().any(is_short)
    };
    file.column_limit.and(code(file, span).into_iter().find(may_grow)).map(|it| it.span.start)
}

/// Without OpenACC, or where the device shares the host's memory, a condition sees what regions write.
fn check_unchanged(facts: &Facts, run: &Run, edges: &[Edge]) -> Result<(), Hindrance> {
    let procedure = facts.program.procedure(run.procedure);
    let accesses = edges.iter().flat_map(|it| it.nest.accesses()).filter(|it| it.writes());
    let written: Vec<_> = procedure
        .names
        .iter()
        .filter(|(_, name)| accesses.clone().any(|it| it.root == *name))
        .collect();
    let may_change = |action: &Action| {
        let Action::Read(read) = action else { return true };
        written.iter().any(|(variable, _)| {
            let kinds = [facts.symbol(&read.place), facts.symbol(&(*variable).into())];
            *variable == read.place.variable
                || !are_of_different_kinds(kinds)
                    && facts.overlaps(&read.place, &facts.objects(&(*variable).into()))
        })
    };
    let mut found = None;
    let mut note = |step: &HostStep| {
        let is_inside = run.regions.iter().any(|(region, _)| region.span.contains(step.span));
        if matches!(step.kind, StepKind::If { .. })
            && !is_inside
            && step.actions.iter().any(may_change)
        {
            found.get_or_insert(step.span.start);
        }
    };
    run.statements.iter().for_each(|it| it.walk(&mut note));
    found.map_or(Ok(()), |at| Err(Hindrance::at(at, "a condition may read what a region writes")))
}

/// One holds reals, and the other flags or integers wider than a byte.
fn are_of_different_kinds(symbols: [Option<&Symbol>; 2]) -> bool {
    let is_real = |symbol: Option<&Symbol>| match symbol.filter(|it| it.declared && !it.aliased)? {
        Symbol { class: TypeClass::Real, .. } => Some(true),
        Symbol { class: TypeClass::Logical, .. } => Some(false),
        Symbol { class: TypeClass::Integer, integer: Some(own), .. } if own.bits > 8 => Some(false),
        _ => None,
    };
    matches!(symbols.map(is_real), [Some(one), Some(other)] if one != other)
}
