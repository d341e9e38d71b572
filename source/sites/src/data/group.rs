//! The arrays that a stretch copies, in groups that may share storage.

use std::collections::BTreeSet;

use acctune_flow::{
    Atom, Effect, Effects, Inquiry, Location, Mode, Object, Place, Range, Section, Value,
};
use acctune_source::{Extent, TypeClass};

use super::facts::{Facts, Objects, is_object};

/// Arrays that stay on the device together or not at all, such as two pointers that are swapped.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// All that the stretch's clauses call it, in the terms of the stretch's procedure.
    pub places: BTreeSet<Place>,
    pub objects: Objects,
    /// The types of the structures of which it may be a member. A use of such a structure as a whole,
    /// as through `operator[]`, may be one of the group.
    pub holders: BTreeSet<String>,
    /// Those structures' own storage, into which a pointer of another type may lead.
    pub owners: Objects,
    /// What to map, by the names at the stretch's start.
    pub names: Vec<(Place, Section)>,
    /// Those sections are whole allocations, so any part that the host touches can be updated.
    pub is_total: bool,
    /// Between statements, the names always stand for all that is mapped.
    pub is_steady: bool,
    /// Some region writes it.
    pub is_written: bool,
    /// Every region only creates it, so that the host's copy has nothing to do with the device's.
    pub is_scratch: bool,
    /// It is kept only if it has elements.
    pub is_guarded: bool,
    /// Code out of sight can reach it without being handed it.
    pub is_exposed: bool,
    /// The first clause.
    pub at: Location,
}

impl Group {
    /// A use of the place may be one of this group.
    pub fn is_hit(&self, facts: &Facts, place: &Place) -> bool {
        let root = Place::from(place.variable);
        let structure = facts.symbol(place).filter(|it| is_object(it));
        let holds = |own: &Place| {
            own.members.is_some()
                && (place.contains(own)
                    || facts.overlaps(&root, &facts.objects(&own.variable.into())))
        };
        facts.overlaps(place, &self.objects)
            || self.is_exposed && facts.objects(place).contains(&Object::Unknown)
            || place.members.is_some()
                && facts.is_array(&root)
                && facts.overlaps(&root, &self.objects)
            || self.encloses(facts, place)
            || structure.is_none()
                && place.members.is_none()
                && facts.is_array(place)
                && !facts.objects(place).is_disjoint(&self.owners)
            || structure.is_some_and(|it| {
                self.places.iter().any(holds) || self.holders.contains(type_name(&it.type_spelling))
            })
    }

    /// The place may be a member of one of the group's elements.
    fn encloses(&self, facts: &Facts, place: &Place) -> bool {
        let around = facts.enclosing(place);
        let has_members = |own: &Place| {
            facts.symbol(own).is_none_or(|it| {
                matches!(it.class, TypeClass::Derived | TypeClass::Complex | TypeClass::Unknown)
            })
        };
        around.intersection(&self.objects).any(|it| *it != Object::Unknown)
            || !around.is_empty()
                && self.places.iter().any(has_members)
                && (facts.aliases.may_overlap(&around, &self.objects)
                    || self.is_exposed && around.contains(&Object::Unknown))
    }

    /// Works out `holders`, `owners` and `is_exposed` from its places and objects.
    pub fn surround(&mut self, facts: &Facts) {
        let program = facts.program;
        let origins = self.places.iter().flat_map(|place| facts.aliases.origins(place));
        let members: Vec<Place> = origins.filter(|it| it.members.is_some()).collect();
        let owners =
            members.iter().flat_map(|it| Objects::clone(&facts.objects(&it.variable.into())));
        self.owners = owners.filter(|it| *it != Object::Unknown).collect();
        let leads_here = |it: &&Place| {
            facts.symbol(it).is_some_and(|it| it.pointer) && facts.overlaps(it, &self.objects)
        };
        let members = members.iter().chain(program.members().filter(leads_here));
        self.holders = members.flat_map(|member| holders(facts, member)).collect();
        let callbacks = program.ids().filter(|&id| program.procedure(id).called_unseen);
        let mut callbacks = callbacks.chain(facts.implicit.iter().copied());
        let uses_it = |id| {
            facts.summaries.of_procedure(id).list.iter().any(|it| self.is_hit(facts, &it.place))
        };
        self.is_exposed = facts.aliases.escapes(&self.objects) || callbacks.any(uses_it);
    }

    pub fn section_of(&self, place: &Place) -> Option<&Section> {
        self.names.iter().find(|(name, _)| name == place).map(|(_, section)| section)
    }
}

/// `grid` for `struct grid`, `type(grid)` and `mesh::grid<float>`.
fn type_name(spelling: &str) -> &str {
    let head = spelling.split('<').next().unwrap_or(spelling);
    acctune_source::words(head).next_back().unwrap_or(head)
}

/// The types of the structures around a member.
fn holders(facts: &Facts, member: &Place) -> Vec<String> {
    let Some(path) = &member.members else { return Vec::new() };
    let variable = facts.program.variable(member.variable);
    let class = variable
        .owner
        .filter(|_| variable.name == "this")
        .and_then(|it| facts.program.procedure(it).function.module.as_ref());
    let inner = path
        .match_indices('.')
        .map(|(at, _)| Place { variable: member.variable, members: Some(path[..at].into()) });
    let types = inner
        .filter_map(|it| Some(&facts.symbol(&it)?.type_spelling))
        .chain([class.unwrap_or(&variable.symbol.type_spelling)]);
    types.map(|it| type_name(it).to_owned()).filter(|it| !it.is_empty()).collect()
}

/// The groups of the arrays that the clauses among these effects name, but for those that may be `held`.
pub fn groups(facts: &Facts, effects: &Effects, held: &Objects) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let is_copied = |effect: &&Effect| {
        let is_array = facts.symbol(&effect.place).is_some_and(|it| {
            it.rank > 0
                && !it.constant
                && (it.class != TypeClass::Derived || !effect.section.is_whole() || !it.pointer)
        });
        is_array && matches!(effect.mode, Mode::Clause(role) if role.maps())
    };
    for effect in effects.list.iter().filter(is_copied) {
        let objects = Objects::clone(&facts.objects(&effect.place));
        let mut group = Group {
            places: [effect.place.clone()].into(),
            objects,
            at: effect.at,
            ..Group::default()
        };
        let is_joined = |other: &Group| {
            other.places.contains(&effect.place) || facts.overlaps(&effect.place, &other.objects)
        };
        let position = groups.iter().position(is_joined).unwrap_or(groups.len());
        for other in groups.extract_if(.., |other| is_joined(other)) {
            group.at = group.at.min(other.at);
            group.places.extend(other.places);
            group.objects.extend(other.objects);
        }
        groups.insert(position, group);
    }
    groups.retain(|group| !facts.aliases.may_overlap(&group.objects, held));
    groups.iter_mut().for_each(|group| group.surround(facts));
    groups
}

/// The section for all of an array whose own name tells its length.
pub fn whole(facts: &Facts, fortran: bool, array: &Place) -> Option<Section> {
    let symbol = facts.symbol(array)?;
    if fortran {
        // Old code declares a dummy of any length as `x(1)`.
        let is_open = |last: &Extent| last.text.ends_with('*') || symbol.dummy && last.text == "1";
        (!symbol.extents.last().is_some_and(is_open)).then(Section::default)
    } else if symbol.allocatable {
        let size = Value::from(Atom::Inquiry(Inquiry::Size, array.clone(), None));
        Some(Section(vec![Range { first: Some(0.into()), last: size.offset(-1) }]))
    } else {
        let is_sized = symbol.extents.iter().all(|extent| !extent.text.is_empty());
        (!symbol.pointer && is_sized).then(Section::default)
    }
}
