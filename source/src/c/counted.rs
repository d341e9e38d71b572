//! Recognising a `for` that counts.

use crate::{BinaryOp, Expr, ExprKind, Loop, Span, Stmt, StmtKind, UnaryOp};

/// The loop that the three parts of a `for` describe, without its text and body.
pub fn counted(first: Option<&Stmt>, test: Option<&Expr>, step: Option<&Stmt>) -> Option<Loop> {
    let (index, start, declares_index) = match &first?.kind {
        StmtKind::Assign { target, op: None, value } => (target.as_name()?, value, false),
        StmtKind::Declaration(list) if list.len() == 1 => {
            (list[0].name.as_str(), list[0].value.as_ref()?, true)
        }
        _ => return None,
    };
    let is_index = |expr: &Expr| expr.as_name() == Some(index);
    let StmtKind::Assign { target, op, value } = &step?.kind else { return None };
    let (op, amount) = match (op, &value.kind) {
        (Some(op), _) => (*op, value),
        (None, ExprKind::Binary { op, left, right }) if is_index(left) => (*op, &**right),
        (None, ExprKind::Binary { op: BinaryOp::Add, left, right }) if is_index(right) => {
            (BinaryOp::Add, &**left)
        }
        _ => return None,
    };
    let step = match op {
        BinaryOp::Add => amount.clone(),
        BinaryOp::Sub => Expr {
            span: amount.span,
            kind: ExprKind::Unary { op: UnaryOp::Negate, operand: Box::new(amount.clone()) },
        },
        _ => return None,
    };
    let ExprKind::Binary { op: comparison, left, right } = &test?.kind else { return None };
    let limit = if is_index(left) { right } else { is_index(right).then_some(left)? };
    let counts_up = step.constant().map_or(op == BinaryOp::Add, |step| step > 0);
    let (inclusive, tests_up) = match comparison {
        BinaryOp::Lt | BinaryOp::Le => (*comparison == BinaryOp::Le, is_index(left)),
        BinaryOp::Gt | BinaryOp::Ge => (*comparison == BinaryOp::Ge, !is_index(left)),
        BinaryOp::Ne if matches!(step.constant(), Some(1 | -1)) => (false, counts_up),
        _ => return None,
    };
    (is_index(target) && tests_up == counts_up && !limit.mentions(index) && !step.mentions(index))
        .then(|| Loop {
            directive: None,
            end_directive: None,
            index: index.to_owned(),
            declares_index,
            start: start.clone(),
            limit: (**limit).clone(),
            inclusive,
            step: (step.kind != ExprKind::Int(1)).then_some(step),
            header: Span::default(),
            body_span: Span::default(),
            end: None,
            label: None,
            body: Vec::new(),
        })
}
