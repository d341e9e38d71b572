//! From the expressions of `if` statements and clauses to conditions.

use acctune_source::{BinaryOp, Expr, ExprKind, TypeClass, UnaryOp};

use super::lower::Lowering;
use crate::condition::Condition;
use crate::value::{Atom, Value};

impl Lowering<'_> {
    pub fn condition(&mut self, expr: &Expr) -> Condition {
        match &expr.kind {
            ExprKind::Unary { op: UnaryOp::Not, operand } => self.condition(operand).negated(),
            ExprKind::Binary { op: BinaryOp::And, left, right } => {
                Condition::Both([left, right].map(|it| self.condition(it)).into())
            }
            ExprKind::Binary { op: BinaryOp::Or, left, right } => {
                Condition::Both([left, right].map(|it| self.condition(it).negated()).into())
                    .negated()
            }
            ExprKind::Call { name, arguments, intrinsic: true } if name == "present" => {
                let place = arguments.first().and_then(|it| self.place(it));
                place.map_or(Condition::Unknown, Condition::Given)
            }
            _ => self
                .comparison(expr)
                .or_else(|| self.scalar(expr).map(Condition::Nonzero))
                .unwrap_or_default(),
        }
    }

    fn comparison(&mut self, expr: &Expr) -> Option<Condition> {
        let ExprKind::Binary { op, left, right } = &expr.kind else { return None };
        // A cast in a test says nothing about the types that subscripts are computed in.
        let widens = self.program.widens;
        let sides = self.scalar(left).zip(self.scalar(right));
        self.program.widens = widens;
        let (left, right) = sides?;
        Some(match op {
            BinaryOp::Eq | BinaryOp::Eqv => Condition::Nonzero(left.minus(&right)?).negated(),
            BinaryOp::Ne | BinaryOp::Neqv => Condition::Nonzero(left.minus(&right)?),
            BinaryOp::Gt => Condition::Positive(left.minus(&right)?),
            BinaryOp::Le => Condition::Positive(left.minus(&right)?).negated(),
            BinaryOp::Lt => Condition::Positive(right.minus(&left)?),
            BinaryOp::Ge => Condition::Positive(right.minus(&left)?).negated(),
            _ => return None,
        })
    }

    /// The value of an integer expression, or of a plain logical one.
    pub fn scalar(&mut self, expr: &Expr) -> Option<Value> {
        self.truth(expr).or_else(|| self.integer(expr))
    }

    /// 1 or 0 for a logical literal or variable, or its negation.
    pub fn truth(&self, expr: &Expr) -> Option<Value> {
        match &expr.kind {
            ExprKind::Bool(holds) => Some(i64::from(*holds).into()),
            ExprKind::Unary { op: UnaryOp::Not, operand } => {
                Value::from(1).minus(&self.truth(operand)?)
            }
            ExprKind::Name { .. } => {
                let place = self.place(expr)?;
                let symbol = self.program.symbol(&place)?;
                let is_plain = symbol.rank == 0 && !symbol.aliased && !symbol.pointer;
                (symbol.class == TypeClass::Logical && is_plain)
                    .then(|| Atom::Variable(place).into())
            }
            _ => None,
        }
    }

    /// The compiler works it out, and may keep the result in read-only memory.
    pub fn is_literal(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Name { .. } => self
                .place(expr)
                .and_then(|it| self.program.symbol(&it))
                .is_some_and(|it| it.constant),
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Bool(_) => true,
            ExprKind::Unary { .. }
            | ExprKind::Binary { .. }
            | ExprKind::Call { intrinsic: true, .. } => {
                expr.children().into_iter().all(|it| self.is_literal(it))
            }
            _ => false,
        }
    }
}
