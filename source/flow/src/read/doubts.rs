//! Completes a program's doubts, once all its files are read and its calls are linked.

use acctune_source::host::Home;
use acctune_source::{Language, Symbol, TypeClass};
use foldhash::{HashMap, HashSet};

use crate::doubts::Loose;
use crate::place::{Location, Place, ProcedureId, VariableId};
use crate::program::{Procedure, Program};
use crate::step::{Action, Call, Callee, HostStep, StepKind, Target};

/// What can only be looked up in the whole program.
#[derive(Default)]
pub struct Doubted {
    /// Names of which every variable and member is lost.
    pub spelt: Vec<(String, Location)>,
    /// The same, but for plain numbers.
    pub listed: Vec<(String, Location)>,
    /// Numbers whose addresses code out of sight may keep.
    pub kept: Vec<Place>,
    /// A directive that may name a whole common block.
    pub commons: Option<Location>,
}

impl Doubted {
    pub fn settle(mut self, program: &mut Program) {
        self.spelt.extend(inherited(program));
        let hidden = unresolved(program);
        program.doubts.lost.extend(hidden);
        let spelt: HashMap<&str, Location> = self.spelt.iter().map(|it| (&*it.0, it.1)).collect();
        let listed: HashMap<&str, Location> = self.listed.iter().map(|it| (&*it.0, it.1)).collect();
        let variables = (0..program.variables.len()).map(|id| Place::from(VariableId(id)));
        let places: Vec<Place> = variables.chain(program.members().cloned()).collect();
        let mut lost = Vec::new();
        for place in places.iter().filter(|_| !spelt.is_empty() || !listed.is_empty()) {
            let name = place.last_member().unwrap_or(&program.variable(place.variable).name);
            let is_more = |_: &_| !program.symbol(place).is_some_and(is_plain_number);
            let block = program.variable(place.variable).symbol.common.as_deref();
            let in_block = block.and_then(|it| spelt.get(it.trim_matches('/')));
            let at = spelt.get(name).or(in_block).or(listed.get(name).filter(is_more));
            lost.extend(at.map(|&at| (place.clone(), at)));
        }
        lost.sort_unstable();
        let named = lost.iter().filter(|it| it.0.members.is_none());
        program.doubts.confused = named.map(|it| it.0.variable).collect();
        program.doubts.lost.append(&mut lost);
        let is_common = |it: &&Place| program.variable(it.variable).home == Home::Common;
        let common = places.iter().filter(is_common);
        lost.extend(common.filter_map(|it| Some((it.clone(), self.commons?))));
        program.doubts.lost.append(&mut lost);
        let pointers = unfollowed_results(program);
        program.doubts.lost.extend(pointers);

        let mut loose = Loose::default();
        let is_number = |place: &&Place| program.symbol(place).is_some_and(is_count);
        let is_shared =
            |it: &&Place| program.symbol(it).is_some_and(|it| it.reference || it.aliased);
        let written = written_unseen(program);
        let all = places.iter().filter(is_shared).chain(&self.kept).chain(&written);
        all.filter(is_number).for_each(|place| loose.insert(place));
        pointed_at(program).into_iter().filter(is_number).for_each(|place| loose.insert(place));
        let is_single =
            |it: &&Place| program.symbol(it).is_none_or(|it| it.rank == 0 && !it.constant);
        program
            .doubts
            .lost
            .iter()
            .map(|it| &it.0)
            .filter(is_single)
            .for_each(|it| loose.insert(it));
        program.doubts.loose = loose.into();
    }
}

pub(super) fn is_plain_number(symbol: &Symbol) -> bool {
    let is_plain =
        matches!(symbol.class, TypeClass::Integer | TypeClass::Real | TypeClass::Logical);
    is_plain && symbol.declared && symbol.rank == 0
}

fn is_count(symbol: &Symbol) -> bool {
    let is_whole = symbol.class == TypeClass::Integer || symbol.class == TypeClass::Unknown;
    is_whole && symbol.declared && symbol.rank == 0 && !symbol.constant
}

/// A name that a C++ method uses with no declaration in sight may be a member of a base class.
fn inherited(program: &Program) -> Vec<(String, Location)> {
    let is_method = |it: &&Procedure| it.language == Language::Cpp && it.function.module.is_some();
    let mut found = Vec::new();
    for method in program.procedures.iter().filter(is_method) {
        let is_member = |(id, name): &&(VariableId, String)| {
            !program.variable(*id).symbol.declared && program.fields.contains_key(name)
        };
        let at = method.at(method.function.span);
        found.extend(method.names.iter().filter(is_member).map(|(_, name)| (name.clone(), at)));
    }
    found
}

/// A name that a Fortran procedure uses with no declaration in sight may be any module's variable.
fn unresolved(program: &Program) -> Vec<(Place, Location)> {
    let mut names = HashMap::default();
    for procedure in program.procedures.iter().filter(|it| it.language.is_fortran()) {
        let own = procedure.names.iter().filter(|it| program.variable(it.0).home == Home::Global);
        names.extend(own.map(|(_, name)| (name, procedure.at(procedure.function.span))));
    }
    let variables = program.variables.iter().enumerate();
    let shared = variables.filter(|(_, it)| {
        matches!(it.home, Home::Module { .. } | Home::Common) && !it.symbol.constant
    });
    shared.filter_map(|(id, it)| Some((VariableId(id).into(), *names.get(&it.name)?))).collect()
}

/// A Fortran function that returns a pointer may stand for a variable wherever it is called.
fn unfollowed_results(program: &Program) -> Vec<(Place, Location)> {
    let mut found = Vec::new();
    for caller in program.procedures.iter().filter(|it| it.language.is_fortran()) {
        caller.walk(&mut |step| {
            for call in step.calls().filter(|call| call.result.is_none()) {
                let Callee::Procedure(callee) = call.callee else { continue };
                let result = program.procedure(callee).result;
                let pointer = result.filter(|&it| program.variable(it).symbol.pointer);
                found.extend(pointer.map(|it| (it.into(), caller.at(call.span))));
            }
        });
    }
    found
}

/// What has a second name for a while: the targets of pointers, and the C variables that a callee
/// may reach both through a parameter and in another way.
fn pointed_at<'p>(program: &'p Program) -> Vec<&'p Place> {
    let mut found = Vec::new();
    let mut kept: HashSet<VariableId> = HashSet::default();
    let mut calls: Vec<(&Call, ProcedureId)> = Vec::new();
    let mut note = |fortran: bool, step: &'p HostStep| {
        for action in &step.actions {
            match action {
                Action::Point(_, Target::Same(target) | Target::Within(target)) => {
                    found.push(target)
                }
                Action::Call(call) if !fortran && !matches!(call.callee, Callee::Library(_)) => {
                    let given = call.arguments.iter().flat_map(|it| &it.references);
                    kept.extend(given.map(|it| it.place.variable));
                    if let Callee::Procedure(callee) = call.callee {
                        calls.push((call, callee));
                    }
                }
                _ => {}
            }
        }
    };
    for procedure in &program.procedures {
        procedure.walk(&mut |step| note(procedure.language.is_fortran(), step));
    }
    program.outer.iter().for_each(|(_, step)| note(false, step));
    kept.extend(found.iter().map(|it| it.variable));
    for (call, callee) in calls {
        for (parameter, argument) in
            program.procedure(callee).parameters.iter().zip(&call.arguments)
        {
            let is_shared = |it: &&Place| {
                kept.contains(parameter)
                    || it.members.is_some()
                    || program.variable(it.variable).is_static()
            };
            found.extend(argument.references.iter().map(|it| &it.place).filter(is_shared));
        }
    }
    found
}

/// What may be written, of all that outlives them, by the procedures that run unseen.
fn written_unseen(program: &Program) -> Vec<Place> {
    let is_unseen = |id: &ProcedureId| {
        program.procedure(*id).called_unseen || program.procedure(*id).obscure.is_some()
    };
    let mut pending: Vec<ProcedureId> = program.ids().filter(is_unseen).collect();
    let (mut seen, mut found) = (HashSet::default(), Vec::new());
    while let Some(id) = pending.pop() {
        let outlives = |it: &&Place| {
            let variable = program.variable(it.variable);
            variable.owner != Some(id) || variable.symbol.saved || it.members.is_some()
        };
        if !seen.insert(id) {
            continue;
        }
        program.procedure(id).walk(&mut |step| {
            pending.extend(program.callees(step));
            let mut written = Vec::new();
            if let StepKind::Loop { counter: Some(counter), .. } = &step.kind {
                written.push(&counter.index);
            }
            for action in &step.actions {
                match action {
                    Action::Write(own) => written.push(&own.place),
                    Action::Call(call) if matches!(call.callee, Callee::Procedure(_)) => {
                        let given = call.arguments.iter().flat_map(|it| &it.references);
                        written.extend(given.map(|it| &it.place));
                    }
                    _ => {}
                }
            }
            found.extend(written.into_iter().filter(outlives).cloned());
        });
    }
    found
}
