//! Tests on the host what the source cannot prove, and keeps the original for when the test fails:
//! that C pointers lead to memory that lies apart, or that a leading dimension is at least a row long.

use std::collections::BTreeMap;

use acctune_source::{BinaryOp, Expr, ExprKind, Integer};
use acctune_steps::Step;

use crate::analysis::syntax::same;
use crate::analysis::{Access, Analysis};
use crate::nest::changes::Rewrite;
use crate::nest::doubts::{Reference, doubtful_pairs};
use crate::nest::draft::Draft;
use crate::nest::host::{host_knows, host_knows_bounds};
use crate::nest::printer::Printer;
use crate::nest::promises::with_clause;
use crate::nest::run::Run;
use crate::transformation::{Findings, Transformation};
use crate::write::defines_label;

/// A longer test would bury the region in the patch.
const MOST_TERMS: usize = 24;

pub(super) struct RunTimeTest;

impl Transformation<Rewrite> for RunTimeTest {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let (region, mut out) = (analysis.context.region, Printer::new(analysis, draft));
        let (mut terms, mut edits, mut line) = (Vec::new(), Vec::new(), None);
        for id in 0..analysis.loops.len() {
            let Some(pairs) = doubtful_pairs(analysis, id) else { continue };
            let Some(edit) =
                with_clause(analysis, draft.style, id, draft.style.keyword("independent"))
            else {
                continue;
            };
            // Text that cannot be printed spoils only this loop's test.
            let mut test = Test { out: Printer::new(analysis, draft), terms: Vec::new() };
            test.out.replace(region.span, region.span.start);
            if pairs.into_iter().all(|pair| test.add(id, pair).is_some()) && test.out.is_sound() {
                out.inherit(&test.out);
                terms.extend(test.terms);
                edits.push(edit);
                line = line.or(Some(analysis.line(analysis.loops[id].stmt.span)));
            }
        }
        let mut distinct: Vec<String> = Vec::new();
        terms
            .into_iter()
            .for_each(|term| distinct.extend((!distinct.contains(&term)).then_some(term)));
        let test = (distinct.len() <= MOST_TERMS)
            .then(|| distinct.into_iter().reduce(|a, b| out.style.both(&a, &b)));
        let (Some(line), Some(Some(test))) = (line, test) else { return };
        // Both branches hold the author's own lines, and a label may be defined only once.
        out.require(!defines_label(analysis.context.file, region.span));
        out.replace(region.span, analysis.body[0].span.start);
        out.begin_if(&test);
        out.verbatim(region.span, &edits);
        out.otherwise();
        out.verbatim(region.span, &[]);
        if let Some(rewrite) = out.finish(Step::RunTimeTest { line }) {
            found.proven(Rewrite { kept: 1, ..rewrite });
        }
    }
}

struct Test<'t> {
    out: Printer<'t>,
    /// The conditions that must all hold.
    terms: Vec<String>,
}

impl Test<'_> {
    /// Adds what shows that the two never meet in different iterations of the loop `id`.
    fn add(&mut self, id: usize, [write, other]: [Reference; 2]) -> Option<()> {
        if write.0.path == other.0.path {
            (same(write.1, other.1)).then_some(())?;
            return self.rows_are_apart(id, write);
        }
        (!self.out.style.fortran()).then_some(())?;
        let ([a, b], [c, d]) = (self.extent(write)?, self.extent(other)?);
        self.terms.push(format!("({b} <= {c} || {d} <= {a})"));
        Some(())
    }

    /// A loop that the host can count, and that the test then requires to run.
    fn run(&mut self, id: usize) -> Option<Run> {
        let run =
            Run::of(&mut self.out, id).filter(|_| host_knows_bounds(self.out.analysis, id))?;
        self.terms.push(run.runs());
        Some(run)
    }

    /// The address of the first byte that a reference may reach, and that after the last.
    fn extent(&mut self, (access, element): Reference) -> Option<[String; 2]> {
        let analysis = self.out.analysis;
        let ExprKind::Index { base, subscripts } = &element.kind else { return None };
        let symbol = analysis.context.symbol(base.as_name()?)?;
        let is_unmoved = !analysis.uses(&access.root).any(Access::writes);
        let is_flat = !symbol.object
            && symbol.rank == subscripts.len()
            && symbol.extents.iter().skip(1).all(|own| !own.text.is_empty());
        (is_flat && is_unmoved && analysis.host_knows_shape(base)).then_some(())?;
        let mut runs = BTreeMap::new();
        for &id in &access.loops {
            let index = analysis.loops[id].index()?;
            if element.mentions(index) && runs.insert(index, self.run(id)?).is_some() {
                return None;
            }
        }
        let moves = |expr: &Expr| runs.keys().any(|index| expr.mentions(index));
        subscripts.iter().try_for_each(|subscript| self.grows(subscript, &moves))?;
        Some([0, 1].map(|end| {
            let value = |run: &Run| {
                format!("((long)({}))", if end == 0 { run.first.clone() } else { run.last() })
            };
            self.out.renames =
                runs.iter().map(|(index, run)| ((*index).to_owned(), value(run))).collect();
            let text = self.out.expression(element);
            self.out.renames.clear();
            format!("(unsigned long)(&{text}{})", if end == 0 { "" } else { " + 1" })
        }))
    }

    /// Adds what shows that the expression never falls as an index rises.
    fn grows(&mut self, expr: &Expr, moves: &dyn Fn(&Expr) -> bool) -> Option<()> {
        match &expr.kind {
            _ if !moves(expr) => {
                let analysis = self.out.analysis;
                (is_at_hand(analysis, expr) && widens_exactly(analysis, expr)).then_some(())
            }
            ExprKind::Name { .. } => Some(()),
            ExprKind::Binary { op: BinaryOp::Add, left, right } => {
                self.grows(left, moves).and(self.grows(right, moves))
            }
            ExprKind::Binary { op: BinaryOp::Sub, left, right } if !moves(right) => {
                self.grows(left, moves).and(self.grows(right, moves))
            }
            ExprKind::Binary { op: BinaryOp::Mul, left, right }
                if !(moves(left) && moves(right)) =>
            {
                let factor = if moves(left) { right } else { left };
                if factor.constant().is_none_or(|value| value < 0) {
                    let text = self.out.operand(factor);
                    self.out.require(factor.span != expr.span);
                    self.terms.push(format!("{text} > 0"));
                }
                self.grows(left, moves).and(self.grows(right, moves))
            }
            _ => None,
        }
    }

    /// For `a[i*ld + j]`, where `i` is the index of the loop `id`: a row is no longer than `ld`.
    fn rows_are_apart(&mut self, id: usize, (access, element): Reference) -> Option<()> {
        let (analysis, facts) = (self.out.analysis, &self.out.analysis.loops[id]);
        let ExprKind::Index { base, subscripts } = &element.kind else { return None };
        let [subscript] = &subscripts[..] else { return None };
        let is_fixed = |expr: &Expr| is_at_hand(analysis, expr);
        let moving = |expr| moving_terms(expr, &is_fixed);
        let is_index = |expr: &Expr, id: usize| {
            expr.as_name().is_some() && expr.as_name() == analysis.loops[id].index()
        };
        let [first, second] = moving(subscript)?[..] else { return None };
        let (product, column) =
            if first.as_name().is_some() { (second, first) } else { (first, second) };
        let ExprKind::Binary { op: BinaryOp::Mul, left, right } = &product.kind else {
            return None;
        };
        let (row, pitch) = if is_fixed(right) { (left, right) } else { (right, left) };
        let inner =
            *access.loops[facts.depth + 1..].iter().rfind(|&&inner| is_index(column, inner))?;
        let is_inside = |own: &Access| own.path != access.path || own.loops.contains(&inner);
        let is_row = matches!(moving(row)?[..], [only] if is_index(only, id));
        (is_row
            && is_fixed(pitch)
            && widens_exactly(analysis, pitch)
            && pitch.span != product.span
            && base.as_name().is_some()
            && analysis.inside(id).iter().all(is_inside))
        .then_some(())?;
        let (run, pitch) = (self.run(inner)?, self.out.operand(pitch));
        self.terms.push(format!("{pitch} > 0"));
        self.terms.push(format!("{pitch} >= {}", run.count));
        Some(())
    }
}

/// The host may evaluate it, even if the region would not have.
fn is_at_hand(analysis: &Analysis, expr: &Expr) -> bool {
    host_knows(analysis, expr) && analysis.cannot_fault(expr, &[])
}

/// It means the same in a subscript as in the test's 64 bits. A large `unsigned` may stand for a
/// negative number, since the subscript wraps.
fn widens_exactly(analysis: &Analysis, expr: &Expr) -> bool {
    let is_small = expr.constant().is_some_and(|value| (0..=i32::MAX.into()).contains(&value));
    let is_exact = |own: Integer| own.signed || own.bits != 32;
    analysis.context.fortran()
        || is_small
        || analysis.context.integer_type(expr).is_some_and(is_exact)
}

/// The terms of a sum that are not fixed. `None` if one of them is subtracted.
fn moving_terms<'e>(expr: &'e Expr, is_fixed: &dyn Fn(&Expr) -> bool) -> Option<Vec<&'e Expr>> {
    match &expr.kind {
        _ if is_fixed(expr) => Some(Vec::new()),
        ExprKind::Binary { op: BinaryOp::Add, left, right } => {
            Some([moving_terms(left, is_fixed)?, moving_terms(right, is_fixed)?].concat())
        }
        ExprKind::Binary { op: BinaryOp::Sub, left, right } => {
            moving_terms(left, is_fixed).filter(|_| is_fixed(right))
        }
        _ => Some(vec![expr]),
    }
}
