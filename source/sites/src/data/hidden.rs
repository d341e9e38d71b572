//! What may happen over a stretch that its steps do not show. All that change where data lives, or
//! when regions run, ask here.

use acctune_flow::{
    Action, Callee, Effect, Effects, Location, Mode, Object, Place, Procedure, ProcedureId,
    StepKind, Target, Variable, VariableId, is_foreign,
};
use acctune_source::host::Jump;
use acctune_source::{Language, Span, Symbol, TypeClass};

use super::bounds;
use super::facts::{Facts, Obstacle, is_object};
use super::group::Group;
use super::stretch::Stretch;

/// What stands against any change, whichever arrays it concerns.
pub fn general(facts: &Facts, stretch: &Stretch, effects: &Effects) -> Option<Obstacle> {
    let program = facts.program;
    let runs = |at: &&Location| {
        let holds = |own: Location| own.file == at.file && own.span.overlaps(at.span);
        let whole =
            |&id: &ProcedureId| program.procedure(id).at(program.procedure(id).function.span);
        holds(stretch.at) || stretch.reached.iter().map(whole).any(holds)
    };
    let unread = program.doubts.unread.iter().find(runs).copied();
    if let Some(at) = unread.or_else(|| facts.hidden_jump(stretch.procedure)) {
        return Some(Obstacle::new(at, "a statement is not understood"));
    }
    if let Some((at, _)) = facts.stray.filter(|it| !it.1 || effects.unseen.is_some()) {
        return Some(Obstacle::new(at, "a directive runs where it cannot be followed"));
    }
    let launches = |id: &&ProcedureId| program.procedure(**id).has_directives;
    if let Some(&id) =
        facts.implicit.iter().filter(launches).find(|&&it| may_run(facts, stretch, it))
    {
        let own = program.procedure(id);
        let why =
            format!("`{}` has directives, and runs where no statement calls it", own.function.name);
        return Some(Obstacle::new(own.at(own.function.span), why));
    }
    if let Some(obstacle) = bounds::obstacle(facts, stretch, effects) {
        return Some(obstacle);
    }
    let catches =
        |it: &Procedure| it.has_regions && it.obscure.is_some() && !it.language.is_fortran();
    let mut thrown = effects.unseen;
    stretch.walk(facts, &mut |id, step| {
        let text = facts.file(id).slice(step.span);
        let throws = match step.kind {
            StepKind::Jump(Jump::Stop) => text.starts_with(b"throw"),
            _ => !step.actions.is_empty() && text.windows(4).any(|it| it == b".at("),
        };
        thrown = thrown.or(throws.then(|| program.procedure(id).at(step.span)));
    });
    let is_caught = program.procedures.iter().any(catches);
    thrown.filter(|_| is_caught).map(|at| Obstacle::new(at, "an exception may leave it"))
}

/// A constructor or a destructor.
fn is_special(procedure: &Procedure) -> bool {
    procedure.function.module.as_ref() == Some(&procedure.function.name)
}

/// The variables that come to life and die while the stretch runs.
fn inner<'p>(
    facts: &Facts<'p>,
    stretch: &Stretch,
) -> impl Iterator<Item = (VariableId, &'p Variable)> {
    let (id, span) = (stretch.procedure, stretch.at.span);
    let procedures: Vec<ProcedureId> = stretch.reached.iter().copied().chain([id]).collect();
    let program = facts.program;
    let owned = procedures.into_iter().flat_map(move |owner| {
        let names = program.procedure(owner).names.iter().map(|it| (it.0, program.variable(it.0)));
        names.filter(move |(_, it)| it.owner == Some(owner))
    });
    owned.filter(move |(_, it)| {
        it.owner != Some(id) || it.scope.is_some_and(|it| span.range().contains(&it.start))
    })
}

/// The stretch has objects, without which this implicit procedure does not run.
fn may_run(facts: &Facts, stretch: &Stretch, id: ProcedureId) -> bool {
    let (program, own) = (facts.program, facts.program.procedure(id));
    let is_made = |it: &Symbol| {
        let may_hold =
            it.class == TypeClass::Derived || it.class == TypeClass::Unknown && it.declared;
        may_hold && (own.language.is_fortran() || !it.pointer && !it.reference)
    };
    let mut found = inner(facts, stretch).any(|(_, it)| is_made(&it.symbol));
    let is_whole = |place: &Place| program.symbol(place).is_none_or(is_object);
    stretch.walk(facts, &mut |_, step| {
        found |= step.actions.iter().any(|action| match action {
            Action::Read(it) | Action::Write(it) => !is_special(own) && is_whole(&it.place),
            Action::Free(place) | Action::Point(place, Target::Fresh { .. }) => is_whole(place),
            Action::Call(call) => match call.callee {
                Callee::Procedure(callee) => is_special(program.procedure(callee)),
                callee => callee == Callee::Unseen,
            },
            _ => false,
        })
    });
    found
}

pub struct Hidden<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub stretch: &'a Stretch<'p>,
    pub group: &'a Group,
}

impl Hidden<'_, '_> {
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.lost()
            .or_else(|| self.in_declarations())
            .or_else(|| self.in_implicit_code())
            .or_else(|| self.moved_unseen())
            .or_else(|| self.in_foreign_objects())
            .or_else(|| {
                self.stretch
                    .bodies(self.facts)
                    .into_iter()
                    .find_map(|(id, _)| self.in_procedure(id))
            })
    }

    fn is_hit(&self, place: &Place) -> bool {
        self.group.is_hit(self.facts, place)
    }

    fn lost(&self) -> Option<Obstacle> {
        let (facts, group) = (self.facts, self.group);
        let origins: Vec<Place> =
            group.places.iter().flat_map(|it| facts.aliases.origins(it)).collect();
        let concerns = |place: &Place| {
            let is_known = |it: &&Object| **it != Object::Unknown;
            let objects = facts.objects(place);
            origins.iter().any(|it| place.contains(it))
                || objects
                    .iter()
                    .filter(is_known)
                    .any(|it| group.objects.contains(it) || group.owners.contains(it))
        };
        let (place, at) = facts.program.doubts.lost.iter().find(|it| concerns(&it.0))?;
        let name = facts.name(place, self.stretch.procedure);
        Some(Obstacle::new(*at, format!("`{name}` is used in a way that cannot be followed")))
    }

    fn in_declarations(&self) -> Option<Obstacle> {
        let runs =
            |id: &ProcedureId| *id == self.stretch.procedure || self.stretch.reached.contains(id);
        let procedure = self.facts.program.procedure(declarers(self.facts, self.group).find(runs)?);
        Some(Obstacle::new(
            procedure.at(procedure.function.span),
            "the declared bounds of an array depend on it",
        ))
    }

    fn in_implicit_code(&self) -> Option<Obstacle> {
        let (facts, program) = (self.facts, self.facts.program);
        facts.implicit.iter().find_map(|&id| {
            let (procedure, effects) = (program.procedure(id), facts.summaries.of_procedure(id));
            let is_given = |place: &Place| procedure.parameters.contains(&place.variable);
            let whole = procedure.at(procedure.function.span);
            let used: Vec<&Effect> =
                effects.list.iter().filter(|it| self.is_hit(&it.place)).collect();
            let set = effects
                .bindings
                .iter()
                .find(|it| !is_special(procedure) && self.is_hit(&it.pointer));
            // A number that it changes may be a subscript or a length.
            let counts = effects.changes.iter().any(|it| {
                !is_given(it) && program.symbol(it).is_some_and(|it| it.class == TypeClass::Integer)
            });
            let perhaps = used.first().map(|it| it.at).or(set.map(|it| it.at));
            let perhaps = perhaps
                .or(effects.unseen.filter(|_| self.group.is_exposed))
                .or(counts.then_some(whole));
            let at = used.iter().find(|it| !is_given(&it.place)).map(|it| it.at);
            let at = at.or_else(|| perhaps.filter(|_| may_run(facts, self.stretch, id)))?;
            let name = &procedure.function.name;
            Some(Obstacle::new(
                at,
                format!("`{name}` may use it, and runs where no statement calls it"),
            ))
        })
    }

    /// A call that is not followed may lead to a procedure that gives it other storage.
    fn moved_unseen(&self) -> Option<Obstacle> {
        let (facts, program, group) = (self.facts, self.facts.program, self.group);
        facts
            .effects(self.stretch.procedure, self.stretch.steps)
            .unseen
            .filter(|_| group.is_exposed)?;
        let can_move = group
            .places
            .iter()
            .any(|it| facts.symbol(it).is_none_or(|it| it.pointer || it.allocatable));
        let runs_unseen = |id: &ProcedureId| {
            let own = program.procedure(*id);
            own.called_unseen || own.obscure.is_some() && self.stretch.reached.contains(id)
        };
        program.ids().filter(|_| can_move).filter(runs_unseen).find_map(|id| {
            let procedure = program.procedure(id);
            let effects = facts.effects(id, &procedure.body);
            let is_given = |it: &Place| procedure.parameters.contains(&it.variable);
            let is_callers = |it: &Place| {
                let own = &program.variable(it.variable).symbol;
                is_given(it)
                    && (procedure.language.is_fortran()
                        || own.reference
                        || own.rank > 1
                        || it.members.is_some())
            };
            let outlives = |it: &Place| {
                let variable = program.variable(it.variable);
                (variable.owner != Some(id) || it.members.is_some())
                    && facts.overlaps(it, &group.objects)
            };
            let set =
                effects.bindings.iter().find(|it| is_callers(&it.pointer) || outlives(&it.pointer));
            let freed = effects.list.iter().find(|it| {
                it.mode == Mode::Reshape && (is_given(&it.place) || outlives(&it.place))
            });
            let at = set.map(|it| it.at).or(freed.map(|it| it.at))?;
            let name = &procedure.function.name;
            Some(Obstacle::new(
                at,
                format!("a call that cannot be followed may lead to `{name}`, which may move it"),
            ))
        })
    }

    /// An object of a class that is out of sight may use what it can reach when it dies.
    fn in_foreign_objects(&self) -> Option<Obstacle> {
        let (facts, program) = (self.facts, self.facts.program);
        let reaches = |(id, it): &(VariableId, &Variable)| {
            let owner = it.owner.map(|it| program.procedure(it));
            owner.is_some_and(|it| it.language == Language::Cpp)
                && it.symbol.declared
                && !it.symbol.dummy
                && !it.symbol.reference
                && is_foreign(&it.symbol)
                && facts.objects(&(*id).into()).contains(&Object::Unknown)
        };
        let (_, object) =
            inner(facts, self.stretch).filter(|_| self.group.is_exposed).find(reaches)?;
        let at = program.procedure(object.owner?).at(object.scope.unwrap_or_default());
        Some(Obstacle::new(at, format!("`{}` may use it when it is destroyed", object.name)))
    }

    /// Code that another build would compile, and what a procedure that is not understood leads to.
    fn in_procedure(&self, id: ProcedureId) -> Option<Obstacle> {
        let (facts, program, stretch) = (self.facts, self.facts.program, self.stretch);
        let procedure = program.procedure(id);
        let is_inside = |span: &Span| id != stretch.procedure || stretch.at.span.overlaps(*span);
        let dormant = procedure.dormant.iter().filter(|(span, _)| is_inside(span));
        if let Some((span, _)) = dormant.into_iter().find(|(_, words)| self.may_use(id, words)) {
            return Some(Obstacle::new(
                procedure.at(*span),
                "code that another build would compile may use it",
            ));
        }
        let (span, why) = procedure.obscure.filter(|_| !self.group.is_exposed)?;
        let names_it = |it: ProcedureId| {
            let names = program.procedure(it).names.iter().map(|it| it.0);
            names
                .filter(|&own| program.variable(own).owner != Some(it))
                .any(|own| self.is_hit(&own.into()))
        };
        let why = format!("`{}` cannot be followed: {why}", procedure.function.name);
        facts
            .reached(&procedure.body)
            .into_iter()
            .any(names_it)
            .then(|| Obstacle::new(procedure.at(span), why))
    }

    /// Text of a procedure with these sorted words may use the group, or leave the stretch.
    fn may_use(&self, id: ProcedureId, words: &[String]) -> bool {
        let (facts, program) = (self.facts, self.facts.program);
        let is_word = |name: &str| words.binary_search_by(|word| word.as_str().cmp(name)).is_ok();
        let is_named =
            |it: &Place| is_word(it.last_member().unwrap_or(&program.variable(it.variable).name));
        let is_shared = |it: &Effect| {
            !program.variable(it.place.variable).symbol.dummy && self.is_hit(&it.place)
        };
        let uses_it = |callee| {
            let effects = facts.summaries.of_procedure(callee);
            effects.list.iter().any(is_shared) || effects.unseen.is_some() && self.group.is_exposed
        };
        self.group.places.iter().any(is_named)
            || program
                .procedure(id)
                .names
                .iter()
                .any(|(own, name)| is_word(name) && self.is_hit(&(*own).into()))
            || program
                .ids()
                .filter(|&it| is_word(&program.procedure(it).function.name))
                .any(uses_it)
            || id == self.stretch.procedure && ["return", "goto", "throw"].into_iter().any(is_word)
    }
}

/// The procedures whose declarations may read the group.
pub fn declarers<'a>(facts: &'a Facts, group: &'a Group) -> impl Iterator<Item = ProcedureId> + 'a {
    let program = facts.program;
    let reads = move |name: &String| {
        let meant = program.ids().filter(|&it| program.procedure(it).function.name == *name);
        let mut effects = meant.map(|it| facts.summaries.of_procedure(it)).peekable();
        let is_unseen = effects.peek().is_none_or(|it| it.unseen.is_some());
        is_unseen && group.is_exposed
            || effects.flat_map(|it| &it.list).any(|it| group.is_hit(facts, &it.place))
    };
    let read = program.doubts.in_bounds.iter().filter(|it| group.is_hit(facts, &it.1));
    let called = program.doubts.called_in_bounds.iter().filter(move |it| reads(&it.1));
    read.map(|it| it.0).chain(called.map(|it| it.0))
}
