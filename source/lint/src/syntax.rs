//! Small questions about a region's text that several checks ask.

use acctune_loops::analysis::{Analysis, Promise};
use acctune_source::{Directive, ExprKind, Region, Span, Stmt, StmtKind};

/// The region's own directive, and then those of its loops.
pub fn directives_of(region: &Region) -> Vec<&Directive> {
    let mut all = vec![&region.directive];
    region.walk(&mut |stmt| {
        all.extend(
            stmt.as_loop().and_then(|l| l.directive.as_ref()).filter(|d| !d.kind.is_combined()),
        );
    });
    all
}

/// The procedures that a statement itself calls, apart from intrinsics.
pub fn calls(stmt: &Stmt) -> Vec<(&str, Span)> {
    let mut found = Vec::new();
    if let StmtKind::Call { name, .. } = &stmt.kind {
        found.push((name.as_str(), stmt.span));
    }
    for expr in stmt.expressions() {
        expr.walk(&mut |inner| {
            if let ExprKind::Call { name, intrinsic: false, .. } = &inner.kind {
                found.push((name.as_str(), inner.span));
            }
        });
    }
    found
}

/// The directive of a parallel loop, which for a collapsed one stands on an outer loop.
pub fn governing<'a>(analysis: &Analysis<'a>, id: usize) -> Option<&'a Directive> {
    let mut outwards = std::iter::successors(Some(id), |&id| analysis.loops[id].parent);
    outwards.find_map(|id| analysis.loops[id].counted()?.directive.as_ref())
}

/// The author has several threads share the loop's iterations.
pub fn is_partitioned(region: &Region, analysis: &Analysis, id: usize) -> bool {
    let facts = &analysis.loops[id];
    facts.promise == Promise::Independent
        && !facts.grains.iter().all(|grain| grain.is_single(&region.directive))
        && facts.trip().is_none_or(|trip| trip > 1)
}

/// Names the directive's variable in a clause.
pub fn lists(directive: &Directive, name: &str) -> bool {
    directive.clauses.iter().flat_map(|clause| &clause.variables).any(|v| v.name == name)
}
