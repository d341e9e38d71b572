//! Which names may stand for the same storage, anywhere in the program.
//!
//! The order of statements does not count, and all members of one name count as one.

use std::collections::{BTreeSet, HashMap, HashSet};

use acctune_source::TypeClass;
use acctune_source::host::Home;

use crate::effect::Binding;
use crate::place::{Place, ProcedureId, VariableId};
use crate::program::Program;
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
}

fn cell(place: &Place) -> Object {
    place.last_member().map_or(Object::Variable(place.variable), |it| Object::Member(it.into()))
}

impl<'p> Aliases<'p> {
    pub fn new(summaries: &Summaries<'p>) -> Self {
        let program = summaries.program;
        let mut aliases = Self { program, bindings: HashMap::new(), escaped: BTreeSet::new() };
        let mut handed: Vec<Place> = Vec::new();
        for (file, step) in &program.outer {
            summaries.of_outer(*file, step).bindings.into_iter().for_each(|it| aliases.add(it));
        }
        for id in program.ids() {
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

    fn add(&mut self, binding: Binding) {
        self.bindings.entry(cell(&binding.pointer)).or_default().push(binding);
    }

    /// Sets the parameters of a call, or adds to `handed` what code out of sight may keep.
    fn pass(&mut self, caller: ProcedureId, call: &Call, handed: &mut Vec<Place>) {
        let (program, caller) = (self.program, self.program.procedure(caller));
        match call.callee {
            Callee::Procedure(callee) => {
                for (&parameter, argument) in
                    program.procedure(callee).parameters.iter().zip(&call.arguments)
                {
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
        let mut seen = HashSet::from([cell(place)]);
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
            if is_set_unseen
                && (symbol.pointer || symbol.reference && !is_parameter)
                && !symbol.restrict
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
