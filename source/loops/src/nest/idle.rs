//! Kernels of which the compiler may optimise everything away.

use acctune_source::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};

use crate::analysis::syntax::same;
use crate::analysis::{Access, Analysis, Storage};

/// The statements are not seen to have an effect, and the compiler needs every kernel to have one.
pub(crate) fn may_not_launch(kernel: &Analysis) -> bool {
    !kernel.context.dialect.capabilities().launches_idle_kernels
        && !kernel.body.iter().any(|stmt| acts(kernel, stmt))
}

/// It holds a store that is seen outside the kernel, and no constant keeps control from it.
fn acts(kernel: &Analysis, stmt: &Stmt) -> bool {
    let any = |body: &[Stmt]| body.iter().any(|inner| acts(kernel, inner));
    let is_seen = |access: &Access| {
        access.writes()
            && stmt.span.contains(access.span)
            && (access.storage == Storage::Shared || kernel.live.contains(&access.root))
    };
    match &stmt.kind {
        StmtKind::If { condition, then, otherwise } if is_open(kernel, condition) => {
            any(then) || any(otherwise)
        }
        StmtKind::If { then, otherwise, .. } => any(then) && any(otherwise),
        StmtKind::Loop(counted) => {
            let is_empty = kernel.id_of(stmt).is_some_and(|id| kernel.loops[id].trip() == Some(0));
            !is_empty && any(&counted.body)
        }
        StmtKind::Block(body) | StmtKind::Atomic { body, .. } | StmtKind::While { body, .. } => {
            any(body)
        }
        StmtKind::Assign { target, op: None, value } if same(target, value) => false,
        _ => kernel.accesses.iter().any(is_seen),
    }
}

/// Each of the condition's terms depends on a variable.
fn is_open(kernel: &Analysis, condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Binary { op: BinaryOp::And | BinaryOp::Or, .. }
        | ExprKind::Unary { op: UnaryOp::Not, .. } => {
            condition.children().into_iter().all(|term| is_open(kernel, term))
        }
        _ => {
            let mut varies = false;
            condition.walk(&mut |part| {
                let symbol = part.as_name().and_then(|name| kernel.context.symbol(name));
                varies |= symbol.is_some_and(|symbol| !symbol.constant);
            });
            varies
        }
    }
}
