//! Where the names of a C or C++ function are declared.

use std::sync::Arc;

use crate::c::scope::{CName, CScopes};
use crate::host::{Home, Homes, Residency};
use crate::names::{Meaning, Names};
use crate::{Extent, Symbol};

pub struct CSight<'a> {
    pub scopes: &'a mut CScopes,
    pub procedure: usize,
}

impl Names for CSight<'_> {
    fn lookup(&self, path: &[&str]) -> Meaning {
        self.scopes.lookup(path)
    }
}

impl Homes for CSight<'_> {
    fn residency(&self, name: &str) -> Residency {
        let symbol = match self.scopes.get(name) {
            Some(CName::Variable(symbol, _)) => symbol.clone(),
            Some(_) => return Residency::Other,
            None if name == "this" || name.starts_with("sizeof(") => return Residency::Other,
            None => return Residency::Variable(Home::Global, Arc::default()),
        };
        let member = self.scopes.own_members().and_then(|members| members.get(name)?.symbol());
        let home = match member {
            Some(member) if Arc::ptr_eq(member, &symbol) && !symbol.saved => {
                return Residency::OwnMember(symbol);
            }
            None if symbol.global && symbol.saved => Home::File,
            _ if symbol.global => Home::Global,
            _ => {
                let scope = symbol.declaration.map_or(0, |span| span.start);
                Home::Local { procedure: self.procedure, scope }
            }
        };
        Residency::Variable(home, symbol)
    }

    /// A `std::vector` of numbers counts as an allocatable array of them.
    fn refined(&self, symbol: Arc<Symbol>) -> Arc<Symbol> {
        let alias = self.scopes.get(&symbol.type_spelling).and_then(CName::symbol);
        let spelling = &alias.unwrap_or(&symbol).type_spelling;
        let element = spelling.trim_start_matches("std::").strip_prefix("vector<");
        let element = element.and_then(|rest| rest.strip_suffix('>')).map(str::trim);
        let is_plain = |element: &&str| !element.contains(['<', ',', '*']) && *element != "bool";
        match element.filter(is_plain) {
            Some(element) if symbol.rank == 0 => Arc::new(Symbol {
                type_spelling: element.into(),
                rank: 1,
                extents: vec![Extent { lower: Some(0), ..Extent::default() }],
                allocatable: true,
                object: true,
                constant: false,
                ..Symbol::clone(&symbol)
            }),
            _ => symbol,
        }
    }
}
