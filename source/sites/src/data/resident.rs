//! What is surely on the device at a point of the program.

use std::collections::HashMap;

use acctune_flow::{Callee, HostStep, Item, Operation, Place, ProcedureId, Role, StepKind};
use acctune_source::{DirectiveKind, Span};

use super::facts::{Facts, Objects};
use super::stretch::Stretch;

/// An `enter data` that lies more calls deep than this is not counted.
const DEEPEST: usize = 3;

struct Residence<'a, 'p> {
    facts: &'a Facts<'p>,
    /// At the start of each procedure. One that is being worked out has nothing.
    on_entry: HashMap<ProcedureId, Objects>,
}

/// What the program's directives have on the device all through the stretch, on every path to it.
pub fn throughout<'p>(facts: &Facts<'p>, stretch: &Stretch<'p>) -> Objects {
    let mut residence = Residence { facts, on_entry: HashMap::new() };
    let mut held = residence.before(stretch.procedure, stretch.at.span);
    residence.forget(stretch.steps, &mut held);
    held
}

impl<'p> Residence<'_, 'p> {
    fn entering(&mut self, id: ProcedureId) -> Objects {
        if let Some(known) = self.on_entry.get(&id) {
            return known.clone();
        }
        self.on_entry.insert(id, Objects::new());
        let (program, procedure) = (self.facts.program, self.facts.program.procedure(id));
        let callers = procedure.callers.iter().filter(|_| !procedure.called_unseen);
        let paths = callers.map(|&(caller, span)| self.before(caller, span));
        let mut held = paths.reduce(|one, other| &one & &other).unwrap_or_default();
        // GCC does not map an allocatable of a `declare` when it is allocated.
        let is_fixed = |place: &Place| {
            program.variable(place.variable).owner.is_none_or(|owner| owner == id)
                && self.facts.symbol(place).is_some_and(|it| !it.allocatable && !it.pointer)
        };
        for declare in program.outer.iter().filter_map(|(_, step)| step.operation()) {
            self.add(declare, &is_fixed, &mut held);
        }
        self.on_entry.insert(id, held.clone());
        held
    }

    fn before(&mut self, id: ProcedureId, span: Span) -> Objects {
        let (mut held, procedure) = (self.entering(id), self.facts.program.procedure(id));
        // A jump may pass an `enter data`, or lead back from an `exit data`.
        let mut has_label = false;
        procedure.walk(&mut |step| has_label |= matches!(step.kind, StepKind::Label(_)));
        let mut lists = vec![&procedure.body[..]];
        for holder in procedure.steps_around(span) {
            let own = lists.iter().find_map(|list| {
                Some(&list[..list.iter().position(|it| std::ptr::eq(it, holder))?])
            });
            match has_label {
                true => self.forget(&procedure.body, &mut held),
                false => own.into_iter().flatten().for_each(|it| self.pass(it, 0, &mut held)),
            }
            match &holder.kind {
                StepKind::Loop { .. } => self.forget(std::slice::from_ref(holder), &mut held),
                StepKind::Construct(data, _) if data.kind == DirectiveKind::Data => {
                    self.add(data, &|_| true, &mut held);
                }
                _ => {}
            }
            lists = holder.lists().into();
        }
        held
    }

    /// Applies a step that has run to its end, `depth` calls deep.
    fn pass(&self, step: &'p HostStep, depth: usize, held: &mut Objects) {
        if let Some(enter) = step.operation().filter(|it| it.kind == DirectiveKind::EnterData) {
            // A callee's parameter may stand for other arrays at other calls.
            return self.add(enter, &|it| depth == 0 || self.facts.objects(it).len() == 1, held);
        }
        self.forget(std::slice::from_ref(step), held);
        let calls: Vec<_> = step.calls().collect();
        if let [call] = calls[..]
            && let Callee::Procedure(id) = call.callee
            && call.sure
            && depth < DEEPEST
            && step.kind == StepKind::Simple
            && self.facts.program.has_directives(step)
        {
            let body = &self.facts.program.procedure(id).body;
            let straight = body.iter().take_while(|it| it.exits().is_empty()).count();
            body[..straight].iter().for_each(|it| self.pass(it, depth + 1, held));
            self.forget(&body[straight..], held);
        }
    }

    fn add(&self, operation: &Operation, wanted: &dyn Fn(&Place) -> bool, held: &mut Objects) {
        let holds = |it: &&Item| it.role.maps() || it.role == Role::Present;
        let places = operation.items.iter().filter(holds).map(|it| &it.reference.place);
        for place in places.filter(|it| !operation.conditional && wanted(it)) {
            held.extend(self.facts.objects(place).iter().cloned());
        }
    }

    /// Drops what an `exit data` of these steps, or of a procedure that they lead to, may name.
    fn forget(&self, steps: &[HostStep], held: &mut Objects) {
        let facts = self.facts;
        let mut note = |step: &HostStep| {
            let exit = step.operation().filter(|it| it.kind == DirectiveKind::ExitData);
            for item in exit.into_iter().flat_map(|it| &it.items) {
                let named = facts.objects(&item.reference.place);
                held.retain(|it| !facts.aliases.may_overlap(&named, &[it.clone()].into()));
            }
        };
        for step in steps.iter().filter(|it| facts.program.has_directives(it)) {
            step.walk(&mut note);
            let reached = facts.reached(std::slice::from_ref(step));
            reached.into_iter().for_each(|id| facts.program.procedure(id).walk(&mut note));
        }
    }
}
