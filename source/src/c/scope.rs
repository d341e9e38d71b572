//! The names in sight at a point of a C or C++ file.

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;

use crate::Symbol;
use crate::names::{Meaning, Names};

/// The second field of a variable or alias is the tag of its structure or class.
#[derive(Clone, Default)]
pub enum CName {
    Variable(Arc<Symbol>, Option<CompactString>),
    Alias(Arc<Symbol>, Option<CompactString>),
    #[default]
    Function,
}

impl CName {
    pub fn symbol(&self) -> Option<&Arc<Symbol>> {
        match self {
            Self::Variable(symbol, _) | Self::Alias(symbol, _) => Some(symbol),
            Self::Function => None,
        }
    }

    pub fn type_name(&self) -> Option<CompactString> {
        match self {
            Self::Variable(_, name) | Self::Alias(_, name) => name.clone(),
            Self::Function => None,
        }
    }
}

type Table = HashMap<CompactString, CName>;

#[derive(Default)]
pub struct CScopes {
    global: Table,
    nested: Vec<Table>,
    members: HashMap<CompactString, Table>,
    /// The class whose method is being read.
    pub class: Option<CompactString>,
    /// Functions' bodies are being read, and no longer the file's outline.
    pub in_function: bool,
    /// A compute region is being read.
    pub in_region: bool,
}

impl CScopes {
    pub fn open(&mut self) {
        self.nested.push(Table::default());
    }

    pub fn close(&mut self) {
        self.nested.pop();
    }

    /// Marks the innermost scope's variables as members that not all code may name.
    pub fn restrict(&mut self) {
        for entry in self.nested.last_mut().into_iter().flat_map(HashMap::values_mut) {
            if let CName::Variable(symbol, _) = entry {
                Arc::make_mut(symbol).restricted = true;
            }
        }
    }

    /// Closes the innermost scope and keeps it as a type's members.
    pub fn close_as_type(&mut self, tag: &str, overlapping: bool) {
        let mut members = self.nested.pop().unwrap_or_default();
        for entry in members.values_mut() {
            if let CName::Variable(symbol, _) = entry {
                let symbol = Arc::make_mut(symbol);
                symbol.aliased |= overlapping;
                (symbol.read_after, symbol.global, symbol.member) = (true, true, true);
                symbol.value = symbol.value.filter(|_| symbol.saved);
            }
        }
        self.members.insert(tag.into(), members);
    }

    pub fn is_outermost(&self) -> bool {
        !self.in_function
    }

    pub fn get(&self, name: &str) -> Option<&CName> {
        let class = self.class.as_ref().and_then(|class| self.members.get(class));
        self.nested
            .iter()
            .rev()
            .chain(class)
            .chain([&self.global])
            .find_map(|table| table.get(name))
    }

    /// The members of the class whose method is being read, if it is one.
    pub fn own_members(&self) -> Option<&HashMap<CompactString, CName>> {
        self.members.get(self.class.as_ref()?)
    }

    /// The variables of all structures and classes so far.
    pub fn member_names(&self) -> impl Iterator<Item = &CompactString> {
        let all = self.members.values().flatten();
        all.filter(|(_, entry)| matches!(entry, CName::Variable(..))).map(|(name, _)| name)
    }

    pub fn insert(&mut self, name: &str, mut entry: CName) {
        if let CName::Variable(symbol, _) = &mut entry {
            let symbol = Arc::make_mut(symbol);
            symbol.global |= self.nested.is_empty();
            // Namespaces share one table, so a name with two values has neither.
            let earlier = self.global.get(name).and_then(CName::symbol);
            // `extern` leaves a variable of the file `static`.
            symbol.saved |= symbol.global && earlier.is_some_and(|other| other.saved);
            if self.nested.is_empty() && earlier.is_some_and(|other| other.value != symbol.value) {
                symbol.value = None;
            }
            // Nor has a name with two types either.
            let differs = |other: &Arc<Symbol>| other.type_spelling != symbol.type_spelling;
            if self.nested.is_empty() && earlier.is_some_and(differs) {
                (symbol.class, symbol.integer) = Default::default();
                symbol.type_spelling.clear();
            }
            symbol.declared_inside = self.in_region && !symbol.saved && !symbol.global;
        }
        self.nested.last_mut().unwrap_or(&mut self.global).insert(name.into(), entry);
    }
}

impl Names for CScopes {
    fn lookup(&self, path: &[&str]) -> Meaning {
        let root = path.first().and_then(|name| self.get(name));
        let member = |owner: &CName, name: &&str| self.members.get(&owner.type_name()?)?.get(*name);
        match root.and_then(|root| path[1..].iter().try_fold(root, member)) {
            Some(CName::Variable(symbol, _)) => Meaning::Variable(symbol.clone()),
            Some(CName::Alias(..)) => Meaning::Type,
            Some(CName::Function) => Meaning::Procedure,
            None => Meaning::Unknown,
        }
    }
}
