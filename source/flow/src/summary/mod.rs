//! Works out the [`Effects`] of steps, with those of all that they call.

mod calls;
mod closure;
mod loops;
mod sequence;

use std::sync::OnceLock;

use acctune_source::host::Jump;

use crate::effect::{Binding, Effect, Effects, Mode, Side};
use crate::place::{Location, Place, ProcedureId};
use crate::program::Program;
use crate::section::Section;
use crate::step::{Action, Callee, HostStep, Operation, Reference, StepKind, Target};
use sequence::Sequence;

/// A procedure that touches more than this counts as out of sight for its global variables, which
/// keeps the time linear in a large program.
const MOST_EFFECTS: usize = 4000;

/// Keeps each procedure's effects once they are known.
pub struct Summaries<'p> {
    pub program: &'p Program,
    procedures: Vec<OnceLock<Effects>>,
}

/// Where steps run.
#[derive(Clone, Copy)]
struct Setting {
    file: usize,
    side: Side,
}

impl<'p> Summaries<'p> {
    pub fn new(program: &'p Program) -> Self {
        Self { program, procedures: program.ids().map(|_| OnceLock::new()).collect() }
    }

    fn on_host(&self, procedure: ProcedureId) -> Setting {
        Setting { file: self.program.procedure(procedure).file, side: Side::Host }
    }

    /// Of consecutive steps of a procedure, outside all regions.
    pub fn of_steps(&self, procedure: ProcedureId, steps: &[HostStep]) -> Effects {
        closure::closed(self.program, self.list(steps, self.on_host(procedure)))
    }

    /// Of a step's own actions and calls, without the steps inside it.
    pub fn of_actions(&self, procedure: ProcedureId, step: &HostStep) -> Effects {
        let mut sequence = Sequence::new(self.program);
        self.actions(step, self.on_host(procedure), &mut sequence);
        closure::closed(self.program, sequence.effects)
    }

    /// Of a step that stands outside all procedures.
    pub fn of_outer(&self, file: usize, step: &HostStep) -> Effects {
        self.list(std::slice::from_ref(step), Setting { file, side: Side::Host })
    }

    /// On its parameters, its result and the variables that outlive it.
    pub fn of_procedure(&self, id: ProcedureId) -> &Effects {
        self.procedures[id.0].get_or_init(|| {
            let procedure = self.program.procedure(id);
            let at = procedure.at(procedure.function.span);
            if procedure.obscure.is_some() {
                return calls::anything(self.program, id, at);
            }
            let mut effects =
                closure::seen_by_callers(self.program, id, self.of_steps(id, &procedure.body));
            if effects.list.len() > MOST_EFFECTS {
                effects.list.retain(|effect| procedure.parameters.contains(&effect.place.variable));
                effects.unseen.get_or_insert(at);
            }
            effects
        })
    }

    fn list(&self, steps: &[HostStep], setting: Setting) -> Effects {
        let mut sequence = Sequence::new(self.program);
        let is_label = |step: &HostStep| matches!(step.kind, StepKind::Label(_));
        let mut has_goto = false;
        let has_label = steps.iter().any(is_label);
        for step in steps.iter().filter(|_| has_label) {
            step.walk(&mut |it| has_goto |= matches!(it.kind, StepKind::Jump(Jump::Goto(_))));
        }
        sequence.in_order = !has_goto;
        for step in steps {
            self.step(step, setting, &mut sequence);
            if sequence.sure && step.kind != StepKind::Simple {
                sequence.sure = step.exits().is_empty();
            }
        }
        match has_goto {
            true => loops::repeated(self.program, sequence.effects, None, false),
            false => sequence.effects,
        }
    }

    fn step(&self, step: &HostStep, setting: Setting, sequence: &mut Sequence<'p>) {
        if let StepKind::Loop { counter, body } = &step.kind {
            let mut pass = Sequence::new(self.program);
            let header = if counter.is_some() { &mut *sequence } else { &mut pass };
            self.actions(step, setting, header);
            pass.append(self.list(body, setting), true);
            let leaves =
                |step: &HostStep| step.exits().iter().any(|(_, jump)| *jump != Jump::Cycle(1));
            let finishes = !body.iter().any(leaves);
            sequence.append(
                loops::repeated(self.program, pass.effects, counter.as_deref(), finishes),
                true,
            );
            if let Some(counter) = counter {
                let index = Reference {
                    place: counter.index.clone(),
                    section: Section::default(),
                    exact: true,
                    sure: true,
                    span: step.span,
                };
                sequence.add(effect(&index, Mode::Write, setting));
            }
            return;
        }
        self.actions(step, setting, sequence);
        let operation = step.operation();
        for item in operation.into_iter().flat_map(|operation| &operation.items) {
            let own = effect(&item.reference, Mode::Clause(item.role), setting);
            let sure = own.sure && operation.is_some_and(|it| !it.conditional);
            sequence.add(Effect { sure, fills: own.fills && sure, ..own });
        }
        let side =
            if operation.is_some_and(Operation::is_region) { Side::Device } else { setting.side };
        let lists = step.lists().into_iter().filter(|list| !list.is_empty());
        let inside: Vec<Effects> =
            lists.map(|list| self.list(list, Setting { side, ..setting })).collect();
        let sure = !matches!(step.kind, StepKind::If { .. });
        inside.into_iter().for_each(|effects| sequence.append(effects, sure));
    }

    fn actions(&self, step: &HostStep, setting: Setting, sequence: &mut Sequence<'p>) {
        let here = |span| Location { file: setting.file, span };
        let actions = &step.actions;
        let mut next_value = None;
        for (at, action) in actions.iter().enumerate() {
            match action {
                Action::Read(reference) => sequence.add(effect(reference, Mode::Read, setting)),
                Action::Write(reference) => {
                    if let Some(Action::Set(_, value)) = actions.get(at + 1) {
                        next_value = sequence.at_start(value);
                    }
                    sequence.add(effect(reference, Mode::Write, setting));
                }
                Action::Set(place, _) => sequence.know(place, next_value.take()),
                Action::Point(pointer, target) => {
                    sequence.bind(binding(pointer, target.clone(), here(step.span), at))
                }
                Action::Swap(one, other) => {
                    sequence.bind(binding(one, Target::Same(other.clone()), here(step.span), at));
                    sequence.bind(binding(other, Target::Same(one.clone()), here(step.span), at));
                }
                Action::Free(place) => sequence.reshape(place, here(step.span)),
                Action::Call(call) => match call.callee {
                    Callee::Procedure(id) => {
                        let inside = self.of_procedure(id);
                        sequence.append(
                            calls::in_caller(
                                self.program,
                                inside,
                                id,
                                call,
                                here(call.span),
                                setting.side,
                            ),
                            call.sure,
                        );
                    }
                    Callee::Unseen => {
                        sequence.effects.unseen.get_or_insert(here(call.span));
                        sequence.loosen();
                    }
                    Callee::Library(_) => {}
                },
            }
        }
    }
}

fn effect(reference: &Reference, mode: Mode, setting: Setting) -> Effect {
    Effect {
        place: reference.place.clone(),
        side: setting.side,
        mode,
        section: reference.section.clone(),
        sure: reference.sure,
        fills: reference.sure && reference.exact,
        trips: Vec::new(),
        at: Location { file: setting.file, span: reference.span },
    }
}

/// `action` tells apart the allocations of one statement.
fn binding(pointer: &Place, target: Target, at: Location, action: usize) -> Binding {
    Binding { pointer: pointer.clone(), target, at, path: calls::path(action as u64, at) }
}
