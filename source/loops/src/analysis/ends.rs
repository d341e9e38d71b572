//! What is known about a loop's count before it is cut off at zero.

use acctune_source::{BinaryOp, Expr, ExprKind, Loop, UnaryOp};

use super::context::Context;
use super::stated::DATA_CLAUSES;
use super::syntax::same;

/// The two bounds of a loop or a section, whichever way it runs.
#[derive(Clone, Copy)]
pub struct Ends<'e> {
    pub lower: &'e Expr,
    pub upper: &'e Expr,
    /// The index reaches both.
    pub inclusive: bool,
}

impl<'e> Ends<'e> {
    /// `None` where the direction is only known at run time.
    pub fn of(counted: &'e Loop, fortran: bool) -> Option<Self> {
        let down = match (counted.constant_step(), &counted.step) {
            (Some(step), _) => step < 0,
            (None, Some(step)) if !fortran => {
                matches!(step.kind, ExprKind::Unary { op: UnaryOp::Negate, .. })
            }
            _ => return None,
        };
        let (lower, upper) =
            if down { (&counted.limit, &counted.start) } else { (&counted.start, &counted.limit) };
        Some(Self { lower, upper, inclusive: counted.inclusive })
    }

    /// The upper end may lie further below the lower than it takes to make the range empty.
    pub fn may_be_negative(self, context: &Context) -> bool {
        let Self { lower, upper, inclusive } = self;
        let slack = i64::from(inclusive);
        let ((below, from), (above, to)) = (split_offset(lower), split_offset(upper));
        let ordered = match (&below.kind, &above.kind) {
            (
                ExprKind::Call { name: first, arguments: of, intrinsic: true },
                ExprKind::Call { name: last, arguments: also_of, intrinsic: true },
            ) if first == "lbound" && last == "ubound" => {
                of.len() == also_of.len()
                    && of.iter().zip(also_of).all(|(a, b)| same(a, b))
                    && to.saturating_add(slack) > from
            }
            _ => same(below, above) && to.saturating_add(slack) >= from,
        };
        let bounded = (lower.constant().zip(least(upper, context)))
            .is_some_and(|(first, last)| last.saturating_add(slack) >= first);
        let clamped = match &upper.kind {
            ExprKind::Call { name, arguments, intrinsic: true } if name == "max" => {
                arguments.iter().any(|upper| !Ends { upper, ..self }.may_be_negative(context))
            }
            _ => false,
        };
        !(ordered || bounded || clamped)
    }
}

/// `n` and -1 for `n - 1`.
fn split_offset(expr: &Expr) -> (&Expr, i64) {
    match &expr.kind {
        ExprKind::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), left, right } => {
            let sign = if *op == BinaryOp::Add { 1 } else { -1 };
            right.constant().map_or((expr, 0), |offset| (left, offset.saturating_mul(sign)))
        }
        _ => (expr, 0),
    }
}

/// A value that the expression is never below.
fn least(expr: &Expr, context: &Context) -> Option<i64> {
    if let Some(value) = expr.constant() {
        return Some(value);
    }
    let natural = |inner: &Expr| least(inner, context).filter(|&value| value >= 0);
    match &expr.kind {
        ExprKind::Binary { op, left, right } => match op {
            BinaryOp::Add => least(left, context)?.checked_add(least(right, context)?),
            BinaryOp::Sub => least(left, context)?.checked_sub(right.constant()?),
            BinaryOp::Mul => natural(left)?.checked_mul(natural(right)?),
            BinaryOp::Div => natural(left).and(natural(right)).map(|_| 0),
            _ => None,
        },
        ExprKind::Call { name, intrinsic: true, .. } => {
            matches!(name.as_str(), "size" | "abs").then_some(0)
        }
        _ => {
            let symbol = context.symbol(&expr.path()?)?;
            let counts = symbol.integer.is_some_and(|integer| !integer.signed)
                || expr.as_name().is_some_and(|name| is_length(name, context));
            counts.then_some(0)
        }
    }
}

/// The region's own data clauses give it as the length of a C section, as in `a[0:n]`.
pub(super) fn is_length(name: &str, context: &Context) -> bool {
    let directive = &context.region.directive;
    let mut sections = DATA_CLAUSES.iter().flat_map(|clause| directive.variables(clause));
    let ending = format!(":{name}]");
    !directive.has("if") && sections.any(|section| section.text.replace(' ', "").contains(&ending))
}
