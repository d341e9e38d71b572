//! A loop that accumulates into one array element, rewritten as a reduction into a scalar.

use acctune_source::{BinaryOp, Edit, Expr, ExprKind, StmtKind};
use acctune_steps::Step;

use crate::analysis::syntax::{is_integer, same, stands_alone};
use crate::analysis::{
    Access, Analysis, Ends, Operator, Relation, Storage, Stride, accumulation, flatten,
};
use crate::nest::draft::Draft;
use crate::nest::inner::{LaneLoop, SequentialLoop};
use crate::transformation::{Findings, Transformation};
use crate::write::edited;

pub(super) struct ScalarSum;

impl Transformation<LaneLoop> for ScalarSum {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<LaneLoop>) {
        let all = SequentialLoop::inner(analysis, draft.style).filter_map(|own| rewrite(&own));
        all.for_each(|change| found.proven(change));
    }
}

fn rewrite(sequential: &SequentialLoop) -> Option<LaneLoop> {
    let SequentialLoop { analysis, style, id, .. } = *sequential;
    let file = analysis.context.file;
    let inside = analysis.inside(id);
    let mut needs = sequential.needs(|_| false)?;
    let (mut before, mut after, mut edits) = (String::new(), String::new(), Vec::new());
    let (mut temporaries, mut replaced, mut reorders) = (Vec::new(), Vec::new(), false);
    // This iteration of the loop around has stored in each element already.
    let mut is_touched = true;
    for stmt in flatten(&sequential.counted.body) {
        let StmtKind::Assign { target, op, value } = &stmt.kind else { continue };
        let write = inside
            .iter()
            .find(|a| a.writes() && a.span == target.span && a.storage == Storage::Shared);
        let Some(write) = write.filter(|write| analysis.stride(write, id) == Stride::Zero) else {
            continue;
        };
        let operator = accumulation(analysis.context.region, target, *op, value)?;
        let changes = |name: &str| {
            name == sequential.counted.index || analysis.loops[id].variables.contains_key(name)
        };
        let mut steady = true;
        target.walk(&mut |part| steady &= !part.as_name().is_some_and(changes));
        let mut mentions: Vec<&Expr> = vec![target];
        value.walk(&mut |part| mentions.extend(same(part, target).then_some(part)));
        let is_own = |access: &Access| mentions.iter().any(|mention| mention.span == access.span);
        let within = Relation { later: None, ..Relation::carried(analysis.loops[id].depth) };
        let disturbed =
            inside.iter().any(|other| !is_own(other) && analysis.may_meet(write, other, within));
        // A macro that makes the whole statement leaves nothing to edit.
        let element = file.text(target.span);
        let apart = target.span.end <= value.span.start && !element.contains('\n');
        if !steady
            || disturbed
            || !apart
            || !analysis.is_element(write)
            || !mentions[1..].iter().all(|mention| stands_alone(mention, value))
        {
            return None;
        }
        let around = analysis.loops[id].parent.map_or(0, |parent| analysis.loops[parent].start);
        is_touched &= inside.iter().any(|read| is_own(read) && read.covered_from > around);
        let stem = write.path.rsplit(['%', '.']).next()?;
        let suffix = if operator == Operator::Add { "sum" } else { "part" };
        let count = if temporaries.is_empty() {
            String::new()
        } else {
            (temporaries.len() + 1).to_string()
        };
        let temporary =
            sequential.temporary(&format!("{stem}_{suffix}{count}"), &write.path, None)?;

        before += &style.assignment(sequential.indent, &temporary.name, &element);
        after += &style.assignment(sequential.indent, &element, &temporary.name);
        edits.extend(
            mentions.iter().map(|mention| Edit::replace(mention.span, temporary.name.clone())),
        );
        replaced.extend(mentions.iter().map(|mention| mention.span));
        needs.reductions.entry(operator).or_default().push(temporary.name.clone());
        reorders |= matches!(operator, Operator::Add | Operator::Mul)
            && !is_integer(target, analysis.context.region);
        temporaries.push(temporary);
    }
    let relation = Relation::carried(analysis.loops[id].depth);
    let others =
        || inside.iter().filter(|a| a.storage == Storage::Shared && !replaced.contains(&a.span));
    let meet =
        |a: &Access, b: &Access| (a.writes() || b.writes()) && analysis.may_meet(a, b, relation);
    if temporaries.is_empty() || others().any(|a| others().any(|b| meet(a, b))) {
        return None;
    }
    let opening = before + &sequential.vector_directive(&needs);
    let text = [opening.into_bytes(), edited(file, sequential.lines, &edits), after.into_bytes()];
    let mut text = text.concat();
    if !is_touched && !analysis.surely_runs(id) {
        text = only_if_it_runs(sequential, text)?;
    }
    let step = Step::ScalarSum { line: sequential.line() };
    Some(LaneLoop { reorders, ..sequential.rewritten(step, text, temporaries) })
}

/// The new text reads and stores the element outside the loop. Where the loop is empty the element
/// may be out of bounds, another thread's, or in no array at all.
fn only_if_it_runs(sequential: &SequentialLoop, text: Vec<u8>) -> Option<Vec<u8>> {
    let SequentialLoop { analysis, style, id, indent, .. } = *sequential;
    let Ends { lower, upper, inclusive } = analysis.comparable_ends(id)?;
    let operand = |end: &Expr| {
        let text = analysis.context.file.text(end.span);
        let is_tight = match &end.kind {
            ExprKind::Binary { op, .. } => {
                matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div)
            }
            kind => !matches!(kind, ExprKind::Conditional { .. }),
        };
        (!text.contains('\n')).then(|| if is_tight { text.into() } else { format!("({text})") })
    };
    let test =
        format!("{} {} {}", operand(upper)?, if inclusive { ">=" } else { ">" }, operand(lower)?);
    let (open, close) = if style.fortran() { ("then", "end if") } else { ("{", "}") };
    let opening = format!("{} ({test}) {}", style.keyword("if"), style.keyword(open));
    let [opening, closing] =
        [opening, style.keyword(close)].map(|own| style.statement(indent, &own));
    Some([opening.into_bytes(), style.indented(text), closing.into_bytes()].concat())
}
