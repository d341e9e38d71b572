//! Moves the statements that set temporaries into the parallel loop after them, so that the nest
//! becomes tight and can be collapsed or reordered.

use acctune_source::Stmt;
use acctune_steps::Step;

use crate::analysis::{Access, Analysis};
use crate::nest::band::band;
use crate::nest::changes::Rewrite;
use crate::nest::draft::Draft;
use crate::nest::kernel::Kernel;
use crate::nest::temporaries::{accesses, is_repeatable};
use crate::transformation::{Findings, Transformation};

pub(super) struct Sink;

impl Transformation<Rewrite> for Sink {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let Some(kernel) = Kernel::of(analysis, draft) else { return };
        let mut before = kernel.body();
        let inner = before.pop().and_then(|stmt| analysis.id_of(stmt));
        let Some(id) = inner.filter(|&id| analysis.loops[id].is_parallel()) else { return };
        if before.is_empty() || !before.iter().all(|stmt| is_repeatable(analysis, stmt)) {
            return;
        }
        let loops = band(analysis, id);
        let in_header =
            |read: &Access| loops.iter().any(|&id| kernel.counted(id).header.contains(read.span));
        let clash = before.iter().flat_map(|stmt| accesses(analysis, stmt)).find_map(|own| {
            let clashes = |other: &&Access| {
                other.root == own.root && (other.writes() || own.writes() && in_header(other))
            };
            Some((own, analysis.inside(id).iter().find(clashes)?))
        });
        if let Some((own, other)) = clash {
            // A sum that starts before the loop is the usual case, and no surprise.
            if other.reduction.is_none() {
                let what = format!("move line {} into the loop after it", analysis.line(own.span));
                found.forbidden(
                    what,
                    analysis.conflict("the loop changes it, or counts by it", own, Some(other)),
                );
            }
        } else if let Some(rewrite) = rewrite(&kernel, &before, &loops) {
            found.proven(rewrite);
        }
    }
}

fn rewrite(kernel: &Kernel, before: &[&Stmt], inner: &[usize]) -> Option<Rewrite> {
    let mut out = kernel.printer();
    // What was private to each outer iteration is now private to each inner one.
    let needs = out.needs_of(kernel.last());
    kernel.directive(&mut out, 1, &needs);
    for &id in kernel.band.iter().chain(inner) {
        if id > 0 {
            let mut own = needs.clone();
            own.private.retain(|name| {
                (0..=id).all(|outer| kernel.analysis.loops[outer].index() != Some(name))
            });
            out.loop_directive(&own);
        }
        out.begin_authors_loop(kernel.counted(id));
    }
    out.statements(before.iter().copied(), &());
    out.statements(&kernel.counted(inner[inner.len() - 1]).body, &());
    // Each variable must be to the inner loops just what it was to the outer.
    let class = |id: usize, root: &String| kernel.analysis.loops[id].variables.get(root).copied();
    out.require(
        kernel.analysis.loops[inner[0]]
            .variables
            .keys()
            .all(|root| class(inner[0], root) == class(kernel.last(), root)),
    );
    Some(Rewrite {
        suits: |own| own.collapse > 1,
        enables: true,
        most_placements: 4,
        ..out.finish(Step::Sink { line: kernel.analysis.line(before[0].span) })?
    })
}
