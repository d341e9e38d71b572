//! Statements that only set temporaries, and so may run again or run elsewhere.

use acctune_source::{Stmt, StmtKind};

use crate::analysis::syntax::words;
use crate::analysis::{Access, Analysis, Storage};

/// The accesses that a statement makes.
pub(crate) fn accesses<'a>(
    analysis: &'a Analysis,
    stmt: &Stmt,
) -> impl Iterator<Item = &'a Access> + Clone + use<'a> {
    let span = stmt.span;
    analysis.accesses.iter().filter(move |access| span.contains(access.span))
}

/// It only sets scalars that stay inside the region, from memory that the region does not change,
/// and it never jumps.
pub(crate) fn is_repeatable(analysis: &Analysis, stmt: &Stmt) -> bool {
    let harmless = |access: &Access| match access.storage {
        Storage::Scalar => {
            let kept = analysis.live.contains(&access.root) || analysis.keeps_address(access);
            !(access.atomic || access.writes() && kept)
        }
        Storage::Private => false,
        Storage::Shared => !access.writes() && analysis.is_steady(access),
    };
    let mut only_computes = true;
    stmt.walk(&mut |inner| {
        only_computes &= matches!(
            inner.kind,
            StmtKind::Assign { .. }
                | StmtKind::Declaration(_)
                | StmtKind::If { .. }
                | StmtKind::Block(_)
        );
    });
    only_computes
        && !analysis.calls.iter().any(|call| stmt.span.contains(call.span))
        && accesses(analysis, stmt).all(harmless)
}

/// Those of the repeatable statements `before` that `users` need, and that need each other.
pub(crate) fn needed<'s>(
    analysis: &Analysis,
    before: &[&'s Stmt],
    users: &[&Stmt],
) -> Vec<&'s Stmt> {
    let mut kept: Vec<&Stmt> = Vec::new();
    for &stmt in before.iter().rev() {
        let is_used = |root: &str| {
            let names = |user: &&Stmt| {
                accesses(analysis, user).any(|access| access.root == root)
                    || words(&analysis.context.file.text(user.span)).any(|word| word == root)
            };
            users.iter().chain(&kept).any(names)
        };
        let declared = match &stmt.kind {
            StmtKind::Declaration(list) => {
                list.is_empty() || list.iter().any(|own| is_used(&own.name))
            }
            _ => false,
        };
        if declared
            || accesses(analysis, stmt).any(|access| access.writes() && is_used(&access.root))
        {
            kept.insert(0, stmt);
        }
    }
    kept
}
