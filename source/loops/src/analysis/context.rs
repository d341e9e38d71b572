//! The surroundings in which statements are analysed, and what they say about storage.

use std::collections::BTreeSet;

use acctune_source::{Construct, Region, SourceFile, Span, Symbol, TypeClass};

use super::access::Storage;
use super::stated::Stated;
use super::syntax::{prefixes, root_of};
use crate::Dialect;

/// A region, the file around it, and what its directives state.
#[derive(Clone, Debug)]
pub struct Context<'a> {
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
        let indirect = symbol.aliased
            || symbol.pointer
            || bound
            || symbol.declared_inside && !local
            || self.is_pointed_at(symbol);
        if simple && !has_members() && (own || !indirect) {
            Storage::Scalar
        } else if own && !self.has_pointer(path) {
            Storage::Private
        } else {
            Storage::Shared
        }
    }

    /// A pointer of a `kernels` region may lead to this scalar, of which that makes no copy.
    fn is_pointed_at(&self, symbol: &Symbol) -> bool {
        let leads = |other: &Symbol| {
            let alike = [symbol.class, TypeClass::Unknown].contains(&other.class);
            // A parameter was aimed before the function's own variables existed.
            let earlier = other.dummy && !other.reassigned && !symbol.dummy && !symbol.global;
            alike && !earlier && other.pointer && (!self.fortran() || other.rank == 0)
        };
        self.region.construct == Construct::Kernels
            && if self.fortran() { symbol.target } else { symbol.pointed_at }
            && !symbol.constant
            && self.region.symbols.values().any(leads)
    }

    /// An undeclared Fortran name is an array, and not a function, if it is assigned, mapped or
    /// associated.
    pub fn is_array(&self, name: &str, assigned: &BTreeSet<String>) -> bool {
        assigned.contains(name)
            || self.stated.mapped.contains(name)
            || self.stated.private.contains(name)
            || self.is_associated(name)
    }

    /// An `associate` statement of the procedure gives the name, which then stands for data.
    fn is_associated(&self, name: &str) -> bool {
        let is_alias = self.symbol(name).is_some_and(|symbol| symbol.aliased);
        let Some(function) = self.region.function.as_ref().filter(|_| is_alias) else {
            return false;
        };
        let text =
            self.file.text(function.span).to_ascii_lowercase().replace([' ', '\t', '\r'], "");
        let text = text.replace("&\n&", "").replace("&\n", "");
        let mut statements = text.lines().filter(|line| line.starts_with("associate("));
        statements
            .any(|line| ['(', ','].iter().any(|mark| line.contains(&format!("{mark}{name}=>"))))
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
}
