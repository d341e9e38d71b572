//! Fortran's scoping units, and what each declares.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};

use crate::text::Token;
use crate::{RoutineLevel, Symbol, TypeClass};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScopeKind {
    Module,
    #[default]
    Program,
    Procedure,
    /// An interface block, whose bodies are procedures.
    Interface,
    /// A derived type's members.
    Type,
    /// `block` or `associate`.
    Construct,
}

#[derive(Default)]
pub struct Declared {
    /// Its flags. The rest is worked out from the other fields on first use.
    pub symbol: Symbol,
    pub dimensions: Vec<Vec<Token>>,
    pub value: Vec<Token>,
    pub type_name: Option<CompactString>,
    pub is_procedure: bool,
    pub is_statement_function: bool,
    /// An interface with `bind`, whose procedure may have another name.
    pub is_bound: bool,
    /// The procedures behind a generic name.
    pub specifics: Vec<CompactString>,
    /// For a derived type, the scope of its members.
    pub members: Option<usize>,
    /// It is the function's result, or a namelist holds it.
    pub escapes: bool,
    pub resolved: OnceLock<Arc<Symbol>>,
}

#[derive(Default)]
pub struct Scope {
    pub kind: ScopeKind,
    pub name: String,
    pub parent: Option<usize>,
    pub items: Range<usize>,
    /// The last item before the executable part, and the first in it.
    pub last_declaration: Option<usize>,
    pub first_executable: Option<usize>,
    /// The item that is its `contains`.
    pub contains: Option<usize>,
    pub declared: HashMap<CompactString, Declared>,
    /// For a local name, its module and its name there.
    pub imported: HashMap<CompactString, (CompactString, CompactString)>,
    /// The same for a generic name, from each module but the last that it is imported from.
    pub imported_again: HashMap<CompactString, Vec<(CompactString, CompactString)>>,
    /// A procedure's dummy arguments, in order.
    pub dummies: Vec<CompactString>,
    /// The names in its `declare` directives.
    pub on_device: HashSet<CompactString>,
    /// The names in its `namelist` statements.
    pub listed: HashSet<CompactString>,
    /// Modules used without `only`.
    pub used: Vec<CompactString>,
    /// A submodule, which also sees the private names of the first of those.
    pub is_submodule: bool,
    /// An included file could not be read, so declarations may be missing.
    pub incomplete: bool,
    pub implicit_none: bool,
    /// A range of first letters, and the class and spelling of their type.
    pub implicit: Vec<(u8, u8, TypeClass, String)>,
    pub private_by_default: bool,
    /// Names whose access is the opposite of the default, or confirms it.
    pub public: HashSet<CompactString>,
    pub private: HashSet<CompactString>,
    pub saves_all: bool,
    /// The names that its statement functions use, and the undeclared ones of `data` and `namelist`.
    pub captured: HashSet<CompactString>,
    /// A statement that is certainly executable has been met.
    pub has_started: bool,
    /// For a derived type, the one that it extends.
    pub extends: Option<CompactString>,
}

impl Scope {
    pub fn entry(&mut self, name: &Token) -> &mut Declared {
        self.declared.entry(name.text.clone()).or_default()
    }

    pub fn is_array(&self, name: &str) -> bool {
        self.declared.get(name).is_none_or(|own| !own.dimensions.is_empty() || self.incomplete)
    }

    pub fn exports(&self, name: &str) -> bool {
        !self.private.contains(name) && (!self.private_by_default || self.public.contains(name))
    }

    pub fn is_unit(&self) -> bool {
        matches!(self.kind, ScopeKind::Program | ScopeKind::Procedure)
    }
}

/// The scopes of one file.
#[derive(Default)]
pub struct FortranScopes {
    pub path: PathBuf,
    pub all: Vec<Scope>,
    pub modules: HashMap<String, usize>,
    pub routines: HashMap<String, RoutineLevel>,
}

impl FortranScopes {
    /// A scope and those around it, innermost first.
    pub fn outward(&self, start: usize) -> impl Iterator<Item = (usize, &Scope)> {
        let parent = |&at: &usize| self.all[at].parent;
        std::iter::successors(Some(start), parent).map(|at| (at, &self.all[at]))
    }
}
