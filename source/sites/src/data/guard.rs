//! When Fortran arrays may be kept only if they have elements.
//!
//! GCC's runtime stops when a second array of no elements is mapped, and at a component of none. A
//! program whose regions take such arrays one at a time runs at size 0, and its patch must too.

use acctune_flow::{Atom, Inquiry, Place, Section, Value};

use super::empty::doubtful_lengths;
use super::facts::{Facts, Obstacle};
use super::group::Group;
use super::lengths::Lengths;
use super::spell::Speller;
use super::stretch::Stretch;
use super::uses::Uses;

/// Keeping these groups could stop a program that runs as written.
pub fn is_needed(
    facts: &Facts,
    lengths: &Lengths,
    stretch: &Stretch,
    all: &[(Group, Uses)],
) -> bool {
    let is_fortran = facts.file(stretch.procedure).language.is_fortran();
    if !is_fortran || facts.revision.dialect.capabilities().maps_empty_arrays {
        return false;
    }
    let may_be_empty = |it: &Place| lengths.may_be_empty(it);
    let doubtful: Vec<_> = all.iter().filter(|it| it.0.places.iter().any(may_be_empty)).collect();
    let arrays: usize = doubtful.iter().map(|it| it.0.places.len()).sum();
    let stops_as_written = doubtful.iter().enumerate().any(|(at, (_, own))| {
        let meets = |other: &Uses| !own.surely_in.is_disjoint(&other.surely_in);
        own.together > 1 && !own.surely_in.is_empty()
            || doubtful[..at].iter().any(|(_, other)| meets(other))
            || own.is_surely_member
    });
    let has_component = doubtful.iter().flat_map(|it| &it.0.places).any(|it| it.members.is_some());
    (arrays > 1 || has_component) && !stops_as_written
}

/// Sets the group's `is_guarded`, or says why no test can be written.
pub fn add(lengths: &Lengths, speller: &Speller, group: &mut Group) -> Result<(), Obstacle> {
    group.is_guarded = group.names.iter().any(|it| lengths.may_be_empty(&it.0));
    let is_testable = |(name, section): &(Place, Section)| tests(speller, name, section).is_some();
    match !group.is_guarded || group.names.iter().all(is_testable) {
        true => Ok(()),
        false => Err(Obstacle::new(group.at, "GCC's runtime would stop if it had no elements")),
    }
}

/// The conditions under which a section of an array has elements.
pub fn tests(speller: &Speller, array: &Place, section: &Section) -> Option<Vec<String>> {
    let lengths = match section.is_whole() {
        true => vec![Value::from(Atom::Inquiry(Inquiry::Size, array.clone(), None))],
        false => doubtful_lengths(speller.facts, section),
    };
    lengths.iter().map(|length| speller.is_positive(length)).collect()
}
