//! Follows effects through the pointers that the same code sets.

use std::collections::{BTreeMap, BTreeSet};

use super::sequence::Sequence;
use crate::effect::{Binding, Effect, Effects};
use crate::place::{Place, ProcedureId, VariableId};
use crate::program::Program;
use crate::section::Section;
use crate::step::Target;

/// A list that is walked, as by `p = p->next`, would give members without end.
const DEEPEST_MEMBER: usize = 6;

const MOST_PATHS: usize = 256;

struct Pointers<'a>(BTreeMap<VariableId, Vec<&'a Binding>>);

impl<'a> Pointers<'a> {
    fn of(bindings: &'a [Binding]) -> Self {
        let mut by_variable: BTreeMap<_, Vec<_>> = BTreeMap::new();
        bindings.iter().for_each(|it| by_variable.entry(it.pointer.variable).or_default().push(it));
        Self(by_variable)
    }

    fn setting(&self, place: &Place) -> impl Iterator<Item = &'a Binding> {
        self.0
            .get(&place.variable)
            .into_iter()
            .flatten()
            .copied()
            .filter(|it| it.pointer.contains(place))
    }

    /// All else that a place may stand for, and whether under the same subscripts.
    fn reached(&self, start: &Place) -> BTreeSet<(Place, bool)> {
        let mut found = BTreeSet::new();
        let mut pending = vec![(start.clone(), true)];
        while let Some((place, is_same)) = pending.pop() {
            for binding in self.setting(&place) {
                let (Target::Same(target) | Target::Within(target)) = &binding.target else {
                    continue;
                };
                let keeps = matches!(binding.target, Target::Same(_)) || place != binding.pointer;
                let next = (place.rebased(&binding.pointer, target), is_same && keeps);
                let depth = next.0.members.as_ref().map_or(0, |it| it.matches('.').count());
                if depth < DEEPEST_MEMBER && found.insert(next.clone()) {
                    pending.push(next);
                }
            }
        }
        found
    }
}

pub fn closed(program: &Program, effects: Effects) -> Effects {
    if effects.bindings.is_empty() {
        return effects;
    }
    let pointers = Pointers::of(&effects.bindings);
    let mut sequence = Sequence::new(program);
    for effect in &effects.list {
        sequence.insert(effect.clone(), true);
        // A pointer that is declared with its one value is only another name.
        let is_name = |place: &Place| {
            let scope = program.variable(place.variable).scope;
            let mut settings = pointers.setting(place);
            settings.next().is_none_or(|only| {
                settings.next().is_none()
                    && scope.is_some_and(|it| only.at.span.range().contains(&it.start))
            })
        };
        let reached = pointers.reached(&effect.place);
        let sure = is_name(&effect.place) && reached.iter().all(|(place, _)| is_name(place));
        for (place, is_same) in reached {
            let section = if is_same { effect.section.clone() } else { Section::default() };
            sequence.insert(
                Effect { place, section, fills: effect.fills && is_same, ..effect.clone() },
                sure,
            );
        }
    }
    let mut changes = effects.changes.clone();
    changes.append(&mut sequence.effects.changes);
    Effects { list: sequence.effects.list, changes, ..effects }
}

/// Leaves out what concerns only a procedure's local variables.
pub fn seen_by_callers(program: &Program, id: ProcedureId, effects: Effects) -> Effects {
    let procedure = program.procedure(id);
    let is_seen = |place: &Place| {
        let variable = program.variable(place.variable);
        variable.owner != Some(id)
            || variable.symbol.saved
            || procedure.parameters.contains(&place.variable)
            || procedure.result == Some(place.variable)
    };
    // The caller follows the pointers that it sees change, which a C parameter's copy is not.
    let mut locals = Pointers::of(&effects.bindings);
    locals.0.retain(|&variable, _| {
        let symbol = &program.variable(variable).symbol;
        !is_seen(&variable.into())
            || symbol.dummy
                && symbol.rank == 1
                && !symbol.reference
                && !procedure.language.is_fortran()
    });
    let mut bindings: Vec<Binding> = Vec::new();
    for binding in effects.bindings.iter().filter(|it| is_seen(&it.pointer)) {
        let (Target::Same(first) | Target::Within(first)) = &binding.target else {
            bindings.push(binding.clone());
            continue;
        };
        for (place, is_same) in locals.reached(first).into_iter().chain([(first.clone(), true)]) {
            let is_same = is_same && matches!(binding.target, Target::Same(_));
            for source in locals.setting(&place).filter(|it| it.pointer == place) {
                let target = match &source.target {
                    Target::Same(_) | Target::Within(_) => continue,
                    Target::Fresh { sure, .. } if !is_same => {
                        Target::Fresh { shape: Section::default(), sure: *sure }
                    }
                    target => target.clone(),
                };
                bindings.push(Binding {
                    pointer: binding.pointer.clone(),
                    target,
                    ..source.clone()
                });
            }
            if is_seen(&place) {
                let target = if is_same { Target::Same(place) } else { Target::Within(place) };
                bindings.push(Binding { target, ..binding.clone() });
            }
        }
    }
    let mut distinct = BTreeSet::new();
    bindings.retain(|it| match &it.target {
        Target::Same(place) => distinct.insert((it.pointer.clone(), Some(place.clone()), 0)),
        Target::Within(place) => distinct.insert((it.pointer.clone(), Some(place.clone()), 1)),
        // Calls multiply the paths to one statement, so in the end only its place tells them apart.
        _ if distinct.len() > MOST_PATHS => {
            distinct.insert((it.pointer.clone(), None, it.at.span.start as u64))
        }
        _ => distinct.insert((it.pointer.clone(), None, it.path)),
    });
    let list = effects.list.iter().filter(|effect| is_seen(&effect.place)).cloned().collect();
    Effects {
        list,
        bindings,
        changes: effects.changes.iter().filter(|it| is_seen(it)).cloned().collect(),
        loose: effects.loose,
        unseen: effects.unseen,
    }
}
