//! The surroundings in which statements are analysed, and what they say about storage.

use std::collections::BTreeSet;

use acctune_source::{
    Construct, Expr, Function, Language, Region, SourceFile, Span, Symbol, TypeClass,
};

use super::stated::Stated;
use super::syntax::{prefixes, root_of, words};
use super::{Access, Storage};
use crate::Dialect;

#[derive(Clone, Debug)]
pub(crate) struct Context<'a> {
    pub file: &'a SourceFile,
    pub region: &'a Region,
    pub dialect: Dialect,
    pub stated: Stated,
    /// The scalars whose last value is needed afterwards; `None` to work that out for the region.
    pub live: Option<BTreeSet<String>>,
    /// The statements come from an analysed nest, and its promises have been checked already.
    pub derived: bool,
}

impl<'a> Context<'a> {
    pub fn new(file: &'a SourceFile, region: &'a Region, dialect: Dialect) -> Self {
        Self { file, region, dialect, stated: Stated::of(region), live: None, derived: false }
    }

    pub fn fortran(&self) -> bool {
        self.file.language.is_fortran()
    }

    pub fn symbol(&self, path: &str) -> Option<&'a Symbol> {
        self.region.symbol(path)
    }

    /// The region declares the variable, or has a private copy of it.
    pub fn is_own(&self, root: &str) -> bool {
        self.symbol(root).is_some_and(|s| s.declared_inside && !s.saved && !s.reference)
            || self.stated.private.contains(root)
    }

    /// One of the members along a path is a pointer or a reference.
    pub fn has_pointer(&self, path: &str) -> bool {
        prefixes(path).skip(1).filter_map(|p| self.symbol(p)).any(|s| s.pointer || s.reference)
    }

    /// The integer that the C expression at `span` steps, if it is just `k++`, `--k` or the like.
    pub fn stepped(&self, span: Span) -> Option<&'a str> {
        let text = self.file.text(span);
        let bare = |sign| text.strip_prefix(sign).or_else(|| text.strip_suffix(sign));
        let symbol = self.symbol(["++", "--"].into_iter().find_map(bare)?.trim())?;
        let plain = symbol.rank == 0 && symbol.class == TypeClass::Integer && !symbol.reference;
        (plain && root_of(&symbol.name) == symbol.name).then_some(&symbol.name)
    }

    /// Where a reference lives. A `bare` one is the name alone, without subscripts or members.
    pub fn storage(&self, path: &str, bare: bool) -> Storage {
        let root = root_of(path);
        let Some(symbol) = self.symbol(root) else {
            return if bare { Storage::Scalar } else { Storage::Shared };
        };
        let local = symbol.declared_inside && !symbol.saved && !symbol.reference;
        let own = self.is_own(root);
        let sectioned = self.stated.private_sections.contains(root);
        let c_pointer = symbol.pointer && !self.fortran();
        if c_pointer && !sectioned {
            return if bare { Storage::Scalar } else { Storage::Shared };
        }
        let simple = bare && symbol.rank == 0 && symbol.class != TypeClass::Derived;
        let has_members = || {
            let next = self.region.symbols.range(format!("{root}%")..).next();
            next.is_some_and(|(other, _)| root_of(other) == root)
        };
        // `parallel` copies a reference's value, but in `kernels` it may stand for an element.
        let bound =
            symbol.reference && !symbol.dummy && self.region.construct == Construct::Kernels;
        let indirect =
            symbol.aliased || symbol.pointer || bound || symbol.declared_inside && !local;
        if simple && !has_members() && (own || !indirect) {
            Storage::Scalar
        } else if own && !self.has_pointer(path) {
            Storage::Private
        } else {
            Storage::Shared
        }
    }

    /// An undeclared Fortran name is an array, and not a function, if it is assigned or mapped.
    pub fn is_array(&self, name: &str, assigned: &BTreeSet<String>) -> bool {
        assigned.contains(name)
            || self.stated.mapped.contains(name)
            || self.stated.private.contains(name)
    }

    /// A pointer or reference that the region itself aims at something.
    pub fn is_rebased(&self, path: &str, assigned: &BTreeSet<String>) -> bool {
        let root = root_of(path);
        self.symbol(root).is_some_and(|symbol| {
            symbol.reference && symbol.declared_inside
                || self.is_own(root) && self.has_pointer(path)
                || symbol.pointer && (assigned.contains(root) || self.stated.private.contains(root))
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
            !symbol.declared || symbol.rank > super::values::inner_subscripts(argument).len()
        });
        let by_value = || match self.file.language {
            Language::C => true,
            Language::Cpp => self.headings(callee).is_some_and(|all| !all.concat().contains('&')),
            _ => false,
        };
        !fixed(&path) && (array || !by_value()) && !self.is_pure(callee)
    }

    /// Two different names in shared memory may refer to the same bytes.
    pub fn may_alias(&self, a: &Access, b: &Access) -> bool {
        if a.aim.is_some() || b.aim.is_some() {
            let (first, second) = (a.to_base(), b.to_base());
            let (a, b) = (first.as_ref().unwrap_or(a), second.as_ref().unwrap_or(b));
            return a.path == b.path && a.storage == b.storage || self.may_alias(a, b);
        }
        let holds = |outer: &str, inner: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['%', '.']))
        };
        if a.root == b.root && (holds(&a.path, &b.path) || holds(&b.path, &a.path)) {
            return true;
        }
        if a.storage != Storage::Shared || b.storage != Storage::Shared {
            let reaches =
                |from: &Access, to: &Access| from.rebased && to.storage == Storage::Private;
            return reaches(a, b) || reaches(b, a);
        }
        let known = |path: &str| self.symbol(path).filter(|symbol| symbol.declared);
        let aliased = |path: &str| self.symbol(path).is_some_and(|symbol| symbol.aliased);
        let overlaid = |access: &Access| prefixes(&access.path).any(aliased);
        if aliased(&a.root) || aliased(&b.root) || a.root == b.root && overlaid(a) && overlaid(b) {
            return true;
        }
        let class = |access: &Access| {
            let symbol = known(&access.path).filter(|s| !s.type_spelling.contains("char"))?;
            matches!(symbol.class, TypeClass::Integer | TypeClass::Real).then_some(symbol.class)
        };
        if class(a).zip(class(b)).is_some_and(|(a, b)| a != b) {
            return false;
        }
        a.rebased || b.rebased || self.may_point_into(a, b) || self.may_point_into(b, a)
    }

    fn may_point_into(&self, from: &Access, to: &Access) -> bool {
        let known = |path: &str| self.symbol(path).filter(|symbol| symbol.declared);
        // Members of one object differ unless a pointer lies between them and that object.
        let skip = usize::from(from.root == to.root);
        let points = |access: &Access| {
            prefixes(&access.path)
                .skip(skip)
                .any(|p| known(p).is_none_or(|s| s.pointer || s.reference))
        };
        if self.fortran() {
            let target = |access: &Access| {
                prefixes(&access.path).any(|p| known(p).is_none_or(|s| s.target || s.pointer))
            };
            let dummy = known(&from.root).is_some_and(|symbol| symbol.dummy && symbol.target);
            let outer = known(&to.root).is_none_or(|s| s.dummy || s.global || s.pointer);
            return (points(from) || dummy && outer && skip == 0) && target(to);
        }
        if !points(from) {
            return false;
        }
        let plain = |access: &Access| {
            known(&access.path).filter(|_| access.path == access.root && access.lead == 0)
        };
        if [from, to].into_iter().filter_map(plain).any(|symbol| symbol.exclusive) {
            return false;
        }
        let (Some(pointer), Some(other)) = (plain(from), plain(to)) else { return true };
        // A local pointer may have been derived from a `restrict` one; a parameter cannot have been.
        let passed = |symbol: &Symbol| symbol.dummy && !symbol.reassigned;
        let excludes = |a: &Symbol, b: &Symbol| {
            let underived = passed(b) || !b.pointer && !b.reference;
            a.restrict && (b.restrict || underived) || a.fresh && (b.fresh || underived)
        };
        let automatic = !other.pointer && !other.reference && !other.global && !other.saved;
        !(excludes(pointer, other) || excludes(other, pointer) || passed(pointer) && automatic)
    }
}
