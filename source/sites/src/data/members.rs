//! Kept arrays that are members of a structure.
//!
//! GCC maps the members that one directive names as one block, and a structure without a clause in
//! whole. Its runtime stops if only a part of either is on the device.

use acctune_flow::{Frame, Item, Location, Place, Role};

use super::facts::{Facts, Objects, Obstacle, is_object};
use super::group::Group;
use super::updates::Failure;

/// The structures that hold the group's elements, or in Fortran its descriptor.
pub fn structures(facts: &Facts, fortran: bool, group: &Group) -> Objects {
    let is_inside = |it: &Place| {
        it.members.is_some()
            && (fortran || facts.symbol(it).is_none_or(|it| !it.pointer && !it.allocatable))
    };
    let origins = group.places.iter().flat_map(|it| facts.aliases.origins(it)).filter(is_inside);
    origins.flat_map(|it| Objects::clone(&facts.objects(&it.variable.into()))).collect()
}

/// A structure or a member that a directive maps.
#[derive(Clone)]
pub struct Part {
    place: Place,
    at: Location,
    name: String,
}

impl Part {
    /// What the item maps of these structures, unless it expects one whole on the device.
    pub fn of(
        facts: &Facts,
        (frame, at): (&Frame, Location),
        item: &Item,
        structures: &Objects,
    ) -> Option<Self> {
        let own = &item.reference.place;
        let is_part = own.members.is_some() || facts.symbol(own).is_some_and(is_object);
        let (place, _) = frame.resolve(facts.program, own);
        let root = facts.objects(&place.variable.into());
        let is_there = item.role == Role::Present && own.members.is_none();
        (is_part && !is_there && facts.aliases.may_overlap(&root, structures)).then(|| Self {
            place,
            at,
            name: facts.name(own, frame.procedure),
        })
    }
}

/// Every part that lies beside a group in its structure is kept too. `beside` has them for each group.
pub fn check<'a>(
    facts: &Facts,
    groups: &[Group],
    beside: impl Iterator<Item = &'a [Part]>,
) -> Result<(), Failure> {
    let is_kept = |Part { place, .. }: &Part| {
        place.members.is_some() && groups.iter().any(|it| facts.overlaps(place, &it.objects))
    };
    for (group, parts) in beside.enumerate() {
        if let Some(Part { at, name, .. }) = parts.iter().find(|it| !is_kept(it)) {
            let why = format!("it shares a structure with `{name}`, which would still be copied");
            return Err(Failure { group, obstacle: Obstacle::new(*at, why), closable: None });
        }
    }
    Ok(())
}
