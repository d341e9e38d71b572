//! Adds and subtracts loop bounds as text, folding their numbers.

use acctune_source::{BinaryOp, Expr, ExprKind, SourceFile, UnaryOp};

/// A sum of terms as the source spells them, divided by a step and rounded up.
#[derive(Clone, Debug, Default)]
pub(super) struct Count {
    pub added: Vec<String>,
    pub subtracted: Vec<String>,
    pub offset: i64,
    pub step: i64,
    /// It is a constant of at least 1.
    pub positive: bool,
}

impl Count {
    pub fn add(&mut self, file: &SourceFile, expr: &Expr, negative: bool) -> Option<()> {
        let text = file.text(expr.span);
        match &expr.kind {
            ExprKind::Int(value) if text.starts_with(|c: char| c.is_ascii_digit()) => {
                self.offset = self.offset.checked_add(if negative { -value } else { *value })?;
            }
            // The operands that come out of one macro share its span, and cannot be told apart.
            ExprKind::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), left, right }
                if left.span.end <= right.span.start =>
            {
                self.add(file, left, negative)?;
                self.add(file, right, negative != (*op == BinaryOp::Sub))?;
            }
            ExprKind::Unary { op: UnaryOp::Negate, operand } if operand.span != expr.span => {
                self.add(file, operand, !negative)?;
            }
            _ if text.contains('\n') => return None,
            kind => {
                let loose = match kind {
                    ExprKind::Binary { op, .. } => {
                        !matches!(op, BinaryOp::Mul | BinaryOp::Div | BinaryOp::Pow)
                    }
                    ExprKind::Conditional { .. } | ExprKind::Unary { .. } => true,
                    _ => false,
                };
                let term = if loose { format!("({text})") } else { text.into_owned() };
                let (own, other) = match negative {
                    true => (&mut self.subtracted, &mut self.added),
                    false => (&mut self.added, &mut self.subtracted),
                };
                match other.iter().position(|cancelled| *cancelled == term) {
                    Some(at) => drop(other.remove(at)),
                    None => own.push(term),
                }
            }
        }
        Some(())
    }

    /// The sum plus `extra`.
    pub fn sum(&self, extra: i64) -> String {
        let offset = self.offset.saturating_add(extra);
        let mut text =
            if self.added.is_empty() { offset.to_string() } else { self.added.join(" + ") };
        self.subtracted.iter().for_each(|term| text += &format!(" - {term}"));
        if offset != 0 && !self.added.is_empty() {
            text += &format!(" {} {}", if offset < 0 { '-' } else { '+' }, offset.abs());
        }
        text
    }

    /// The count divided by `divisor`, rounded up.
    pub fn share(&self, divisor: i64, slash: &str) -> String {
        match self.step.saturating_mul(divisor) {
            1 => self.sum(0),
            divisor if self.added.is_empty() && self.subtracted.is_empty() => {
                ((self.offset + divisor - 1) / divisor).max(1).to_string()
            }
            divisor => format!("{}{slash}{divisor}", grouped(self.sum(divisor - 1))),
        }
    }

    /// That the loop runs at all. Nothing is subtracted, since C's unsigned bounds would wrap.
    pub fn runs(&self) -> String {
        let side = |terms: &[String], offset: i64| {
            Self { added: terms.to_vec(), offset: offset.max(0), ..Self::default() }.sum(0)
        };
        let (test, offset) =
            if self.offset > 0 { (">=", self.offset - 1) } else { (">", self.offset) };
        format!("{} {test} {}", side(&self.added, offset), side(&self.subtracted, -offset))
    }
}

pub(crate) fn grouped(text: String) -> String {
    let simple = text.chars().all(|c| c.is_alphanumeric() || "_%.".contains(c));
    if simple { text } else { format!("({text})") }
}
