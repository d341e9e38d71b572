//! Expressions. Parentheses leave no node, but count in the span of what they enclose.

use super::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    /// All that comes out of a macro has the span of the whole invocation.
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// A literal, or a macro that expands to one.
    Int(i64),
    Real(f64),
    Bool(bool),
    /// A string or character literal.
    Text,
    /// A variable or a named constant; `value` is that of an integer `parameter`, `const` or `enum`.
    Name {
        name: String,
        value: Option<i64>,
    },
    /// Subscripts in source order: `a[i][j]` and `a(i, j)` both have two. In Fortran this is also
    /// what `f(x)` becomes when `f` is declared out of sight; its symbol is then not `declared`.
    Index {
        base: Box<Expr>,
        subscripts: Vec<Expr>,
    },
    /// `lower:upper:stride` as a Fortran subscript.
    Section {
        lower: Option<Box<Expr>>,
        upper: Option<Box<Expr>>,
        stride: Option<Box<Expr>>,
    },
    /// `base%name`, `base.name` or `base->name`. C++'s `this->x` is the plain name `x`.
    Member {
        base: Box<Expr>,
        name: String,
        access: MemberAccess,
    },
    /// `intrinsic` marks a function of the language or its maths library, which has no side effects.
    /// Its name is bare (`max` for `std::max`). Keyword arguments appear as their values.
    Call {
        name: String,
        arguments: Vec<Expr>,
        intrinsic: bool,
    },
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// `to` is the type as written.
    Cast {
        to: String,
        operand: Box<Expr>,
    },
    Deref(Box<Expr>),
    AddressOf(Box<Expr>),
    /// An array constructor or an initialiser list. A complex literal is a call of `cmplx`.
    List(Vec<Expr>),
    /// Not understood. It reads the names that it mentions, and with `writes` may also change them.
    Opaque {
        names: Vec<String>,
        writes: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemberAccess {
    Percent,
    Dot,
    Arrow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    Not,
    BitNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Pow,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Eqv,
    Neqv,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Concat,
}

impl Expr {
    pub fn as_name(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Name { name, .. } => Some(name),
            _ => None,
        }
    }

    /// The variable that a reference starts from: `p` for `p%q(i)`.
    pub fn root(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Index { base, .. }
            | ExprKind::Member { base, .. }
            | ExprKind::Deref(base) => base.root(),
            _ => self.as_name(),
        }
    }

    /// A reference without its subscripts: `p%q` for `p(k)%q(i)`, and `s.x` for `s->x[i]`.
    pub fn path(&self) -> Option<String> {
        match &self.kind {
            ExprKind::Index { base, .. } | ExprKind::Deref(base) => base.path(),
            ExprKind::Member { base, name, access } => {
                let separator = if *access == MemberAccess::Percent { '%' } else { '.' };
                Some(format!("{}{separator}{name}", base.path()?))
            }
            _ => self.as_name().map(str::to_owned),
        }
    }

    /// The expressions directly inside this one, in source order.
    pub fn children(&self) -> Vec<&Expr> {
        self.inner().collect()
    }

    fn inner(&self) -> impl Iterator<Item = &Expr> {
        let (boxed, listed): ([Option<&Expr>; 3], &[Expr]) = match &self.kind {
            ExprKind::Index { base, subscripts } => ([Some(base), None, None], subscripts),
            ExprKind::Section { lower, upper, stride } => {
                ([lower, upper, stride].map(Option::as_deref), &[])
            }
            ExprKind::Call { arguments: items, .. } | ExprKind::List(items) => ([None; 3], items),
            ExprKind::Member { base: inner, .. }
            | ExprKind::Unary { operand: inner, .. }
            | ExprKind::Cast { operand: inner, .. }
            | ExprKind::Deref(inner)
            | ExprKind::AddressOf(inner) => ([Some(inner), None, None], &[]),
            ExprKind::Binary { left, right, .. } => ([Some(left), Some(right), None], &[]),
            ExprKind::Conditional { condition, then, otherwise } => {
                ([Some(condition), Some(then), Some(otherwise)], &[])
            }
            _ => ([None; 3], &[]),
        };
        boxed.into_iter().flatten().chain(listed)
    }

    /// Visits this expression and then all inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        for child in self.inner() {
            child.walk(visit);
        }
    }

    pub fn mentions(&self, variable: &str) -> bool {
        match &self.kind {
            ExprKind::Name { name, .. } => name == variable,
            ExprKind::Opaque { names, .. } => names.iter().any(|name| name == variable),
            _ => self.inner().any(|child| child.mentions(variable)),
        }
    }

    /// The value of an integer constant expression. Comparisons give 0 or 1.
    pub fn constant(&self) -> Option<i64> {
        match &self.kind {
            ExprKind::Int(value) => Some(*value),
            ExprKind::Name { value, .. } => *value,
            ExprKind::Unary { op, operand } => {
                let value = operand.constant()?;
                match op {
                    UnaryOp::Negate => value.checked_neg(),
                    UnaryOp::Not => Some(i64::from(value == 0)),
                    UnaryOp::BitNot => Some(!value),
                }
            }
            ExprKind::Binary { op, left, right } => op.fold(left.constant()?, right.constant()?),
            ExprKind::Conditional { condition, then, otherwise } => {
                if condition.constant()? != 0 {
                    then.constant()
                } else {
                    otherwise.constant()
                }
            }
            ExprKind::Cast { to, operand } => {
                let value = operand.constant()?;
                let wide =
                    |word| matches!(word, "int" | "long" | "unsigned" | "size_t" | "int64_t");
                (to.split(' ').all(wide) && (0..=i64::from(i32::MAX)).contains(&value))
                    .then_some(value)
            }
            ExprKind::Call { name, arguments, intrinsic: true } => {
                let values = arguments.iter().map(Expr::constant).collect::<Option<Vec<_>>>()?;
                match (name.as_str(), &values[..]) {
                    ("max", _) => values.iter().copied().max(),
                    ("min", _) => values.iter().copied().min(),
                    ("abs", [value]) => value.checked_abs(),
                    ("mod", [left, right]) => left.checked_rem(*right),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

impl BinaryOp {
    fn fold(self, left: i64, right: i64) -> Option<i64> {
        let count = || u32::try_from(right).ok();
        match self {
            Self::Add => left.checked_add(right),
            Self::Sub => left.checked_sub(right),
            Self::Mul => left.checked_mul(right),
            Self::Div => left.checked_div(right),
            Self::Rem => left.checked_rem(right),
            Self::Pow => left.checked_pow(count()?),
            Self::Shl => left.checked_mul(2_i64.checked_pow(count()?)?),
            Self::Shr => left.checked_shr(count()?),
            Self::BitAnd => Some(left & right),
            Self::BitOr => Some(left | right),
            Self::BitXor => Some(left ^ right),
            Self::And => Some(i64::from(left != 0 && right != 0)),
            Self::Or => Some(i64::from(left != 0 || right != 0)),
            Self::Eq => Some(i64::from(left == right)),
            Self::Ne => Some(i64::from(left != right)),
            Self::Lt => Some(i64::from(left < right)),
            Self::Le => Some(i64::from(left <= right)),
            Self::Gt => Some(i64::from(left > right)),
            Self::Ge => Some(i64::from(left >= right)),
            Self::Eqv | Self::Neqv | Self::Concat => None,
        }
    }
}
