//! The procedures and variables of all files together.

use std::collections::BTreeSet;
use std::sync::Arc;

use acctune_source::host::Home;
use acctune_source::{Function, Language, Span, Symbol};
use foldhash::{HashMap, HashSet};

use crate::doubts::Doubts;
use crate::place::{Location, Place, ProcedureId, VariableId};
use crate::section::Section;
use crate::step::{Callee, HostStep, StepKind};
use crate::value::{Atom, Value};

/// Made by [`read`](crate::read). It keeps nothing of the files but spans.
#[derive(Debug, Default)]
pub struct Program {
    pub procedures: Vec<Procedure>,
    pub variables: Vec<Variable>,
    /// What stands outside all procedures, with its file: `declare`, and C's initialisers.
    pub outer: Vec<(usize, HostStep)>,
    pub doubts: Doubts,
    /// Some subscript or size is computed in a wider type than `int`.
    pub widens: bool,
    /// The factors of arrays' lengths, which are taken not to be negative.
    pub(crate) sizes: HashSet<Place>,
    pub(crate) members: HashMap<Place, Arc<Symbol>>,
    /// The first member of each name, for those that no statement names on their variable.
    pub(crate) fields: HashMap<String, Arc<Symbol>>,
    /// For the name of each C++ variable outside all functions, the namespaces and classes around it.
    pub(crate) namespaces: HashMap<String, String>,
    /// For each file, the members of the C structures and C++ classes that it has in sight.
    pub(crate) declared_members: Vec<HashSet<String>>,
}

#[derive(Debug)]
pub struct Procedure {
    pub file: usize,
    pub language: Language,
    pub function: Function,
    /// The first of a C++ method is `this`.
    pub parameters: Vec<VariableId>,
    pub result: Option<VariableId>,
    pub body: Vec<HostStep>,
    /// Every variable that it names, with its name here.
    pub names: Vec<(VariableId, String)>,
    /// The procedure and the span of each call of it.
    pub callers: Vec<(ProcedureId, Span)>,
    /// It may also be called in ways that are not followed, as through a pointer.
    pub called_unseen: bool,
    /// It or a procedure that it calls has a directive.
    pub has_directives: bool,
    /// It or a procedure that it calls has a compute region.
    pub has_regions: bool,
    /// Why its steps do not tell all that it does. A call of it is like one that is out of sight.
    pub obscure: Option<(Span, &'static str)>,
    /// Each stretch of it that is not compiled now, with the words in it.
    pub dormant: Vec<(Span, Vec<String>)>,
    /// Each group in it from `#if` to `#endif`.
    pub groups: Vec<Span>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub symbol: Arc<Symbol>,
    pub home: Home,
    /// The procedure that declares it.
    pub owner: Option<ProcedureId>,
    /// For one that a C block declares, from the declaration to the block's end.
    pub scope: Option<Span>,
    /// Its bounds as declared, where its own procedure names it.
    pub shape: Section,
}

impl Variable {
    /// It keeps its value between calls.
    pub fn is_static(&self) -> bool {
        self.owner.is_none() || self.symbol.saved
    }
}

impl Procedure {
    pub fn at(&self, span: Span) -> Location {
        Location { file: self.file, span }
    }

    pub fn is_main(&self) -> bool {
        self.function.is_program || !self.language.is_fortran() && self.function.name == "main"
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a HostStep)) {
        self.body.iter().for_each(|step| step.walk(visit));
    }

    /// The steps that hold `span`, outermost first.
    pub fn steps_around(&self, span: Span) -> Vec<&HostStep> {
        let holds = |step: &&HostStep| step.span.contains(span);
        let outermost = self.body.iter().find(holds);
        std::iter::successors(outermost, |step| step.lists().into_iter().flatten().find(holds))
            .collect()
    }
}

impl Program {
    pub fn procedure(&self, id: ProcedureId) -> &Procedure {
        &self.procedures[id.0]
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.0]
    }

    pub fn ids(&self) -> impl Iterator<Item = ProcedureId> + use<> {
        (0..self.procedures.len()).map(ProcedureId)
    }

    /// `None` for a member whose type is out of sight.
    pub fn symbol(&self, place: &Place) -> Option<&Symbol> {
        match place.last_member() {
            None => Some(&self.variable(place.variable).symbol),
            Some(last) => self.members.get(place).or(self.fields.get(last)).map(|found| &**found),
        }
    }

    /// What C++ writes before a global variable's name, as in `sim::grid`.
    pub fn namespace(&self, id: VariableId) -> Option<&str> {
        let own =
            Some(self.variable(id)).filter(|it| matches!(it.home, Home::File | Home::Global))?;
        self.namespaces.get(&own.name).map(String::as_str).filter(|it| !it.is_empty())
    }

    /// A C or C++ file sees the definition of a structure with this member.
    pub fn declares_member(&self, file: usize, member: &str) -> bool {
        self.declared_members[file].contains(member)
    }

    /// The members that any statement names.
    pub fn members(&self) -> impl Iterator<Item = &Place> {
        self.members.keys()
    }

    /// As a message would name it: `grid%u`, `grid.u`.
    pub fn name(&self, place: &Place, language: Language) -> String {
        let root = &self.variable(place.variable).name;
        match &place.members {
            None => root.clone(),
            Some(members) if language.is_fortran() => format!("{root}.{members}").replace('.', "%"),
            Some(members) if root == "this" => members.to_string(),
            Some(members) => format!("{root}.{members}"),
        }
    }

    /// `value` with the present values of named constants and macros.
    pub fn folded(&self, value: &Value) -> Option<Value> {
        if !value.mentions(&mut |place| self.symbol(place).is_some_and(|it| it.value.is_some())) {
            return Some(value.clone());
        }
        value.substituted(&mut |atom| {
            let known = match atom {
                Atom::Variable(place) => self.symbol(place).and_then(|symbol| symbol.value),
                _ => None,
            };
            Some(known.map_or_else(|| atom.clone().into(), Value::from))
        })
    }

    /// It cannot be negative, whatever sizes the program is given or built for.
    pub fn is_natural(&self, value: &Value) -> bool {
        value.is_natural(&|place| {
            self.sizes.contains(place)
                || self.symbol(place).and_then(|symbol| symbol.value).is_some_and(|n| n >= 0)
        })
    }

    /// The step or one inside it is a directive, or calls a procedure that has one.
    pub fn has_directives(&self, step: &HostStep) -> bool {
        self.reaches(step, |step| step.operation().is_some(), |callee| callee.has_directives)
    }

    /// The same for compute regions.
    pub fn has_regions(&self, step: &HostStep) -> bool {
        self.reaches(step, HostStep::is_region, |callee| callee.has_regions)
    }

    fn reaches(
        &self,
        step: &HostStep,
        is_it: fn(&HostStep) -> bool,
        has: fn(&Procedure) -> bool,
    ) -> bool {
        is_it(step)
            || self.callees(step).any(|id| has(self.procedure(id)))
            || !matches!(step.kind, StepKind::Simple)
                && step.lists().into_iter().flatten().any(|inner| self.reaches(inner, is_it, has))
    }

    /// The procedures in sight that the step itself calls.
    pub fn callees<'a>(&self, step: &'a HostStep) -> impl Iterator<Item = ProcedureId> + use<'a> {
        step.calls().filter_map(|call| match call.callee {
            Callee::Procedure(id) => Some(id),
            _ => None,
        })
    }

    /// These procedures, and all that their calls lead to.
    pub fn with_callees(&self, mut pending: Vec<ProcedureId>) -> BTreeSet<ProcedureId> {
        let mut found = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                self.procedure(id).walk(&mut |step| pending.extend(self.callees(step)));
            }
        }
        found
    }
}
