//! Runs the analysis of a region, within limits.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use acctune_source::{SourceFile, Stmt, StmtKind};

use super::access::Storage;
use super::collect::{Collected, collect};
use super::context::Context;
use super::findings::Analysis;
use crate::Dialect;

/// A region with more loops, or more terms in its expressions, is only profiled. The time to plan
/// one grows with the square of each.
const MOST_LOOPS: usize = 400;
const MOST_TERMS: usize = 60_000;

/// After this many pairs of accesses, any other pair is taken to meet.
const MOST_PROOFS: u32 = 400_000;

impl<'a> Analysis<'a> {
    /// Analyses `file.regions[region]` as it is written.
    pub fn of(file: &'a SourceFile, region: usize, dialect: Dialect) -> Self {
        let region = &file.regions[region];
        Self::new(Context::new(file, region, dialect), &region.body)
    }

    /// Analyses statements of the context's region, or statements that were derived from them.
    pub fn new(mut context: Context<'a>, body: &'a [Stmt]) -> Self {
        let excess = excess(body);
        let body = if excess.is_some() { &[] } else { body };
        context.stated.faults.extend(excess);
        let Collected { loops, accesses, calls, atoms } = collect(&context, body);
        let mut uses = BTreeMap::<String, Vec<usize>>::new();
        for (id, access) in
            accesses.iter().enumerate().filter(|(_, a)| a.storage != Storage::Shared)
        {
            uses.entry(access.root.clone()).or_default().push(id);
        }
        let mut ways = BTreeSet::new();
        let is_new = |&id: &usize| {
            let own = &accesses[id];
            let base = own.aim.as_ref().map(|aim| &aim.base);
            own.writes() && ways.insert((&own.path, own.storage, own.rebased, own.lead, base))
        };
        let written = (0..accesses.len()).filter(is_new).collect();
        let (live, proofs_left) = (BTreeSet::new(), Cell::new(MOST_PROOFS));
        let mut analysis =
            Self { loops, accesses, calls, context, body, live, atoms, uses, written, proofs_left };
        analysis.live = analysis.context.live.clone().unwrap_or_else(|| analysis.leaving());
        for id in 0..analysis.loops.len() {
            analysis.loops[id].unfit = analysis.unfit_for_a_directive(id);
            analysis.loops[id].variables = analysis.classify(id);
            analysis.loops[id].verdict = analysis.judge(id);
        }
        analysis
    }
}

/// Why the statements are too many to analyse.
fn excess(body: &[Stmt]) -> Option<String> {
    let (mut loops, mut terms) = (0, 0);
    for stmt in body {
        stmt.walk(&mut |inner| {
            loops += usize::from(matches!(inner.kind, StmtKind::Loop(_) | StmtKind::While { .. }));
            inner.expressions().iter().for_each(|expr| expr.walk(&mut |_| terms += 1));
        });
    }
    let sizes = [(loops, MOST_LOOPS, "loops"), (terms, MOST_TERMS, "operands and operators")];
    let (count, most, what) = sizes.into_iter().find(|(count, most, _)| count > most)?;
    Some(format!(
        "it has {count} {what}, and at most {most} are analysed; cut it into smaller regions"
    ))
}
