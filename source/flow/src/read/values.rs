//! From integer expressions and subscripts to values and ranges.

use acctune_source::{BinaryOp, Expr, ExprKind, TypeClass, UnaryOp};

use super::lower::Lowering;
use crate::section::{Range, Section};
use crate::value::{Atom, Inquiry, Value};

const WIDE: &[&str] = &["long", "size_t", "int64_t", "uint64_t", "ptrdiff_t", "ssize_t"];

impl Lowering<'_> {
    /// The value of an expression that stands where only an integer may.
    pub fn value(&mut self, expr: &Expr) -> Option<Value> {
        let value = self.compute(expr, false)?;
        self.values
            .get(&value)
            .cloned()
            .or_else(|| self.values.insert(value.clone()).then_some(value))
    }

    /// The value of any expression, if all in it are known to be integers.
    pub fn integer(&mut self, expr: &Expr) -> Option<Value> {
        self.compute(expr, true)
    }

    fn compute(&mut self, expr: &Expr, strict: bool) -> Option<Value> {
        match &expr.kind {
            ExprKind::Int(number) => Some((*number).into()),
            ExprKind::Name { name, .. } if name.starts_with("sizeof(") => {
                let operand = name.strip_prefix("sizeof(")?.strip_suffix(')')?;
                Some(Atom::Bytes(self.type_of(operand).into()).into())
            }
            ExprKind::Name { .. } | ExprKind::Member { .. } => {
                let mut is_subscripted = false;
                expr.walk(&mut |inner| {
                    is_subscripted |= matches!(inner.kind, ExprKind::Index { .. })
                });
                let place = self.place(expr).filter(|_| !is_subscripted)?;
                let symbol = self.program.symbol(&place)?;
                let is_integer = symbol.class == TypeClass::Integer
                    || !strict && symbol.class == TypeClass::Unknown && symbol.declared;
                (is_integer && symbol.rank == 0 && !symbol.aliased && !symbol.pointer)
                    .then(|| Atom::Variable(place).into())
            }
            ExprKind::Unary { op: UnaryOp::Negate, operand } => {
                Value::from(0).minus(&self.compute(operand, strict)?)
            }
            ExprKind::Binary { op, left, right } => {
                let (left, right) = (self.compute(left, strict)?, self.compute(right, strict)?);
                match op {
                    BinaryOp::Add => left.plus(&right),
                    BinaryOp::Sub => left.minus(&right),
                    BinaryOp::Mul => left.times(&right),
                    BinaryOp::Div => left.quotient(&right),
                    BinaryOp::Rem => left.remainder(&right),
                    BinaryOp::Shl => {
                        let count = u32::try_from(right.constant()?).ok()?;
                        left.times(&2_i64.checked_pow(count)?.into())
                    }
                    _ => None,
                }
            }
            ExprKind::Cast { to, operand } => {
                let is_wide = to.split([' ', ':']).any(|word| WIDE.contains(&word));
                let value = self.integer(operand).filter(|_| is_wide || to == "int")?;
                self.program.widens |= is_wide;
                Some(value)
            }
            ExprKind::Call { name, arguments, intrinsic } => {
                // Keywords are not kept, and `kind=` would be taken for a dimension.
                let has_kind =
                    |text: &[u8]| text.windows(4).any(|it| it.eq_ignore_ascii_case(b"kind"));
                (arguments.len() < 2 || !has_kind(self.source.slice(expr.span))).then_some(())?;
                self.function(name, arguments, *intrinsic)
            }
            _ => None,
        }
    }

    fn function(&mut self, name: &str, arguments: &[Expr], intrinsic: bool) -> Option<Value> {
        let inquiry = match (name, arguments) {
            ("mod", [left, right]) if intrinsic => {
                return self.integer(left)?.remainder(&self.integer(right)?);
            }
            ("size", _) => Inquiry::Size,
            ("lbound", [_, _]) if intrinsic => Inquiry::Lower,
            ("ubound", [_, _]) if intrinsic => Inquiry::Upper,
            _ => return None,
        };
        let (array, rest) = arguments.split_first()?;
        let place = array.as_name().and(self.place(array)).filter(|place| self.rank(place) > 0)?;
        let dimension = match rest {
            [] => None,
            [Expr { kind: ExprKind::Int(dimension @ 1..4), .. }] => Some(*dimension as u8),
            _ => return None,
        };
        Some(Atom::Inquiry(inquiry, place, dimension).into())
    }

    /// The type that `sizeof` is asked about: that of the elements for `*a` and `a[0]`.
    fn type_of(&self, operand: &str) -> String {
        let array = operand.strip_prefix('*').or(operand.strip_suffix("[0]")).map(str::trim);
        let symbol = array.and_then(|array| match array.replace("->", ".") {
            path if path.contains('.') => self.program.fields.get(path.rsplit('.').next()?),
            name => self.body.variables.get(&name).map(|variable| &variable.symbol),
        });
        match symbol {
            Some(symbol) if symbol.rank == 1 => symbol.type_spelling.clone(),
            Some(symbol) => format!("{}[]", symbol.type_spelling),
            None => operand.into(),
        }
    }

    /// The range of a subscript, and whether all of it is meant.
    pub fn range(&mut self, subscript: &Expr) -> (Range, bool) {
        self.read(subscript);
        let ExprKind::Section { lower, upper, stride } = &subscript.kind else {
            let at = self.value(subscript);
            return (Range::point(at.clone()), at.is_some());
        };
        let [first, last] = [lower, upper].map(|end| end.as_ref().and_then(|end| self.value(end)));
        let is_known = first.is_some() == lower.is_some() && last.is_some() == upper.is_some();
        match stride.as_ref().map_or(Some(1), |stride| stride.constant()) {
            Some(1) => (Range { first, last }, is_known),
            _ => (Range::default(), false),
        }
    }

    /// Marks the variables that are multiplied to give a length.
    pub fn note_sizes(&mut self, shape: &Section) {
        for length in shape.0.iter().filter_map(Range::length) {
            let terms = length.terms().iter().filter(|(atoms, _)| !atoms.is_empty());
            if terms.clone().any(|(_, factor)| *factor < 0) {
                continue;
            }
            for atom in terms.flat_map(|(atoms, _)| atoms) {
                if let Atom::Variable(place) = atom {
                    self.program.sizes.insert(place.clone());
                }
            }
        }
    }
}
