//! Keeps an element that an inner loop updates again and again in a scalar.
//!
//! That saves a load and a store in each iteration, and lets other transformations see a reduction.

use acctune_source::{Construct, Stmt};
use acctune_steps::Step;

use crate::analysis::Analysis;
use crate::nest::changes::Rewrite;
use crate::nest::clauses::Needs;
use crate::nest::draft::Draft;
use crate::nest::kept::Kept;
use crate::nest::kernel::Kernel;
use crate::nest::printer::Printer;
use crate::nest::reprint::Reprint;
use crate::transformation::{Findings, Transformation};

pub(super) struct Reuse;

impl Transformation<Rewrite> for Reuse {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let Some(kernel) = Kernel::of(analysis, draft) else { return };
        let mut out = kernel.printer();
        let mut all: Vec<Kept> = Vec::new();
        for id in kernel.band.len()..analysis.loops.len() {
            if all.iter().all(|kept| !analysis.encloses(kept.id, id)) {
                all.extend(Kept::of(&mut out, id));
            }
        }
        let Some(first) = all.first() else { return };
        let step = Step::KeepElement { line: kernel.line(first.id) };
        let (reorders, loops) = (all.iter().any(Kept::reorders), Loops(all));
        kernel.begin_band(&mut out, &loops);
        out.statements(kernel.body(), &loops);
        if let Some(rewrite) = out.finish(step) {
            found.proven(Rewrite { reorders, enables: true, most_placements: 4, ..rewrite });
        }
    }
}

/// The same for an outermost loop of `kernels`, which sums into a member or an element.
pub(super) struct ReuseOutermost;

impl Transformation<Rewrite> for ReuseOutermost {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let is_kernels = analysis.context.region.construct == Construct::Kernels;
        for (id, facts) in
            analysis.loops.iter().enumerate().filter(|(_, own)| is_kernels && own.depth == 0)
        {
            let mut out = Printer::new(analysis, draft);
            let Some(kept) =
                out.replace_statement(facts.stmt).then(|| Kept::of(&mut out, id)).flatten()
            else {
                continue;
            };
            kept.print(&mut out, &|out| out.statement(facts.stmt, &()));
            if let Some(rewrite) =
                out.finish(Step::KeepElement { line: analysis.line(facts.stmt.span) })
            {
                found.proven(Rewrite { reorders: kept.reorders(), ..rewrite });
            }
        }
    }
}

struct Loops<'l>(Vec<Kept<'l>>);

impl Reprint for Loops<'_> {
    fn instead(&self, out: &mut Printer, stmt: &Stmt) -> bool {
        let id = out.analysis.id_of(stmt);
        let Some(kept) = self.0.iter().find(|kept| Some(kept.id) == id) else { return false };
        kept.print(out, &|out| out.statement(stmt, &()));
        true
    }

    fn amend(&self, out: &Printer, id: usize, needs: &mut Needs) {
        let inside = self.0.iter().filter(|kept| out.analysis.encloses(id, kept.id));
        needs.private.extend(out.private(inside.flat_map(Kept::names)));
    }
}
