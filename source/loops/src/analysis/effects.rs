//! The account of effects: what statements may read and write.
//!
//! [`Analysis::accesses`] is complete for the variables that the region names, since each call adds
//! a hidden access to all that it may reach. Only a call's [`Reach`] tells of other variables.

use acctune_source::Span;

use super::access::{Access, Call, Effect, Reach, Storage};
use super::findings::Analysis;

impl Analysis<'_> {
    /// Nothing in the statements may change what `read` reads, under any name.
    pub fn is_steady(&self, read: &Access) -> bool {
        !self.is_open_to_calls(read)
            && !self.written.iter().any(|&write| self.may_overlap(read, &self.accesses[write]))
    }

    /// The statements may change the variable, or what it points to, under any name.
    pub fn may_write(&self, root: &str) -> bool {
        self.accesses.iter().filter(|own| own.root == root).any(|own| !self.is_steady(own))
    }

    /// A call within `span` that may touch variables which the region does not name.
    pub fn call_with_unseen_effects(&self, span: Span) -> Option<&Call> {
        self.calls.iter().find(|call| call.reach != Reach::Nothing && span.contains(call.span))
    }

    /// A procedure that the code calls may change what `read` reads, without being handed it.
    pub fn is_open_to_calls(&self, read: &Access) -> bool {
        let context = &self.context;
        let open = match read.storage {
            Storage::Shared => {
                context.unseen_effect(Reach::Anything, &read.path) == Some(Effect::MayWrite)
            }
            Storage::Scalar | Storage::Private => {
                context.symbol(&read.root).is_none_or(|s| s.global && !s.constant && !s.read_only)
            }
        };
        // An array that is declared out of sight looks like a call of itself.
        let is_other = |call: &Call| call.reach == Reach::Anything && call.name != read.path;
        open && self.calls.iter().any(is_other)
    }

    /// The access goes through a pointer that a private variable holds, or to an element of a
    /// private object. What it touches cannot be followed.
    pub fn is_through_private(&self, access: &Access) -> bool {
        let context = &self.context;
        let Some(root) = context.symbol(&access.root).filter(|_| context.is_own(&access.root))
        else {
            return false;
        };
        let table = root.pointer
            && !context.fortran()
            && !root.array_parameter
            && root.extents.first().is_some_and(|extent| !extent.text.is_empty());
        let object = root.object && access.writes() && access.aim.is_none();
        let unseen = context.symbol(&access.path).is_none()
            && access.writes()
            && access.subscripts.len() > root.rank
            && self.uses(&access.root).any(|whole| whole.writes() && whole.path == whole.root);
        match access.storage {
            Storage::Shared => {
                table || object || !root.pointer && context.has_pointer(&access.path)
            }
            Storage::Private => unseen,
            Storage::Scalar => false,
        }
    }

    /// It gives a pointer or reference the address of a scalar or private array, which may then be
    /// used without its name.
    pub fn keeps_address(&self, access: &Access) -> bool {
        access.effect == Effect::MayWrite
            && access.storage != Storage::Shared
            && !self.context.fortran()
            && !self.calls.iter().any(|call| call.span.contains(access.span))
    }
}
