//! Takes a walk through branches, loops, calls and constructs.

use std::hash::{DefaultHasher, Hash, Hasher};

use acctune_source::{DirectiveKind, Span, TypeClass};

use super::device::Applying;
use super::path::{Branch, Mark, Path};
use super::state::{Aim, Pass, Presence, State};
use super::walker::{Walker, passed};
use crate::effect::Side;
use crate::follow::{Analysis, Frame, Visit};
use crate::place::{Place, ProcedureId, VariableId};
use crate::step::{Action, HostStep, Operation, Reference, StepKind};

/// It only reads and writes, as do all the steps inside it.
fn is_plain(step: &HostStep) -> bool {
    let is_access =
        |it: &Action| matches!(it, Action::Read(_) | Action::Write(_) | Action::Set(..));
    step.operation().is_none()
        && step.actions.iter().all(is_access)
        && step.lists().into_iter().flatten().all(is_plain)
}

impl<'p> Walker<'_, 'p> {
    /// A procedure's own arrays start out on the host only, and with `is_main` so do the global ones.
    pub fn start(&mut self, id: ProcedureId, state: &mut State, is_main: bool) {
        let (program, procedure) = (self.program, self.program.procedure(id));
        self.visited[id.0] = true;
        let own = procedure.names.iter().map(|&(variable, _)| variable);
        let own = own.filter(|&it| {
            program.variable(it).owner == Some(id) && (is_main || !program.variable(it).is_static())
        });
        let all = (0..if is_main { program.variables.len() } else { 0 }).map(VariableId);
        for variable in own.chain(all.filter(|&it| program.variable(it).owner.is_none())) {
            let symbol = &program.variable(variable).symbol;
            let has_storage =
                !(symbol.dummy || symbol.pointer || symbol.allocatable || symbol.reference)
                    && symbol.class != TypeClass::Unknown
                    && procedure.result != Some(variable)
                    && !procedure.parameters.contains(&variable);
            if has_storage && self.survey.is_shared(variable) && self.survey.is_undeclared(variable)
            {
                let here =
                    symbol.declaration.filter(|_| program.variable(variable).owner == Some(id));
                let start = procedure.function.span.start;
                let at = procedure.at(here.unwrap_or(Span::new(start, start + 1)));
                let (tick, path) = (self.tick(), state.path.clone());
                let mark = Mark { tick, at, procedure: id, path, is_optional: false };
                state.mappings.set(&variable.into(), mark, Presence::Absent.into());
            }
        }
    }

    /// The outcome of a test whose variables the step reads.
    fn outcome(
        &self,
        visit: &Visit,
        state: &State,
        condition: u64,
        taken: bool,
        fork: u64,
    ) -> Branch {
        let references = visit.step.actions.iter().filter_map(|action| match action {
            Action::Read(reference) => Some(reference),
            _ => None,
        });
        let read = references.clone().map(|reference| &reference.place);
        let is_inside = |own: &Reference| {
            references.clone().any(|it| it.span != own.span && it.span.contains(own.span))
        };
        let is_subscript =
            |place: &&Place| references.clone().filter(|it| it.place == **place).all(is_inside);
        let storage = |place| visit.frame.resolve(self.program, place).0;
        let is_constant = |place: &Place| {
            let mut given = (visit.frame, place);
            while let Some((caller, argument)) = passed(self.program, given.0, given.1) {
                let Some(first) = argument.references.first() else { return true };
                given = (caller, &first.place);
            }
            self.program.symbol(given.1).is_some_and(|symbol| symbol.constant)
        };
        // A local flag is mostly set from an optional argument that chooses between host and device.
        let is_switch = |place: &Place| {
            let variable = self.program.variable(place.variable);
            variable.owner == Some(visit.frame.procedure)
                && variable.symbol.class == TypeClass::Logical
                && !variable.symbol.dummy
                && !variable.is_static()
        };
        // Without variables it asks what `present` or `allocated` says.
        let is_decided = read.clone().any(|place| is_constant(place) || is_switch(place))
            || read.clone().next().is_none();
        Branch {
            fork,
            condition,
            taken,
            is_clause: false,
            is_refused: read.clone().any(|place| self.unported.is_refused(place))
                || matches!(&visit.step.kind, StepKind::If { asks, .. } if taken && self.unported.refuses(asks)),
            subscripts: read.clone().filter(is_subscript).map(storage).collect(),
            reads: read.map(storage).collect(),
            confined_to: is_decided.then_some(visit.frame.procedure),
            outer: state.path.clone(),
        }
    }

    /// Runs `apply` as under an `if` statement, where the directive has an `if` clause.
    fn directive(
        &mut self,
        visit: &Visit<'_, 'p>,
        state: &mut State,
        operation: &'p Operation,
        apply: impl FnOnce(&mut Self, Applying<'_, 'p>, &mut State),
    ) {
        let outer = state.path.clone();
        if operation.conditional && self.decide(visit.frame, state, &operation.asks).is_none() {
            let clause = operation.directive.as_ref().and_then(|directive| directive.clause("if"));
            let text = clause.and_then(|clause| clause.argument.as_deref()).unwrap_or_default();
            let mut hasher = DefaultHasher::new();
            text.bytes().filter(|byte| *byte != b' ').for_each(|byte| byte.hash(&mut hasher));
            let fork = self.tick();
            let mut branch = self.outcome(visit, state, hasher.finish(), true, fork);
            let is_tested =
                |reference: &&Reference| clause.is_some_and(|it| it.span.contains(reference.span));
            let reads = visit.step.actions.iter().filter_map(|action| match action {
                Action::Read(reference) => Some(reference),
                _ => None,
            });
            branch.reads = reads
                .filter(is_tested)
                .map(|it| visit.frame.resolve(self.program, &it.place).0)
                .collect();
            branch.confined_to = Some(visit.frame.procedure);
            branch.is_clause = true;
            state.path = Path::from(branch);
        }
        let queue = self.queue_of(visit, operation);
        apply(self, Applying { visit, operation, queue: queue.as_ref() }, state);
        state.path = outer;
    }

    fn begin_pass(&mut self, visit: &Visit, state: &mut State, index: Option<&Place>) {
        let earlier = state.loops.iter().position(|pass| pass.at == visit.at);
        let began = self.tick();
        let entered = earlier.map_or(began, |at| state.loops[at].entered);
        state.loops.truncate(earlier.unwrap_or(usize::MAX));
        let index = index.map(|index| visit.frame.resolve(self.program, index).0);
        self.changed.extend(index.clone().map(|index| (index, began)));
        state.loops.push(Pass { at: visit.at, index, entered, began });
    }
}

impl<'p> Analysis<'p> for Walker<'_, 'p> {
    type State = State;

    /// The second pass shows what one iteration leaves for the next.
    const MOST_PASSES: usize = 1;

    fn join(&self, state: &mut State, other: &State) {
        state.join(other);
    }

    fn enter(&mut self, visit: &Visit<'_, 'p>, state: &mut State) -> bool {
        if state.is_over {
            return false;
        }
        let step = visit.step;
        self.fuel = self.fuel.saturating_sub(1);
        if matches!(step.kind, StepKind::Construct(..)) {
            self.opened.remove(&std::ptr::from_ref(step));
        }
        match &step.kind {
            StepKind::Loop { .. } if is_plain(step) => {
                self.plain_loop(visit, state);
                return false;
            }
            StepKind::Loop { counter, .. } => {
                self.begin_pass(visit, state, counter.as_ref().map(|counter| &counter.index));
            }
            StepKind::If { asks, .. } => {
                let fork = (self.tick(), self.decide(visit.frame, state, asks));
                self.forks.insert(step, fork);
            }
            _ => {}
        }
        self.actions(visit, state);
        let Some(operation) = step.operation() else { return true };
        if self.decide(visit.frame, state, &operation.asks) == Some(false) {
            // A region's statements then run on the host.
            return true;
        }
        self.directive(visit, state, operation, |this, own, state| {
            this.wait(visit, state, operation);
            match operation.kind {
                _ if operation.is_region() => this.region(own, state),
                DirectiveKind::Loop | DirectiveKind::Cache => {}
                DirectiveKind::Set | DirectiveKind::Init | DirectiveKind::Shutdown => {
                    state.pending.clear();
                    state.waited = this.tick();
                }
                _ => {
                    let opened = this.open(own, state);
                    this.opened.insert(step, opened);
                }
            }
        });
        !operation.is_region()
    }

    fn branch(&mut self, visit: &Visit<'_, 'p>, taken: bool, state: &mut State) {
        if let StepKind::If { condition, .. } = visit.step.kind {
            match self.forks[&std::ptr::from_ref(visit.step)] {
                (_, Some(holds)) => state.is_over |= holds != taken,
                (fork, None) => {
                    state.path = self.outcome(visit, state, condition, taken, fork).into()
                }
            }
        }
    }

    fn leave(&mut self, visit: &Visit<'_, 'p>, state: &mut State) {
        match &visit.step.kind {
            StepKind::Loop { .. } => {
                let own = state.loops.iter().position(|pass| pass.at == visit.at);
                let tick = self.tick();
                for index in
                    state.loops.drain(own.unwrap_or(state.loops.len())..).filter_map(|it| it.index)
                {
                    self.changed.insert(index.clone(), tick);
                    self.retired.insert(index, tick);
                }
            }
            StepKind::Construct(operation, _) if operation.kind == DirectiveKind::HostData => {
                state.lent.clear();
            }
            StepKind::Construct(operation, _) if !state.is_over => {
                let Some(opened) = self.opened.remove(&std::ptr::from_ref(visit.step)) else {
                    return;
                };
                self.directive(visit, state, operation, |this, own, state| {
                    this.close(own, state, opened);
                });
            }
            _ => {}
        }
    }

    fn call(&mut self, callee: &Frame, state: &mut State) -> bool {
        let (id, Some((caller, call))) = (callee.procedure, callee.caller) else { return false };
        if state.is_over {
            return false;
        }
        let mut given = call.arguments.iter().flat_map(|argument| &argument.references);
        let gets_shared = given.any(|it| {
            let storage = caller.resolve(self.program, &it.place).0;
            self.survey.is_shared(storage.variable) || state.aims.get(&it.place).is_some()
        });
        let has_directives = self.program.procedure(id).has_directives;
        let matters = has_directives || gets_shared || self.survey.uses_shared[id.0];
        let is_sure =
            self.program.procedure(caller.root()).is_main() && state.path == Path::default();
        let is_elsewhere = self.unported.is_switched_off(id)
            || !is_sure && self.unported.is_host_route(caller.procedure, call, id);
        if !matters || self.fuel == 0 || is_elsewhere {
            if matters || self.survey.blind[id.0] {
                self.lose_sight(caller, state, call, matters || !self.survey.is_closed);
            }
            return false;
        }
        self.calls.push((state.path.clone(), state.loops.len()));
        self.start(id, state, false);
        true
    }

    fn returned(&mut self, callee: &Frame, state: Option<&mut State>) {
        let Some(((path, loops), state)) = self.calls.pop().zip(state) else { return };
        state.path = path;
        state.loops.truncate(loops);
        let is_own = |place: &Place| {
            let variable = self.program.variable(place.variable);
            variable.owner == Some(callee.procedure) && !variable.is_static()
        };
        // What a local pointer was the first to hold may live on under another name.
        let kept = state.aims.iter().filter(|(pointer, _)| !is_own(pointer));
        let escaped = kept.filter(|(_, (_, aim))| matches!(aim, Aim::At(it, _) if is_own(it)));
        for (pointer, mark) in
            escaped.map(|(it, (mark, _))| (it.clone(), mark.clone())).collect::<Vec<_>>()
        {
            state.aims.set(&pointer, mark, Aim::Own);
            state.mappings.remove(|place| pointer.contains(place));
            state.lags.remove(|place| pointer.contains(place));
        }
        state.known.retain(|&variable, _| !is_own(&variable.into()));
        state.aims.remove(is_own);
        state.mappings.remove(is_own);
        state.lags.remove(is_own);
        state.moved.remove(is_own);
        // Drivers copy what is sent at once, so only a write right beside the transfer is likely to harm.
        state.pending.retain(|it| !is_own(&it.place) && (it.writes || it.side == Side::Device));
        let Some((caller, call)) = callee.caller else { return };
        for given in call.arguments.iter().flat_map(|argument| &argument.references) {
            self.assume_set(caller, state, &caller.resolve(self.program, &given.place).0);
        }
        if let Some(result) = &call.result {
            self.take_result(caller, state, result);
        }
    }
}
