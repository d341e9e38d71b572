//! From a procedure's effects to those of one call of it.

use std::hash::{DefaultHasher, Hash, Hasher};

use acctune_source::host::Home;

use super::sequence::restated;
use crate::effect::{Binding, Effect, Effects, Mode, Side};
use crate::place::{Location, Place, ProcedureId, VariableId};
use crate::program::{Procedure, Program};
use crate::section::{Range, Section};
use crate::step::{Argument, Call, Reference, Target};
use crate::value::{Atom, Inquiry, Value};

/// The effects of a procedure that is not understood.
pub fn anything(program: &Program, id: ProcedureId, at: Location) -> Effects {
    let procedure = program.procedure(id);
    let is_shared = |place: &Place| {
        let variable = program.variable(place.variable);
        let is_seen = variable.owner != Some(id) || variable.symbol.dummy;
        is_seen && !variable.symbol.constant && !matches!(variable.home, Home::Macro(_))
    };
    let places =
        procedure.names.iter().map(|&(variable, _)| Place::from(variable)).filter(is_shared);
    let mut effects = Effects { unseen: Some(at), ..Effects::default() };
    for place in places {
        let (section, trips) = Default::default();
        let read = Effect {
            place,
            side: Side::Host,
            mode: Mode::Read,
            section,
            sure: false,
            fills: false,
            trips,
            at,
        };
        effects.list.extend([read.clone(), Effect { mode: Mode::Write, ..read }]);
    }
    let is_set = |id: &VariableId| {
        let symbol = &program.variable(*id).symbol;
        symbol.pointer && (procedure.language.is_fortran() || symbol.reference || symbol.rank > 1)
    };
    let pointers = procedure.parameters.iter().copied().filter(is_set).chain(procedure.result);
    let unknown =
        |it: VariableId| Binding { pointer: it.into(), target: Target::Unknown, at, path: 0 };
    Effects { bindings: pointers.map(unknown).collect(), ..effects }
}

pub fn in_caller(
    program: &Program,
    inside: &Effects,
    callee: ProcedureId,
    call: &Call,
    at: Location,
    side: Side,
) -> Effects {
    let passing = Passing { program, id: callee, callee: program.procedure(callee), call };
    let mut effects =
        Effects { unseen: inside.unseen, loose: inside.loose.clone(), ..Effects::default() };
    for effect in &inside.list {
        let effect =
            restated(Effect { side: effect.side.max(side), ..effect.clone() }, &mut |it| {
                passing.value(it)
            });
        match passing.argument(&effect.place) {
            Some(argument) => {
                let given = argument.references.iter();
                effects.list.extend(given.map(|given| passing.effect(&effect, argument, given)));
            }
            None if passing.callee.result == Some(effect.place.variable) => {}
            None => effects.list.push(effect),
        }
    }
    for binding in &inside.bindings {
        for pointer in passing.pointers(&binding.pointer) {
            let bind = |target| Binding {
                pointer: pointer.clone(),
                target,
                at: binding.at,
                path: path(binding.path, at),
            };
            effects.bindings.extend(passing.targets(&binding.target).into_iter().map(bind));
        }
    }
    effects
}

struct Passing<'a> {
    program: &'a Program,
    id: ProcedureId,
    callee: &'a Procedure,
    call: &'a Call,
}

impl Passing<'_> {
    fn argument(&self, place: &Place) -> Option<&Argument> {
        self.call.arguments.get(self.callee.parameters.iter().position(|&it| it == place.variable)?)
    }

    fn value(&self, value: &Value) -> Option<Value> {
        let is_own = |place: &Place| self.program.variable(place.variable).owner == Some(self.id);
        if !value.mentions(&mut |place| is_own(place)) {
            return Some(value.clone());
        }
        value.substituted(&mut |atom| {
            let (Atom::Variable(place) | Atom::Inquiry(_, place, _)) = atom else { return None };
            let Some(argument) = self.argument(place) else {
                let symbol = &self.program.variable(place.variable).symbol;
                return (!is_own(place) || symbol.value.is_some()).then(|| atom.clone().into());
            };
            let whole = match &argument.references[..] {
                [only] if only.exact && only.section.0.is_empty() => {
                    Some(place.moved_to(&only.place))
                }
                _ => None,
            };
            match atom {
                Atom::Variable(_) if place.members.is_none() => argument.value.clone(),
                Atom::Variable(_) => Some(Atom::Variable(whole?).into()),
                Atom::Inquiry(Inquiry::Size, _, dimension) if self.takes_shape(place) => {
                    Some(Atom::Inquiry(Inquiry::Size, whole?, *dimension).into())
                }
                _ => None,
            }
        })
    }

    /// A parameter has the shape of its argument.
    fn takes_shape(&self, parameter: &Place) -> bool {
        let symbol = self.program.symbol(parameter);
        symbol.is_some_and(|it| {
            it.allocatable || it.extents.iter().all(|extent| extent.text.ends_with(':'))
        })
    }

    /// What to add to the first subscript of a parameter to get that of its argument, where the
    /// others are the same.
    fn shift(&self, parameter: &Place, given: &Reference) -> Option<Value> {
        let (own, other) = (self.program.symbol(parameter)?, self.program.symbol(&given.place)?);
        given.exact.then_some(())?;
        if !self.callee.language.is_fortran() {
            let is_alike = own.rank == other.rank && own.type_spelling == other.type_spelling;
            return match &given.section.0[..] {
                [] => is_alike.then(|| 0.into()),
                [Range { first, last: None }] if is_alike => first.clone(),
                _ => None,
            };
        }
        let starts = |symbol: &acctune_source::Symbol| {
            symbol.extents.iter().map(|it| it.lower).collect::<Option<Vec<_>>>()
        };
        let is_alike = own.pointer
            || own.allocatable
            || (own.rank == 1 || self.takes_shape(parameter))
                && starts(own).is_some_and(|own| Some(own) == starts(other));
        (is_alike && given.section.0.is_empty()).then(|| 0.into())
    }

    fn effect(&self, inside: &Effect, argument: &Argument, given: &Reference) -> Effect {
        let parameter = Place::from(inside.place.variable);
        let sure = inside.sure && given.sure;
        let is_whole = given.exact && given.section.0.is_empty();
        let is_scalar = |place: &Place| self.program.symbol(place).is_none_or(|it| it.rank == 0);
        let mut place = inside.place.moved_to(&given.place);
        let (section, exact) = if inside.place.members.is_some() {
            let is_apart =
                self.program.symbol(&inside.place).is_none_or(|it| it.pointer || it.allocatable);
            if !is_whole && !is_apart {
                place = given.place.clone();
            }
            (if is_whole { inside.section.clone() } else { Section::default() }, is_whole)
        } else if is_scalar(&parameter) || is_scalar(&given.place) {
            let is_whole_array = !is_scalar(&given.place) && is_whole;
            (given.section.clone(), given.exact && !is_whole_array)
        } else if argument.pointer_address {
            (Section::default(), false)
        } else if let Some(shift) = self.shift(&parameter, given) {
            let mut section = inside.section.clone();
            if let Some(first) = section.0.first_mut() {
                *first = first.mapped(&mut |it| it.plus(&shift));
            }
            let is_bounded =
                section.values().count() == 2 * section.0.len() && !section.0.is_empty();
            (section, is_bounded || self.takes_shape(&parameter))
        } else {
            let is_section = self.callee.language.is_fortran()
                && given.exact
                && !given.section.0.iter().all(Range::is_point);
            (if is_section { given.section.clone() } else { Section::default() }, false)
        };
        Effect { place, section, sure, fills: inside.fills && sure && exact, ..inside.clone() }
    }

    /// The caller's pointers that change when this one does.
    fn pointers(&self, pointer: &Place) -> Vec<Place> {
        if self.callee.result == Some(pointer.variable) {
            return self.call.result.iter().map(|result| pointer.moved_to(result)).collect();
        }
        let Some(argument) = self.argument(pointer) else { return vec![pointer.clone()] };
        let symbol = &self.program.variable(pointer.variable).symbol;
        let is_shared = self.callee.language.is_fortran()
            || symbol.reference
            || symbol.rank > 1
            || pointer.members.is_some();
        argument
            .references
            .iter()
            .filter(|_| is_shared)
            .map(|it| pointer.moved_to(&it.place))
            .collect()
    }

    fn targets(&self, target: &Target) -> Vec<Target> {
        match target {
            Target::Fresh { shape, sure } => {
                vec![Target::Fresh { shape: shape.mapped(&mut |it| self.value(it)), sure: *sure }]
            }
            Target::Same(place) | Target::Within(place) => {
                let Some(argument) = self.argument(place) else { return vec![target.clone()] };
                let aim = |given: &Reference| {
                    let is_same = argument.pointer_address
                        || place.members.is_some()
                        || self.shift(place, given) == Some(0.into());
                    match matches!(target, Target::Same(_)) && is_same {
                        true => Target::Same(place.moved_to(&given.place)),
                        false => Target::Within(place.moved_to(&given.place)),
                    }
                };
                argument.references.iter().map(aim).collect()
            }
            _ => vec![target.clone()],
        }
    }
}

/// Adds a place to a [`Binding::path`].
pub fn path(before: u64, at: Location) -> u64 {
    let mut hasher = DefaultHasher::new();
    (before, at).hash(&mut hasher);
    hasher.finish()
}
