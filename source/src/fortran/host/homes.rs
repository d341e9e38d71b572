//! Where the names of a Fortran procedure are declared.

use std::rc::Rc;
use std::sync::Arc;

use crate::fortran::resolve::Resolver;
use crate::fortran::scope::{Scope, ScopeKind};
use crate::fortran::unit::FortranFile;
use crate::host::{Body, Home, Homes, Residency};
use crate::names::{Meaning, Names};

pub struct FortranSight<'a, 'file> {
    unit: &'a FortranFile<'file>,
    scope: usize,
    names: Rc<Resolver<'file>>,
}

impl<'a, 'file> FortranSight<'a, 'file> {
    pub fn at(unit: &'a FortranFile<'file>, item: usize) -> Self {
        Self { unit, scope: unit.scope_of[item], names: unit.names(item) }
    }

    /// The names outside the construct that an item opens.
    pub fn around(unit: &'a FortranFile<'file>, item: usize) -> Self {
        let scope = unit.scopes.all[unit.scope_of[item]].parent.unwrap_or(0);
        Self {
            unit,
            scope,
            names: Rc::new(Resolver::new(unit.project, unit.scopes.clone(), scope)),
        }
    }

    fn units(&self, scope: usize) -> impl Iterator<Item = (usize, &Scope)> {
        self.unit.scopes.outward(scope).filter(|(_, scope)| scope.is_unit())
    }

    pub fn is_statement_function(&self, name: &str) -> bool {
        let declaration = self.names.declaration(name);
        declaration
            .is_some_and(|(file, at, name)| file.all[at].declared[&name].is_statement_function)
    }

    /// Notes what a name stands for, if it is a procedure that is declared in sight.
    pub fn note_procedure(&self, name: &str, body: &mut Body) {
        let is_inner = self.unit.scopes.all[self.scope].kind == ScopeKind::Construct;
        if body.variables.contains_key(name) || !is_inner && body.procedures.contains_key(name) {
            return;
        }
        let Some(mut meant) = self.names.meant(name) else { return };
        // A `block` may give it another meaning, and a procedure keeps one list for each name.
        if let Some((scope, _)) = self.units(self.scope).next().filter(|_| is_inner) {
            let outside = Resolver::new(self.unit.project, self.unit.scopes.clone(), scope);
            meant.extend(
                outside.meant(name).into_iter().chain(body.procedures.remove(name)).flatten(),
            );
            meant.sort_unstable();
            meant.dedup();
        }
        body.procedures.insert(name.into(), meant);
    }
}

impl Names for FortranSight<'_, '_> {
    fn lookup(&self, path: &[&str]) -> Meaning {
        self.names.lookup(path)
    }
}

impl Homes for FortranSight<'_, '_> {
    fn residency(&self, name: &str) -> Residency {
        let local = |procedure: Option<(usize, &Scope)>, scope: usize| {
            procedure.map_or(Home::Global, |(procedure, _)| Home::Local { procedure, scope })
        };
        let (home, symbol) = match self.lookup(&[name]) {
            Meaning::Procedure | Meaning::Type => return Residency::Other,
            Meaning::Unknown => (Home::Global, Arc::default()),
            // The host may use the same name, in which case the variable is the host's.
            Meaning::Implicit(symbol) => {
                let outermost = self.units(self.scope).last();
                (local(outermost, outermost.map_or(0, |(at, _)| at)), symbol)
            }
            Meaning::Variable(symbol) => {
                let Some((file, at, name)) = self.names.declaration(name) else {
                    return Residency::Other;
                };
                let scope = &file.all[at];
                let home = match scope.kind {
                    _ if scope.declared[&name].symbol.global => Home::Common,
                    ScopeKind::Module => {
                        Home::Module { module: scope.name.clone(), name: name.into() }
                    }
                    _ => local(self.units(at).next(), at),
                };
                (home, symbol)
            }
        };
        Residency::Variable(home, symbol)
    }
}
