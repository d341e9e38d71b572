//! Which procedures' own scalars a walk can know the values of.

use acctune_source::host::Jump;

use crate::place::{ProcedureId, VariableId};
use crate::program::Program;
use crate::step::{Action, Callee, HostStep, StepKind, Target};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Changes {
    Never,
    /// Only by assignments of its own procedure, each of which runs at most once in a call.
    InOrder,
    Otherwise,
}

pub struct Scalars(Vec<Changes>);

impl Scalars {
    pub fn of(program: &Program) -> Self {
        let start = program.variables.iter().map(|variable| {
            let it = &variable.symbol;
            let is_reachable = it.target || it.pointer || it.pointed_at || it.aliased;
            let is_plain = it.rank == 0 && !is_reachable && !it.in_namelist && !it.volatile;
            let is_seen = variable.owner.is_some_and(|id| program.procedure(id).obscure.is_none());
            if is_plain && is_seen { Changes::Never } else { Changes::Otherwise }
        });
        let mut scalars = Self(start.collect());
        let mut handed = Vec::new();
        for id in program.ids() {
            let mut jumps = false;
            let procedure = program.procedure(id);
            procedure.walk(&mut |step| {
                jumps |= matches!(&step.kind, StepKind::Jump(Jump::Goto(label))
                    if label.as_ref().is_none_or(|it| !it.starts_with('\'')));
            });
            procedure.body.iter().for_each(|it| scalars.note(program, id, it, jumps, &mut handed));
        }
        // What a callee may change, it may change for its caller.
        handed.sort_unstable();
        let changed = handed.iter().map(|it| it.0).filter(|&it| !scalars.is_fixed(it));
        let mut pending: Vec<VariableId> = changed.collect();
        pending.dedup();
        while let Some(parameter) = pending.pop() {
            let own = &handed[handed.partition_point(|it| it.0 < parameter)..];
            for &(_, given) in own.iter().take_while(|it| it.0 == parameter) {
                pending.extend(scalars.is_fixed(given).then_some(given));
                scalars.0[given.0] = Changes::Otherwise;
            }
        }
        scalars
    }

    /// Adds to `handed` each parameter that may be changed, with a variable that stands for it.
    fn note(
        &mut self,
        program: &Program,
        procedure: ProcedureId,
        step: &HostStep,
        repeats: bool,
        handed: &mut Vec<(VariableId, VariableId)>,
    ) {
        let repeats = repeats || step.is_region() || matches!(step.kind, StepKind::Loop { .. });
        let mut change = |id: VariableId, is_assignment: bool| {
            let variable = program.variable(id);
            let is_own = variable.owner == Some(procedure) && !variable.is_static();
            let in_order = is_assignment && !repeats && is_own && !variable.symbol.dummy;
            let changes = if in_order { Changes::InOrder } else { Changes::Otherwise };
            self.0[id.0] = self.0[id.0].max(changes);
        };
        if let StepKind::Loop { counter: Some(counter), .. } = &step.kind {
            change(counter.index.variable, false);
        }
        for action in &step.actions {
            match action {
                Action::Write(reference) => change(reference.place.variable, true),
                Action::Point(_, Target::Same(it) | Target::Within(it)) => {
                    change(it.variable, false)
                }
                Action::Call(call) => {
                    let Callee::Procedure(callee) = call.callee else { continue };
                    let pairs = program.procedure(callee).parameters.iter().zip(&call.arguments);
                    for (&parameter, argument) in pairs {
                        let may_change = !program.variable(parameter).symbol.read_only;
                        let given = argument.references.iter().filter(|_| may_change);
                        handed.extend(given.map(|it| (parameter, it.place.variable)));
                    }
                }
                _ => {}
            }
        }
        for inner in step.lists().into_iter().flatten() {
            self.note(program, procedure, inner, repeats, handed);
        }
    }

    /// It keeps the value that it is declared or called with.
    pub fn is_fixed(&self, variable: VariableId) -> bool {
        self.0[variable.0] == Changes::Never
    }

    /// A walk passes every change of it.
    pub fn is_followed(&self, variable: VariableId) -> bool {
        self.0[variable.0] == Changes::InOrder
    }
}
