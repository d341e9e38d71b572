//! The types of integer expressions, and the values that they may take.

use acctune_source::{BinaryOp, Expr, ExprKind, Integer, Loop, Symbol, TypeClass, UnaryOp};

use super::context::Context;
use super::ends::is_length;
use super::header::Header;
use super::syntax::{bounds, is_integer, operands};

/// The least and the greatest value, as numbers: unsigned arithmetic that would wrap goes below 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    fn of(integer: Integer) -> Self {
        Self { low: integer.least(), high: integer.most() }
    }

    fn spanning(values: impl IntoIterator<Item = i128> + Clone) -> Self {
        let (low, high) = (values.clone().into_iter().min(), values.into_iter().max());
        Self { low: low.unwrap_or(0), high: high.unwrap_or(0) }
    }
}

/// The type in which two integers are combined or compared.
pub(super) fn common(a: Integer, b: Integer) -> Integer {
    let [a, b] = [a, b].map(|own| if own.bits < 32 { Integer::DEFAULT } else { own });
    let bits = a.bits.max(b.bits);
    Integer { bits, signed: [a, b].iter().all(|own| own.signed || own.bits < bits) }
}

impl Context<'_> {
    /// `None` where it is no integer, or its type is out of sight.
    pub fn integer_type(&self, expr: &Expr) -> Option<Integer> {
        let all = |parts: Vec<&Expr>| {
            parts
                .into_iter()
                .try_fold(Integer::DEFAULT, |a, b| Some(common(a, self.integer_type(b)?)))
        };
        match &expr.kind {
            ExprKind::Int(value) => {
                let text = self.file.text(expr.span).to_ascii_lowercase();
                let number = text.trim_matches(['(', ')']);
                let digits =
                    if number.starts_with(|c: char| c.is_ascii_digit()) { number } else { "" };
                let signed = self.fortran() || !digits.contains('u');
                let narrow = Integer { bits: 32, signed };
                let long = i128::from(*value) > narrow.most() || digits.contains(['l', '_']);
                Some(if long { Integer { bits: 64, signed } } else { narrow })
            }
            ExprKind::Cast { to, .. } => Integer::of_c(to),
            ExprKind::Unary { operand, .. } => all(vec![operand]),
            ExprKind::Binary { op: BinaryOp::Shl | BinaryOp::Shr, left, .. } => all(vec![left]),
            ExprKind::Binary { .. } => all(expr.children()),
            ExprKind::Conditional { then, otherwise, .. } => all(vec![then, otherwise]),
            ExprKind::Call { name, arguments, intrinsic: true } => {
                match (name.as_str(), arguments.len()) {
                    ("sizeof", _) => Integer::of_c("size_t"),
                    ("size" | "lbound" | "ubound", 1 | 2) | ("int" | "nint" | "ceiling", 1) => {
                        Some(Integer::DEFAULT)
                    }
                    ("min" | "max" | "abs" | "labs" | "mod" | "modulo", _) => all(expr.children()),
                    ("merge", _) => all(arguments.iter().take(2).collect()),
                    _ => None,
                }
            }
            _ => self.symbol(&expr.path()?)?.integer,
        }
    }

    /// The type of a loop's index, where that is in sight.
    pub fn index_type(&self, counted: &Loop) -> Option<Integer> {
        // Loops that each declare an `i` of their own share one symbol.
        let own = || Integer::of_c(&Header::of(self.file, counted)?.declared_type);
        self.symbol(&counted.index)?.integer.or_else(own)
    }

    /// The index and the bounds are whole numbers. `directed` says that the author's promise stands
    /// on the loop, which a compiler takes for no other kind.
    pub(super) fn counts_in_integers(&self, counted: &Loop, directed: bool) -> bool {
        let index = self.symbol(&counted.index).filter(|symbol| symbol.declared);
        let whole = match index {
            Some(symbol) if symbol.rank > 0 => false,
            Some(symbol) if symbol.class != TypeClass::Unknown => {
                symbol.class == TypeClass::Integer
            }
            _ => self.fortran() || directed || self.is_a_subscript(counted),
        };
        let is_whole = |symbol: &Symbol| match symbol.class {
            TypeClass::Unknown if !symbol.declared || directed => true,
            TypeClass::Unknown => index.is_some_and(|own| {
                own.type_spelling == symbol.type_spelling
                    && !["", "auto"].contains(&&*own.type_spelling)
            }),
            class => matches!(class, TypeClass::Integer | TypeClass::Logical),
        };
        // Fortran converts the bounds to the index's type before it counts.
        whole
            && (self.fortran()
                || bounds(counted).all(|bound| self.is_whole(bound, directed, &is_whole)))
    }

    fn is_whole(&self, expr: &Expr, directed: bool, is_whole: &dyn Fn(&Symbol) -> bool) -> bool {
        let parts =
            || expr.children().into_iter().all(|part| self.is_whole(part, directed, is_whole));
        match &expr.kind {
            _ if is_integer(expr, self.region) => true,
            _ if expr.path().is_some() => {
                expr.path().and_then(|path| self.symbol(&path)).is_none_or(is_whole)
            }
            ExprKind::Unary { .. } | ExprKind::Binary { .. } | ExprKind::Conditional { .. } => {
                parts()
            }
            ExprKind::Cast { to, .. } => directed && !matches!(to.as_str(), "float" | "double"),
            ExprKind::Call { name, intrinsic: true, .. } => {
                matches!(name.as_str(), "min" | "max" | "abs" | "labs") && parts()
            }
            ExprKind::Call { .. } => directed,
            _ => false,
        }
    }

    /// The loop's body subscripts an array of the language with its index, as only an integer can.
    fn is_a_subscript(&self, counted: &Loop) -> bool {
        let mut found = false;
        let mut visit = |expr: &Expr| {
            let ExprKind::Index { base, subscripts } = &expr.kind else { return };
            let array = base.path().and_then(|path| self.symbol(&path));
            let uses = |subscript: &Expr| {
                let mut plain = true;
                subscript.walk(&mut |part| {
                    plain &= !matches!(part.kind, ExprKind::Cast { .. } | ExprKind::Call { .. });
                });
                plain && operands(subscript).iter().any(|e| e.as_name() == Some(&counted.index))
            };
            found |=
                array.is_some_and(|own| own.declared && !own.object) && subscripts.iter().any(uses);
        };
        for stmt in &counted.body {
            stmt.walk(&mut |inner| inner.expressions().iter().for_each(|e| e.walk(&mut visit)));
        }
        found
    }

    /// The values of an integer expression. `known` may give those of a name, such as an index.
    pub(super) fn interval(
        &self,
        expr: &Expr,
        known: &dyn Fn(&str) -> Option<Interval>,
    ) -> Interval {
        if let Some(value) = expr.constant() {
            return Interval::spanning([value.into()]);
        }
        // A Fortran variable that is declared out of sight is taken for a default integer.
        let unseen = if self.fortran() { Integer::DEFAULT } else { Integer::LONG };
        let all = Interval::of(self.integer_type(expr).unwrap_or(unseen));
        let of = |part: &Expr| self.interval(part, known);
        let found = match &expr.kind {
            ExprKind::Binary { op, left, right } => {
                let (a, b) = (of(left), of(right));
                let corners = |f: fn(i128, i128) -> i128| {
                    Interval::spanning(
                        [a.low, a.high].map(|x| [f(x, b.low), f(x, b.high)]).concat(),
                    )
                };
                match op {
                    BinaryOp::Add => corners(i128::saturating_add),
                    BinaryOp::Sub => corners(i128::saturating_sub),
                    BinaryOp::Mul => corners(i128::saturating_mul),
                    BinaryOp::Div if b.low > 0 => corners(|x, y| x / y),
                    BinaryOp::Div if b.low == 0 && a.low >= 0 => Interval { low: 0, ..a },
                    BinaryOp::Rem | BinaryOp::Shr if a.low >= 0 => Interval { low: 0, ..a },
                    BinaryOp::BitAnd if b.low >= 0 => Interval { low: 0, ..b },
                    _ => all,
                }
            }
            ExprKind::Unary { op: UnaryOp::Negate, operand } => {
                let Interval { low, high } = of(operand);
                Interval { low: -high, high: -low }
            }
            ExprKind::Cast { operand, .. } if is_integer(operand, self.region) => {
                // A value that does not fit comes out as any other.
                Some(of(operand))
                    .filter(|own| own.high <= all.high || all.high >= i32::MAX.into())
                    .unwrap_or(all)
            }
            ExprKind::Conditional { then, otherwise, .. } => {
                Interval::spanning([then, otherwise].map(|e| [of(e).low, of(e).high]).concat())
            }
            ExprKind::Call { name, arguments, intrinsic: true } => {
                let pick = |f: fn(i128, i128) -> i128| {
                    let both = |a: Interval, b: Interval| Interval {
                        low: f(a.low, b.low),
                        high: f(a.high, b.high),
                    };
                    arguments.iter().map(of).reduce(both).unwrap_or(all)
                };
                match name.as_str() {
                    "min" => pick(i128::min),
                    "max" => pick(i128::max),
                    "size" | "abs" | "labs" => Interval { low: 0, ..all },
                    _ => all,
                }
            }
            ExprKind::Name { name, .. } if is_length(name, self) => Interval { low: 0, ..all },
            ExprKind::Name { name, .. } => known(name).unwrap_or(all),
            _ => all,
        };
        // Signed arithmetic does not overflow in a correct program.
        let floor = if all.low < 0 { all.low } else { -all.high };
        Interval { low: found.low.clamp(floor, all.high), high: found.high.clamp(floor, all.high) }
    }
}
