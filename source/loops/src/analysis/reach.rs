//! What a procedure may reach, through its arguments and without them.

use acctune_source::{Construct, Expr, Function, Language, Symbol, TypeClass};

use super::access::{Effect, Reach};
use super::context::Context;
use super::syntax::{inner_subscripts, prefixes, words};

impl Context<'_> {
    /// How far a call of `name` may reach.
    pub fn reach(&self, name: &str) -> Reach {
        if self.is_self_contained(name) {
            Reach::Nothing
        } else if self.is_pure(name) {
            Reach::Reads
        } else {
            Reach::Anything
        }
    }

    /// The most that a call may do to shared memory that it is not handed.
    ///
    /// In C an address can travel in a structure, a global or a number, so all is within reach but
    /// constants, and `restrict` parameters that are only ever subscripted. In Fortran it takes a
    /// global, a pointer or a target.
    pub fn unseen_effect(&self, reach: Reach, path: &str) -> Option<Effect> {
        let own = |path: &str| self.symbol(path).filter(|symbol| symbol.declared);
        let all = |holds: fn(&Symbol) -> bool| prefixes(path).all(|p| own(p).is_some_and(holds));
        let closed = if self.fortran() {
            all(|s| !s.global && !s.pointer && !s.target && !s.aliased && !s.captured)
        } else {
            all(|s| s.exclusive)
        };
        let direct = all(|s| !s.pointer && !s.reference);
        let fixed = prefixes(path).filter_map(own).any(|s| s.constant || s.read_only && !s.target);
        match reach {
            Reach::Nothing => None,
            _ if closed => None,
            Reach::Anything if !(direct && fixed) => Some(Effect::MayWrite),
            _ => Some(Effect::Read),
        }
    }

    /// The region works on a global scalar itself and not on a copy, so that any call sees it.
    pub fn shares_with_calls(&self, symbol: &Symbol) -> bool {
        symbol.global
            && !symbol.constant
            && !self.stated.private.contains(&symbol.name)
            && (symbol.on_device || self.region.construct == Construct::Kernels)
    }

    /// The most that a call of `name` may do to the region's copy of a scalar that it is not handed.
    /// Only a Fortran statement function or contained procedure sees that.
    pub fn effect_on_scalar(&self, name: &str, symbol: &Symbol) -> Option<Effect> {
        let named = || self.file.functions.iter().filter(|own| own.name == name);
        if named().any(|own| own.host.is_some()) {
            let writes = !self.is_pure(name) && !symbol.constant && !symbol.read_only;
            let contained = self.file.functions.iter().filter(|own| own.host.is_some());
            let caller = self.region.function.as_ref().map(|own| own.span);
            let names = |own: &Function| {
                words(&self.file.text(own.span)).any(|word| word.eq_ignore_ascii_case(&symbol.name))
            };
            let shared = symbol.captured
                || symbol.global && contained.filter(|own| Some(own.span) != caller).any(names);
            return shared.then_some(if writes { Effect::MayWrite } else { Effect::Read });
        }
        let may_be_inline =
            self.fortran() && named().next().is_none() && self.file.routine(name).is_none();
        (may_be_inline && symbol.captured).then_some(Effect::Read)
    }

    /// An element that is argument `place` of a Fortran procedure stands for itself alone, and not
    /// for the rest of its array. `None` is an argument that a keyword may have moved.
    pub fn takes_one_element(&self, callee: &str, place: Option<usize>) -> bool {
        let scalar = |own: &Function| match place {
            Some(place) => own.array_dummies.get(place) == Some(&false),
            None => !own.array_dummies.contains(&true),
        };
        let mut named = self.file.functions.iter().filter(|own| own.name == callee).peekable();
        named.peek().is_some() && named.all(scalar)
    }

    /// An operator with this operand may be the program's own.
    pub fn is_overloaded(&self, operand: &Expr) -> bool {
        let symbol = operand.path().and_then(|path| self.symbol(&path));
        self.file.language != Language::C
            && symbol.is_some_and(|symbol| {
                symbol.class == TypeClass::Derived
                    && (self.fortran() || inner_subscripts(operand).len() >= symbol.rank)
            })
    }

    /// The headings of the free procedures of this name that the file defines, in lower case.
    fn headings(&self, name: &str) -> Option<Vec<String>> {
        let heading = |function: &Function| {
            let text = self.file.slice(function.span);
            let end = if self.fortran() { b'\n' } else { b'{' };
            let heading = text.split(|&byte| byte == end).next()?;
            let free = function.host.is_none() && (self.fortran() || function.module.is_none());
            free.then(|| String::from_utf8_lossy(heading).to_ascii_lowercase())
        };
        let mut named = self.file.functions.iter().filter(|own| own.name == name).peekable();
        named.peek()?;
        named.map(heading).collect()
    }

    /// A Fortran function of this file that changes nothing.
    pub fn is_pure(&self, name: &str) -> bool {
        let promises = |heading: &String| {
            let prefix: Vec<_> = words(heading).take_while(|word| *word != name).collect();
            let has = |word| prefix.contains(&word);
            has("function") && (has("pure") || has("elemental")) && !has("impure")
        };
        self.fortran() && self.headings(name).is_some_and(|all| all.iter().all(promises))
    }

    /// A function of this file whose value comes from its arguments alone.
    pub fn is_self_contained(&self, name: &str) -> bool {
        self.symbol(name).is_none()
            && self.file.functions.iter().any(|own| own.self_contained && own.name == name)
    }

    pub fn may_be_changed_by(&self, callee: &str, argument: &Expr) -> bool {
        let Some(path) = argument.path() else { return false };
        let fixed = |name: &str| self.symbol(name).is_some_and(|s| s.constant || s.read_only);
        let array = self.symbol(&path).is_none_or(|symbol| {
            !symbol.declared || symbol.rank > inner_subscripts(argument).len()
        });
        let by_value = || match self.file.language {
            Language::C => true,
            Language::Cpp => self.headings(callee).is_some_and(|all| !all.concat().contains('&')),
            _ => false,
        };
        !fixed(&path) && (array || !by_value()) && !self.is_pure(callee)
    }
}
