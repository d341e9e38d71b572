//! What a walk needs to know about the whole program before it starts.

use acctune_source::DirectiveKind;
use acctune_source::host::Home;
use foldhash::HashSet;

use super::scalars::Scalars;
use crate::place::{Place, ProcedureId, VariableId};
use crate::program::Program;
use crate::step::{Action, Callee, HostStep, Role, Target};

pub struct Survey<'p> {
    program: &'p Program,
    /// By variable: it may come to be on the device.
    shared: Vec<bool>,
    /// What a `declare` outside all procedures keeps on the device.
    declared: HashSet<VariableId>,
    /// The last name of each member that some directive may put on the device.
    mapped_members: HashSet<&'p str>,
    modules: HashSet<&'p str>,
    /// By procedure: it leads to a call of code that is out of sight.
    pub blind: Vec<bool>,
    /// By procedure: it leads to a use of a global variable that may be on the device.
    pub uses_shared: Vec<bool>,
    pub scalars: Scalars,
    /// All the project's sources were read.
    is_whole: bool,
    /// Whatever is out of sight is a library, without directives or access to global variables.
    pub is_closed: bool,
}

impl<'p> Survey<'p> {
    pub fn of(program: &'p Program, is_whole: bool) -> Self {
        let procedures = &program.procedures;
        let hides_directives = procedures
            .iter()
            .any(|it| it.has_directives && (it.called_unseen || it.obscure.is_some()));
        let mut survey = Self {
            program,
            shared: vec![false; program.variables.len()],
            declared: HashSet::default(),
            mapped_members: HashSet::default(),
            modules: procedures.iter().filter_map(|it| it.function.module.as_deref()).collect(),
            blind: procedures.iter().map(|it| it.obscure.is_some()).collect(),
            uses_shared: Vec::new(),
            scalars: Scalars::of(program),
            is_whole,
            is_closed: is_whole && !hides_directives,
        };
        for (_, step) in &program.outer {
            survey.note(None, step);
            let declare = step.operation().filter(|it| it.kind == DirectiveKind::Declare);
            let items = declare.into_iter().flat_map(|operation| &operation.items);
            survey.declared.extend(items.map(|item| item.reference.place.variable));
        }
        for (id, procedure) in program.ids().zip(procedures) {
            procedure.walk(&mut |step| survey.note(Some(id), step));
        }
        let names_shared = |id: ProcedureId| {
            let is_outer = |variable: VariableId| program.variable(variable).owner != Some(id);
            program.procedure(id).names.iter().any(|&(it, _)| survey.shared[it.0] && is_outer(it))
        };
        survey.uses_shared = spread(program, program.ids().map(names_shared).collect());
        survey.blind = spread(program, survey.blind);
        survey
    }

    fn note(&mut self, procedure: Option<ProcedureId>, step: &'p HostStep) {
        for item in step.operation().into_iter().flat_map(|operation| &operation.items) {
            self.shared[item.reference.place.variable.0] = true;
            let maps = item.role.maps() || matches!(item.role, Role::Other | Role::Present);
            let member = item.reference.place.last_member();
            self.mapped_members.extend(member.filter(|_| {
                maps && item.written.is_some()
                    || step.operation().is_some_and(|it| it.directive.is_none())
            }));
        }
        for action in &step.actions {
            match action {
                Action::Point(_, Target::Same(target) | Target::Within(target)) => {
                    self.shared[target.variable.0] = true;
                    self.mapped_members.extend(target.last_member().filter(|_| !step.is_region()));
                }
                Action::Call(call) => match call.callee {
                    Callee::Procedure(id) if self.program.procedure(id).has_directives => {
                        for given in call.arguments.iter().flat_map(|it| &it.references) {
                            let is_compound = self.program.symbol(&given.place).is_none_or(|it| {
                                it.rank > 0 || it.class == acctune_source::TypeClass::Derived
                            });
                            self.shared[given.place.variable.0] |= is_compound;
                            self.mapped_members.extend(given.place.last_member());
                        }
                    }
                    Callee::Unseen => procedure.into_iter().for_each(|id| self.blind[id.0] = true),
                    _ => {}
                },
                _ => {}
            }
        }
    }

    pub fn is_shared(&self, variable: VariableId) -> bool {
        self.shared[variable.0]
    }

    pub fn is_declared(&self, variable: VariableId) -> bool {
        self.declared.contains(&variable)
    }

    /// No `declare` names it, in sight or out of it.
    pub fn is_undeclared(&self, id: VariableId) -> bool {
        let variable = self.program.variable(id);
        let is_in_sight = match &variable.home {
            Home::Module { module, .. } => self.is_whole || self.modules.contains(module.as_str()),
            Home::Common => false,
            _ => true,
        };
        is_in_sight && variable.symbol.declared && !variable.symbol.aliased && !self.is_declared(id)
    }

    /// Nothing in sight may put a member of this name on the device.
    pub fn is_never_mapped(&self, member: &Place) -> bool {
        member.last_member().is_some_and(|name| !self.mapped_members.contains(name))
    }
}

/// Sets the flag of every procedure that leads to one that has it.
fn spread(program: &Program, mut flags: Vec<bool>) -> Vec<bool> {
    let mut pending: Vec<ProcedureId> = program.ids().filter(|id| flags[id.0]).collect();
    while let Some(id) = pending.pop() {
        for &(caller, _) in &program.procedure(id).callers {
            pending.extend((!std::mem::replace(&mut flags[caller.0], true)).then_some(caller));
        }
    }
    flags
}
