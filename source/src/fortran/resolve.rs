//! Looking a Fortran name up through hosts and modules.

use std::cell::RefCell;
use std::sync::Arc;

use compact_str::{CompactString, CompactStringExt};
use foldhash::{HashMap, HashSet};

use super::scope::{Declared, FortranScopes, Scope, ScopeKind};
use crate::host::Meant;
use crate::names::{Meaning, Names};
use crate::options::SAVES_ALL;
use crate::text::{Token, Tokens};
use crate::{Extent, Project, RoutineLevel, Symbol, TypeClass, expression, limits};

/// Modules that come with the compiler and hold no variables.
const SUPPLIED: &[&str] =
    &["iso_c_binding", "iso_fortran_env", "ieee_arithmetic", "openacc", "omp_lib", "accel_lib"];

/// The names seen from one scope.
pub struct Resolver<'a> {
    project: &'a Project,
    file: Arc<FortranScopes>,
    scope: usize,
    depth: usize,
    known: RefCell<HashMap<CompactString, Meaning>>,
}

/// Where a name is declared.
#[derive(Clone)]
struct DeclaredAt {
    file: Arc<FortranScopes>,
    scope: usize,
    name: CompactString,
}

impl DeclaredAt {
    fn declared(&self) -> &Declared {
        &self.file.all[self.scope].declared[&self.name]
    }

    fn meant(&self) -> Meant {
        let (scope, declared) = (&self.file.all[self.scope], self.declared());
        let Declared { symbol, is_statement_function, is_bound, .. } = declared;
        Meant {
            module: (scope.kind == ScopeKind::Module).then(|| scope.name.clone()),
            name: self.name.to_string(),
            is_direct: !(symbol.dummy || symbol.pointer || *is_statement_function || *is_bound),
            is_generic: false,
        }
    }
}

/// One search through modules.
#[derive(Default)]
struct Search {
    visited: HashSet<(CompactString, CompactString)>,
    /// Some module or included file could not be read.
    blind: bool,
    /// If this is set, the search goes on past each generic interface, and lists it here.
    generics: Option<Vec<DeclaredAt>>,
}

impl<'a> Resolver<'a> {
    pub fn new(project: &'a Project, file: Arc<FortranScopes>, scope: usize) -> Self {
        Self { project, file, scope, depth: 0, known: RefCell::default() }
    }

    fn at(&self, home: &DeclaredAt) -> Self {
        Self { depth: self.depth + 1, ..Self::new(self.project, home.file.clone(), home.scope) }
    }

    pub fn sees(&self, name: &str) -> bool {
        self.find(name, &mut Search::default()).is_some()
    }

    fn find(&self, name: &str, search: &mut Search) -> Option<DeclaredAt> {
        for (at, scope) in
            self.file.outward(self.scope).filter(|(_, scope)| scope.kind != ScopeKind::Type)
        {
            let found = self.find_in(&self.file, at, name, search, 0);
            if found.is_some() || scope.imported.contains_key(name) && search.generics.is_none() {
                return found;
            }
        }
        None
    }

    fn find_in(
        &self,
        file: &Arc<FortranScopes>,
        at: usize,
        name: &str,
        search: &mut Search,
        depth: usize,
    ) -> Option<DeclaredAt> {
        let scope = &file.all[at];
        if let Some(declared) = scope.declared.get(name) {
            let home = DeclaredAt { file: file.clone(), scope: at, name: name.into() };
            match &mut search.generics {
                Some(generics) if !declared.specifics.is_empty() => generics.push(home),
                _ => return Some(home),
            }
        }
        search.blind |= scope.incomplete || scope.imported.contains_key(name);
        let wants_all = search.generics.is_some();
        let mut from_module = |module: &CompactString, name: &str| {
            if depth > limits::REFERENCE_DEPTH
                || !search.visited.insert((module.clone(), name.into()))
            {
                return None;
            }
            let local = file.modules.contains_key(module.as_str()).then(|| file.clone());
            let home = local.or_else(|| self.project.module_file(module, &file.path));
            let Some((home, at)) =
                home.as_ref().and_then(|home| Some((home, *home.modules.get(module.as_str())?)))
            else {
                search.blind |= !SUPPLIED.contains(&module.as_str());
                return None;
            };
            let is_ancestor = scope.is_submodule && scope.used.first() == Some(module);
            (is_ancestor || home.all[at].exports(name))
                .then(|| self.find_in(home, at, name, search, depth + 1))?
        };
        if let Some((module, remote)) = scope.imported.get(name) {
            let found = from_module(module, remote);
            if found.is_some() || !wants_all {
                return found;
            }
            for (module, remote) in scope.imported_again.get(name).into_iter().flatten() {
                from_module(module, remote);
            }
        }
        // After `use m, new => old`, the module's `old` has only its new name.
        let is_renamed = |module: &CompactString| {
            scope.imported.values().any(|(from, old)| from == module && old == name)
        };
        scope.used.iter().find_map(|own| (!is_renamed(own)).then(|| from_module(own, name))?)
    }

    /// The procedures that a name may stand for, if it is declared in sight. Several modules and hosts
    /// may each add to a generic name.
    pub fn meant(&self, name: &str) -> Option<Vec<Meant>> {
        let first = self.find(name, &mut Search::default())?;
        if first.declared().specifics.is_empty() {
            return Some(vec![first.meant()]);
        }
        let mut search = Search { generics: Some(Vec::new()), ..Search::default() };
        self.find(name, &mut search);
        let mut all = Vec::new();
        for generic in search.generics.unwrap_or_default() {
            let there = self.at(&generic);
            for name in &generic.declared().specifics {
                let unseen = || Meant { is_direct: false, ..Meant::external(name) };
                let own =
                    there.find(name, &mut Search::default()).map_or_else(unseen, |it| it.meant());
                all.push(Meant { is_generic: true, ..own });
            }
        }
        all.sort_unstable();
        all.dedup();
        Some(all)
    }

    fn implicit_type(
        file: &FortranScopes,
        scope: usize,
        name: &str,
    ) -> Option<(TypeClass, String)> {
        let letter = name.bytes().next()?;
        for (_, scope) in file.outward(scope) {
            if let Some((.., class, spelling)) =
                scope.implicit.iter().find(|rule| (rule.0..=rule.1).contains(&letter))
            {
                return Some((*class, spelling.clone()));
            } else if scope.implicit_none {
                return None;
            }
        }
        Some(if (b'i'..=b'n').contains(&letter) {
            (TypeClass::Integer, "integer".into())
        } else {
            (TypeClass::Real, "real".into())
        })
    }

    fn constant(&self, tokens: &[Token]) -> Option<i64> {
        (self.depth < limits::REFERENCE_DEPTH)
            .then(|| expression::parse(tokens, true, self).constant())?
    }

    fn integer(&self, spelling: &str) -> Option<crate::Integer> {
        super::kind::integer(spelling, |name| self.definition(name))
    }

    /// The text of a named constant's value, after following those that only name another.
    fn definition(&self, name: &str) -> Option<String> {
        let home = self.find(name, &mut Search::default())?;
        let inner = Some(self.at(&home)).filter(|inner| inner.depth < limits::REFERENCE_DEPTH)?;
        let text = home.declared().value.spell();
        Some(inner.definition(&text).unwrap_or(text))
    }

    fn extent(&self, tokens: &[Token], deferred: bool) -> Extent {
        let (lower, upper) = match tokens.find_outside(":") {
            Some(0) if deferred => (None, tokens.from(1)),
            Some(0) => (Some(1), tokens.from(1)),
            Some(colon) => (self.constant(&tokens[..colon]), tokens.from(colon + 1)),
            None => (Some(1), tokens),
        };
        let size = || self.constant(upper)?.checked_sub(lower?)?.checked_add(1);
        Extent { text: tokens.spell(), lower, size: size() }
    }

    /// The symbol as its own scope sees it.
    fn symbol(&self, home: &DeclaredAt) -> Arc<Symbol> {
        let declared = home.declared();
        if let Some(symbol) = declared.resolved.get() {
            return symbol.clone();
        }
        let (inner, scope): (_, &Scope) = (self.at(home), &home.file.all[home.scope]);
        let mut symbol = declared.symbol.clone();
        let is_associated = scope.kind == ScopeKind::Construct
            && symbol.aliased
            && symbol.class == TypeClass::Unknown;
        if symbol.class == TypeClass::Unknown && !is_associated {
            (symbol.class, symbol.type_spelling) =
                Self::implicit_type(&home.file, home.scope, &home.name).unwrap_or_default();
        }
        symbol.name = home.name.to_string();
        symbol.declared = symbol.class != TypeClass::Unknown || !declared.dimensions.is_empty();
        symbol.rank = declared.dimensions.len();
        let deferred = symbol.pointer || symbol.allocatable;
        symbol.extents =
            declared.dimensions.iter().map(|tokens| inner.extent(tokens, deferred)).collect();
        if symbol.constant && symbol.class == TypeClass::Integer && symbol.rank == 0 {
            symbol.value = inner.constant(&declared.value);
        }
        symbol.integer = inner.integer(&symbol.type_spelling);
        symbol.on_device |= scope.on_device.contains(&home.name)
            || symbol.common.as_deref().is_some_and(|block| scope.on_device.contains(block));
        symbol.restricted = scope.kind == ScopeKind::Type && !scope.exports(&home.name);
        symbol.in_namelist = scope.listed.contains(&home.name);
        symbol.global |= scope.kind == ScopeKind::Module;
        let saves_all = scope.saves_all || scope.is_unit() && self.saves_all();
        symbol.saved |= saves_all && !symbol.dummy;
        symbol.read_after = declared.escapes;
        declared.resolved.get_or_init(|| Arc::new(symbol)).clone()
    }

    fn saves_all(&self) -> bool {
        self.project.setup.options.defines(SAVES_ALL)
    }

    /// For a parent component, its type.
    fn member(&self, owner: &DeclaredAt, name: &str) -> Option<DeclaredAt> {
        let mut type_name = owner.declared().type_name.clone()?;
        let mut seen_from = self.at(owner);
        for _ in 0..limits::REFERENCE_DEPTH {
            let definition = seen_from.find(&type_name, &mut Search::default())?;
            let scope = definition.declared().members?;
            if definition.file.all[scope].declared.contains_key(name) {
                return Some(DeclaredAt { file: definition.file, scope, name: name.into() });
            }
            type_name = definition.file.all[scope].extends.clone()?;
            seen_from = self.at(&definition);
            if type_name == name {
                return seen_from.find(name, &mut Search::default());
            }
        }
        None
    }

    fn unit_of(&self, scope: usize) -> Option<usize> {
        self.file.outward(scope).find(|(_, scope)| scope.is_unit()).map(|(at, _)| at)
    }

    fn meaning(&self, path: &[&str]) -> Option<Meaning> {
        let mut search = Search::default();
        let Some(mut home) = self.find(path.first()?, &mut search) else {
            let (class, type_spelling) =
                Self::implicit_type(&self.file, self.scope, path[0]).unwrap_or_default();
            let declared = class != TypeClass::Unknown;
            // A host may use the same name, in which case the variable is the host's.
            let global =
                self.file.outward(self.scope).filter(|(_, scope)| scope.is_unit()).count() > 1;
            let integer = self.integer(&type_spelling);
            let saved = self.saves_all() || self.file.all[self.scope].saves_all;
            let symbol = Symbol {
                declared,
                class,
                type_spelling,
                integer,
                global,
                saved,
                ..Symbol::default()
            };
            return (!search.blind && path.len() == 1).then(|| Meaning::Implicit(Arc::new(symbol)));
        };
        let root = home.clone();
        for name in &path[1..] {
            home = self.member(&home, name)?;
        }
        let is_type = home.declared().members.is_some();
        // A type may have a generic of its name, which a parent component is not.
        if home.declared().is_procedure && !(is_type && path.len() > 1) {
            return Some(Meaning::Procedure);
        } else if is_type {
            return Some(Meaning::Type);
        }
        let mut symbol = Symbol::clone(&self.symbol(&home));
        let is_here = |home: &DeclaredAt| Arc::ptr_eq(&home.file, &self.file);
        if path.len() > 1 {
            let whole = self.symbol(&root);
            (symbol.dummy, symbol.global, symbol.saved) = (whole.dummy, whole.global, whole.saved);
            symbol.target |= whole.target || whole.pointer;
            symbol.aliased |= whole.aliased;
            symbol.read_after = true;
        }
        symbol.global |= !is_here(&root) || self.unit_of(root.scope) != self.unit_of(self.scope);
        symbol.declaration = symbol.declaration.filter(|_| is_here(&home));
        Some(Meaning::Variable(Arc::new(symbol)))
    }

    /// The module and the name there of a variable that a `use` statement may have renamed.
    pub fn origin(&self, name: &str) -> Option<(String, CompactString)> {
        if let Some(home) = self.find(name, &mut Search::default()) {
            let scope = &home.file.all[home.scope];
            return (scope.kind == ScopeKind::Module).then(|| (scope.name.clone(), home.name));
        }
        let mut scopes = self.file.outward(self.scope);
        let (module, remote) = scopes.find_map(|(_, scope)| scope.imported.get(name))?;
        Some((module.to_string(), remote.clone()))
    }

    /// The name certainly means one procedure whose `routine` directive, if it had one, would be in
    /// sight. `called` says that a `call` statement names it.
    pub fn is_plain_procedure(&self, name: &str, called: bool) -> bool {
        let mut search = Search::default();
        let Some(home) = self.find(name, &mut search) else {
            return called && !search.blind && !expression::is_supplied_subroutine(name);
        };
        let declared = home.declared();
        // A typed name without dimensions that takes arguments is an external function.
        let is_number = !matches!(
            declared.symbol.class,
            TypeClass::Character | TypeClass::Derived | TypeClass::Unknown
        );
        (declared.is_procedure || is_number && declared.dimensions.is_empty() && !declared.escapes)
            && declared.specifics.is_empty()
            && !declared.symbol.dummy
            && !declared.symbol.pointer
            && !declared.is_statement_function
            && !expression::is_intrinsic(name, true)
    }

    /// The file, the scope and the name there of what a name stands for.
    pub fn declaration(&self, name: &str) -> Option<(Arc<FortranScopes>, usize, CompactString)> {
        self.find(name, &mut Search::default()).map(|home| (home.file, home.scope, home.name))
    }

    /// The level of a procedure's `routine` directive; for a generic name, the highest behind it.
    pub fn routine_level(&self, name: &str) -> Option<RoutineLevel> {
        let home = self.find(name, &mut Search::default())?;
        let level = |name: &CompactString| home.file.routines.get(name.as_str()).copied();
        level(&home.name).or_else(|| home.declared().specifics.iter().filter_map(level).max())
    }
}

impl Names for Resolver<'_> {
    fn lookup(&self, path: &[&str]) -> Meaning {
        let key = path.join_compact("%");
        if let Some(known) = self.known.borrow().get(&key) {
            return known.clone();
        }
        let meaning = self.meaning(path).unwrap_or(Meaning::Unknown);
        self.known.borrow_mut().insert(key, meaning.clone());
        meaning
    }
}
