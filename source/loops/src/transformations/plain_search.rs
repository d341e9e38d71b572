//! Writes a search for a best value and its place in the plain form that lanes can share: one loop,
//! and a test that only compares.
//!
//! Tightly nested loops become one that counts through them in the same order. An iteration that a
//! condition leaves out offers the starting value, which can never beat the best so far.

use acctune_source::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use acctune_steps::Step;

use crate::analysis::{Analysis, chosen, flatten};
use crate::nest::changes::Rewrite;
use crate::nest::draft::Draft;
use crate::nest::group::{is_rectangular, tight_inner};
use crate::nest::printer::Printer;
use crate::nest::reprint::Reprint;
use crate::nest::run::Run;
use crate::transformation::{Findings, Transformation};

pub(super) struct PlainSearch;

impl Transformation<Rewrite> for PlainSearch {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let mut done = 0;
        for (id, facts) in analysis.loops.iter().enumerate().filter(|(_, own)| !own.is_parallel()) {
            let loops: Vec<_> =
                std::iter::successors(Some(id), |&id| tight_inner(analysis, id)).collect();
            let Some(counted) = analysis.loops[loops[loops.len() - 1]].counted() else { continue };
            let mut tests =
                flatten(&counted.body).into_iter().filter_map(|stmt| Test::of(analysis, stmt));
            let test = tests.next().filter(|test| !test.guards.is_empty() || loops.len() > 1);
            let Some(test) = test.filter(|_| facts.stmt.span.start >= done) else { continue };
            if let Some(rewrite) = rewrite(Printer::new(analysis, draft), &loops, test) {
                found.proven(rewrite);
                done = facts.stmt.span.end;
            }
        }
    }
}

/// `if (guards && value < best) { best = value; … }`, or the same with an `if` for each guard.
struct Test<'t> {
    stmt: &'t Stmt,
    guards: Vec<&'t Expr>,
    comparison: &'t Expr,
    value: &'t Expr,
    best: &'t Expr,
    /// The statements under the comparison.
    then: Vec<&'t Stmt>,
    /// The variables for the starting value, and for what an iteration offers.
    names: [String; 2],
}

impl<'t> Test<'t> {
    fn of(analysis: &Analysis, stmt: &'t Stmt) -> Option<Self> {
        let (mut guards, mut then) = (Vec::new(), vec![stmt]);
        while let [Stmt { kind: StmtKind::If { condition, then: inner, otherwise }, span }] =
            then[..]
        {
            let is_if = analysis.context.file.text(*span).to_ascii_lowercase().starts_with("if");
            (otherwise.is_empty() && is_if).then_some(())?;
            match &condition.kind {
                ExprKind::Binary { op: BinaryOp::And, left, right } => {
                    guards.extend([&**left, &**right])
                }
                _ => guards.push(condition),
            }
            then = flatten(inner);
        }
        let comparison = guards.pop()?;
        let (best, value) = then.iter().find_map(|stmt| match &stmt.kind {
            StmtKind::Assign { target, op: None, value } => {
                chosen(comparison, value, target).map(|_| (target, value))
            }
            _ => None,
        })?;
        (then.len() > 1).then_some(Self {
            stmt,
            guards,
            comparison,
            value,
            best,
            then,
            names: Default::default(),
        })
    }

    /// The starting value never wins, and what an iteration offers loses nothing in a variable like
    /// the best value's.
    fn may_offer_start(&self, analysis: &Analysis, id: usize) -> Option<()> {
        let best = self.best.as_name()?;
        let type_of = |expr: &Expr| {
            analysis.context.symbol(&expr.path()?).map(|own| own.type_spelling.to_ascii_lowercase())
        };
        let is_strict = matches!(
            self.comparison.kind,
            ExprKind::Binary { op: BinaryOp::Lt | BinaryOp::Gt, .. }
        );
        let uses = analysis.inside(id).iter().filter(|access| access.root == best).count();
        // A record that is stored first could change the value.
        let is_kept =
            analysis.accesses.iter().filter(|read| self.value.span.contains(read.span)).all(
                |read| {
                    let mut writes = analysis
                        .accesses
                        .iter()
                        .filter(|own| own.writes() && self.stmt.span.contains(own.span));
                    writes.all(|write| !analysis.may_overlap(read, write))
                },
            );
        (is_strict && uses == 2 && is_kept && type_of(self.value)? == type_of(self.best)?)
            .then_some(())
    }
}

fn rewrite(mut out: Printer, loops: &[usize], mut test: Test) -> Option<Rewrite> {
    let (analysis, id) = (out.analysis, loops[0]);
    let is_free = |&own: &usize| {
        let facts = &analysis.loops[own];
        !facts.is_parallel()
            && facts.index().is_some_and(|index| analysis.escape(id, index).is_none())
    };
    let is_plain =
        loops.iter().all(is_free) && !analysis.calls.iter().any(|call| call.loops.contains(&id));
    (is_plain && out.replace_statement(analysis.loops[id].stmt)).then_some(())?;
    if !test.guards.is_empty() {
        test.may_offer_start(analysis, id)?;
        let (best, text) = (test.best.as_name()?, out.expression(test.best));
        let spelling = out.type_of(best);
        test.names = [
            out.define(&format!("{best}_start"), &spelling, &text),
            out.name(&format!("{best}_offered"), &spelling, None),
        ];
    }
    if let [_] = loops {
        out.begin_authors_loop(analysis.loops[id].counted()?);
    } else {
        begin_one_loop(&mut out, loops)?;
    }
    out.statements(&analysis.loops[loops[loops.len() - 1]].counted()?.body, &test);
    let is_shared = |step: &Step| {
        matches!(
            step,
            Step::Lanes { .. } | Step::TwoPass { .. } | Step::Narrow { .. } | Step::SearchPass
        )
    };
    let step = Step::PlainSearch { line: analysis.line(test.stmt.span) };
    Some(Rewrite { makes: Some(is_shared), ..out.finish(step)? })
}

/// Starts a loop that counts the iterations of all the `loops`, whose indices follow from that.
fn begin_one_loop(out: &mut Printer, loops: &[usize]) -> Option<()> {
    let analysis = out.analysis;
    let is_steady = |(n, &id): (usize, &usize)| {
        let header = analysis.loops[id].counted().map(|counted| counted.header).unwrap_or_default();
        let mut reads =
            analysis.inside(id).iter().filter(|own| !own.is_index && header.contains(own.span));
        let is_kept = |read| {
            analysis
                .inside(loops[0])
                .iter()
                .all(|own| !own.writes() || !analysis.may_overlap(read, own))
        };
        is_rectangular(analysis, &loops[..n], id)
            && analysis.may_hoist_bounds(&loops[..n], id)
            && reads.all(is_kept)
    };
    loops.iter().enumerate().all(is_steady).then_some(())?;
    let runs: Vec<_> = loops.iter().map(|&id| Run::of(out, id)).collect::<Option<_>>()?;
    let (long, fortran) = (out.long(), out.style.fortran());
    let counts: Vec<_> = runs
        .iter()
        .map(|run| out.define(&format!("{}_count", run.index), &long, &run.count))
        .collect();
    let all = out.name("step", &long, None);
    for (n, (run, &id)) in runs.iter().zip(loops).enumerate() {
        let mut done =
            counts[n + 1..].iter().fold(all.clone(), |done, count| format!("{done}/{count}"));
        if n > 0 {
            done = if fortran {
                out.call("mod", &[&done, &counts[n]])
            } else {
                format!("{done} % {}", counts[n])
            };
        }
        let (value, index) = (run.after(&done), &analysis.loops[id].counted()?.index);
        let typed = if fortran {
            let kind = out.call("kind", &[index]);
            let is_default = run.spelling.eq_ignore_ascii_case("integer");
            out.call("int", &[value.as_str(), &kind][..if is_default { 1 } else { 2 }])
        } else {
            format!("(({})({value}))", run.spelling)
        };
        out.renames.insert(index.clone(), typed);
    }
    out.begin_range(&all, "0", &counts.join("*"));
    Some(())
}

impl Reprint for Test<'_> {
    fn instead(&self, out: &mut Printer, stmt: &Stmt) -> bool {
        if !std::ptr::eq(stmt, self.stmt) || self.guards.is_empty() {
            return false;
        }
        let ([start, offered], depth) = (&self.names, out.depth());
        out.comments_before(stmt.span.end);
        out.declare(offered, Some(start));
        for guard in &self.guards {
            let text = out.expression(guard);
            out.begin_if(&text);
        }
        let value = out.expression(self.value);
        out.assign(offered, &value);
        out.close_to(depth);
        let compared = self
            .comparison
            .children()
            .into_iter()
            .filter(|side| side.as_name() != self.best.as_name());
        out.replacements =
            compared.chain([self.value]).map(|own| (own.span, offered.clone())).collect();
        let comparison = out.expression(self.comparison);
        out.begin_if(&comparison);
        out.statements(self.then.iter().copied(), &());
        out.close();
        out.replacements.clear();
        true
    }
}
