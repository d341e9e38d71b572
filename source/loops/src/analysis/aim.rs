//! Follows a C pointer that is declared to point into an array, as in `double *row = a + i*m`.

use std::collections::BTreeSet;

use acctune_source::{BinaryOp, Declarator, Expr, ExprKind, Language, Stmt, StmtKind};

use super::access::{Aim, Storage};
use super::collector::Collector;
use super::context::Context;

/// The names that may get a value other than by their declaration.
pub(super) fn reassigned(context: &Context, body: &[Stmt]) -> BTreeSet<String> {
    let by_reference = context.file.language == Language::Cpp;
    let mut names = BTreeSet::new();
    let mut visit = |stmt: &Stmt| {
        let mut exposed: Vec<&Expr> = Vec::new();
        match &stmt.kind {
            StmtKind::Assign { target, .. } => exposed.push(target),
            StmtKind::Call { arguments, .. } if by_reference => exposed.extend(arguments),
            StmtKind::Loop(counted) => _ = names.insert(counted.index.clone()),
            StmtKind::Opaque { names: mentioned } => names.extend(mentioned.iter().cloned()),
            _ => {}
        }
        for expr in stmt.expressions() {
            expr.walk(&mut |inner| match &inner.kind {
                ExprKind::AddressOf(operand) => exposed.push(operand),
                ExprKind::Call { arguments, .. } if by_reference => exposed.extend(arguments),
                ExprKind::Opaque { names: mentioned, .. } => {
                    names.extend(mentioned.iter().cloned())
                }
                _ => {}
            });
        }
        names.extend(exposed.into_iter().filter_map(Expr::as_name).map(str::to_owned));
    };
    body.iter().for_each(|stmt| stmt.walk(&mut visit));
    names
}

impl Collector<'_, '_> {
    /// Its elements lie side by side, with no further pointer to pass.
    fn is_flat(&self, name: &str) -> bool {
        self.context.symbol(name).is_some_and(|symbol| {
            symbol.declared
                && symbol.rank > 0
                && symbol.extents.iter().skip(1).all(|extent| !extent.text.is_empty())
        })
    }

    /// The shared array that an address lies in.
    fn base_of<'e>(&self, address: &'e Expr, taken: bool) -> Option<&'e str> {
        let (name, given) = match &address.kind {
            ExprKind::Binary { op: BinaryOp::Add | BinaryOp::Sub, left, .. } => {
                return self.base_of(left, false);
            }
            ExprKind::AddressOf(operand) if operand.as_name().is_none() => {
                return self.base_of(operand, true);
            }
            ExprKind::Index { base, subscripts } => (base.as_name()?, subscripts.len()),
            _ => (address.as_name()?, 0),
        };
        let symbol = self.context.symbol(name)?;
        let sound = self.is_flat(name)
            && !symbol.object
            && (taken || given < symbol.rank)
            && self.context.storage(name, false) == Storage::Shared
            && !self.context.is_rebased(name, &self.assigned);
        sound.then_some(name)
    }

    pub fn aim_of(&self, declarator: &Declarator) -> Option<Aim> {
        let name = &declarator.name;
        let symbol = self.context.symbol(name)?;
        let steady = symbol.pointer
            && !symbol.reference
            && self.is_flat(name)
            && !self.reassigned.contains(name);
        let base = self.base_of(declarator.value.as_ref().filter(|_| steady)?, false)?.to_owned();
        Some(Aim { base, depth: self.stack.len(), declaration: declarator.span.start })
    }
}
