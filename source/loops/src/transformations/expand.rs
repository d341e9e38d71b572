//! Splits a nest where scalars cross the cut, by giving each iteration its own element of an array.
//!
//! The outer loops are parallel, so all their first halves may run before any second half. The loop
//! after the cut then nests tightly in the second kernel.

use std::collections::BTreeSet;

use acctune_source::{Declarator, Stmt, StmtKind};
use acctune_steps::Step;

use crate::analysis::syntax::{holds_loop, words};
use crate::analysis::{Access, Analysis, Effect, Storage, VariableClass};
use crate::nest::band::band;
use crate::nest::changes::Rewrite;
use crate::nest::draft::Draft;
use crate::nest::kernel::Kernel;
use crate::nest::scratch::{Owners, begin_data, repeated_clauses, slot};
use crate::nest::temporaries::accesses;
use crate::transformation::{Findings, Transformation};

/// The length of each array. More outer iterations than this fill a GPU as they are.
const LENGTH: u32 = 8192;

/// Each scalar that crosses costs an array, a store and a load.
const MOST_SCALARS: usize = 4;

pub(super) struct Expand;

impl Transformation<Rewrite> for Expand {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let Some(kernel) = Kernel::of(analysis, draft) else { return };
        let mut first = kernel.body();
        let last = first.pop().and_then(|stmt| analysis.id_of(stmt));
        let Some(id) = last.filter(|&id| analysis.loops[id].is_parallel()) else { return };
        let is_private = |id: usize| {
            analysis.loops[id].variables.values().all(|class| *class == VariableClass::Private)
        };
        let declares_type =
            |stmt: &&Stmt| matches!(&stmt.kind, StmtKind::Declaration(list) if list.is_empty());
        if !first.iter().any(|stmt| holds_loop(stmt))
            || first.iter().any(declares_type)
            || !is_private(0)
            || !is_private(id)
        {
            return;
        }
        let crosses = |write: &&Access| {
            let uses = analysis.inside(id).iter().filter(|other| other.root == write.root);
            let is_local = write.storage != Storage::Shared && write.writes();
            is_local
                && uses.clone().any(|read| {
                    analysis.reaches(write, read)
                        || write.effect == Effect::Declare && !analysis.declares(id, &write.root)
                })
        };
        let crossing: Vec<_> =
            first.iter().flat_map(|stmt| accesses(analysis, stmt)).filter(crosses).collect();
        let is_number = |access: &Access| {
            access.storage == Storage::Scalar
                && !analysis.keeps_address(access)
                && analysis.context.symbol(&access.root).is_some_and(|symbol| symbol.rank == 0)
                && !analysis.loops[id].variables.contains_key(&access.root)
                && analysis.loops[id].index() != Some(&access.root)
        };
        if let Some(other) = crossing.iter().find(|access| !is_number(access)) {
            let what = format!("split the nest before line {} through an array", kernel.line(id));
            return found.unknown(
                what,
                analysis.conflict("only a number that the loop just reads can cross", other, None),
            );
        }
        let roots: BTreeSet<_> = crossing.iter().map(|access| access.root.as_str()).collect();
        if let Some(rewrite) = (1..=MOST_SCALARS)
            .contains(&roots.len())
            .then(|| rewrite(&kernel, &first, id, &roots))
            .flatten()
        {
            found.proven(rewrite);
        }
    }
}

fn rewrite(kernel: &Kernel, first: &[&Stmt], id: usize, roots: &BTreeSet<&str>) -> Option<Rewrite> {
    let (analysis, mut out) = (kernel.analysis, kernel.printer());
    let inner = band(analysis, id);
    let counts_by = |root: &&str| {
        inner.iter().any(|&id| {
            analysis.uses(root).any(|read| kernel.counted(id).header.contains(read.span))
        })
    };
    (!roots.iter().any(counts_by)).then_some(())?;
    // A constant makes no access, so it would not cross, and a macro may name it unseen.
    let text = analysis.context.file.text(analysis.loops[id].stmt.span);
    let stays_behind = |own: &Declarator| {
        let is_constant = analysis.context.symbol(&own.name).is_none_or(|symbol| symbol.constant);
        !roots.contains(own.name.as_str())
            && (is_constant || words(&text).any(|word| word == own.name))
            && !analysis.declares(id, &own.name)
    };
    let is_lost = |stmt: &&Stmt| matches!(&stmt.kind, StmtKind::Declaration(list) if list.iter().any(stays_behind));
    (!first.iter().any(is_lost)).then_some(())?;
    let owners = Owners::begin(kernel, &mut out, &kernel.band, LENGTH)?;
    let (place, mut arrays, mut copies) = (owners.place()?, Vec::new(), Vec::new());
    for root in roots {
        let spelling = out.type_of(root);
        arrays.push(out.name(&format!("{root}_each"), &spelling, Some(LENGTH)));
        copies.push(out.name(&format!("{root}_own"), &spelling, None));
    }
    let frame = begin_data(kernel, &mut out, &arrays)?;
    let (depth, mut needs) = (out.depth(), out.needs_of(kernel.last()));
    let clauses = repeated_clauses(kernel, frame, &needs);
    kernel.directive_with(&mut out, kernel.band.len(), &needs, clauses.clone());
    kernel.band.iter().for_each(|&id| out.begin_authors_loop(kernel.counted(id)));
    out.statements(first.iter().copied(), &());
    for (root, array) in roots.iter().zip(&arrays) {
        out.assign(&slot(&out, array, &place), root);
    }
    out.close_to(depth);

    let last = inner[inner.len() - 1];
    needs = out.needs_of(last);
    needs.private.extend(out.private(copies.clone()));
    kernel.directive_with(&mut out, kernel.band.len(), &needs, clauses);
    kernel.band.iter().for_each(|&id| out.begin_authors_loop(kernel.counted(id)));
    for &id in &inner {
        out.loop_directive(&needs);
        out.begin_authors_loop(kernel.counted(id));
    }
    for ((root, array), copy) in roots.iter().zip(&arrays).zip(copies) {
        out.declare(&copy, Some(&slot(&out, array, &place)));
        out.renames.insert((*root).to_owned(), copy);
    }
    out.statements(&kernel.counted(last).body, &());
    out.close_to(depth);
    let kept = owners.end(&mut out);
    Some(Rewrite {
        kept,
        most_placements: 5,
        ..out.finish(Step::Expand { line: kernel.line(id) })?
    })
}
