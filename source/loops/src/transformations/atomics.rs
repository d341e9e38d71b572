//! Turns `atomic` updates of one element into a reduction, and one `atomic` update by its result.
//!
//! That last update stays atomic, since other iterations, or other kernels, may aim at the element
//! too. It is skipped where it would change nothing, so no element is touched that the original left
//! alone.

use acctune_source::{Expr, Span, Stmt, StmtKind, TypeClass};
use acctune_steps::Step;

use crate::analysis::{Access, Analysis, Operator, accumulation};
use crate::nest::band::band;
use crate::nest::changes::Rewrite;
use crate::nest::clauses::Needs;
use crate::nest::draft::Draft;
use crate::nest::elements::{is_fixed, is_fixed_in_each_pass, mentions, neutral};
use crate::nest::kernel::Kernel;
use crate::nest::printer::Printer;
use crate::nest::reprint::Reprint;
use crate::transformation::{Findings, Transformation};
use crate::write::Wording;

pub(super) struct Atomics;

impl Transformation<Rewrite> for Atomics {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let Some(kernel) = Kernel::of(analysis, draft) else { return };
        let mut updates = Vec::new();
        analysis.body[0].walk(&mut |stmt| updates.extend(Update::of(analysis, stmt)));
        let mut tried = Vec::new();
        for update in &updates {
            let Some(loops) = update.loops(&kernel).filter(|loops| !tried.contains(loops)) else {
                continue;
            };
            let alike = |other: &&Update| other.loops(&kernel).as_ref() == Some(&loops);
            let own: Vec<_> = updates.iter().filter(alike).collect();
            // Anything else that reads or sets the array might see that the updates come late.
            let is_other = |access: &&Access| {
                own.iter()
                    .any(|own| own.path == access.path && !own.is_one_of(&updates, access.span))
            };
            let other = analysis.accesses.iter().find(is_other);
            let line = analysis.line(update.stmt.span);
            let what = format!("turn the `atomic` on line {line} into a reduction");
            if let Some(call) = analysis.call_with_unseen_effects(analysis.body[0].span) {
                found.unknown(
                    what,
                    analysis.obstacle("what this reads and writes cannot be seen", call.span),
                );
            } else if let Some(other) = other {
                found.unknown(
                    what,
                    analysis.conflict("the nest also uses its target in another way", other, None),
                );
            } else if let Some(rewrite) = rewrite(&kernel, &loops, &own, line) {
                found.proven(rewrite);
            }
            tried.push(loops);
        }
    }
}

/// An `atomic` statement that accumulates.
struct Update<'u> {
    stmt: &'u Stmt,
    target: &'u Expr,
    path: String,
    operator: Operator,
    mentions: Vec<&'u Expr>,
}

impl<'u> Update<'u> {
    fn of(analysis: &Analysis, stmt: &'u Stmt) -> Option<Self> {
        let StmtKind::Atomic { directive, body } = &stmt.kind else { return None };
        let [Stmt { kind: StmtKind::Assign { target, op, value }, .. }] = &body[..] else {
            return None;
        };
        let operator = accumulation(analysis.context.region, target, *op, value)?;
        let path = target.path()?;
        let symbol = analysis.context.symbol(&path)?;
        let is_number = symbol.class == TypeClass::Real
            || symbol.integer.is_some_and(|own| own.bits >= 32)
            || analysis.context.fortran() && symbol.class == TypeClass::Integer;
        // A share must start from a value that changes nothing, and no infinity can be written.
        let extreme = matches!(operator, Operator::Max | Operator::Min)
            && analysis.context.fortran()
            && symbol.class == TypeClass::Integer;
        let plain = directive.clauses.iter().all(|clause| clause.name == "update");
        (is_number && plain && (extreme || neutral(operator).is_some())).then_some(())?;
        Some(Self { stmt, target, path, operator, mentions: mentions(stmt, target)? })
    }

    /// `span` is the target of an update that commutes with this one.
    fn is_one_of(&self, all: &[Update], span: Span) -> bool {
        all.iter().any(|other| {
            other.operator == self.operator && other.mentions.iter().any(|own| own.span == span)
        })
    }

    /// The parallel loops that can reduce for it: those of the kernel's band that its element does
    /// not follow, or else the outermost such loop inside the band, with those that nest tightly in it.
    fn loops(&self, kernel: &Kernel) -> Option<Vec<usize>> {
        let analysis = kernel.analysis;
        let unmentioned = |id: &usize| !self.target.mentions(&kernel.counted(*id).index);
        let mut outer: Vec<_> = kernel.band.iter().copied().filter(unmentioned).collect();
        // Some loop must be left for the gangs.
        if outer.len() == kernel.band.len() {
            outer.remove(0);
        }
        if !outer.is_empty() && is_fixed_in_each_pass(analysis, kernel.last(), self.target) {
            return Some(outer);
        }
        let id = (kernel.band.len()..analysis.loops.len()).find(|&id| {
            let facts = &analysis.loops[id];
            facts.is_parallel()
                && facts.stmt.span.contains(self.stmt.span)
                && is_fixed(analysis, id, self.target)
        })?;
        Some(band(analysis, id))
    }
}

/// Prints the loops that reduce, between setting their shares and adding those up.
struct Shares<'s> {
    kernel: &'s Kernel<'s>,
    loops: &'s [usize],
    /// Each update with the variable that takes its place.
    updates: Vec<(&'s Update<'s>, String)>,
}

fn rewrite(kernel: &Kernel, loops: &[usize], updates: &[&Update], line: u32) -> Option<Rewrite> {
    let mut out = kernel.printer();
    let mut named = Vec::new();
    for &update in updates {
        let spelling = out.type_of(&update.path);
        named.push((update, out.name(&format!("{}_share", update.path), &spelling, None)));
    }
    let shares = Shares { kernel, loops, updates: named };
    let reorders_band = kernel.band.contains(&loops[0]);
    let outer: Vec<_> = kernel.band.iter().copied().filter(|id| !loops.contains(id)).collect();
    // Bounds that were evaluated only where an outer loop ran must be safe to evaluate first.
    let hoists = |&id: &usize| kernel.analysis.may_hoist_bounds(&kernel.band[..id], id);
    out.require(!reorders_band || outer.iter().all(hoists));
    for &id in &outer {
        let mut needs = out.needs_of(if reorders_band { kernel.last() } else { id });
        needs.private.extend(out.private(shares.names()));
        if id == outer[0] {
            kernel.directive(&mut out, 1, &needs);
        } else {
            out.loop_directive(&needs);
        }
        out.begin_authors_loop(kernel.counted(id));
    }
    if reorders_band {
        shares.print(&mut out, kernel.last());
    } else {
        out.statements(kernel.body(), &shares);
    }
    Some(Rewrite {
        reorders: true,
        enables: true,
        most_placements: 6,
        ..out.finish(Step::Atomics { line })?
    })
}

impl Shares<'_> {
    fn names(&self) -> impl Iterator<Item = String> {
        self.updates.iter().map(|(_, share)| share.clone())
    }

    /// `innermost` is the loop whose body goes inside those that reduce.
    fn print(&self, out: &mut Printer, innermost: usize) {
        let depth = out.depth();
        let mut starts = Vec::new();
        for (update, share) in &self.updates {
            let start = neutral(update.operator).map(str::to_owned).unwrap_or_else(|| {
                let largest = out.call("huge", &[share]);
                if update.operator == Operator::Max { format!("-{largest} - 1") } else { largest }
            });
            out.declare(share, Some(&start));
            starts.push(start);
        }
        for &id in self.loops {
            let mut needs = out.needs_of(innermost);
            self.amend(out, id, &mut needs);
            out.loop_directive(&needs);
            out.begin_authors_loop(self.kernel.counted(id));
        }
        out.statements(&self.kernel.counted(innermost).body, self);
        out.close_to(depth);
        for ((update, share), start) in self.updates.iter().zip(starts) {
            let element = out.expression(update.target);
            out.begin_if(&out.differs(share, &start));
            out.directive(&Wording { name: "atomic", items: Vec::new() });
            out.accumulate(&element, update.operator, share);
            out.close();
        }
    }
}

impl Reprint for Shares<'_> {
    fn instead(&self, out: &mut Printer, stmt: &Stmt) -> bool {
        let analysis = self.kernel.analysis;
        if analysis.id_of(stmt) == Some(self.loops[0]) {
            self.print(out, self.loops[self.loops.len() - 1]);
            return true;
        }
        let Some((update, share)) =
            self.updates.iter().find(|(own, _)| std::ptr::eq(own.stmt, stmt))
        else {
            return false;
        };
        out.replacements = update.mentions.iter().map(|own| (own.span, share.clone())).collect();
        out.statements(stmt.children(), &());
        out.replacements.clear();
        true
    }

    fn amend(&self, out: &Printer, id: usize, needs: &mut Needs) {
        let (analysis, span) = (self.kernel.analysis, self.kernel.analysis.loops[id].stmt.span);
        for (update, share) in self.updates.iter().filter(|(own, _)| span.contains(own.stmt.span)) {
            if analysis.encloses(self.loops[0], id) {
                needs.reductions.entry(update.operator).or_default().push(share.clone());
            } else {
                needs.private.extend(out.private([share.clone()]));
            }
        }
    }
}
