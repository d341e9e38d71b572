//! Which names may stand for the same storage, anywhere in the program.
//!
//! The order of statements does not count, and all members of one name count as one.

use std::collections::BTreeSet;

use acctune_source::TypeClass;
use acctune_source::host::Home;
use foldhash::{HashMap, HashSet};

use crate::doubts::is_foreign;
use crate::effect::Binding;
use crate::place::{Place, ProcedureId, VariableId};
use crate::program::{Program, Variable};
use crate::step::{Action, Call, Callee, Library, Target};
use crate::summary::Summaries;

/// A piece of storage, or several that are not told apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Object {
    Variable(VariableId),
    Member(String),
    /// See [`Binding::path`].
    Allocation(u64),
    /// Any that code out of sight can reach.
    Unknown,
}

pub struct Aliases<'p> {
    program: &'p Program,
    /// By the variable or member that is set. A parameter is set by each call.
    bindings: HashMap<Object, Vec<Binding>>,
    escaped: BTreeSet<Object>,
    /// The variables and members that code out of sight may have made lead anywhere.
    unsettled: HashSet<Object>,
    /// It may have done so with any member that is a pointer.
    sets_members: bool,
}

fn cell(place: &Place) -> Object {
    place.last_member().map_or(Object::Variable(place.variable), |it| Object::Member(it.into()))
}

/// What a procedure makes known to code out of sight: all that it shares if it is not understood, and
/// what it hands back if such code may call it.
fn reached_unseen(program: &Program, id: ProcedureId) -> Vec<Place> {
    let procedure = program.procedure(id);
    let is_reached = |&own: &VariableId| {
        let Variable { owner, symbol, .. } = program.variable(own);
        let is_handed_back = procedure.result == Some(own)
            || procedure.parameters.contains(&own)
                && (symbol.pointer
                    && (symbol.rank > 1 || symbol.reference || procedure.language.is_fortran()));
        match procedure.obscure {
            Some(_) => *owner != Some(id) || symbol.dummy || is_handed_back,
            None => procedure.called_unseen && is_handed_back,
        }
    };
    procedure.names.iter().map(|it| it.0).filter(is_reached).map(Place::from).collect()
}

impl<'p> Aliases<'p> {
    pub fn new(summaries: &Summaries<'p>) -> Self {
        let program = summaries.program;
        let (bindings, escaped, unsettled) = Default::default();
        let mut aliases = Self { program, bindings, escaped, unsettled, sets_members: false };
        let mut handed: Vec<Place> = program.doubts.lost.iter().map(|it| it.0.clone()).collect();
        let is_holder =
            |it: &&Place| program.symbol(it).is_none_or(|it| it.pointer || it.reference);
        aliases.unsettled.extend(handed.iter().filter(is_holder).map(cell));
        for (file, step) in &program.outer {
            summaries.of_outer(*file, step).bindings.into_iter().for_each(|it| aliases.add(it));
            let given = step.calls().flat_map(|call| &call.arguments).flat_map(|it| &it.references);
            handed.extend(given.map(|it| it.place.clone()));
        }
        for id in program.ids() {
            handed.extend(reached_unseen(program, id));
            program.procedure(id).walk(&mut |step| {
                let sets = |action: &Action| {
                    !matches!(action, Action::Read(_) | Action::Write(_) | Action::Set(..))
                };
                if step.actions.iter().any(sets) {
                    summaries
                        .of_actions(id, step)
                        .bindings
                        .into_iter()
                        .for_each(|it| aliases.add(it));
                }
                step.calls().for_each(|call| aliases.pass(id, call, &mut handed));
            });
        }
        aliases.unsettle(&mut handed);
        let is_public = |id: &VariableId| {
            matches!(program.variable(*id).home, Home::Global | Home::Module { .. } | Home::Common)
        };
        handed.extend(
            (0..program.variables.len()).map(VariableId).filter(is_public).map(Place::from),
        );
        let is_structure =
            |place: &&Place| program.symbol(place).is_some_and(|it| it.class == TypeClass::Derived);
        let types: HashSet<&str> = handed
            .iter()
            .filter(is_structure)
            .filter_map(|it| program.symbol(it))
            .map(|it| &*it.type_spelling)
            .collect();
        let is_handed = |member: &&Place| {
            types.contains(&*program.variable(member.variable).symbol.type_spelling)
        };
        let members = program.members.keys().filter(is_handed);
        let places: BTreeSet<&Place> = handed.iter().chain(members).collect();
        aliases.escaped = places.into_iter().flat_map(|place| aliases.objects(place)).collect();
        aliases
    }

    /// Code out of sight may store addresses in the objects that it gets, and follow those in them.
    fn unsettle(&mut self, handed: &mut Vec<Place>) {
        let program = self.program;
        let is_unknown = |it: &&Binding| it.target == Target::Unknown;
        let made = self.bindings.values().flatten().filter(is_unknown).map(|it| &it.pointer);
        let distinct: BTreeSet<&Place> = handed.iter().collect();
        let given: BTreeSet<Place> = distinct.into_iter().flat_map(|it| self.origins(it)).collect();
        let holds_members = |place: &Place| {
            program.symbol(place).is_some_and(|it| {
                it.class == TypeClass::Derived || is_foreign(it) && it.type_spelling.contains('<')
            })
        };
        self.sets_members = given.iter().chain(made).any(holds_members);
        let is_object =
            |it: &&Place| program.symbol(it).is_some_and(|it| it.declared && is_foreign(it));
        self.unsettled.extend(given.iter().filter(is_object).map(cell));
        if self.sets_members {
            handed.extend(program.members().cloned());
        }
    }

    fn add(&mut self, binding: Binding) {
        self.bindings.entry(cell(&binding.pointer)).or_default().push(binding);
    }

    /// Sets the parameters of a call, or adds to `handed` what code out of sight may keep.
    fn pass(&mut self, caller: ProcedureId, call: &Call, handed: &mut Vec<Place>) {
        let (program, caller) = (self.program, self.program.procedure(caller));
        match call.callee {
            Callee::Procedure(callee) => {
                // An address that no pointer takes goes where it is not followed.
                let result = program.procedure(callee).result.filter(|_| call.result.is_none());
                let leads = |it: &VariableId| {
                    let symbol = &program.variable(*it).symbol;
                    symbol.pointer || symbol.reference
                };
                handed.extend(result.filter(leads).map(Place::from));
                for (&parameter, argument) in
                    program.procedure(callee).parameters.iter().zip(&call.arguments)
                {
                    let is_pointer = program.variable(parameter).symbol.pointer;
                    if is_pointer && argument.references.is_empty() && !caller.language.is_fortran()
                    {
                        let (pointer, at) = (parameter.into(), caller.at(call.span));
                        self.add(Binding { pointer, target: Target::Null, at, path: 0 });
                    }
                    for given in &argument.references {
                        let starts = given.section.0.iter().all(|it| {
                            it.last.is_none()
                                && it.first.as_ref().is_none_or(|it| it.constant() == Some(0))
                        });
                        let place = given.place.clone();
                        let target = if given.exact && starts {
                            Target::Same(place)
                        } else {
                            Target::Within(place)
                        };
                        self.add(Binding {
                            pointer: parameter.into(),
                            target,
                            at: caller.at(call.span),
                            path: 0,
                        });
                    }
                }
            }
            Callee::Unseen | Callee::Library(Library::Keeps) => {
                // Libraries such as FFTW keep even what Fortran does not declare a target.
                let given = call.arguments.iter().flat_map(|it| &it.references).map(|it| &it.place);
                handed.extend(given.cloned());
            }
            Callee::Library(_) => {}
        }
    }

    /// All that sets a place, anywhere.
    pub fn bindings(&self, place: &Place) -> &[Binding] {
        self.bindings.get(&cell(place)).map_or(&[], Vec::as_slice)
    }

    /// The place, and all from which it may have got its storage.
    pub fn origins(&self, place: &Place) -> Vec<Place> {
        let mut seen = HashSet::from_iter([cell(place)]);
        let mut found = vec![place.clone()];
        let mut next = 0;
        while let Some(place) = found.get(next).cloned() {
            for binding in self.bindings(&place) {
                if let Target::Same(target) | Target::Within(target) = &binding.target
                    && seen.insert(cell(target))
                {
                    found.push(target.clone());
                }
            }
            next += 1;
        }
        found
    }

    /// All that a place may stand for.
    pub fn objects(&self, place: &Place) -> BTreeSet<Object> {
        let mut objects = BTreeSet::new();
        for origin in self.origins(place) {
            let bindings = self.bindings(&origin);
            objects.extend(bindings.iter().filter_map(|binding| match binding.target {
                Target::Fresh { .. } => Some(Object::Allocation(binding.path)),
                Target::Unknown => Some(Object::Unknown),
                _ => None,
            }));
            let variable = self.program.variable(origin.variable);
            let symbol = self.program.symbol(&origin).cloned().unwrap_or_default();
            let owner = variable.owner.map(|it| self.program.procedure(it));
            let is_parameter = symbol.dummy && origin.members.is_none();
            let is_open = match owner {
                Some(owner) if is_parameter => owner.callers.is_empty() || owner.called_unseen,
                _ => bindings.is_empty(),
            };
            if is_open || !is_parameter && !symbol.pointer && !symbol.reference && !symbol.aliased {
                objects.insert(cell(&origin));
            }
            let is_set_unseen =
                is_open && (is_parameter || owner.is_none() || origin.members.is_some());
            // A pointer that is never seen to be set has got its value somewhere.
            let is_never_set = is_open && !is_parameter && !variable.name.is_empty();
            if (is_set_unseen && !symbol.restrict || is_never_set && !is_set_unseen)
                && (symbol.pointer || symbol.reference && !is_parameter)
                || self.unsettled.contains(&cell(&origin))
                || self.sets_members
                    && origin.members.is_some()
                    && (symbol.pointer || symbol.reference)
                || symbol.object && is_foreign(&symbol)
                || symbol.aliased && bindings.is_empty()
            {
                objects.insert(Object::Unknown);
            }
        }
        objects
    }

    /// Code out of sight may reach one of these without being handed it.
    pub fn escapes(&self, objects: &BTreeSet<Object>) -> bool {
        objects.contains(&Object::Unknown) || !objects.is_disjoint(&self.escaped)
    }

    pub fn may_overlap(&self, one: &BTreeSet<Object>, other: &BTreeSet<Object>) -> bool {
        !one.is_disjoint(other)
            || one.contains(&Object::Unknown) && self.escapes(other)
            || other.contains(&Object::Unknown) && self.escapes(one)
    }
}
