//! What a piece of code may do to memory, in terms of the names and values at its start.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::doubts::Loose;
use crate::place::{Location, Place};
use crate::section::Section;
use crate::step::{Role, Target};
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Host,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Read,
    Write,
    /// A directive names it, or a region copies it implicitly.
    Clause(Role),
    /// It is allocated or freed.
    Reshape,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub place: Place,
    pub side: Side,
    pub mode: Mode,
    /// It holds every element that may be touched.
    pub section: Section,
    /// It happens whenever the code runs and every one of `trips` is positive. The known ends of
    /// `section` then lie inside the array.
    pub sure: bool,
    /// It is sure, and touches every element of `section`.
    pub fills: bool,
    /// The numbers of passes of the loops around it, where they are known.
    pub trips: Vec<Value>,
    /// The reference in the source, or the first of several.
    pub at: Location,
}

/// A pointer or an allocatable may come to stand for something else.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub pointer: Place,
    pub target: Target,
    pub at: Location,
    /// Tells allocations apart: it stands for `at` and the calls that lead there.
    pub path: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    /// In the order of their first occurrence. What goes through a pointer that the code itself
    /// sets is also listed under all that the pointer may be set to.
    pub list: Vec<Effect>,
    pub bindings: Vec<Binding>,
    /// The scalars that may be written, and the pointers and allocatables that may be set.
    pub changes: BTreeSet<Place>,
    /// These may change too.
    pub loose: Option<Arc<Loose>>,
    /// The first call of code that is out of sight. Its arguments are in `list`, but the global
    /// variables and the data that it may have kept from earlier calls are not.
    pub unseen: Option<Location>,
}

impl Effects {
    pub fn on(&self, side: Side, mode: Mode) -> impl Iterator<Item = &Effect> {
        self.list.iter().filter(move |effect| effect.side == side && effect.mode == mode)
    }

    /// A value that depends on `place` may differ afterwards.
    pub fn may_change(&self, place: &Place) -> bool {
        let first = Place::from(place.variable);
        let own = self.changes.range(first..).take_while(|it| it.variable == place.variable);
        // Another pointer may lead to the same structure.
        let namesake = |member| self.changes.iter().any(|it| it.last_member() == Some(member));
        own.into_iter().any(|changed| changed.contains(place))
            || place.last_member().is_some_and(namesake)
            || self.loose.as_ref().is_some_and(|loose| loose.contains(place))
    }
}
