//! Arrays that gfortran reaches through the structure that a procedure shares with those it contains.

use acctune_flow::{Place, Procedure};

use super::facts::{Facts, Obstacle};
use super::group::Group;
use super::stretch::Stretch;

pub const SHARED: &str =
    "is shared with a contained procedure, so GCC's regions here map all such variables as one";

/// No procedure that the stretch runs has the group in such a structure, under any name.
pub fn check(facts: &Facts, stretch: &Stretch, group: &Group) -> Result<(), Obstacle> {
    for &id in stretch.reached.iter().chain([&stretch.procedure]) {
        let procedure = facts.program.procedure(id);
        let mut places = procedure.names.iter().map(|it| Place::from(it.0));
        let is_shared = |it: &Place| {
            facts.program.variable(it.variable).owner == Some(id)
                && group.is_hit(facts, it)
                && is_in_frame(facts, it)
        };
        if procedure.language.is_fortran()
            && procedure.has_regions
            && let Some(place) = places.find(is_shared)
        {
            let at = if id == stretch.procedure {
                group.at
            } else {
                procedure.at(procedure.function.span)
            };
            return Err(Obstacle::new(at, format!("`{}` {SHARED}", facts.name(&place, id))));
        }
    }
    Ok(())
}

/// gfortran keeps the variables of a procedure that its contained procedures use in one structure.
/// The procedure's own regions map all of that, and fail if a part of it is on the device.
pub fn is_in_frame(facts: &Facts, place: &Place) -> bool {
    let (program, variable) = (facts.program, facts.program.variable(place.variable));
    let is_local = |_: &_| !variable.symbol.saved;
    let Some(owner) = variable.owner.filter(is_local).map(|it| program.procedure(it)) else {
        return false;
    };
    let shares = |it: &Procedure| {
        it.file == owner.file
            && it.function.host.as_ref() == Some(&owner.function.name)
            && it.names.iter().any(|own| own.0 == place.variable)
    };
    let mut launches = false;
    owner.walk(&mut |step| launches |= step.is_region());
    launches && program.procedures.iter().any(shares)
}

/// A `data` construct in a contained procedure would map such an array by a stray pointer.
pub fn is_hosts_dummy(facts: &Facts, stretch: &Stretch, place: &Place) -> bool {
    let variable = facts.program.variable(place.variable);
    variable.symbol.dummy
        && variable.owner != Some(stretch.procedure)
        && facts.program.procedure(stretch.procedure).function.host.is_some()
}
