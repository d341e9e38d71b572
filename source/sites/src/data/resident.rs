//! Whether an array is surely on the device at a point of the program.
//!
//! Only names count. That two names may stand for one array proves nothing.

use acctune_flow::{Callee, HostStep, Item, Place, ProcedureId, Role, Section};
use acctune_source::{DirectiveKind, Span, Symbol};

use super::facts::Facts;

/// So many calls may be followed outwards for one array.
const MOST_CALLS: usize = 64;

/// How much of what an item names must be seen to be on the device.
#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    /// Any part will do for a whole array. The runtime stops a region that finds only a part.
    InPart,
    InFull,
    /// The same for a region that may not run, so that its item need not even lie within the array.
    AsNamed,
}

/// A `declare`, or a `data` construct on every path to the region at `span`, holds the item's array.
pub fn is_held(facts: &Facts, id: ProcedureId, span: Span, item: &Item, held: Held) -> bool {
    let mut search = Search { facts, held, calls: 0 };
    item.reference.exact
        && search.at(id, span, &item.reference.place, Some(&item.reference.section))
}

struct Search<'a, 'p> {
    facts: &'a Facts<'p>,
    held: Held,
    calls: usize,
}

impl Search<'_, '_> {
    /// Without a section, any part of the array may be meant.
    fn at(
        &mut self,
        id: ProcedureId,
        span: Span,
        place: &Place,
        section: Option<&Section>,
    ) -> bool {
        let (facts, procedure) = (self.facts, self.facts.program.procedure(id));
        // In C, a pointer's bare name means the pointer.
        let has_whole =
            procedure.language.is_fortran() || facts.symbol(place).is_some_and(|it| !it.pointer);
        let held = self.held;
        let meets = |own: &Section| match (section, held) {
            (Some(wanted), Held::InPart) if wanted.is_whole() => true,
            (Some(wanted), _) if wanted == own && !own.is_whole() => true,
            (Some(wanted), Held::AsNamed) if !wanted.is_whole() => false,
            _ => own.is_whole() && has_whole,
        };
        let holds = |step: &HostStep, kind| {
            let operation = step.operation().filter(|it| it.kind == kind && !it.conditional);
            operation.into_iter().flat_map(|it| &it.items).any(|it| {
                (it.role.maps() || it.role == Role::Present)
                    && it.reference.exact
                    && it.reference.place == *place
                    && meets(&it.reference.section)
            })
        };
        let stays = |steps| {
            let effects = facts.effects(id, steps);
            !effects.bindings.iter().any(|it| it.pointer.contains(place))
                && !section
                    .into_iter()
                    .flat_map(Section::values)
                    .any(|value| value.mentions(&mut |it| effects.may_change(it)))
        };
        let mut around = procedure.steps_around(span).into_iter();
        // GCC does not map an allocatable of a `declare` when it is allocated.
        let is_fixed = facts.symbol(place).is_some_and(|it| !it.allocatable && !it.pointer);
        let mut outer = facts.program.outer.iter();
        around.any(|it| holds(it, DirectiveKind::Data) && stays(std::slice::from_ref(it)))
            || is_fixed && outer.any(|(_, it)| holds(it, DirectiveKind::Declare))
            || !procedure.called_unseen
                && !procedure.callers.is_empty()
                && stays(&procedure.body)
                && procedure.callers.iter().all(|&call| self.in_caller(id, call, place, section))
    }

    fn in_caller(
        &mut self,
        callee: ProcedureId,
        (caller, span): (ProcedureId, Span),
        place: &Place,
        section: Option<&Section>,
    ) -> bool {
        let program = self.facts.program;
        self.calls += 1;
        if self.calls > MOST_CALLS {
            return false;
        }
        let parameters = &program.procedure(callee).parameters;
        let is_own = |it: &Place| program.variable(it.variable).owner == Some(callee);
        let Some(at) = parameters.iter().position(|&it| it == place.variable) else {
            return !is_own(place) && self.at(caller, span, place, section);
        };
        let steps = program.procedure(caller).steps_around(span);
        let mut calls = steps.into_iter().flat_map(HostStep::calls);
        let call = calls.find(|it| it.span == span && it.callee == Callee::Procedure(callee));
        let Some([given]) = call.map(|it| &it.arguments[at].references[..]) else { return false };
        // Old codes pass a placeholder of one element for an array that they will not use.
        let takes_shape = |it: &Symbol| it.extents.iter().all(|it| it.text.ends_with(':'));
        let is_within = section.is_none_or(Section::is_whole)
            && self.facts.symbol(place).is_some_and(takes_shape);
        // The callee's bounds mean nothing in the caller, which must then hold the whole array.
        let section = section.filter(|it| it.is_whole() && given.section.is_whole());
        given.exact
            && (is_within || self.held != Held::AsNamed)
            && !call.is_some_and(|it| self.facts.is_scattered(&it.arguments[at]))
            && self.at(caller, span, &place.moved_to(&given.place), section)
    }
}
