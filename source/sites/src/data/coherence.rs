//! Proves that the author's updates leave the host and the device nothing old to read.
//!
//! Such a program computes what it would with one memory, as does any other placement of updates
//! with that property. So one may take the place of the other.

use std::collections::BTreeMap;

use acctune_flow::{
    Action, Analysis, Callee, Effects, HostStep, Item, Mode, Operation, Place, ProcedureId, Role,
    Side, StepKind, Visit, follow,
};
use acctune_source::DirectiveKind;

use super::facts::{Facts, Obstacle};
use super::group::Group;
use super::lengths::Lengths;
use super::patch::can_reword;
use super::spell::Speller;
use super::stretch::Stretch;
use super::transfer::Use;
use super::uses::MOST_VISITS;

/// Which copy may be out of date.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stale {
    pub host: bool,
    pub device: bool,
}

/// The author's updates of a group, each of all of it.
pub type AuthorsUpdates<'p> = Vec<(ProcedureId, &'p HostStep, &'p Item)>;

struct Proof<'a, 'p> {
    facts: &'a Facts<'p>,
    lengths: &'a Lengths<'a, 'p>,
    stretch: &'a Stretch<'p>,
    group: &'a Group,
    updates: BTreeMap<(ProcedureId, usize), (&'p HostStep, &'p Item)>,
    obstacle: Option<Obstacle>,
    visits: usize,
}

/// For a group with one name, of which both copies are right at the start. Also gives the state at
/// the end.
pub fn prove<'p>(
    facts: &Facts<'p>,
    lengths: &Lengths<'_, 'p>,
    stretch: &Stretch<'p>,
    group: &Group,
) -> Result<(AuthorsUpdates<'p>, Stale), Obstacle> {
    let mut proof = Proof {
        facts,
        lengths,
        stretch,
        group,
        updates: BTreeMap::new(),
        obstacle: None,
        visits: 0,
    };
    let end = follow(facts.program, stretch.procedure, stretch.steps, &mut proof, Stale::default());
    let updates = proof.updates.into_iter().map(|((id, _), (step, item))| (id, step, item));
    proof.obstacle.map_or(Ok((updates.collect(), end.unwrap_or_default())), Err)
}

impl<'p> Analysis<'p> for Proof<'_, 'p> {
    type State = Stale;

    fn join(&self, state: &mut Stale, other: &Stale) {
        state.host |= other.host;
        state.device |= other.device;
    }

    fn enter(&mut self, visit: &Visit<'_, 'p>, state: &mut Stale) -> bool {
        let (facts, id, step) = (self.facts, visit.frame.procedure, visit.step);
        self.visits += 1;
        if self.visits > MOST_VISITS {
            self.refuse(visit, "too many paths of calls lead through it");
        }
        let is_entered =
            facts.program.has_directives(step) && !step.is_region() && self.obstacle.is_none();
        if is_entered {
            let actions = step.actions.iter().filter(|it| !matches!(it, Action::Call(call) if matches!(call.callee, Callee::Procedure(id) if facts.program.procedure(id).obscure.is_none())));
            let own = HostStep {
                span: step.span,
                standing: step.standing,
                actions: actions.cloned().collect(),
                kind: StepKind::Simple,
            };
            let effects = facts.summaries.of_actions(id, &own);
            let scattered = step
                .calls()
                .flat_map(|call| &call.arguments)
                .filter(|it| facts.is_scattered(it))
                .flat_map(|it| &it.references);
            if scattered.into_iter().any(|it| self.is_hit(visit, &it.place))
                || step.calls().next().is_some()
                    && effects.list.iter().any(|it| self.is_hit(visit, &it.place))
            {
                self.refuse(visit, "one statement uses it both itself and through a call");
            }
            self.apply(visit, &effects, state);
        } else {
            self.apply(visit, &facts.effects(id, std::slice::from_ref(step)), state);
        }
        if let Some(operation) = step.operation() {
            self.operation(visit, operation, state);
        }
        is_entered
    }
}

impl<'p> Proof<'_, 'p> {
    fn refuse(&mut self, visit: &Visit, why: &str) {
        self.obstacle.get_or_insert(Obstacle::new(visit.at, why));
    }

    fn is_hit(&self, visit: &Visit, place: &Place) -> bool {
        self.group.is_hit(self.facts, &visit.frame.resolve(self.facts.program, place).0)
    }

    fn apply(&mut self, visit: &Visit<'_, 'p>, effects: &Effects, state: &mut Stale) {
        let used = effects.list.iter().filter(|it| {
            matches!(it.mode, Mode::Read | Mode::Write) && self.is_hit(visit, &it.place)
        });
        let unseen =
            effects.unseen.filter(|_| self.group.is_exposed).map(|_| (Side::Host, Mode::Write));
        let before = *state;
        for (side, mode) in used.map(|it| (it.side, it.mode)).chain(unseen).collect::<Vec<_>>() {
            let (own, other) = match side {
                Side::Host => (before.host, &mut state.device),
                Side::Device => (before.device, &mut state.host),
            };
            *other |= mode == Mode::Write;
            if own {
                self.refuse(visit, "a copy that may be out of date is used, perhaps on purpose");
            }
        }
    }

    fn operation(&mut self, visit: &Visit<'_, 'p>, operation: &'p Operation, state: &mut Stale) {
        let (facts, id) = (self.facts, visit.frame.procedure);
        for item in operation
            .items
            .iter()
            .filter(|it| self.is_hit(visit, &it.reference.place))
            .collect::<Vec<_>>()
        {
            let is_construct = operation.is_region() || operation.kind == DirectiveKind::Data;
            let is_idle = item.role.maps()
                || matches!(
                    item.role,
                    Role::Present | Role::Unmapped | Role::Private | Role::FirstPrivate
                );
            if operation.conditional || operation.queue.is_some() || !operation.waits.is_empty() {
                self.refuse(visit, "a directive that names it has a condition or a queue");
            } else if is_construct && is_idle && self.is_the_name(visit, item) {
                continue;
            }
            let (effects, offset) = (Effects::default(), visit.step.span.start);
            let speller = Speller { facts, procedure: id, offset };
            let all = Use {
                facts,
                lengths: self.lengths,
                frame: visit.frame,
                speller,
                group: self.group,
                effects: &effects,
            }
            .everything(false);
            let is_all = all.is_some_and(|all| {
                all[0].place == item.reference.place
                    && item.reference.exact
                    && (all[0].section == item.reference.section
                        || all[0].section.is_whole() && item.reference.section.is_whole())
            });
            let is_own = self.stretch.owns(id)
                && operation.directive.as_ref().is_some_and(|it| {
                    can_reword(facts.file(id), it)
                        && it.clauses.iter().all(|it| !it.variables.is_empty())
                });
            match item.role {
                Role::UpdateHost if is_all && is_own && !state.device => state.host = false,
                Role::UpdateDevice if is_all && is_own && !state.host => state.device = false,
                _ => {
                    return self.refuse(
                        visit,
                        "a directive that names it is not known to be an update of all of it",
                    );
                }
            }
            self.updates.insert((id, item.reference.span.start), (visit.step, item));
        }
    }

    /// The clause certainly finds the group on the device.
    fn is_the_name(&self, visit: &Visit, item: &Item) -> bool {
        let (place, _) = visit.frame.resolve(self.facts.program, &item.reference.place);
        self.group.places.contains(&place)
            || self.facts.objects(&place).is_subset(&self.group.objects) && self.group.is_total
    }
}
