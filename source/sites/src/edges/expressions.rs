//! What working out a condition of the host's may do.

use acctune_source::host::Body;
use acctune_source::{BinaryOp, Expr, ExprKind, Symbol, TypeClass, UnaryOp};

fn symbol<'b>(body: &'b Body, reference: &Expr) -> Option<&'b Symbol> {
    let path = reference.path()?;
    body.variables.get(&path).map(|it| &*it.symbol).or(body.members.get(&path).map(|it| &**it))
}

/// What a value is, as far as operators care.
#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Number,
    Flag,
    Text,
}

/// `None` unless it only reads, and each operator has operands that the language defines it for. A
/// Fortran program may give the others a procedure of its own. In C, all are numbers.
pub fn sort(body: &Body, fortran: bool, value: &Expr) -> Option<Sort> {
    use BinaryOp::{And, Concat, Eqv, Neqv, Or};
    let is_ordinary = |it: &Symbol| it.declared && !it.volatile && !it.object;
    let of = |part| sort(body, fortran, part);
    let operands = || value.children().into_iter().map(of).collect::<Option<Vec<_>>>();
    let own = match &value.kind {
        ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Name { value: Some(_), .. } => {
            Sort::Number
        }
        ExprKind::Bool(_) => Sort::Flag,
        ExprKind::Text => Sort::Text,
        ExprKind::Name { .. } | ExprKind::Index { .. } | ExprKind::Member { .. } => {
            let mut parts = std::iter::successors(Some(value), |it| it.children().first().copied());
            let is_known = |part: &Expr| {
                symbol(body, part).is_some_and(is_ordinary)
                    && part
                        .children()
                        .into_iter()
                        .skip(1)
                        .all(|it| sort(body, fortran, it).is_some())
            };
            match symbol(body, value).filter(|_| parts.all(is_known))?.class {
                TypeClass::Integer | TypeClass::Real => Sort::Number,
                TypeClass::Logical => Sort::Flag,
                TypeClass::Character => Sort::Text,
                _ => return None,
            }
        }
        ExprKind::Call { name, intrinsic: true, .. } => match (operands()?, name.as_str()) {
            (_, "present" | "allocated" | "associated" | "any" | "all" | "btest") => Sort::Flag,
            (_, "trim" | "adjustl" | "adjustr") => Sort::Text,
            (all, _) if all.iter().all(|it| *it == Sort::Number) => Sort::Number,
            _ => return None,
        },
        ExprKind::Unary { .. } | ExprKind::Binary { .. } if !fortran => {
            operands().map(|_| Sort::Number)?
        }
        ExprKind::Unary { op, .. } => {
            let wanted = if *op == UnaryOp::Not { Sort::Flag } else { Sort::Number };
            (operands()? == [wanted]).then_some(wanted)?
        }
        ExprKind::Binary { op, .. } => match (op, &operands()?[..]) {
            (And | Or | Eqv | Neqv, [Sort::Flag, Sort::Flag]) => Sort::Flag,
            (Concat, [Sort::Text, Sort::Text]) => Sort::Text,
            (And | Or | Eqv | Neqv | Concat, _) => return None,
            (_, [Sort::Number, Sort::Number] | [Sort::Text, Sort::Text]) if is_truth(value) => {
                Sort::Flag
            }
            (_, [Sort::Number, Sort::Number]) => Sort::Number,
            _ => return None,
        },
        _ => return None,
    };
    Some(if fortran { own } else { Sort::Number })
}

/// It only compares integers and flags that are always there, so it needs no outer condition.
pub fn cannot_fault(body: &Body, test: &Expr) -> bool {
    let is_there = |it: &&Symbol| {
        matches!(it.class, TypeClass::Integer | TypeClass::Logical)
            && !(it.optional || it.pointer || it.allocatable || it.reference)
            && !(it.aliased || it.member)
    };
    match &test.kind {
        _ if test.constant().is_some() => true,
        ExprKind::Bool(_) => true,
        ExprKind::Name { .. } => symbol(body, test).filter(is_there).is_some_and(|it| it.rank == 0),
        ExprKind::Index { base, subscripts } if base.as_name().is_some() => {
            let extents = symbol(body, base).filter(is_there).map_or(&[][..], |it| &it.extents);
            extents.len() == subscripts.len()
                && extents.iter().zip(subscripts).all(|(extent, subscript)| {
                    let offset = subscript
                        .constant()
                        .zip(extent.lower)
                        .and_then(|(at, first)| at.checked_sub(first));
                    offset
                        .zip(extent.size)
                        .is_some_and(|(offset, size)| (0..size).contains(&offset))
                })
        }
        _ => is_truth(test) && test.children().into_iter().all(|it| cannot_fault(body, it)),
    }
}

pub fn is_truth(test: &Expr) -> bool {
    use BinaryOp::{And, Eq, Eqv, Ge, Gt, Le, Lt, Ne, Neqv, Or};
    matches!(
        test.kind,
        ExprKind::Unary { op: UnaryOp::Not, .. }
            | ExprKind::Binary { op: And | Or | Eqv | Neqv | Eq | Ne | Lt | Le | Gt | Ge, .. }
    )
}
