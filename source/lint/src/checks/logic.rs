//! Loops that are legal, but can hardly do what their author meant.

use acctune_loops::analysis::Analysis;
use acctune_source::{BinaryOp, Expr, ExprKind, Loop, Region, Span, Stmt, StmtKind, UnaryOp};

use crate::code::Code;
use crate::report::Findings;

/// A starting value at least this large stands for infinity, and not for a threshold.
const PRACTICALLY_INFINITE: f64 = 1e9;

pub fn check(findings: &mut Findings, region: &Region, analysis: &Analysis) {
    let mut lists = vec![&region.body[..]];
    region.walk(&mut |stmt| match &stmt.kind {
        StmtKind::Loop(counted) => lists.push(&counted.body),
        StmtKind::If { then, otherwise, .. } => lists.extend([&then[..], otherwise]),
        StmtKind::Block(body) | StmtKind::While { body, .. } => lists.push(body),
        _ => {}
    });
    for list in lists {
        for (at, stmt) in list.iter().enumerate() {
            let Some(counted) = stmt.as_loop() else { continue };
            let Ok(id) = analysis
                .loops
                .binary_search_by_key(&stmt.span.start, |facts| facts.stmt.span.start)
            else {
                continue;
            };
            let set_up = list[..at].iter().rev().map_while(assignments).flatten();
            for (name, value, span) in set_up {
                let uses = || analysis.inside(id).iter().filter(|access| access.root == name);
                if number(value) == Some(0.0) && uses().count() == 1 {
                    overwritten_sum(findings, counted, name, span);
                } else if is_extreme(value) && uses().all(|access| !access.writes()) {
                    stale_extreme(findings, counted, name, span);
                }
            }
        }
    }
}

/// The scalars that a statement sets, if that is all it does.
fn assignments(stmt: &Stmt) -> Option<Vec<(&str, &Expr, Span)>> {
    match &stmt.kind {
        StmtKind::Assign { target, op: None, value } => {
            Some(target.as_name().map(|name| (name, value, stmt.span)).into_iter().collect())
        }
        StmtKind::Declaration(list) => Some(
            list.iter()
                .filter_map(|d| Some((d.name.as_str(), d.value.as_ref()?, d.span)))
                .collect(),
        ),
        _ => None,
    }
}

fn number(expr: &Expr) -> Option<f64> {
    match &expr.kind {
        ExprKind::Int(value) => Some(*value as f64),
        ExprKind::Real(value) => Some(*value),
        _ => None,
    }
}

fn is_extreme(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Unary { op: UnaryOp::Negate, operand } => is_extreme(operand),
        ExprKind::Call { name, arguments, .. } => {
            name == "huge"
                || arguments.is_empty() && matches!(name.as_str(), "max" | "lowest" | "infinity")
        }
        ExprKind::Name { name, .. } => matches!(
            name.as_str(),
            "FLT_MAX" | "DBL_MAX" | "INT_MAX" | "INT_MIN" | "INFINITY" | "HUGE_VAL" | "HUGE_VALF"
        ),
        _ => number(expr).is_some_and(|value| value >= PRACTICALLY_INFINITE),
    }
}

fn overwritten_sum(findings: &mut Findings, counted: &Loop, name: &str, start: Span) {
    let mut leaves = false;
    for stmt in &counted.body {
        stmt.walk(&mut |inner| {
            leaves |= matches!(
                inner.kind,
                StmtKind::Exit { .. } | StmtKind::Cycle { .. } | StmtKind::Goto
            )
        });
    }
    let overwrites = |stmt: &&Stmt| match &stmt.kind {
        StmtKind::Assign { target, op: None, value } => {
            target.as_name() == Some(name) && value.mentions(&counted.index)
        }
        _ => false,
    };
    if let Some(stmt) = counted.body.iter().find(overwrites).filter(|_| !leaves) {
        let message = format!(
            "`{name}` is assigned, not accumulated, so only the last pass of the `{}` loop counts",
            counted.index
        );
        findings
            .add(
                Code::OverwrittenSum,
                stmt.span,
                message,
                format!("for a sum, write `{name} = {name} + …`"),
            )
            .label(start, "it starts at zero");
    }
}

fn stale_extreme(findings: &mut Findings, counted: &Loop, name: &str, start: Span) {
    for stmt in &counted.body {
        stmt.walk(&mut |inner| {
            let StmtKind::If { condition, .. } = &inner.kind else { return };
            let ExprKind::Binary { op, left, right } = &condition.kind else { return };
            let orders = matches!(op, BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge);
            if orders && [left, right].iter().any(|side| side.as_name() == Some(name)) {
                let message = format!(
                    "`{name}` never changes in the `{}` loop, so the search finds the last \
                     candidate and not the best",
                    counted.index
                );
                findings
                    .add(
                        Code::StaleExtreme,
                        condition.span,
                        message,
                        format!("also assign `{name}` in this branch"),
                    )
                    .label(start, "its only value");
            }
        });
    }
}
