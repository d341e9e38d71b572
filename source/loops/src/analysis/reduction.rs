//! Recognises statements that fold a value into a scalar.

use acctune_source::{
    BinaryOp, Expr, ExprKind, Integer, Region, Stmt, StmtKind, Symbol, TypeClass,
};

use super::syntax::{flatten, is_integer, same};

/// An operator of OpenACC's `reduction` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operator {
    Add,
    Mul,
    Max,
    Min,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Eqv,
    Neqv,
}

/// Each operator with its spelling in C and in Fortran.
const SPELLINGS: [(Operator, &str, &str); 11] = [
    (Operator::Add, "+", "+"),
    (Operator::Mul, "*", "*"),
    (Operator::Max, "max", "max"),
    (Operator::Min, "min", "min"),
    (Operator::BitAnd, "&", "iand"),
    (Operator::BitOr, "|", "ior"),
    (Operator::BitXor, "^", "ieor"),
    (Operator::And, "&&", ".and."),
    (Operator::Or, "||", ".or."),
    (Operator::Eqv, ".eqv.", ".eqv."),
    (Operator::Neqv, ".neqv.", ".neqv."),
];

impl Operator {
    pub fn parse(text: &str) -> Option<Self> {
        let text = if text == "-" { "+" } else { text };
        SPELLINGS.iter().find(|(_, c, fortran)| text == *c || text == *fortran).map(|row| row.0)
    }

    pub fn spelling(self, fortran: bool) -> &'static str {
        let row = SPELLINGS[self as usize];
        if fortran { row.2 } else { row.1 }
    }

    fn of_binary(op: BinaryOp) -> Option<Self> {
        Some(match op {
            BinaryOp::Add | BinaryOp::Sub => Self::Add,
            BinaryOp::Mul => Self::Mul,
            BinaryOp::BitAnd => Self::BitAnd,
            BinaryOp::BitOr => Self::BitOr,
            BinaryOp::BitXor => Self::BitXor,
            BinaryOp::And => Self::And,
            BinaryOp::Or => Self::Or,
            BinaryOp::Eqv => Self::Eqv,
            BinaryOp::Neqv => Self::Neqv,
            _ => return None,
        })
    }

    fn of_intrinsic(name: &str) -> Option<Self> {
        Some(match name {
            "max" | "fmax" | "fmaxf" | "fmaxl" | "amax1" | "dmax1" | "max0" => Self::Max,
            "min" | "fmin" | "fminf" | "fminl" | "amin1" | "dmin1" | "min0" => Self::Min,
            "iand" => Self::BitAnd,
            "ior" => Self::BitOr,
            "ieor" => Self::BitXor,
            _ => return None,
        })
    }
}

/// The variable that `stmt` accumulates into, and how. `declared` gives the operator that the
/// author's clauses name for a variable.
pub(crate) fn recognise<'a>(
    stmt: &'a Stmt,
    region: &Region,
    declared: impl Fn(&str) -> Option<Operator>,
) -> Option<(&'a str, Operator)> {
    let (name, operator, value) = match &stmt.kind {
        StmtKind::Assign { target, op, value } => {
            let name = target.as_name()?;
            let operator = combined(target, *op, value)
                .or_else(|| settles(value, declared(name).filter(|_| op.is_none())?));
            (name, operator?, value)
        }
        StmtKind::If { condition, then, otherwise } if otherwise.is_empty() => {
            let [only] = flatten(then)[..] else { return None };
            let StmtKind::Assign { target, op: None, value } = &only.kind else { return None };
            let name = target.as_name().filter(|name| !value.mentions(name))?;
            (name, chosen(condition, value, target)?, value)
        }
        _ => return None,
    };
    let symbol = region.symbol(name)?;
    let sound = is_associative(region, symbol, operator, value);
    (symbol.rank == 0 && (sound || declared(name) == Some(operator))).then_some((name, operator))
}

/// The operator with which an assignment accumulates into its target, whatever that is.
pub fn accumulation(
    region: &Region,
    target: &Expr,
    op: Option<BinaryOp>,
    value: &Expr,
) -> Option<Operator> {
    let symbol = region.symbol(&target.path()?)?;
    combined(target, op, value).filter(|&operator| is_associative(region, symbol, operator, value))
}

fn combined(target: &Expr, op: Option<BinaryOp>, value: &Expr) -> Option<Operator> {
    match op {
        Some(op) => Operator::of_binary(op).filter(|_| !holds(value, target)),
        None => folded(value, target),
    }
}

fn holds(expr: &Expr, part: &Expr) -> bool {
    same(expr, part) || expr.children().into_iter().any(|child| holds(child, part))
}

/// The order of the terms changes nothing but floating-point rounding.
fn is_associative(region: &Region, symbol: &Symbol, operator: Operator, value: &Expr) -> bool {
    match symbol.class {
        // An integer that takes real terms is rounded at every step, so their order matters.
        TypeClass::Integer if matches!(operator, Operator::Max | Operator::Min) => {
            is_integer(value, region) && is_held_whole(region, symbol, value)
        }
        TypeClass::Integer => {
            is_integer(value, region) || matches!(operator, Operator::And | Operator::Or)
        }
        TypeClass::Real => !matches!(operator, Operator::And | Operator::Or),
        // C++'s `complex<double>` is a class, which no clause takes.
        TypeClass::Complex => {
            matches!(operator, Operator::Add | Operator::Mul) && !symbol.type_spelling.contains('<')
        }
        TypeClass::Logical => operator >= Operator::And,
        _ => false,
    }
}

/// Storing an integer in `target` keeps its value. The largest of values that wrap as they are
/// stored depends on their order.
fn is_held_whole(region: &Region, target: &Symbol, value: &Expr) -> bool {
    let fits = |other: Option<Integer>| target.integer.zip(other).is_some_and(|(a, b)| a.holds(b));
    // Arithmetic is done in `int` at least.
    let wide = target.integer.is_none_or(|own| own.bits >= 32);
    if let Some((own, value)) = target.integer.zip(value.constant()) {
        return (own.least()..=own.most()).contains(&value.into());
    }
    match &value.kind {
        _ if value.constant().is_some() => true,
        ExprKind::Cast { to, .. } => *to == target.type_spelling || fits(Integer::of_c(to)),
        ExprKind::Conditional { then, otherwise, .. } => {
            [then, otherwise].into_iter().all(|part| is_held_whole(region, target, part))
        }
        ExprKind::Call { name, arguments, .. }
            if matches!(name.as_str(), "int" | "nint" | "size") =>
        {
            let kinded = name != "size" && arguments.len() > 1;
            wide && (!kinded || fits(Some(Integer::LONG)))
        }
        ExprKind::Unary { .. } | ExprKind::Binary { .. } if !wide => false,
        _ => match value.path().and_then(|path| region.symbol(&path)) {
            Some(other) => {
                other.class != TypeClass::Integer
                    || !other.type_spelling.is_empty()
                        && other.type_spelling == target.type_spelling
                    || fits(other.integer)
            }
            None => value.children().into_iter().all(|part| is_held_whole(region, target, part)),
        },
    }
}

/// `flag = .true.` under `reduction(.or.:flag)` is `flag = flag .or. .true.`.
fn settles(value: &Expr, operator: Operator) -> Option<Operator> {
    let truth = match value.kind {
        ExprKind::Bool(truth) => truth,
        ExprKind::Int(number @ (0 | 1)) => number == 1,
        _ => return None,
    };
    (operator == if truth { Operator::Or } else { Operator::And }).then_some(operator)
}

/// The operator where `value` is `target` combined with terms that do not mention it.
fn folded(value: &Expr, target: &Expr) -> Option<Operator> {
    let (operator, operands): (_, Vec<&Expr>) = match &value.kind {
        ExprKind::Binary { op: BinaryOp::Sub, right, .. } if holds(right, target) => return None,
        ExprKind::Binary { op, left, right } => (Operator::of_binary(*op)?, vec![left, right]),
        ExprKind::Call { name: callee, arguments, intrinsic: true } => {
            (Operator::of_intrinsic(callee)?, arguments.iter().collect())
        }
        ExprKind::Conditional { condition, then, otherwise } => {
            (chosen(condition, then, otherwise)?, vec![then, otherwise])
        }
        _ => return None,
    };
    let [own] = operands.into_iter().filter(|e| holds(e, target)).collect::<Vec<_>>()[..] else {
        return None;
    };
    (same(own, target) || folded(own, target) == Some(operator)).then_some(operator)
}

/// Whether `condition ? then : otherwise` is the larger or the smaller of the two.
pub fn chosen(condition: &Expr, then: &Expr, otherwise: &Expr) -> Option<Operator> {
    let ExprKind::Binary { op, left, right } = &condition.kind else { return None };
    let (smaller, larger) = match op {
        BinaryOp::Lt | BinaryOp::Le => (left, right),
        BinaryOp::Gt | BinaryOp::Ge => (right, left),
        _ => return None,
    };
    if same(smaller, then) && same(larger, otherwise) {
        Some(Operator::Min)
    } else {
        (same(larger, then) && same(smaller, otherwise)).then_some(Operator::Max)
    }
}
