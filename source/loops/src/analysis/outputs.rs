//! What a region leaves behind.

use std::collections::BTreeSet;

use acctune_source::{
    Construct, DirectiveKind, Expr, ExprKind, ObstacleKind, Span, Stmt, StmtKind, TypeClass,
};

use super::access::{Access, Effect, Storage};
use super::findings::Analysis;
use super::syntax::{excerpt, inner_subscripts};
use crate::{Output, Outputs};

impl Analysis<'_> {
    /// The scalars whose value the host or a later region can see.
    pub(super) fn leaving(&self) -> BTreeSet<String> {
        let stated = &self.context.stated;
        let leaves = |root: &str| {
            let uses = self.uses(root);
            let own = |a: &&Access| a.storage == Storage::Scalar && !self.is_private_copy(a);
            if !uses.clone().filter(own).any(Access::writes) {
                return false;
            }
            let on_entry = uses.clone().filter(own).any(|a| !a.writes() && a.covered_from == 0);
            let inferred = self.context.dialect.capabilities().infers_reductions
                && uses.clone().all(|access| access.reduction.is_some());
            let read_after = self.context.symbol(root).is_none_or(|s| s.read_after || !s.declared);
            stated.mapped.contains(root)
                || stated.results.contains(root)
                || inferred
                || self.context.region.construct == Construct::Kernels && (read_after || on_entry)
                || self.is_resident(root, &[DirectiveKind::Declare])
        };
        self.uses.keys().filter(|root| leaves(root)).cloned().collect()
    }

    pub fn outputs(&self) -> Outputs {
        let region = self.context.region;
        let mut outputs = Vec::new();
        let mut complete = region.obstacles.iter().all(|o| o.kind != ObstacleKind::Malformed)
            && self.body.len() == region.body.len();
        for root in &self.live {
            let uses = self.uses(root);
            let symbol = self.context.symbol(root);
            if uses.clone().all(|access| access.effect != Effect::Write) {
                // It is only handed to procedures, and may well be a constant from out of sight.
                complete &= symbol.is_some_and(|symbol| symbol.declared);
                if symbol.is_none_or(|symbol| !symbol.declared) {
                    continue;
                }
            }
            if symbol.is_some_and(|s| s.optional || s.rank > 0 || s.class == TypeClass::Character) {
                complete = false;
                continue;
            }
            let overwritten = !self.context.stated.reductions.contains_key(root)
                && uses.clone().all(|access| access.writes() || access.covered_from > 0);
            outputs.push(self.output(root, root.clone(), false, overwritten));
        }
        let shared = || self.accesses.iter().filter(|access| access.storage == Storage::Shared);
        let mut seen = BTreeSet::new();
        let mut places = BTreeSet::new();
        for write in shared().filter(|access| access.effect == Effect::Write) {
            let outer = if write.path == write.root { 0 } else { write.fastest.unwrap_or(0) };
            if !places.insert((&write.path, &write.subscripts[..outer])) {
                continue;
            }
            let Some((expression, is_array)) = self.host_name(write) else { continue };
            let on_entry = |read: &Access| {
                !read.writes()
                    && self.may_overlap(write, read)
                    && (read.covered_from == 0 || read.path != write.path)
            };
            if seen.insert(expression.clone()) {
                let hidden = self.calls.iter().any(|_| {
                    self.context
                        .symbol(&write.root)
                        .is_none_or(|s| s.global || s.pointer || !s.declared)
                });
                let overwritten = !hidden && !shared().any(on_entry);
                outputs.push(self.output(&write.path, expression, is_array, overwritten));
            }
        }
        Outputs { outputs, scalars_complete: complete, not_replayable: self.why_not_replayable() }
    }

    fn output(&self, path: &str, expression: String, is_array: bool, overwritten: bool) -> Output {
        let symbol = self.context.symbol(path).filter(|_| self.context.fortran());
        let guard = symbol.filter(|it| it.allocatable || it.pointer).map(|it| {
            format!("{}({expression})", if it.pointer { "associated" } else { "allocated" })
        });
        let not_numeric =
            symbol.is_some_and(|it| matches!(it.class, TypeClass::Logical | TypeClass::Derived));
        Output { expression, is_array, overwritten, guard, not_numeric }
    }

    /// How the host names what `write` stores into, and whether that is an array.
    fn host_name(&self, write: &Access) -> Option<(String, bool)> {
        let target = self.target_at(write.span).filter(|_| !write.rebased)?;
        let mut base = target;
        while let ExprKind::Index { base: inner, .. } | ExprKind::Deref(inner) = &base.kind {
            base = inner;
        }
        let symbol = self.context.symbol(&write.path);
        let root = self.context.symbol(&write.root);
        let unusable = symbol.is_some_and(|symbol| {
            matches!(symbol.class, TypeClass::Derived | TypeClass::Character)
                || symbol.extents.last().is_some_and(|extent| extent.text.ends_with('*'))
        });
        // The part before the last subscripts must mean the same on the host, before the region.
        let steady = inner_subscripts(base).len();
        let varies = write.subscripts.iter().take(steady).any(|s| self.atoms.mask_of(s) != 0)
            || self
                .uses
                .keys()
                .any(|name| base.mentions(name) && self.uses(name).any(Access::writes));
        if unusable || varies || root.is_some_and(|root| root.optional || root.declared_inside) {
            return None;
        }
        let file = self.context.file;
        let name = match base.as_name() {
            Some(name) => name.to_owned(),
            None if base.span != target.span || std::ptr::eq(base, target) => {
                excerpt(file, base.span).replace('&', "")
            }
            None => return None,
        };
        let given = inner_subscripts(target).len() - steady;
        let rank = symbol.map_or(given, |symbol| symbol.rank.max(given));
        if self.context.fortran() {
            Some((name, rank > 0))
        } else if symbol.is_some_and(|symbol| symbol.declared && symbol.rank < given) {
            None
        } else {
            Some((name + &"[0]".repeat(rank), rank > 0))
        }
    }

    fn target_at(&self, span: Span) -> Option<&Expr> {
        let mut found = None;
        for stmt in self.body.iter().filter(|stmt| stmt.span.contains(span)) {
            stmt.walk(&mut |inner| match &inner.kind {
                StmtKind::Assign { target, .. } if target.span == span => found = Some(target),
                _ => {}
            });
        }
        found
    }

    fn why_not_replayable(&self) -> Option<String> {
        let region = self.context.region;
        if let Some(obstacle) = region.fixed_by().next() {
            return Some(format!("{} on line {}", obstacle.message, self.line(obstacle.span)));
        }
        let departure = region.body.iter().find_map(|stmt| self.departure(stmt, 0))?;
        Some(format!("control may leave the region on line {}", self.line(departure)))
    }

    /// A statement that jumps out of the region, from inside `depth` loops.
    fn departure(&self, stmt: &Stmt, depth: u32) -> Option<Span> {
        match &stmt.kind {
            StmtKind::Return => Some(stmt.span),
            StmtKind::Exit { levels } | StmtKind::Cycle { levels } if *levels > depth => {
                Some(stmt.span)
            }
            StmtKind::Goto => {
                let local =
                    crate::write::jumps_within(self.context.file, self.context.region, stmt.span);
                (!local).then_some(stmt.span)
            }
            kind => {
                let repeats = matches!(kind, StmtKind::Loop(_) | StmtKind::While { .. });
                stmt.children().find_map(|child| self.departure(child, depth + u32::from(repeats)))
            }
        }
    }
}
