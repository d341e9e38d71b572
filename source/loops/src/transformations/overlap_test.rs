//! Shares an inner loop among lanes whenever the rows that it walks lie apart, which each gang tests
//! for itself. That serves where the host cannot see the addresses: rows behind pointers, and
//! Fortran's pointers and associated names.

use acctune_source::{Expr, ExprKind, Stmt, StmtKind, Symbol};
use acctune_steps::Step;

use crate::analysis::syntax::holds_loop;
use crate::analysis::{Analysis, Stride, flatten};
use crate::nest::changes::Rewrite;
use crate::nest::doubts::{Reference, doubtful_pairs};
use crate::nest::draft::Draft;
use crate::nest::elements::always_holds;
use crate::nest::kernel::Kernel;
use crate::nest::printer::Printer;
use crate::nest::reprint::Reprint;
use crate::nest::run::Run;
use crate::transformation::{Findings, Transformation};

/// Each pair is tested for each run of the loop.
const MOST_PAIRS: usize = 12;

pub(super) struct OverlapTest;

impl Transformation<Rewrite> for OverlapTest {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let Some(kernel) = Kernel::of(analysis, draft) else { return };
        let testable = |id: usize| {
            let pairs = doubtful_pairs(analysis, id).filter(|pairs| pairs.len() <= MOST_PAIRS)?;
            let is_testable = |[a, b]: &[Reference; 2]| {
                a.0.path != b.0.path && [a, b].into_iter().all(|own| walks_a_row(analysis, id, own))
            };
            (!analysis.loops[id].stmt.children().any(holds_loop) && pairs.iter().all(is_testable))
                .then_some((id, pairs))
        };
        let loops =
            Tested((kernel.band.len()..analysis.loops.len()).filter_map(testable).collect());
        let Some(&(first, _)) = loops.0.first() else { return };
        let mut out = kernel.printer();
        kernel.begin_band(&mut out, &());
        out.statements(kernel.body(), &loops);
        if let Some(rewrite) = out.finish(Step::OverlapTest { line: kernel.line(first) }) {
            let suits =
                |own: &crate::Placement| own.vector.as_ref().is_some_and(|lanes| lanes.depth > 0);
            found.proven(Rewrite { suits, most_placements: 3, ..rewrite });
        }
    }
}

/// Every iteration names the element, and its address moves evenly from the first to the last.
fn walks_a_row(analysis: &Analysis, id: usize, (access, element): &Reference) -> bool {
    let facts = &analysis.loops[id];
    let body = facts.counted().map_or(Vec::new(), |counted| flatten(&counted.body));
    let is_plain =
        |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Assign { .. } | StmtKind::Declaration(_));
    // An associated name has no type in sight.
    let is_number = |symbol: &Symbol| {
        analysis.type_of(&symbol.name).is_some()
            || analysis.context.fortran() && symbol.aliased && !symbol.declared
    };
    let mut is_fixed = !facts.variables.keys().any(|name| element.mentions(name));
    // In `a[i][j]` a row's pointer may be looked up, but not by this loop's index.
    let ExprKind::Index { base, subscripts } = &element.kind else { return false };
    let index = facts.index().unwrap_or_default();
    is_fixed &=
        !base.mentions(index) && subscripts.iter().filter(|own| own.mentions(index)).count() <= 1;
    is_fixed
        && !facts.skips
        && analysis.context.symbol(&access.path).is_some_and(is_number)
        && matches!(analysis.stride(access, id), Stride::Unit | Stride::Zero)
        && body
            .into_iter()
            .filter(is_plain)
            .flat_map(Stmt::expressions)
            .any(|whole| always_holds(whole, element))
}

/// Each loop, with the pairs that must lie apart.
struct Tested<'t>(Vec<(usize, Vec<[Reference<'t>; 2]>)>);

impl Reprint for Tested<'_> {
    fn instead(&self, out: &mut Printer, stmt: &Stmt) -> bool {
        let id = out.analysis.id_of(stmt);
        let Some((id, pairs)) = self.0.iter().find(|(own, _)| Some(*own) == id) else {
            return false;
        };
        let (Some(run), Some(counted)) = (Run::of(out, *id), stmt.as_loop()) else {
            out.require(false);
            return true;
        };
        let terms: Vec<_> =
            pairs.iter().map(|pair| lie_apart(out, &counted.index, &run, pair)).collect();
        let (depth, needs) = (out.depth(), out.needs_of(*id));
        out.begin_if(&run.runs());
        out.begin_if(&terms.into_iter().reduce(|a, b| out.style.both(&a, &b)).unwrap_or_default());
        out.loop_directive(&needs);
        out.statement(stmt, &());
        out.otherwise();
        out.statement(stmt, &());
        out.close_to(depth);
        true
    }
}

/// The two start further apart than they both reach, whichever way each runs.
fn lie_apart(out: &mut Printer, index: &str, run: &Run, pair: &[Reference; 2]) -> String {
    let mut at = |element: &Expr, value: &str| {
        out.renames.insert(index.to_owned(), value.to_owned());
        let text = out.expression(element);
        out.renames.clear();
        text
    };
    let [a, b] = pair.map(|(_, element)| at(element, &run.first));
    let [a_last, b_last] = pair.map(|(_, element)| at(element, &format!("({})", run.last())));
    if !out.style.fortran() {
        let reach = format!("{}*(long)(sizeof({a}) + sizeof({b}))", run.count);
        return format!(
            "((long)&{a} - (long)&{b} >= {reach} || (long)&{b} - (long)&{a} >= {reach})"
        );
    }
    let [gap, first, second] = [[&a, &b], [&a, &a_last], [&b, &b_last]].map(|ends| {
        let [from, to] = ends.map(|end| out.call("loc", &[end]));
        out.call("abs", &[&format!("{from} - {to}")])
    });
    let [one, other] = [&a, &b].map(|element| out.call("storage_size", &[element]));
    format!("{gap} >= {first} + {second} + ({one} + {other})/8")
}
