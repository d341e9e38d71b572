//! Writes `do concurrent` as ordinary loops, which take a directive under every compiler.
//!
//! Any order of its iterations is allowed, so the loops are right as they stand. They promise
//! nothing: a variable may be local to each iteration without saying so, so the analysis decides.

use acctune_source::{Edit, Span, Stmt, StmtKind, Symbol};
use acctune_steps::Step;

use crate::analysis::syntax::words;
use crate::analysis::{Access, Analysis};
use crate::nest::changes::Rewrite;
use crate::nest::draft::Draft;
use crate::transformation::{Findings, Transformation};
use crate::write::{Style, comments, owns_lines};

pub(super) struct Concurrent;

impl Transformation<Rewrite> for Concurrent {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let loops = analysis.loops.iter().filter(|_| analysis.context.fortran());
        let all: Vec<_> = loops
            .filter_map(|own| Some((own.stmt, edits(analysis, draft.style, own.stmt)?)))
            .collect();
        if let Some(line) = all.first().map(|(stmt, _)| analysis.line(stmt.span)) {
            let edits = all.into_iter().flat_map(|(_, edits)| edits).collect();
            found.proven(Rewrite::new(Step::WriteLoops { line }, edits));
        }
    }
}

/// The pieces of `text` between the marks that lie outside parentheses.
fn split_outside(text: &str, mark: char) -> Vec<&str> {
    let mut depth = 0;
    let is_cut = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == mark && depth == 0
    };
    text.split(is_cut).map(str::trim).collect()
}

/// New first and last lines for a `do concurrent` whose header is one line, with no locality list.
fn edits(analysis: &Analysis, style: &Style, stmt: &Stmt) -> Option<[Edit; 2]> {
    let file = analysis.context.file;
    let [first, last] =
        [stmt.span.start, stmt.span.end - 1].map(|at| file.lines.span_of(file.line_of(at)));
    let end = comments(file, first)?.first().map_or(first.end, |comment| comment.start);
    let header = file.text(Span::new(stmt.span.start, end));
    let (lead, rest) = header.split_once('(')?;
    let inside = rest
        .trim_end()
        .strip_suffix(')')
        .filter(|inside| !inside.contains(['&', '\'', '"']) && !inside.contains("::"))?;
    let mut depths = inside.chars().scan(0, |depth, c| {
        *depth += i32::from(c == '(') - i32::from(c == ')');
        Some(*depth)
    });
    let is_plain = words(&lead.to_ascii_lowercase()).eq(["do", "concurrent"])
        && depths.all(|depth| depth >= 0)
        && owns_lines(file, stmt.span)
        && file.text(last).trim_start().to_ascii_lowercase().starts_with("end");
    is_plain.then_some(())?;

    let in_body =
        |access: &&Access| stmt.span.contains(access.span) && !first.contains(access.span);
    let is_changed = |word: &str| {
        analysis
            .accesses
            .iter()
            .filter(in_body)
            .any(|own| own.writes() && own.root.eq_ignore_ascii_case(word))
    };
    let mut jumps = false;
    stmt.walk(&mut |inner| jumps |= matches!(inner.kind, StmtKind::Goto | StmtKind::Call { .. }));
    // The whole header is evaluated before the first iteration.
    (!jumps && !words(inside).any(is_changed)).then_some(())?;
    let (indent, mut opening, mut closing) =
        (file.indent_at(stmt.span.start), String::new(), String::new());
    for control in split_outside(inside, ',') {
        let range =
            control.split_once('=').map(|(index, range)| (index.trim(), split_outside(range, ':')));
        let (open, close) = match range
            .filter(|(index, ends)| ends.len() > 1 && words(index).eq([*index]))
        {
            Some((index, ends)) => {
                is_own_index(analysis, stmt, &index.to_ascii_lowercase()).then_some(())?;
                (format!("{} {index} = {}", style.keyword("do"), ends.join(", ")), "end do")
            }
            None => {
                // Another name could reach what the mask reads.
                let mut read = analysis.accesses.iter().filter(|own| first.contains(own.span));
                let is_kept = |own: &Access| {
                    analysis
                        .accesses
                        .iter()
                        .filter(in_body)
                        .all(|write| !write.writes() || !analysis.may_overlap(own, write))
                };
                read.all(is_kept).then_some(())?;
                (format!("{} ({control}) {}", style.keyword("if"), style.keyword("then")), "end if")
            }
        };
        if !opening.is_empty() {
            closing.insert_str(0, &style.statement(indent, &style.keyword(close)));
        }
        opening += &style.statement(indent, &open);
    }
    let comment = file.slice(Span::new(end, first.end));
    let comment =
        if comment.is_empty() { Vec::new() } else { [indent.as_bytes(), comment].concat() };
    Some([
        Edit::replace(first, [comment, opening.into_bytes()].concat()),
        Edit::insert(last.start, closing),
    ])
}

/// The index of `do concurrent` is a variable of its own. That of `do` is the procedure's, so the
/// value that it had must not be needed.
fn is_own_index(analysis: &Analysis, stmt: &Stmt, index: &str) -> bool {
    let over = || {
        let all = analysis.loops.iter();
        all.filter(|own| {
            own.index() == Some(index) || is_concurrent_over(analysis, own.stmt, index)
        })
    };
    let is_counted = |access: &Access| over().any(|own| own.stmt.span.contains(access.span));
    let is_free = |own: &Symbol| {
        own.declared && !(own.read_after || own.aliased || own.read_only || own.constant)
    };
    analysis.context.symbol(index).is_some_and(is_free)
        && analysis.accesses.iter().filter(|access| access.root == index).all(is_counted)
        && over().filter(|own| own.stmt.span.contains(stmt.span)).count() == 1
}

fn is_concurrent_over(analysis: &Analysis, stmt: &Stmt, index: &str) -> bool {
    let file = analysis.context.file;
    let header = file
        .text(file.lines.span_of(analysis.line(stmt.span)))
        .to_ascii_lowercase()
        .replace(' ', "");
    header.starts_with("doconcurrent(")
        && ['(', ','].iter().any(|before| header.contains(&format!("{before}{index}=")))
}
