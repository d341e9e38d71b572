//! How long the allocation is that a C pointer leads to.

use std::collections::{HashMap, HashSet};

use acctune_flow::{
    Action, Atom, Callee, HostStep, Inquiry, Mode, Place, ProcedureId, Range, Section, StepKind,
    Target, Value, VariableId,
};
use acctune_source::Symbol;

use super::empty::is_positive;
use super::facts::Facts;

const DEEPEST_DEFINITION: usize = 8;

/// One statement that may write an integer.
struct Definition {
    procedure: ProcedureId,
    offset: usize,
    value: Option<Value>,
    in_loop: bool,
}

/// Every write of each scalar. All members of one name count as one.
pub struct Lengths<'a, 'p> {
    facts: &'a Facts<'p>,
    definitions: HashMap<Result<Place, String>, Vec<Definition>>,
    /// The C variables that are declared with a value, outside all functions.
    initialised: HashSet<VariableId>,
}

fn key(place: &Place) -> Result<Place, String> {
    place.last_member().map_or(Ok(place.clone()), |member| Err(member.into()))
}

impl<'a, 'p> Lengths<'a, 'p> {
    pub fn new(facts: &'a Facts<'p>) -> Self {
        let mut lengths = Self { facts, definitions: HashMap::new(), initialised: HashSet::new() };
        for id in facts.program.ids() {
            lengths.note(id, &facts.program.procedure(id).body, false, false);
        }
        for action in facts.program.outer.iter().flat_map(|(_, step)| &step.actions) {
            if let Action::Write(own) = action {
                lengths.initialised.insert(own.place.variable);
            }
        }
        lengths
    }

    /// It may have a value before any statement gives it one.
    fn has_first_value(&self, place: &Place) -> bool {
        let symbol = &self.facts.program.variable(place.variable).symbol;
        place.members.is_some()
            || self.initialised.contains(&place.variable)
            || symbol.dummy
            || symbol.saved
                && (!symbol.global
                    || self.facts.program.procedures.iter().any(|it| it.language.is_fortran()))
    }

    /// Something may have been allocated by the time that a procedure gets to `offset`. With
    /// `outlives`, what its callers do counts too, and it must not be repeated.
    fn allocates_before(&self, id: ProcedureId, offset: usize, outlives: bool) -> bool {
        let (program, procedure) = (self.facts.program, self.facts.program.procedure(id));
        let mut allocates = false;
        procedure.walk(&mut |step| {
            if step.span.start < offset && !step.actions.is_empty() {
                let effects = self.facts.summaries.of_actions(id, step);
                allocates |=
                    effects.bindings.iter().any(|it| matches!(it.target, Target::Fresh { .. }));
            }
        });
        allocates
            || outlives
                && procedure.callers.iter().any(|&(caller, span)| {
                    let around = program.procedure(caller).steps_around(span);
                    self.allocates_before(
                        caller,
                        around.last().map_or(span.start, |it| it.span.start),
                        true,
                    )
                })
    }

    /// Its procedure may run more than once.
    fn is_repeated(&self, id: ProcedureId, depth: usize) -> bool {
        let procedure = self.facts.program.procedure(id);
        match procedure.callers[..] {
            _ if procedure.called_unseen || depth > DEEPEST_DEFINITION => true,
            [] => false,
            [(caller, span)] => {
                let around = self.facts.program.procedure(caller).steps_around(span);
                around.iter().any(|it| matches!(it.kind, StepKind::Loop { .. }))
                    || self.is_repeated(caller, depth + 1)
            }
            _ => true,
        }
    }

    fn note(&mut self, procedure: ProcedureId, steps: &[HostStep], in_loop: bool, in_branch: bool) {
        let program = self.facts.program;
        for step in steps {
            let in_loop = in_loop || matches!(step.kind, StepKind::Loop { .. });
            let mut add = |place: &Place, value: Option<&Value>| {
                let definition = Definition {
                    procedure,
                    offset: step.span.start,
                    value: value
                        .filter(|_| !in_branch || program.variable(place.variable).scope.is_some())
                        .cloned(),
                    in_loop,
                };
                self.definitions.entry(key(place)).or_default().push(definition);
            };
            if let StepKind::Loop { counter: Some(counter), .. } = &step.kind {
                add(&counter.index, None);
            }
            for (at, action) in step.actions.iter().enumerate() {
                match (action, step.actions.get(at + 1)) {
                    (Action::Write(_), Some(Action::Set(place, value))) => add(place, Some(value)),
                    (Action::Write(reference), _) => add(&reference.place, None),
                    // What a pointer to it writes is not followed.
                    (Action::Point(_, Target::Same(place) | Target::Within(place)), _) => {
                        (0..2).for_each(|_| add(place, None));
                    }
                    (Action::Call(call), _) => {
                        let Callee::Procedure(callee) = call.callee else { continue };
                        let inside = &self.facts.summaries.of_procedure(callee).list;
                        for (&parameter, argument) in
                            program.procedure(callee).parameters.iter().zip(&call.arguments)
                        {
                            if inside
                                .iter()
                                .any(|it| it.mode == Mode::Write && it.place == parameter.into())
                            {
                                argument.references.iter().for_each(|it| add(&it.place, None));
                            }
                        }
                    }
                    _ => {}
                }
            }
            // Where a branch is not taken, a variable keeps the value that it was declared with.
            let in_branch = in_branch || matches!(step.kind, StepKind::If { .. });
            step.lists()
                .into_iter()
                .for_each(|list| self.note(procedure, list, in_loop, in_branch));
        }
    }

    fn of(&self, place: &Place) -> &[Definition] {
        self.definitions.get(&key(place)).map_or(&[], Vec::as_slice)
    }

    /// Some statement may write it.
    pub fn is_written(&self, place: &Place) -> bool {
        !self.of(place).is_empty()
    }

    /// The value with each variable that only ever gets one value replaced by that.
    pub fn plain(&self, value: &Value) -> Option<Value> {
        self.replaced(value, 0)
    }

    fn replaced(&self, value: &Value, depth: usize) -> Option<Value> {
        (depth < DEEPEST_DEFINITION).then_some(())?;
        value.substituted(&mut |atom| {
            let known = match atom {
                Atom::Variable(place) => self.only_value(place, depth),
                Atom::Inquiry(Inquiry::Size, place, None) => {
                    self.allocated(place, depth + 1).map(|it| it.1)
                }
                _ => None,
            };
            known.or_else(|| Some(atom.clone().into()))
        })
    }

    fn only_value(&self, place: &Place, depth: usize) -> Option<Value> {
        let program = self.facts.program;
        let variable = program.variable(place.variable);
        let is_parameter = variable.symbol.dummy && place.members.is_none();
        let value = match self.of(place) {
            _ if program.doubts.loose.contains(place) => return None,
            [only] if !self.has_first_value(place) && !only.in_loop => {
                (!variable.is_static() || !self.is_repeated(only.procedure, 0)).then_some(())?;
                self.replaced(only.value.as_ref()?, depth + 1)?
            }
            [] if is_parameter => {
                let owner = program.procedure(variable.owner?);
                let position = owner.parameters.iter().position(|&it| it == place.variable)?;
                let mut given = owner.callers.iter().map(|&(caller, span)| {
                    let around = program.procedure(caller).steps_around(span);
                    let call = around
                        .iter()
                        .flat_map(|step| step.calls())
                        .find(|call| call.span == span)?;
                    self.replaced(call.arguments.get(position)?.value.as_ref()?, depth + 1)
                });
                let first = given.next().filter(|_| !owner.called_unseen)??;
                given.all(|other| other.as_ref() == Some(&first)).then_some(first)?
            }
            _ => return None,
        };
        self.is_settled(&value).then_some(value)
    }

    /// Its variables are written in one procedure, outside loops and before that allocates anything.
    fn is_settled(&self, value: &Value) -> bool {
        let program = self.facts.program;
        !value.mentions(&mut |place| {
            let all = self.of(place);
            let (Some(first), Some(last)) = (all.first(), all.last()) else {
                return program.doubts.loose.contains(place);
            };
            let outlives = place.members.is_some() || program.variable(place.variable).is_static();
            program.doubts.loose.contains(place)
                || all.iter().any(|it| it.in_loop || it.procedure != first.procedure)
                || outlives && self.is_repeated(first.procedure, 0)
                || (all.len() > 1 || self.has_first_value(place))
                    && self.allocates_before(first.procedure, last.offset, outlives)
        })
    }

    /// The place only ever leads to the start of an array or allocation.
    pub fn is_start(&self, place: &Place) -> bool {
        let aliases = &self.facts.aliases;
        aliases
            .origins(place)
            .iter()
            .flat_map(|it| aliases.bindings(it))
            .all(|it| !matches!(it.target, Target::Within(_)))
    }

    /// The one length of all that a pointer may lead to: each way that it is written, and as
    /// [`Self::plain`] gives it.
    pub fn length(&self, pointer: &Place) -> Option<(Vec<Value>, Value)> {
        self.allocated(pointer, 0)
    }

    fn allocated(&self, pointer: &Place, depth: usize) -> Option<(Vec<Value>, Value)> {
        let (program, aliases) = (self.facts.program, &self.facts.aliases);
        let rank = program.symbol(pointer)?.rank;
        let mut written = Vec::new();
        for origin in aliases.origins(pointer) {
            let (variable, symbol) = (program.variable(origin.variable), program.symbol(&origin)?);
            let is_parameter = symbol.dummy && origin.members.is_none();
            let owner = variable.owner.map(|it| program.procedure(it)).filter(|_| is_parameter);
            let is_open = owner.is_some_and(|it| it.called_unseen || it.callers.is_empty());
            let is_holder = symbol.rank == rank + 1 && symbol.pointer || symbol.rank == 0;
            (!is_open && (symbol.rank == rank || is_holder)).then_some(())?;
            if !symbol.pointer && !symbol.allocatable && !symbol.reference && !is_parameter {
                let declared = variable.shape.0.first().filter(|_| origin.members.is_none());
                written.push(declared.and_then(Range::length)?);
            }
            for binding in aliases.bindings(&origin) {
                match &binding.target {
                    Target::Same(_) | Target::Null => {}
                    Target::Fresh { shape, .. } => written.push(shape.0.first()?.length()?),
                    _ => return None,
                }
            }
        }
        let plain = self.replaced(written.first()?, depth).filter(|it| self.is_settled(it))?;
        written
            .iter()
            .all(|it| self.replaced(it, depth).as_ref() == Some(&plain))
            .then_some((written, plain))
    }

    /// A Fortran assignment to a whole allocatable, which has a value of this shape, keeps it in place.
    pub fn keeps_shape(&self, array: &Place, shape: &Section) -> bool {
        let Some([(atoms, 1)]) = shape.0.first().and_then(|it| it.first.as_ref()).map(Value::terms)
        else {
            return false;
        };
        let [Atom::Inquiry(_, source, _)] = &atoms[..] else { return false };
        let shapes = self.shapes(array).zip(self.shapes(source));
        shapes.is_some_and(|(own, other)| {
            !own.is_empty() && !other.is_empty() && own.iter().chain(&other).all(|it| *it == own[0])
        })
    }

    /// A Fortran array is not known to have an element.
    pub fn may_be_empty(&self, array: &Place) -> bool {
        let has_elements = |all: Vec<Vec<Value>>| {
            !all.is_empty() && all.iter().flatten().all(|it| is_positive(self.facts, it))
        };
        !self.facts.symbol(array).is_some_and(Symbol::surely_has_elements)
            && !self.shapes(array).is_some_and(has_elements)
    }

    /// The lengths of the dimensions in each `allocate` or declaration of an array.
    fn shapes(&self, array: &Place) -> Option<Vec<Vec<Value>>> {
        let (program, aliases) = (self.facts.program, &self.facts.aliases);
        let mut shapes = Vec::new();
        for origin in aliases.origins(array) {
            let symbol = program.symbol(&origin)?;
            if !symbol.allocatable && !symbol.pointer {
                shapes.push(&program.variable(origin.variable).shape);
            }
            for binding in aliases.bindings(&origin) {
                match &binding.target {
                    Target::Fresh { shape, sure: true } => shapes.push(shape),
                    Target::Fresh { shape, sure: false } if !shape.0.is_empty() => {}
                    Target::Same(_) => {}
                    _ => return None,
                }
            }
        }
        let length = |range: &Range| self.plain(&range.length()?).filter(|it| self.is_settled(it));
        shapes
            .iter()
            .map(|shape| {
                shape.0.iter().map(length).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
            })
            .collect()
    }
}
