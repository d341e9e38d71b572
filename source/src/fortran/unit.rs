//! A scanned Fortran file, and what is in sight at each of its statements.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::item::Item;
use super::resolve::Resolver;
use super::scope::{FortranScopes, Scope, ScopeKind};
use crate::gather::FileText;
use crate::{Function, Project};

/// A scanned file with its scopes.
pub struct FortranFile<'a> {
    pub items: &'a [Item],
    pub scopes: Arc<FortranScopes>,
    pub scope_of: Vec<usize>,
    pub place: FileText<'a>,
    pub project: &'a Project,
    pub resolvers: RefCell<HashMap<usize, Rc<Resolver<'a>>>>,
}

impl<'a> FortranFile<'a> {
    /// The names in sight at an item.
    pub fn names(&self, at: usize) -> Rc<Resolver<'a>> {
        let scope = self.scope_of[at];
        let new = || Rc::new(Resolver::new(self.project, self.scopes.clone(), scope));
        self.resolvers.borrow_mut().entry(scope).or_insert_with(new).clone()
    }

    pub fn procedure_at(&self, at: usize) -> Option<usize> {
        self.scopes
            .outward(self.scope_of[at])
            .find(|(_, scope)| scope.is_unit())
            .map(|(index, _)| index)
    }

    pub fn function(&self, index: usize) -> Option<Function> {
        let scope = Some(&self.scopes.all[index]).filter(|scope| scope.is_unit())?;
        let around = |fits: fn(&Scope) -> bool| {
            self.scopes
                .outward(index)
                .skip(1)
                .find(|(_, outer)| fits(outer))
                .map(|(_, outer)| outer.name.clone())
        };
        around(|outer| outer.kind == ScopeKind::Interface).is_none().then(|| Function {
            name: if scope.name.is_empty() { "main".into() } else { scope.name.clone() },
            module: around(|outer| outer.kind == ScopeKind::Module),
            host: around(Scope::is_unit),
            is_program: scope.kind == ScopeKind::Program,
            self_contained: false,
            array_dummies: scope.dummies.iter().map(|name| scope.is_array(name)).collect(),
            span: self.items[scope.items.start]
                .span()
                .to(self.items[scope.items.end.max(1) - 1].span()),
        })
    }
}
