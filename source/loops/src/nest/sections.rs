//! Rewrites Fortran's array expressions to name single elements, for loops over their shape.

use acctune_source::{Edit, Expr, ExprKind, Stmt, StmtKind, TypeClass};

use super::host::ELEMENTAL;
use super::limits::is_pinned;
use crate::analysis::syntax::excerpt;
use crate::analysis::{Access, Analysis, Ends, Relation, Storage};
use crate::write::{Clamp, Style, Temporary};

/// One dimension that a reference spans.
pub(crate) struct Dimension {
    pub lower: String,
    pub upper: String,
    /// The number of its elements, where that is a constant.
    length: Option<i64>,
    pub may_be_negative: bool,
    /// The upper bound in a form that keeps the count from going negative.
    pub clamped: Option<String>,
}

/// Rewrites the references of one statement to name single elements.
pub(crate) struct Scalarizer<'a, 'b> {
    analysis: &'b Analysis<'a>,
    style: &'b Style,
    pub indices: Vec<Temporary>,
    /// The dimensions of the first array, over which the indices run.
    pub space: Vec<Dimension>,
    pub edits: Vec<Edit>,
    /// Some bound may not fit a default integer.
    wide: bool,
}

impl<'a, 'b> Scalarizer<'a, 'b> {
    /// `None` where the statement calls a procedure, comes from a macro, or must stay as it is.
    pub fn new(analysis: &'b Analysis<'a>, style: &'b Style, stmt: &Stmt) -> Option<Self> {
        let (mut wide, mut is_written) = (false, true);
        stmt.walk(&mut |inner| {
            wide |= inner.expressions().iter().any(|own| analysis.may_have_long_bounds(own));
            if let StmtKind::Assign { target, value, .. } = &inner.kind {
                is_written &= target.span.end <= value.span.start;
            }
        });
        let is_plain = style.fortran()
            && is_written
            && ["lbound", "ubound", "max", "int"].iter().all(|name| analysis.may_call(name))
            && !analysis.context.file.slice(stmt.span).iter().any(|byte| b"\"'".contains(byte))
            && !analysis.calls.iter().any(|call| stmt.span.contains(call.span))
            && !is_pinned(analysis);
        let (indices, space, edits) = (Vec::new(), Vec::new(), Vec::new());
        is_plain.then_some(Self { analysis, style, indices, space, edits, wide })
    }

    /// How many elements the shape has, where its bounds are numbers.
    pub fn elements(&self) -> Option<i64> {
        self.space.iter().try_fold(1, |all: i64, own| all.checked_mul(own.length?))
    }

    /// As [`Self::visit`], for an expression that must have a shape.
    pub fn array(&mut self, expr: &Expr) -> Option<()> {
        let before = self.edits.len();
        self.visit(expr).filter(|()| self.edits.len() > before)
    }

    fn text(&self, expr: &Expr) -> String {
        excerpt(self.analysis.context.file, expr.span).replace('&', "")
    }

    fn dimension(&self, array: &Expr, d: usize, [lower, upper]: [Option<&Expr>; 2]) -> Dimension {
        let symbol = array.path().and_then(|path| self.analysis.context.symbol(&path));
        let fixed =
            symbol.filter(|symbol| symbol.declared && !symbol.pointer && !symbol.allocatable);
        let from_one = fixed
            .and_then(|symbol| symbol.extents.get(d))
            .is_some_and(|e| e.text == ":" || !e.text.contains(':'));
        let kind = if self.wide { ", 8" } else { "" };
        let bound = |name: &str| format!("{name}({}, {}{kind})", self.text(array), d + 1);
        let origin = || if from_one { "1".to_owned() } else { bound("lbound") };
        let first = lower.map_or_else(origin, |e| self.text(e));
        let last = upper.map_or_else(|| bound("ubound"), |e| self.text(e));
        let context = &self.analysis.context;
        let may_be_negative = match (lower, upper) {
            (None, None) => false,
            (Some(lower), Some(upper)) => {
                Ends { lower, upper, inclusive: true }.may_be_negative(context)
            }
            (Some(lower), None) => !from_one || lower.constant().is_none_or(|first| first > 1),
            (None, Some(_)) => true,
        };
        let clamp = Clamp { file: context.file, region: context.region };
        let clamped = clamp.section([(lower, &first), (upper, &last)]);
        let extent = fixed.and_then(|symbol| symbol.extents.get(d)?.size);
        let length = match (lower, upper) {
            (None, None) => extent,
            _ => lower
                .and_then(Expr::constant)
                .zip(upper.and_then(Expr::constant))
                .map(|(a, b)| b - a + 1),
        };
        Dimension { lower: first, upper: last, length, may_be_negative, clamped }
    }

    /// The subscript that the `n`-th index gives a dimension. The first array sets the space.
    fn subscript(&mut self, n: usize, own: Dimension, is_first: bool) -> Option<String> {
        if is_first {
            let (fresh, stem) =
                (|stem: &str| self.analysis.fresh_name(stem), format!("i{}", n + 1));
            let spelling = if self.wide { "integer(8)" } else { "integer" };
            self.indices.push(self.style.names.temporary(
                &fresh,
                &stem,
                (spelling, None),
                &self.indices,
            ));
            self.space.push(own);
            return Some(self.indices[n].name.clone());
        }
        let (index, origin) = (&self.indices.get(n)?.name, &self.space[n].lower);
        Some(match (own.lower.parse::<i64>(), origin.parse::<i64>()) {
            _ if own.lower == *origin => index.clone(),
            (Ok(own), Ok(origin)) => {
                format!("{index} {} {}", if own < origin { '-' } else { '+' }, own.abs_diff(origin))
            }
            _ => format!("{index} - ({origin}) + ({})", own.lower),
        })
    }

    /// Nothing in it has a shape.
    fn is_scalar(&self, expr: &Expr) -> bool {
        let rank = |expr: &Expr| {
            expr.path()
                .and_then(|path| self.analysis.context.symbol(&path))
                .filter(|s| s.declared)
                .map(|s| s.rank)
        };
        match &expr.kind {
            ExprKind::Name { .. } => rank(expr) == Some(0),
            ExprKind::Member { base, .. } => rank(expr) == Some(0) && self.is_scalar(base),
            ExprKind::Index { base, subscripts } => {
                rank(base).is_some()
                    && self.has_scalar_parent(base)
                    && subscripts.iter().all(|s| self.is_scalar(s))
            }
            ExprKind::Call { name, arguments, intrinsic: true }
                if ELEMENTAL.contains(&name.as_str()) =>
            {
                arguments.iter().all(|a| self.is_scalar(a))
            }
            ExprKind::Unary { .. } | ExprKind::Binary { .. } => {
                expr.children().into_iter().all(|part| self.is_scalar(part))
            }
            kind => matches!(kind, ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Bool(_)),
        }
    }

    fn has_scalar_parent(&self, array: &Expr) -> bool {
        match &array.kind {
            ExprKind::Member { base, .. } => self.is_scalar(base),
            _ => array.as_name().is_some(),
        }
    }

    /// `None` where the expression is not simply element by element.
    pub fn visit(&mut self, expr: &Expr) -> Option<()> {
        if self.is_scalar(expr) {
            return Some(());
        }
        let (mut spanned, is_first) = (0, self.space.is_empty());
        match &expr.kind {
            ExprKind::Unary { .. } | ExprKind::Binary { .. } => {
                return expr.children().into_iter().try_for_each(|part| self.visit(part));
            }
            ExprKind::Call { name, arguments, intrinsic: true }
                if ELEMENTAL.contains(&name.as_str()) =>
            {
                return arguments.iter().try_for_each(|part| self.visit(part));
            }
            ExprKind::Index { base, subscripts }
                if self.has_scalar_parent(base) && base.span != expr.span =>
            {
                for (d, subscript) in subscripts.iter().enumerate() {
                    let ExprKind::Section { lower, upper, stride: None } = &subscript.kind else {
                        self.is_scalar(subscript).then_some(())?;
                        continue;
                    };
                    let own = self.dimension(base, d, [lower.as_deref(), upper.as_deref()]);
                    let text = self.subscript(spanned, own, is_first)?;
                    self.edits.push(Edit::replace(subscript.span, text));
                    spanned += 1;
                }
            }
            ExprKind::Name { .. } | ExprKind::Member { .. }
                if self.has_scalar_parent(expr) && !self.text(expr).ends_with(')') =>
            {
                spanned = self
                    .analysis
                    .context
                    .symbol(&expr.path()?)
                    .filter(|symbol| symbol.declared)?
                    .rank;
                let subscript =
                    |d| self.subscript(d, self.dimension(expr, d, [None, None]), is_first);
                let subscripts: Vec<_> = (0..spanned).map(subscript).collect::<Option<_>>()?;
                self.edits
                    .push(Edit::insert(expr.span.end, format!("({})", subscripts.join(", "))));
            }
            _ => return None,
        }
        (spanned > 0 && spanned == self.space.len()).then_some(())
    }
}

/// The statement stores numbers in shared arrays, and may be done one element at a time. A whole right
/// side is read before anything is stored, which loops keep only where each element meets itself alone.
pub(crate) fn are_elementwise(analysis: &Analysis, stmt: &Stmt) -> bool {
    let own = || analysis.accesses.iter().filter(|access| stmt.span.contains(access.span));
    let spelling = |access: &Access| {
        excerpt(analysis.context.file, access.span).replace([' ', '&'], "").to_ascii_lowercase()
    };
    let is_safe = |write: &Access| {
        let class = analysis.context.symbol(&write.path).map(|symbol| symbol.class);
        let meets = |other: &Access| {
            spelling(other) != spelling(write)
                && analysis.may_meet(
                    write,
                    other,
                    Relation { same: (1 << write.loops.len().min(31)) - 1, later: None },
                )
        };
        write.storage == Storage::Shared
            && !matches!(class, Some(TypeClass::Character | TypeClass::Derived))
            && !own().any(meets)
    };
    let mut writes = own().filter(|access| access.writes()).peekable();
    writes.peek().is_some() && writes.all(is_safe)
}
