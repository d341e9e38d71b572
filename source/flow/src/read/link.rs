//! Finds what each call leads to.

use std::collections::{HashMap, HashSet};

use acctune_source::{Language, TypeClass};

use super::library::{self, Given};
use crate::place::{Place, ProcedureId};
use crate::program::{Procedure, Program};
use crate::section::Section;
use crate::step::{Action, Argument, Call, Callee, Reference, Step, StepKind, Target};

#[derive(Default)]
pub struct Links {
    pub calls: Vec<Unlinked>,
    /// Each name under which a Fortran type binds a procedure, and the procedure's own name.
    pub bindings: Vec<(String, String)>,
    /// Names that stand where they are not called. A procedure among them may be called unseen.
    pub mentioned: HashSet<String>,
    /// For each procedure, whether only its own file can call it.
    pub is_static: Vec<bool>,
    /// The files that hold a main program.
    pub mains: HashSet<usize>,
}

/// What is known of a call where it stands.
#[derive(Default)]
pub struct Unlinked {
    pub given: Vec<Given>,
    /// The module that declares the name, and the procedures that it may stand for.
    pub declared: Option<(Option<String>, Vec<String>)>,
    /// The object of the C++ method that makes the call.
    pub this: Option<Place>,
    /// What a statement function or a namelist may use without naming it.
    pub captured: Vec<Place>,
}

/// Where calls stand.
struct Caller {
    procedure: Option<ProcedureId>,
    file: usize,
    language: Language,
}

impl Links {
    pub fn link(mut self, program: &mut Program) {
        let mut by_name: HashMap<String, Vec<ProcedureId>> = HashMap::new();
        for (id, procedure) in program.ids().zip(&program.procedures) {
            by_name.entry(procedure.function.name.clone()).or_default().push(id);
        }
        self.mains =
            program.procedures.iter().filter(|it| it.is_main()).map(|it| it.file).collect();
        let mut outer = std::mem::take(&mut program.outer);
        for (file, step) in &mut outer {
            let caller = Caller { procedure: None, file: *file, language: Language::Cpp };
            self.link_steps(std::slice::from_mut(step), &caller, &by_name, program);
        }
        program.outer = outer;
        for id in program.ids() {
            let own = &mut program.procedures[id.0];
            let caller = Caller { procedure: Some(id), file: own.file, language: own.language };
            let mut body = std::mem::take(&mut own.body);
            self.link_steps(&mut body, &caller, &by_name, program);
            program.procedures[id.0].body = body;
        }
        let odd = self.bindings.iter().filter(|(bound, _)| bound.is_empty()).map(|(_, own)| own);
        for id in self.mentioned.iter().chain(odd).filter_map(|name| by_name.get(name)).flatten() {
            program.procedures[id.0].called_unseen = true;
        }
    }

    fn link_steps(
        &mut self,
        steps: &mut [Step],
        caller: &Caller,
        by_name: &HashMap<String, Vec<ProcedureId>>,
        program: &mut Program,
    ) {
        walk_mut(steps, &mut |step| {
            if step.calls().next().is_none() {
                return;
            }
            for action in std::mem::take(&mut step.actions) {
                let Action::Call(mut call) = action else {
                    step.actions.push(action);
                    continue;
                };
                let Callee::Procedure(ProcedureId(index)) = call.callee else { continue };
                let unlinked = std::mem::take(&mut self.calls[index]);
                let candidates = self.candidates(&call, &unlinked, caller, by_name, program);
                let fitting: Vec<_> = candidates
                    .iter()
                    .filter_map(|&id| Some((id, arranged(&call, &unlinked, id, program)?)))
                    .collect();
                let (before, after) = match <[_; 1]>::try_from(fitting) {
                    Ok([(id, (arguments, reads))]) => {
                        (call.callee, call.arguments) = (Callee::Procedure(id), arguments);
                        let callee = &mut program.procedures[id.0];
                        callee.called_unseen |= caller.procedure.is_none();
                        callee.callers.extend(caller.procedure.map(|from| (from, call.span)));
                        (reads, Vec::new())
                    }
                    Err(_) => {
                        candidates
                            .iter()
                            .for_each(|id| program.procedures[id.0].called_unseen = true);
                        (
                            Vec::new(),
                            out_of_sight(
                                &mut call,
                                unlinked,
                                candidates.is_empty(),
                                caller.language,
                                program,
                            ),
                        )
                    }
                };
                step.actions.extend(before.into_iter().chain([Action::Call(call)]).chain(after));
            }
        });
    }

    /// The procedures that the name may mean.
    fn candidates(
        &self,
        call: &Call,
        unlinked: &Unlinked,
        caller: &Caller,
        by_name: &HashMap<String, Vec<ProcedureId>>,
        program: &Program,
    ) -> Vec<ProcedureId> {
        let fortran = caller.language.is_fortran();
        let named = |name: &str| by_name.get(name).into_iter().flatten().copied();
        let alike = |id: &ProcedureId| program.procedure(*id).language.is_fortran() == fortran;
        let mut found: Vec<ProcedureId> = match (call.name.strip_prefix('%'), &unlinked.declared) {
            (Some(binding), _) => {
                let bound = self.bindings.iter().filter(|(bound, _)| bound == binding);
                bound.flat_map(|(_, own)| named(own)).collect()
            }
            (None, Some((_, specifics))) => specifics.iter().flat_map(|name| named(name)).collect(),
            (None, None) => named(&call.name).collect(),
        };
        found.sort_unstable();
        found.dedup();
        found.retain(alike);
        let own = caller.procedure.map(|id| &program.procedure(id).function);
        let module = unlinked.declared.as_ref().and_then(|(module, _)| module.as_ref());
        let is_in_sight = |id: &ProcedureId| {
            let Procedure { file, function, .. } = program.procedure(*id);
            match &function.host {
                Some(host) => {
                    *file == caller.file
                        && own.is_some_and(|own| own.host.as_ref().unwrap_or(&own.name) == host)
                }
                None => !self.is_static[id.0] || *file == caller.file,
            }
        };
        found.retain(is_in_sight);
        let mut prefer = |is_meant: &dyn Fn(&Procedure) -> bool| {
            if found.iter().any(|&id| is_meant(program.procedure(id))) {
                found.retain(|&id| is_meant(program.procedure(id)));
            }
        };
        if fortran && !call.name.starts_with('%') {
            prefer(&|it| it.function.host.is_some());
            prefer(&|it| it.function.module.as_ref() == module);
        }
        if fortran || caller.language == Language::C {
            prefer(&|it| {
                it.file == caller.file
                    && !call.name.starts_with('%')
                    && unlinked.declared.as_ref().is_none_or(|(_, all)| all.len() == 1)
            });
        }
        // Two files that each have a `main` are not linked together.
        if self.mains.contains(&caller.file) {
            let file = |id: &ProcedureId| program.procedure(*id).file;
            found.retain(|id| file(id) == caller.file || !self.mains.contains(&file(id)));
        }
        // A header that is also read by itself gives each of its functions twice.
        let is_included = |id: &ProcedureId| {
            !fortran && self.is_static[id.0] && program.procedure(*id).obscure.is_some()
        };
        if !found.iter().all(is_included) {
            found.retain(|id| !is_included(id));
        }
        if found.iter().any(|id| self.is_static[id.0]) {
            found.retain(|id| program.procedure(*id).file == caller.file);
        }
        found
    }
}

/// The arguments in the order of a procedure's parameters, and the reads of those that go by value.
/// `None` if they do not fit it.
fn arranged(
    call: &Call,
    unlinked: &Unlinked,
    callee: ProcedureId,
    program: &Program,
) -> Option<(Vec<Argument>, Vec<Action>)> {
    let callee = program.procedure(callee);
    let parameters: Vec<_> = callee.parameters.iter().map(|&id| program.variable(id)).collect();
    let mut arguments = vec![Argument::default(); parameters.len()];
    let mut reads = Vec::new();
    let is_method = parameters.first().is_some_and(|first| first.name == "this");
    let own_object =
        unlinked.this.clone().filter(|_| is_method && call.arguments.len() + 1 == parameters.len());
    if let Some(place) = own_object.clone() {
        let whole = Reference {
            place,
            section: Section::default(),
            exact: true,
            sure: true,
            span: call.span,
        };
        arguments[0].references.push(whole);
    }
    let is_generic = unlinked.declared.as_ref().is_some_and(|(_, specifics)| specifics.len() > 1);
    for (at, (argument, given)) in call.arguments.iter().zip(&unlinked.given).enumerate() {
        let at = match &given.keyword {
            Some(keyword) => parameters.iter().position(|it| it.name == *keyword)?,
            None => at + usize::from(own_object.is_some()),
        };
        let parameter = &parameters.get(at)?.symbol;
        arguments[at] = argument.clone();
        let own = argument.references.first().and_then(|it| Some((it, program.symbol(&it.place)?)));
        if let Some((reference, symbol)) = own.filter(|(it, _)| is_generic && it.exact) {
            let rank = symbol
                .rank
                .saturating_sub(reference.section.0.iter().filter(|it| it.is_point()).count());
            (symbol.class == parameter.class && rank == parameter.rank).then_some(())?;
        }
        if given.is_value
            && !parameter.reference
            && parameter.rank == usize::from(parameter.allocatable)
        {
            reads.extend(argument.references.iter().cloned().map(Action::Read));
            // A structure's copy still leads to the same arrays.
            if parameter.class != TypeClass::Derived {
                arguments[at].references.clear();
            }
        }
    }
    let is_complete = callee.language.is_fortran()
        || call.arguments.len() + usize::from(own_object.is_some()) == parameters.len();
    is_complete.then_some((arguments, reads))
}

/// Makes it a call of a library or of unseen code, and returns what that does to its arguments.
fn out_of_sight(
    call: &mut Call,
    unlinked: Unlinked,
    is_foreign: bool,
    language: Language,
    program: &Program,
) -> Vec<Action> {
    let fortran = language.is_fortran();
    let mut actions: Vec<Action> =
        call.result.clone().map(|it| Action::Point(it, Target::Unknown)).into_iter().collect();
    if let Some((library, uses)) = library::find(&call.name).filter(|_| is_foreign) {
        call.callee = Callee::Library(library);
        // What a library hands straight to another call is none of the program's arrays.
        actions.retain(|_| {
            call.result.as_ref().is_some_and(|it| !program.variable(it.variable).name.is_empty())
        });
        actions.extend(library::actions(program, fortran, uses, &call.arguments, &unlinked.given));
        return actions;
    }
    call.callee = Callee::Unseen;
    let whole = |place| Reference {
        place,
        section: Section::default(),
        exact: false,
        sure: false,
        span: call.span,
    };
    let hidden: Vec<Reference> =
        unlinked.captured.into_iter().chain(unlinked.this).map(whole).collect();
    call.arguments.extend(
        (!hidden.is_empty()).then(|| Argument { references: hidden, ..Argument::default() }),
    );
    for (at, argument) in call.arguments.iter_mut().enumerate() {
        let is_value = unlinked.given.get(at).is_some_and(|it| it.is_value);
        argument.references.retain(|reference| {
            let symbol = program.symbol(&reference.place).cloned().unwrap_or_default();
            let is_copied =
                is_value && language == Language::C && symbol.class != TypeClass::Derived;
            let reached = if is_value {
                reference.clone()
            } else {
                library::reach(program, fortran, reference, None)
            };
            let reached = Reference { sure: reached.sure && is_value, exact: false, ..reached };
            actions.push(Action::Read(reached.clone()));
            if !(is_copied || symbol.constant || symbol.read_only && fortran) {
                actions.push(Action::Write(reached));
            }
            if symbol.pointer && argument.pointer_address {
                actions.push(Action::Point(reference.place.clone(), Target::Unknown));
            }
            !is_copied
        });
    }
    actions
}

/// Visits each step of a list and all inside them.
fn walk_mut(steps: &mut [Step], visit: &mut impl FnMut(&mut Step)) {
    for step in steps {
        visit(step);
        match &mut step.kind {
            StepKind::If { then, otherwise, .. } => {
                walk_mut(then, visit);
                walk_mut(otherwise, visit);
            }
            StepKind::Block(body) | StepKind::Loop { body, .. } | StepKind::Construct(_, body) => {
                walk_mut(body, visit);
            }
            _ => {}
        }
    }
}
