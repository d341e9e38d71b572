//! An index or pointer that a parallel loop advances from one iteration to the next.

use acctune_loops::analysis::Analysis;
use acctune_source::{BinaryOp, Expr, ExprKind, Loop, Region, SourceFile, Span, Stmt, StmtKind};

use crate::code::Code;
use crate::report::Findings;
use crate::syntax::{directives_of, is_partitioned};

/// How a loop's body uses one variable.
#[derive(Default)]
struct Uses {
    step: Option<Span>,
    /// Where it chooses an element.
    locates: Option<Span>,
    /// Something else may set it.
    reset: bool,
}

pub fn check(findings: &mut Findings, region: &Region, analysis: &Analysis) {
    let directives = directives_of(region);
    let is_reduced =
        |name: &str| directives.iter().any(|d| d.variables("reduction").any(|v| v.name == name));
    for id in (0..analysis.loops.len()).filter(|&id| is_partitioned(region, analysis, id)) {
        let Some(counted) = analysis.loops[id].counted() else { continue };
        let pointers = region.symbols.values().filter(|it| it.pointer && !it.declared_inside);
        let names = analysis.loops[id].variables.keys().chain(pointers.map(|it| &it.name));
        for name in names.filter(|name| !is_reduced(name)) {
            let Uses { step: Some(step), locates: Some(used), reset: false } =
                uses(findings.file, counted, name)
            else {
                continue;
            };
            let is_known = |known: &crate::finding::Finding| {
                known.code == Code::CarriedDependence && known.span.overlaps(step)
            };
            // The same fault may be known already, without its cure.
            let first = findings.list.iter().rposition(|it| !region.span.contains(it.span));
            let own = findings.list.split_off(first.map_or(0, |at| at + 1));
            findings.list.extend(own.into_iter().filter(|known| !is_known(known)));
            let index = &counted.index;
            let message = format!(
                "the parallel `{index}` loop advances `{name}` from one iteration to the next"
            );
            let help = format!(
                "compute `{name}` from `{index}`; if it counts what a test lets through, take each \
                 value with `atomic capture`"
            );
            let finding = findings.add(Code::CarriedDependence, step, message, help);
            finding.label(step, "advanced here");
            if !used.overlaps(step) {
                finding.label(used, "used here");
            }
        }
    }
}

fn uses(file: &SourceFile, counted: &Loop, name: &str) -> Uses {
    let mut uses = Uses::default();
    let is_it = |expr: &Expr| expr.as_name() == Some(name);
    let mut visit = |stmt: &Stmt| {
        match &stmt.kind {
            StmtKind::Assign { target, op, value } if is_it(target) => {
                let adds = |op: &BinaryOp| matches!(op, BinaryOp::Add | BinaryOp::Sub);
                let steps = match (op, &value.kind) {
                    (Some(op), _) => adds(op),
                    (None, ExprKind::Binary { op, .. }) => adds(op) && value.mentions(name),
                    _ => false,
                };
                uses.step = uses.step.or(steps.then_some(target.span));
                uses.reset |= !steps;
            }
            StmtKind::Declaration(list) => uses.reset |= list.iter().any(|it| it.name == name),
            StmtKind::Loop(inner) => uses.reset |= inner.index == name,
            StmtKind::Call { arguments, .. } => {
                uses.reset |= file.language.is_fortran() && arguments.iter().any(is_it);
            }
            StmtKind::Opaque { names } => uses.reset |= names.iter().any(|other| other == name),
            StmtKind::Atomic { body, .. } => {
                let sets = |inner: &Stmt| {
                    inner
                        .expressions()
                        .iter()
                        .any(|expr| is_it(expr) || is_stepped(file, expr, name))
                };
                uses.reset |= body.iter().any(sets);
            }
            _ => {}
        }
        for expr in stmt.expressions() {
            expr.walk(&mut |inner| match &inner.kind {
                ExprKind::Opaque { .. } if is_stepped(file, inner, name) => {
                    uses.step = uses.step.or(Some(inner.span));
                }
                ExprKind::Opaque { writes: true, .. } | ExprKind::AddressOf(_) => {
                    uses.reset |= inner.mentions(name) && inner.children().into_iter().all(is_it);
                }
                ExprKind::Index { .. } | ExprKind::Deref(_) if inner.mentions(name) => {
                    uses.locates = uses.locates.or(Some(inner.span));
                }
                _ => {}
            });
        }
    };
    counted.body.iter().for_each(|stmt| stmt.walk(&mut visit));
    uses
}

/// The expression is `name++`, `--name` or the like.
fn is_stepped(file: &SourceFile, expr: &Expr, name: &str) -> bool {
    let text = file.text(expr.span);
    let text = text.trim_matches(['(', ')']);
    let bare = |sign| text.strip_prefix(sign).or_else(|| text.strip_suffix(sign));
    ["++", "--"].into_iter().find_map(bare).is_some_and(|rest| rest.trim() == name)
}
