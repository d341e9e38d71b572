//! Array elements that stay the same while a loop runs.

use acctune_source::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};

use crate::analysis::syntax::{same, stands_alone};
use crate::analysis::{Access, Analysis, Operator, Storage};

/// The reference names one element throughout the loop `id`, and the same just before and after it.
pub(crate) fn is_fixed(analysis: &Analysis, id: usize, element: &Expr) -> bool {
    analysis.loops[id].index().is_some_and(|index| !element.mentions(index))
        && is_fixed_in_each_pass(analysis, id, element)
}

/// The same for the body of that loop.
pub(crate) fn is_fixed_in_each_pass(analysis: &Analysis, id: usize, element: &Expr) -> bool {
    let facts = &analysis.loops[id];
    let own = || analysis.inside(id).iter().filter(|access| element.span.contains(access.span));
    let is_kept = |access: &Access| {
        access.storage == Storage::Scalar
            || access.span == element.span && Some(&access.path) == element.path().as_ref()
            || analysis.is_steady(access)
    };
    let mut named = true;
    for part in element.children() {
        part.walk(&mut |leaf| {
            named &= !leaf.as_name().is_some_and(|name| facts.variables.contains_key(name))
        });
    }
    named
        && own().all(is_kept)
        && own().filter(|access| access.writes()).all(|write| analysis.is_element(write))
        && !analysis.calls.iter().any(|call| element.span.contains(call.span))
}

/// Every place where the statements name `element`. `None` if a macro makes one with other text.
pub(crate) fn mentions<'s>(stmt: &'s Stmt, element: &Expr) -> Option<Vec<&'s Expr>> {
    let (mut all, mut alone) = (Vec::new(), true);
    stmt.walk(&mut |inner| {
        for whole in inner.expressions() {
            whole.walk(&mut |part| {
                if same(part, element) {
                    alone &= stands_alone(part, whole) && part.span != inner.span;
                    all.push(part);
                }
            });
        }
        if let StmtKind::Assign { target, value, .. } = &inner.kind {
            alone &=
                !same(target, element) || target.span != value.span || value.constant().is_some();
        }
    });
    alone.then_some(all)
}

/// The number that changes nothing under the operator, where that is the same in every type.
pub(crate) fn neutral(operator: Operator) -> Option<&'static str> {
    match operator {
        Operator::Add | Operator::BitOr | Operator::BitXor => Some("0"),
        Operator::Mul => Some("1"),
        _ => None,
    }
}

/// Evaluating `whole` always evaluates `part`.
pub(crate) fn always_holds(whole: &Expr, part: &Expr) -> bool {
    let may_skip = matches!(
        whole.kind,
        ExprKind::Conditional { .. } | ExprKind::Binary { op: BinaryOp::And | BinaryOp::Or, .. }
    );
    let may_skip =
        may_skip || matches!(&whole.kind, ExprKind::Call { name, .. } if name == "merge");
    std::ptr::eq(whole, part)
        || !may_skip && whole.children().into_iter().any(|child| always_holds(child, part))
}
