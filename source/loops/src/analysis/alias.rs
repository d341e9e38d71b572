//! Whether two names may stand for the same bytes.

use acctune_source::{Symbol, TypeClass};

use super::access::{Access, Storage};
use super::context::Context;
use super::syntax::prefixes;

impl Context<'_> {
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
        // C lets a pointer to bytes lead into anything.
        let is_bytes = |symbol: &Symbol| {
            let integer = !self.fortran() && symbol.class == TypeClass::Integer;
            integer && symbol.integer.is_none_or(|own| own.bits == 8)
        };
        let class = |access: &Access| {
            let symbol = known(&access.path).filter(|symbol| !is_bytes(symbol))?;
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
