//! Reads an iteration's elements into scalars before it stores anything.
//!
//! A compiler that cannot tell two arrays apart moves no load above a store. Each store then makes
//! the thread wait for memory once more, and read again what it already had.

use acctune_source::{Expr, ExprKind, Stmt};
use acctune_steps::Step;

use crate::analysis::syntax::same;
use crate::analysis::{Access, Analysis, Effect, Relation, Storage};
use crate::nest::changes::Rewrite;
use crate::nest::clauses::Needs;
use crate::nest::draft::Draft;
use crate::nest::elements::{always_holds, is_fixed_in_each_pass, mentions};
use crate::nest::in_place::InPlace;
use crate::nest::kernel::Kernel;
use crate::nest::printer::Printer;
use crate::nest::reprint::Reprint;
use crate::nest::temporaries::accesses;
use crate::transformation::{Findings, Transformation};

/// More scalars than this would cost more in registers than they save.
const MOST_ELEMENTS: usize = 48;

pub(super) struct LoadFirst;

impl Transformation<Rewrite> for LoadFirst {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let Some(kernel) = Kernel::of(analysis, draft) else { return };
        let is_plain = analysis.calls.is_empty() && !analysis.loops[kernel.last()].skips;
        let is_store = |access: &&Access| access.writes() && access.storage == Storage::Shared;
        let Some(store) = analysis.accesses.iter().find(is_store).filter(|_| is_plain) else {
            return;
        };
        let mut loads = loads(&kernel);
        // The compiler does as well with what is read only before the first store.
        loads.retain(|reads| reads.iter().any(|read| read.span.start >= store.statement.end));
        loads.truncate(MOST_ELEMENTS);
        if !loads.is_empty()
            && let Some(anew) = rewrite(&kernel, &loads, None)
        {
            // Printing anew has checked each statement. None moves, so the author's layout can stay.
            let in_place = InPlace::of(&kernel).and_then(|it| rewrite(&kernel, &loads, Some(it)));
            found.proven(in_place.unwrap_or(anew));
        }
    }
}

/// For each element that every iteration reads, the places that get the value which it starts with.
fn loads<'k>(kernel: &Kernel<'k>) -> Vec<Vec<&'k Expr>> {
    let (analysis, body) = (kernel.analysis, kernel.body());
    let mut elements: Vec<&Expr> = Vec::new();
    for whole in
        body.iter().filter(|stmt| stmt.as_loop().is_none()).flat_map(|stmt| stmt.expressions())
    {
        whole.walk(&mut |part| {
            let is_new = matches!(part.kind, ExprKind::Index { .. })
                && !elements.iter().any(|own| same(own, part));
            elements.extend(
                (is_new && read_at(analysis, part).is_some() && always_holds(whole, part))
                    .then_some(part),
            );
        });
    }
    let reads = |element: &Expr| {
        let read = read_at(analysis, element)
            .filter(|_| is_fixed_in_each_pass(analysis, kernel.last(), element))?;
        let within = Relation { later: None, ..Relation::carried(kernel.band.len()) };
        let changes = |stmt: &Stmt| {
            accesses(analysis, stmt).any(|own| own.writes() && analysis.may_meet(own, read, within))
        };
        let mut all = Vec::new();
        for stmt in &body {
            // An assignment reads before it stores, and anything larger may not.
            if !changes(stmt)
                || stmt.children().next().is_none()
                    && stmt.expressions().len() == 2
                    && accesses(analysis, stmt).filter(|own| own.writes()).count() == 1
            {
                all.extend(
                    mentions(stmt, element)?
                        .into_iter()
                        .filter(|own| read_at(analysis, own).is_some()),
                );
            }
            if changes(stmt) {
                break;
            }
        }
        Some(all).filter(|all| all.iter().any(|own| std::ptr::eq(*own, element)))
    };
    elements.into_iter().filter_map(reads).collect()
}

/// The access, if all that the reference does is to read one number from shared memory.
fn read_at<'a>(analysis: &'a Analysis, reference: &Expr) -> Option<&'a Access> {
    let (path, ExprKind::Index { subscripts, .. }) = (reference.path()?, &reference.kind) else {
        return None;
    };
    let symbol = analysis
        .context
        .symbol(&path)
        .filter(|own| own.rank == subscripts.len() && !own.volatile && !own.object)?;
    let mut own = analysis.accesses.iter().filter(|access| access.span == reference.span);
    let read =
        own.next().filter(|read| read.effect == Effect::Read && read.storage == Storage::Shared)?;
    let is_alone = own.next().is_none() && read.path == symbol.name && !read.atomic;
    (is_alone && analysis.is_element(read) && analysis.type_of(&path).is_some()).then_some(read)
}

fn rewrite(kernel: &Kernel, loads: &[Vec<&Expr>], in_place: Option<InPlace>) -> Option<Rewrite> {
    let (mut out, mut scalars) = (kernel.printer(), Scalars(Vec::new()));
    for (reads, number) in loads.iter().zip(1..) {
        let path = reads[0].path()?;
        let spelling = out.type_of(&path);
        scalars.0.push(out.name(&format!("{path}_{number}"), &spelling, None));
    }
    match &in_place {
        Some(in_place) => in_place.begin_band(&mut out, &scalars),
        None => kernel.begin_band(&mut out, &scalars),
    }
    for (reads, scalar) in loads.iter().zip(&scalars.0) {
        let element = out.expression(reads[0]);
        out.declare(scalar, Some(&element));
        out.replacements.extend(reads.iter().map(|read| (read.span, scalar.clone())));
    }
    match &in_place {
        Some(in_place) => in_place.body(&mut out),
        None => out.statements(kernel.body(), &()),
    }
    Some(Rewrite {
        laid_out: true,
        most_placements: 3,
        ..out.finish(Step::LoadFirst { line: kernel.line(0) })?
    })
}

/// The scalars, which each iteration of the band has to itself.
struct Scalars(Vec<String>);

impl Reprint for Scalars {
    fn amend(&self, out: &Printer, _: usize, needs: &mut Needs) {
        needs.private.extend(out.private(self.0.clone()));
    }
}
