//! Finds what each call leads to.

use acctune_source::host::{Linkage, TypeBinding};
use acctune_source::{Language, Symbol, TypeClass};
use foldhash::HashSet;

use super::callees::{Callees, Caller, Found};
use super::doubts::Doubted;
use super::unlinked::{Style, Unlinked};
use super::unseen::OutOfSight;
use crate::doubts::is_foreign;
use crate::place::{Location, ProcedureId};
use crate::program::{Procedure, Program};
use crate::section::Section;
use crate::step::{Action, Argument, Call, Callee, HostStep, Reference, StepKind};
use crate::value::is_wide;

#[derive(Default)]
pub struct Links {
    pub calls: Vec<Unlinked>,
    pub callees: Callees,
    /// Names that stand where they are not called. A procedure among them may be called unseen.
    pub mentioned: HashSet<String>,
    /// The present file names the C++ library's functions without `std::`.
    pub opens_library: bool,
    /// The program may have code of its own run when it exits.
    has_handlers: bool,
    pub doubted: Doubted,
}

impl Links {
    pub fn link(mut self, program: &mut Program) -> Doubted {
        self.callees.index(program);
        let is_special = |it: &Procedure| it.function.module.as_ref() == Some(&it.function.name);
        self.has_handlers =
            self.mentioned.iter().any(|name| self.callees.named(name).next().is_some())
                || self.calls.iter().any(|call| call.is_opaque)
                || program.procedures.iter().any(is_special);
        let mut outer = std::mem::take(&mut program.outer);
        for (file, step) in &mut outer {
            let caller = Caller { procedure: None, file: *file, language: Language::Cpp };
            self.link_steps(std::slice::from_mut(step), &caller, program);
        }
        program.outer = outer;
        for id in program.ids() {
            let own = &mut program.procedures[id.0];
            let caller = Caller { procedure: Some(id), file: own.file, language: own.language };
            let mut body = std::mem::take(&mut own.body);
            self.link_steps(&mut body, &caller, program);
            program.procedures[id.0].body = body;
        }
        let is_odd =
            |it: &&TypeBinding| !it.is_plain || self.mentioned.contains(&format!("%{}", it.name));
        let odd = self.callees.bindings.iter().filter(is_odd).map(|it| &it.procedure);
        for id in self.mentioned.iter().chain(odd).flat_map(|name| self.callees.named(name)) {
            program.procedures[id.0].called_unseen = true;
            program.doubts.taken.push(id);
        }
        for id in self.callees.called_as_copies(program) {
            program.procedures[id.0].called_unseen = true;
        }
        // Fortran may call a C function by any name.
        let is_mixed = program.procedures.iter().any(|it| it.language.is_fortran());
        for (procedure, linkage) in program.procedures.iter_mut().zip(self.callees.linkage) {
            procedure.called_unseen |= is_mixed
                && linkage == Linkage::Shared
                && !procedure.language.is_fortran()
                && !procedure.is_main();
        }
        self.doubted
    }

    fn link_steps(&mut self, steps: &mut [HostStep], caller: &Caller, program: &mut Program) {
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
                let Found { candidates, is_all } =
                    self.callees.find(&call, &unlinked, caller, program);
                let fitting: Vec<_> = candidates
                    .iter()
                    .filter_map(|&id| Some((id, arranged(&call, &unlinked, id, program)?)))
                    .collect();
                // Default arguments may let another overload fit too.
                let may_fit = |id: &ProcedureId| {
                    caller.language == Language::Cpp
                        && program.procedure(*id).parameters.len() > call.arguments.len()
                        && fitting.iter().all(|(own, _)| own != id)
                };
                let is_clear = is_all
                    && !candidates.iter().any(may_fit)
                    && !fitting.iter().any(|own| may_be_elemental(own, &candidates, program));
                let (before, after) = match <[_; 1]>::try_from(fitting).ok().filter(|_| is_clear) {
                    Some([(id, (arguments, reads))]) => {
                        (call.callee, call.arguments) = (Callee::Procedure(id), arguments);
                        let callee = &mut program.procedures[id.0];
                        callee.called_unseen |= caller.procedure.is_none();
                        callee.callers.extend(caller.procedure.map(|from| (from, call.span)));
                        (reads, Vec::new())
                    }
                    None => {
                        candidates
                            .iter()
                            .for_each(|id| program.procedures[id.0].called_unseen = true);
                        // C calls a Fortran procedure by its name and an underscore.
                        self.mentioned.extend(call.name.strip_suffix('_').map(Into::into));
                        let callee = OutOfSight {
                            at: Location { file: caller.file, span: call.span },
                            language: caller.language,
                            is_foreign: candidates.is_empty()
                                && !(self.has_handlers && call.name == "exit"),
                            unlinked,
                        };
                        (Vec::new(), callee.actions(&mut call, program, &mut self.doubted))
                    }
                };
                step.actions.extend(before.into_iter().chain([Action::Call(call)]).chain(after));
            }
        });
    }
}

/// A Fortran procedure fits an array by its rank, but perhaps not by its kind, and another of the same
/// generic name takes a scalar there.
fn may_be_elemental(
    (id, (arguments, _)): &(ProcedureId, (Vec<Argument>, Vec<Action>)),
    candidates: &[ProcedureId],
    program: &Program,
) -> bool {
    let parameter = |id: &ProcedureId, at: usize| {
        program.procedure(*id).parameters.get(at).map(|&it| &*program.variable(it).symbol)
    };
    let is_doubtful = |(at, argument): (usize, &Argument)| {
        let given = argument.references.first().and_then(|it| program.symbol(&it.place));
        let differs = |(own, given): (&Symbol, &Symbol)| {
            own.rank > 0 && own.type_spelling != given.type_spelling
        };
        parameter(id, at).zip(given).is_some_and(differs)
            && candidates.iter().filter_map(|it| parameter(it, at)).any(|it| it.rank == 0)
    };
    program.procedure(*id).language.is_fortran() && arguments.iter().enumerate().any(is_doubtful)
}

/// The arguments in the order of a procedure's parameters, and what the call itself reads and writes.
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
    let own_object = unlinked.this.clone().filter(|_| {
        is_method && unlinked.style != Style::Method && call.arguments.len() + 1 == parameters.len()
    });
    if unlinked.style == Style::Method {
        // A library's class may have a method of the same name.
        let mut objects = call.arguments.first()?.references.iter();
        let is_own = objects.all(|it| {
            program
                .symbol(&it.place)
                .is_some_and(|it| it.class == TypeClass::Derived && !it.allocatable)
        });
        (is_method && is_own).then_some(())?;
    }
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
    let is_generic =
        unlinked.declared.as_ref().is_some_and(|all| all.iter().any(|it| it.is_generic));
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
        if parameter.class == TypeClass::Integer && !is_wide(parameter) {
            arguments[at].value = None;
        }
        if callee.language.is_fortran() {
            // A `value` dummy takes its element at the call.
            let is_element = |it: &&Reference| parameter.rank == 0 && !it.section.0.is_empty();
            let elements =
                argument.references.iter().filter(is_element).filter(|_| parameter.by_value);
            reads.extend(elements.map(|it| Action::Read(Reference { sure: false, ..it.clone() })));
            if program.doubts.reset.contains(&callee.parameters[at]) {
                let perhaps =
                    |it: &Reference| Reference { sure: false, exact: false, ..it.clone() };
                reads.extend(argument.references.iter().map(perhaps).map(Action::Write));
            }
            continue;
        }
        // Each side has to take it for an address, and for one of the same depth.
        let takes_address = parameter.rank > 0 && !parameter.allocatable && !parameter.reference;
        let is_number = |it: &Symbol| {
            it.rank == 0 && !matches!(it.class, TypeClass::Unknown | TypeClass::Derived)
        };
        let is_lost = match own {
            None => takes_address && !given.is_plain,
            // As for `...`.
            Some(_) if !parameter.declared && !given.is_value => true,
            Some((_, symbol)) if given.is_value => takes_address && !symbol.pointer,
            Some(_) => is_number(parameter) && parameter.class != TypeClass::Logical,
        };
        if is_lost || argument.pointer_address && parameter.rank < 2 {
            return None;
        }
        let holds_address = own.is_some_and(|(_, it)| is_foreign(it) && is_foreign(parameter));
        if given.is_value
            && !takes_address
            && !parameter.reference
            && parameter.rank == usize::from(parameter.allocatable)
        {
            reads.extend(argument.references.iter().cloned().map(Action::Read));
            // A structure's copy still leads to the same arrays.
            let is_result =
                own.is_some_and(|(it, _)| program.variable(it.place.variable).name.is_empty());
            if parameter.class != TypeClass::Derived
                && !holds_address
                && !(is_result && is_foreign(parameter))
            {
                arguments[at].references.clear();
            }
        }
    }
    let is_complete = callee.language.is_fortran()
        || call.arguments.len() + usize::from(own_object.is_some()) == parameters.len();
    is_complete.then_some((arguments, reads))
}

/// Visits each step of a list and all inside them.
fn walk_mut(steps: &mut [HostStep], visit: &mut impl FnMut(&mut HostStep)) {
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
