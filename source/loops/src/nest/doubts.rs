//! Loops that only a doubt about some pairs of array elements keeps from being parallel.

use acctune_source::{Expr, ExprKind};

use crate::analysis::syntax::same;
use crate::analysis::{Access, Analysis, LoopVerdict, Relation, Storage, VariableClass};

/// An element that a loop names, with the access that it makes.
pub(crate) type Reference<'a> = (&'a Access, &'a Expr);

/// Each write, with each reference that it may meet in another iteration. `None` where anything else
/// stands in the loop's way, or nothing does.
pub(crate) fn doubtful_pairs<'a>(
    analysis: &'a Analysis,
    id: usize,
) -> Option<Vec<[Reference<'a>; 2]>> {
    let facts = &analysis.loops[id];
    let is_settled = |class: &VariableClass| {
        matches!(class, VariableClass::Private | VariableClass::Reduction(_))
    };
    let is_clear = matches!(facts.verdict, LoopVerdict::Unknown(_))
        && facts.runs_to_its_end()
        && analysis.escape(id, facts.index()?).is_none()
        && facts.variables.values().all(is_settled)
        && !analysis.calls.iter().any(|call| call.loops.contains(&id))
        && analysis
            .inside(id)
            .iter()
            .all(|access| !access.atomic && !analysis.keeps_address(access));
    is_clear.then_some(())?;
    let reference = |access: &'a Access| {
        let mut found = None;
        facts.stmt.walk(&mut |stmt| {
            for whole in stmt.expressions() {
                whole.walk(&mut |part| {
                    let is_own =
                        part.span == access.span && part.path().as_ref() == Some(&access.path);
                    found =
                        found
                            .or((is_own && matches!(part.kind, ExprKind::Index { .. }))
                                .then_some(part));
                });
            }
        });
        // One macro may make several references.
        let alike = analysis.inside(id).iter().filter(|own| {
            own.span == access.span && own.path == access.path && own.writes() == access.writes()
        });
        found
            .filter(|_| analysis.is_element(access) && alike.count() == 1)
            .map(|expr| (access, expr))
    };
    let (relation, mut pairs) = (Relation::carried(facts.depth), Vec::<[Reference; 2]>::new());
    let memory = || analysis.inside(id).iter().filter(|access| access.storage != Storage::Scalar);
    for write in memory().filter(|access| access.writes()) {
        for other in memory()
            .filter(|other| write.storage == Storage::Shared || other.storage == Storage::Shared)
        {
            if analysis.may_meet(write, other, relation)
                || analysis.may_meet(other, write, relation)
            {
                let [a, b] = [reference(write)?, reference(other)?];
                let is_known = |[x, y]: &[Reference; 2]| {
                    same(x.1, a.1) && same(y.1, b.1) || same(x.1, b.1) && same(y.1, a.1)
                };
                if !pairs.iter().any(is_known) {
                    pairs.push([a, b]);
                }
            }
        }
    }
    (!pairs.is_empty()).then_some(pairs)
}
