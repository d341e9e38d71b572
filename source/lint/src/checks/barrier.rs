//! A sequential loop around gang loops, in which one gang reads what another writes.

use std::collections::BTreeMap;

use acctune_loops::analysis::{Analysis, Grain, Storage};
use acctune_source::{Construct, Expr, ExprKind, Region, Span, Stmt};

use crate::code::Code;
use crate::report::Findings;

/// A reference to an array inside a gang loop.
struct Use {
    span: Span,
    writes: bool,
    /// How many subscripts are exactly a gang loop's index, so that each gang keeps to its own part.
    owned: usize,
}

pub fn check(findings: &mut Findings, region: &Region, analysis: &Analysis) {
    if region.construct != Construct::Parallel || Grain::Gang.is_single(&region.directive) {
        return;
    }
    let repeats =
        analysis.loops.iter().enumerate().filter(|(_, l)| l.depth == 0 && l.grains.is_empty());
    for (id, outer) in repeats {
        for (path, uses) in uses_inside(analysis, id, outer.stmt) {
            let Some(write) = uses.iter().find(|each| each.writes && each.owned > 0) else {
                continue;
            };
            let strays = |each: &&Use| !each.writes && each.owned < write.owned;
            if let Some(read) = uses.iter().find(strays) {
                let message = format!(
                    "gangs share no barrier between passes of the loop around them, and one may read the part of `{path}` that another writes"
                );
                let help = "move the sequential loop outside the region, and give each nest a `parallel` of its own";
                findings
                    .add(Code::MissingBarrier, read.span, message, help)
                    .label(read.span, "read here")
                    .label(write.span, "written here");
            }
        }
    }
}

fn uses_inside(analysis: &Analysis, id: usize, outer: &Stmt) -> BTreeMap<String, Vec<Use>> {
    let mut subscripts: BTreeMap<Span, &[Expr]> = BTreeMap::new();
    outer.walk(&mut |stmt| {
        for expr in stmt.expressions() {
            expr.walk(&mut |inner| {
                if let ExprKind::Index { subscripts: list, .. } = &inner.kind {
                    subscripts.entry(inner.span).or_insert(list);
                }
            });
        }
    });
    let mut uses: BTreeMap<String, Vec<Use>> = BTreeMap::new();
    for access in analysis.inside(id).iter().filter(|a| a.storage == Storage::Shared && !a.atomic) {
        let around = access.loops.iter().map(|&inner| &analysis.loops[inner]);
        let gangs: Vec<&str> =
            around.filter(|l| l.grains.contains(&Grain::Gang)).filter_map(|l| l.index()).collect();
        let Some(list) = subscripts.get(&access.span).filter(|_| !gangs.is_empty()) else {
            continue;
        };
        let owned = list
            .iter()
            .filter(|subscript| subscript.as_name().is_some_and(|name| gangs.contains(&name)));
        let found = Use { span: access.span, writes: access.writes(), owned: owned.count() };
        uses.entry(access.path.clone()).or_default().push(found);
    }
    uses
}
