//! Statements inside a region.

use super::{BinaryOp, Directive, Expr, Span};

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    /// From the first token (a label, if there is one) to the last (in C the `;` or `}`). A loop's
    /// directive comes before this span: see [`Stmt::full_span`].
    pub span: Span,
    pub kind: StmtKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Loop(Box<Loop>),
    /// `x++` is `x += 1`. Fortran array assignments come here too.
    Assign {
        target: Expr,
        /// The operator of `+=` and its kin.
        op: Option<BinaryOp>,
        value: Expr,
    },
    /// `else if` is an `If` alone in `otherwise`. `select case` and `where` become chains of `If`,
    /// as does a `switch` whose cases all end in `break`.
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    /// The types are in the region's symbols.
    Declaration(Vec<Declarator>),
    Call {
        name: String,
        arguments: Vec<Expr>,
    },
    /// Braces in C, or `block` in Fortran.
    Block(Vec<Stmt>),
    /// Any loop that does not count: `while`, `do while`, an endless `do`, an irregular `for`.
    /// Such a `for` follows its first part in a `Block`, and its step opens its body under an `If`.
    While {
        directive: Option<Box<Directive>>,
        condition: Option<Expr>,
        body: Vec<Stmt>,
    },
    /// The span of this statement includes the directive and any end directive.
    Atomic {
        directive: Box<Directive>,
        body: Vec<Stmt>,
    },
    /// `break` or `exit`. `levels` is 1 for the innermost enclosing `Loop` or `While`.
    Exit {
        levels: u32,
    },
    /// `continue` in C; `cycle`, or a `goto` to the end of a loop's body, in Fortran.
    Cycle {
        levels: u32,
    },
    Goto,
    /// Also `stop`.
    Return,
    /// One that applies to no statement, such as `cache`.
    Directive(Box<Directive>),
    /// Not understood. It may read and write every name that it mentions.
    Opaque {
        names: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declarator {
    pub name: String,
    pub span: Span,
    pub value: Option<Expr>,
}

/// A counted loop.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// Its `loop` directive, or the region's own where that is combined.
    pub directive: Option<Directive>,
    /// Fortran's `!$acc end loop`, which some compilers accept.
    pub end_directive: Option<Directive>,
    pub index: String,
    /// `for (int i = …`.
    pub declares_index: bool,
    /// The index's first value.
    pub start: Expr,
    /// What the index is compared with.
    pub limit: Expr,
    /// The index reaches `limit`: always in Fortran, and for `<=` and `>=` in C.
    pub inclusive: bool,
    /// What is added on each pass, negative when counting down; `None` for 1.
    pub step: Option<Expr>,
    /// `for (…)` without the brace, or the whole `do` statement with its construct name.
    pub header: Span,
    /// All between the header (or `{`) and the end; for an unbraced C body, that statement with
    /// its directive.
    pub body_span: Span,
    /// `}`, `end do` or a labelled `continue`. `None` for an unbraced C body, and for a labelled
    /// `do` that ends on a working statement or shares its end with an inner loop.
    pub end: Option<Span>,
    /// Fortran's construct name, or the label in `do 10 i = …`.
    pub label: Option<String>,
    pub body: Vec<Stmt>,
}

impl Loop {
    /// The step, where it is a constant.
    pub fn constant_step(&self) -> Option<i64> {
        self.step.as_ref().map_or(Some(1), Expr::constant)
    }

    /// The number of iterations, where the bounds are constants.
    pub fn trip(&self) -> Option<u64> {
        let step = i128::from(self.constant_step().filter(|&step| step != 0)?);
        let distance = i128::from(self.limit.constant()?) - i128::from(self.start.constant()?);
        let reach = distance * step.signum() + i128::from(self.inclusive);
        u64::try_from((reach + step.abs() - 1).max(0) / step.abs()).ok()
    }
}

impl Stmt {
    pub fn as_loop(&self) -> Option<&Loop> {
        match &self.kind {
            StmtKind::Loop(counted) => Some(counted),
            _ => None,
        }
    }

    /// The span with a loop's own `loop` directives. A combined directive belongs to the region.
    pub fn full_span(&self) -> Span {
        let (before, after) = match &self.kind {
            StmtKind::Loop(counted) => (counted.directive.as_ref(), counted.end_directive.as_ref()),
            StmtKind::While { directive, .. } => (directive.as_deref(), None),
            _ => (None, None),
        };
        let own = before.into_iter().chain(after).filter(|d| !d.kind.is_combined());
        own.fold(self.span, |span, directive| span.to(directive.span))
    }

    /// The statements directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &Stmt> {
        let (first, second): (&[Stmt], &[Stmt]) = match &self.kind {
            StmtKind::Loop(counted) => (&counted.body, &[]),
            StmtKind::If { then, otherwise, .. } => (then, otherwise),
            StmtKind::Block(body)
            | StmtKind::While { body, .. }
            | StmtKind::Atomic { body, .. } => (body, &[]),
            _ => (&[], &[]),
        };
        first.iter().chain(second)
    }

    /// The expressions of this statement, without those of the statements inside it.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Loop(l) => [&l.start, &l.limit].into_iter().chain(&l.step).collect(),
            StmtKind::Assign { target, value, .. } => vec![target, value],
            StmtKind::If { condition, .. } => vec![condition],
            StmtKind::Declaration(list) => list.iter().filter_map(|d| d.value.as_ref()).collect(),
            StmtKind::Call { arguments, .. } => arguments.iter().collect(),
            StmtKind::While { condition, .. } => condition.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Visits this statement and then all inside it, in source order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        self.children().for_each(|child| child.walk(visit));
    }
}
