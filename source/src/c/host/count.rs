//! Recognising a host loop that counts.

use crate::host::{Count, HostKind, HostStmt};
use crate::{BinaryOp, Expr, ExprKind, UnaryOp};

/// The three parts of a `for`, where they count.
pub fn count(first: &HostStmt, header: &[HostStmt]) -> Option<Count> {
    let (index, start) = match &first.kind {
        HostKind::Assign { target, updates: false, value } => (target.as_name()?, value),
        HostKind::Block(list) => match &list[..] {
            [HostStmt { kind: HostKind::Declare { name, values, .. }, .. }] => {
                (name.as_str(), values.first()?)
            }
            _ => return None,
        },
        _ => return None,
    };
    let is_index = |expr: &Expr| expr.as_name() == Some(index);
    let [test, step] = header else { return None };
    let (HostKind::Evaluate(test), HostKind::Assign { target, updates: false, value }) =
        (&test.kind, &step.kind)
    else {
        return None;
    };
    let (
        ExprKind::Binary { op: comparison, left: tested, right: limit },
        ExprKind::Binary { op, left, right },
    ) = (&test.first()?.kind, &value.kind)
    else {
        return None;
    };
    let step = match (op, comparison) {
        (BinaryOp::Add, BinaryOp::Lt | BinaryOp::Le) => (**right).clone(),
        (BinaryOp::Sub, BinaryOp::Gt | BinaryOp::Ge) => Expr {
            span: right.span,
            kind: ExprKind::Unary { op: UnaryOp::Negate, operand: right.clone() },
        },
        _ => return None,
    };
    let counts = [target, left, tested].into_iter().all(is_index) && !limit.mentions(index);
    counts.then(|| Count {
        index: target.clone(),
        start: start.clone(),
        limit: (**limit).clone(),
        inclusive: matches!(comparison, BinaryOp::Le | BinaryOp::Ge),
        step: Some(step),
    })
}
