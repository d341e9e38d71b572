//! Places the updates that a stretch needs once its arrays stay on the device.
//!
//! Between episodes of host code the device's copy is always right. So an episode fetches what it
//! reads, unless the host's copy is right too, and sends what it writes. An update to the host is
//! then harmless on every path, which lets one procedure serve all its callers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use acctune_flow::{
    Action, Analysis, Callee, Effect, Effects, Frame, HostStep, Mode, Place, ProcedureId, Queue,
    Section, Side, StepKind, Target, Visit, follow,
};
use acctune_source::TypeClass;
use acctune_source::host::Jump;

use super::episode::{Closed, Episodes, Part, holds, is_host_use};
use super::facts::{Obstacle, span_of};
use super::insert;
use super::lengths::Lengths;
use super::spell::Speller;

use super::transfer::{Transfer, Use};
use super::validity::may_lack_structure;

/// The updates around one episode.
#[derive(Clone)]
pub struct Updates<'p> {
    pub procedure: ProcedureId,
    pub steps: &'p [HostStep],
    /// Each with its group.
    pub transfers: Vec<(usize, Transfer)>,
    /// Where the updates to the host are repeated, since a loop's condition needs them again.
    pub again_after: Option<&'p HostStep>,
    /// The early exits before which the updates to the device are needed too.
    pub exits: Vec<&'p HostStep>,
    /// A queue may still be at work on one of the arrays.
    pub waits: bool,
}

/// Why a group's updates cannot be placed.
pub struct Failure {
    pub group: usize,
    pub obstacle: Obstacle,
    /// Host code around that place, which could get the updates from outside.
    pub closable: Option<Closed>,
}

pub struct Placed<'p> {
    pub updates: Vec<Updates<'p>>,
    /// A queue may still be at work on a group where the stretch ends.
    pub waits: bool,
    /// The groups that are updated in whole for a call of code out of sight, and that call.
    pub blind: Vec<(usize, Obstacle)>,
}

#[derive(Clone, Default, PartialEq)]
pub struct State {
    /// The groups of which the host's copy may be out of date.
    stale: BTreeSet<usize>,
    /// Those on which a queue may be at work.
    queued: BTreeSet<usize>,
}

struct Placer<'a, 'p> {
    episodes: &'a Episodes<'a, 'p>,
    lengths: &'a Lengths<'a, 'p>,
    parts: HashMap<*const HostStep, Part<'p>>,
    updates: BTreeMap<(ProcedureId, usize, usize), Updates<'p>>,
    /// For each episode, the places that stand for something unmapped on some path to it.
    unmapped: BTreeSet<(*const HostStep, Place)>,
    /// The procedures that run inside episodes, where the device's copy may be out of date.
    inside: BTreeSet<ProcedureId>,
    blind: Vec<(usize, Obstacle)>,
    failure: Option<Failure>,
}

pub fn place<'p>(
    episodes: &Episodes<'_, 'p>,
    lengths: &Lengths<'_, 'p>,
) -> Result<Placed<'p>, Failure> {
    let (facts, stretch) = (episodes.facts, episodes.stretch);
    let (updates, unmapped, inside, blind) = Default::default();
    let mut placer = Placer {
        episodes,
        lengths,
        parts: episodes.cut(),
        updates,
        unmapped,
        inside,
        blind,
        failure: None,
    };
    let end =
        follow(facts.program, stretch.procedure, stretch.steps, &mut placer, State::default());
    let Placer { updates, unmapped, inside, blind, failure, .. } = placer;
    if let Some(failure) = failure {
        return Err(failure);
    }
    let mut updates: Vec<Updates> = updates.into_values().collect();
    for own in &mut updates {
        let at = facts.program.procedure(own.procedure).at(span_of(own.steps));
        if inside.contains(&own.procedure) {
            let obstacle = Obstacle::new(
                at,
                "its procedure is also called from host code that has updates around it",
            );
            return Err(Failure {
                group: own.transfers[0].0,
                obstacle,
                closable: Some(Closed::Procedure(own.procedure)),
            });
        }
        for (_, transfer) in &mut own.transfers {
            let is_elsewhere = unmapped.contains(&(own.steps.as_ptr(), transfer.place.clone()));
            transfer.is_mapped &= stretch.owns(own.procedure) && !is_elsewhere;
        }
    }
    Ok(Placed { updates, waits: end.is_some_and(|state| !state.queued.is_empty()), blind })
}

impl<'p> Analysis<'p> for Placer<'_, 'p> {
    type State = State;

    fn join(&self, state: &mut State, other: &State) {
        state.stale.extend(&other.stale);
        state.queued.extend(&other.queued);
    }

    fn enter(&mut self, visit: &Visit<'_, 'p>, state: &mut State) -> bool {
        let (facts, id, step) = (self.episodes.facts, visit.frame.procedure, visit.step);
        match self.parts.get(&(step as *const HostStep)).copied() {
            _ if self.failure.is_some() => false,
            Some(Part::Follows) | None => false,
            Some(Part::Starts(steps)) => {
                if visit.settled {
                    self.inside.extend(facts.reached(steps));
                }
                self.episode(visit, steps, facts.effects(id, steps), state);
                false
            }
            Some(Part::Entered) => {
                self.episode(
                    visit,
                    std::slice::from_ref(step),
                    self.own_effects(id, step).into(),
                    state,
                );
                self.operation(visit, state);
                !step.is_region()
            }
        }
    }
}

impl<'p> Placer<'_, 'p> {
    /// What the host does in a step itself, without the procedures and steps that are followed.
    fn own_effects(&self, id: ProcedureId, step: &'p HostStep) -> Effects {
        let facts = self.episodes.facts;
        let is_followed = |action: &&Action| matches!(action, Action::Call(call) if matches!(call.callee, Callee::Procedure(id) if facts.program.procedure(id).obscure.is_none()));
        let actions = step.actions.iter().filter(|it| !is_followed(it)).cloned().collect();
        let own =
            HostStep { span: step.span, standing: step.standing, actions, kind: StepKind::Simple };
        let mut effects = facts.summaries.of_actions(id, &own);
        effects.changes.extend(facts.summaries.of_actions(id, step).changes);
        if step.is_region() {
            // A region takes a scalar's value from the host, and that scalar may be an element.
            let inside = facts.effects(id, std::slice::from_ref(step));
            let scalars = inside
                .on(Side::Device, Mode::Read)
                .filter(|it| !facts.is_array(&it.place) && it.place.members.is_none());
            let is_element = |it: &&Effect| {
                facts.symbol(&it.place).is_some_and(|it| {
                    (it.dummy || it.reference || it.pointer || it.aliased)
                        && it.class != TypeClass::Derived
                })
            };
            effects.list.extend(
                scalars.filter(is_element).map(|it| Effect { side: Side::Host, ..it.clone() }),
            );
        }
        effects
    }

    fn hit(&self, frame: &Frame, place: &Place) -> Vec<usize> {
        let (facts, groups) = (self.episodes.facts, self.episodes.groups);
        let (place, _) = frame.resolve(facts.program, place);
        (0..groups.len()).filter(|&group| groups[group].is_hit(facts, &place)).collect()
    }

    fn operation(&mut self, visit: &Visit<'_, 'p>, state: &mut State) {
        let Some(operation) = visit.step.operation() else { return };
        if operation.queue.is_none()
            && !operation.conditional
            && operation.waits.contains(&Queue::All)
        {
            state.queued.clear();
        }
        if operation.is_region() {
            let effects = self
                .episodes
                .facts
                .effects(visit.frame.procedure, std::slice::from_ref(visit.step));
            state.stale.extend(
                effects
                    .on(Side::Device, Mode::Write)
                    .flat_map(|it| self.hit(visit.frame, &it.place)),
            );
        }
        if operation.queue.is_some() {
            state.queued.extend(
                operation.items.iter().flat_map(|it| self.hit(visit.frame, &it.reference.place)),
            );
        }
    }

    fn fail(&mut self, visit: &Visit<'_, 'p>, group: usize, obstacle: Obstacle) {
        let program = self.episodes.facts.program;
        let is_optional = |step: &&HostStep| {
            matches!(self.parts.get(&(*step as *const HostStep)), Some(Part::Entered))
                && !program.has_directives(step)
        };
        let (mut frame, mut span) = (visit.frame, visit.step.span);
        let closable = loop {
            let procedure = program.procedure(frame.procedure);
            if let Some(step) = procedure.steps_around(span).into_iter().rfind(is_optional) {
                break Some(Closed::Step(step));
            }
            match frame.caller.filter(|_| !procedure.has_directives) {
                Some((caller, call)) => (frame, span) = (caller, call.span),
                None => break None,
            }
        };
        self.failure.get_or_insert(Failure { group, obstacle, closable });
    }

    /// Adds to an episode's effects the messages that arrive in it, and takes out those that do not yet.
    fn with_arrivals(
        &mut self,
        visit: &Visit<'_, 'p>,
        steps: &'p [HostStep],
        effects: &mut Rc<Effects>,
        is_whole: bool,
    ) {
        let has = |inner: &HostStep| {
            steps
                .iter()
                .any(|step| if is_whole { holds(step, inner) } else { std::ptr::eq(step, inner) })
        };
        for arrival in
            self.episodes.arrivals.iter().filter(|it| it.procedure == visit.frame.procedure)
        {
            let (starts, ends) =
                (has(arrival.start), arrival.ends.iter().filter(|end| has(end)).count());
            if starts && ends == arrival.ends.len() || !starts && ends == 0 {
                continue;
            }
            // An update to the host would overwrite what has arrived, so the device may not write it.
            let groups = self.episodes.groups;
            let written = (0..groups.len()).find(|&it| {
                groups[it].is_written && groups[it].is_hit(self.episodes.facts, arrival.buffer)
            });
            if let Some(group) = written.filter(|_| visit.settled) {
                self.fail(
                    visit,
                    group,
                    Obstacle::new(arrival.at, "a message may arrive in it while regions run"),
                );
            }
            let list = &mut Rc::make_mut(effects).list;
            list.retain(|it| {
                !(arrival.at.span.contains(it.at.span) && it.place == *arrival.buffer)
            });
            if ends > 0 {
                let (place, section, trips) =
                    (arrival.buffer.clone(), Section::default(), Vec::new());
                list.push(Effect {
                    place,
                    side: Side::Host,
                    mode: Mode::Write,
                    section,
                    sure: false,
                    fills: false,
                    trips,
                    at: arrival.at,
                });
            }
        }
    }

    fn episode(
        &mut self,
        visit: &Visit<'_, 'p>,
        steps: &'p [HostStep],
        mut effects: Rc<Effects>,
        state: &mut State,
    ) {
        let (facts, groups, id) =
            (self.episodes.facts, self.episodes.groups, visit.frame.procedure);
        let is_header = matches!(self.parts.get(&steps.as_ptr()), Some(Part::Entered));
        self.with_arrivals(visit, steps, &mut effects, !is_header);
        let span = span_of(steps);
        let is_inner = |place: &Place| {
            let variable = facts.program.variable(place.variable);
            // Only where the episode sets it do its effects also stand under what it leads to.
            let mut targets =
                effects.bindings.iter().filter(|it| it.pointer.contains(place)).peekable();
            let is_resolved =
                targets.peek().is_some() && targets.all(|it| it.target != Target::Unknown);
            is_resolved
                && variable.owner == Some(id)
                && (variable.scope.is_some_and(|it| declares(steps, it.start))
                    || variable.symbol.aliased
                        && effects.may_change(place)
                        && !is_header
                        && facts.aliases.bindings(place).iter().any(|it| span.contains(it.at.span)))
        };
        let mut touches: BTreeMap<usize, Vec<&Effect>> = BTreeMap::new();
        for effect in effects.list.iter().filter(|it| is_host_use(it) && !is_inner(&it.place)) {
            let hit = self.hit(visit.frame, &effect.place);
            if hit.iter().all(|&group| groups[group].is_scratch)
                && visit.settled
                && facts.is_array(&effect.place)
            {
                self.unmapped.insert((steps.as_ptr(), effect.place.clone()));
            }
            hit.into_iter().for_each(|group| touches.entry(group).or_default().push(effect));
        }
        for (at, group) in groups.iter().enumerate().filter(|(_, group)| !group.is_scratch) {
            let unseen = effects.unseen.filter(|_| group.is_exposed);
            let is_stale = state.stale.contains(&at);
            let mut own = touches.remove(&at).unwrap_or_default();
            own.retain(|touch| is_stale || touch.mode == Mode::Write);
            let Some(place) = unseen.or(own.first().map(|touch| touch.at)) else { continue };
            let speller = Speller { facts, procedure: id, offset: span.start };
            let usage = Use {
                facts,
                lengths: self.lengths,
                frame: visit.frame,
                speller,
                group,
                effects: &effects,
            };
            let Some(mut transfers) =
                (if unseen.is_some() { usage.everything(true) } else { usage.transfers(&own) })
            else {
                if visit.settled {
                    let who = if unseen.is_some() {
                        "code out of sight may use it"
                    } else {
                        "the host uses it"
                    };
                    self.fail(
                        visit,
                        at,
                        Obstacle::new(
                            place,
                            format!("{who} where its name or length is not known"),
                        ),
                    );
                }
                continue;
            };
            transfers.iter_mut().for_each(|it| it.fetches &= is_stale);
            transfers.retain(|it| it.fetches || it.sends);
            if transfers
                .iter()
                .filter(|it| it.is_all && (it.fetches || it.sends))
                .map(|it| &it.place)
                .collect::<BTreeSet<_>>()
                .len()
                == group.names.len()
            {
                state.stale.remove(&at);
            }
            let is_followed = |pointer: &Place| {
                let surely = |it: &&&Effect| it.sure && it.trips.is_empty();
                own.iter().filter(surely).any(|it| it.place.variable == pointer.variable)
            };
            let may_fault = |it: &Transfer| {
                may_lack_structure(facts, group, &it.place) && !is_followed(&it.place)
            };
            if visit.settled && transfers.iter().any(may_fault) {
                let why = "the host may reach it through a pointer that may be null";
                self.fail(visit, at, Obstacle::new(place, why));
            } else if visit.settled {
                self.blind.extend(
                    unseen.map(|call| (at, Obstacle::new(call, "code out of sight may use it"))),
                );
                if let Err(why) =
                    self.record(visit, steps, at, transfers, state.queued.contains(&at))
                {
                    self.fail(visit, at, Obstacle::new(place, why));
                }
            }
        }
    }

    fn record(
        &mut self,
        visit: &Visit<'_, 'p>,
        steps: &'p [HostStep],
        group: usize,
        transfers: Vec<Transfer>,
        waits: bool,
    ) -> Result<(), &'static str> {
        let (facts, id) = (self.episodes.facts, visit.frame.procedure);
        let sends = transfers.iter().any(|it| it.sends);
        let is_header = matches!(self.parts.get(&steps.as_ptr()), Some(Part::Entered));
        let again_after =
            if is_header { self.check_header(visit, group, &transfers)? } else { None };
        let is_exit = |(_, jump): &(&HostStep, Jump)| *jump != Jump::Stop;
        let exits =
            steps.iter().filter(|_| sends && !is_header).flat_map(HostStep::exits).filter(is_exit);
        let exits: Vec<&HostStep> =
            exits.map(|(jump, _)| insert::statement_of(facts, id, jump)).collect();
        let can_spell = |step: &&HostStep| {
            let speller = Speller { facts, procedure: id, offset: step.span.start };
            transfers
                .iter()
                .all(|it| speller.entry(&it.place, &it.section).is_some() && it.guards.is_empty())
        };
        // What `return f(a)` does would come after the update.
        let does_more = |exit: &&HostStep| {
            let effects = facts.summaries.of_steps(id, std::slice::from_ref(*exit));
            effects.unseen.is_some()
                || effects.on(Side::Host, Mode::Write).any(|it| facts.is_array(&it.place))
        };
        if exits.iter().any(does_more) || !exits.iter().chain(&again_after).all(can_spell) {
            return Err("the host writes it in a statement that may be left early");
        }
        insert::check(facts, id, steps)?;
        exits
            .iter()
            .chain(&again_after)
            .try_for_each(|step| insert::check(facts, id, std::slice::from_ref(*step)))?;
        let span = span_of(steps);
        let new = || Updates {
            procedure: id,
            steps,
            transfers: Vec::new(),
            again_after,
            exits: Vec::new(),
            waits,
        };
        let updates = self.updates.entry((id, span.start, span.end)).or_insert_with(new);
        updates.waits |= waits;
        if sends {
            updates.exits = exits;
        }
        for transfer in transfers {
            // Another path may give the same name a longer array, for which this length is wrong.
            let is_rival = |(_, other): &(usize, Transfer)| {
                other.place == transfer.place
                    && other.is_all
                    && transfer.is_all
                    && other.section != transfer.section
            };
            if updates.transfers.iter().any(is_rival) {
                return Err("its procedure is given arrays of different lengths");
            }
            updates.transfers.push((group, transfer));
        }
        Ok(())
    }

    /// Checks that updates around an entered step serve its own actions. For a loop, gives the step
    /// after which they are needed again.
    fn check_header(
        &self,
        visit: &Visit<'_, 'p>,
        group: usize,
        transfers: &[Transfer],
    ) -> Result<Option<&'p HostStep>, &'static str> {
        let (facts, step) = (self.episodes.facts, visit.step);
        let is_own = |place: &Place| self.hit(visit.frame, place).contains(&group);
        let mut after_call = false;
        for action in &step.actions {
            match action {
                Action::Call(call) => {
                    let call = HostStep {
                        actions: vec![Action::Call(call.clone())],
                        kind: StepKind::Simple,
                        span: step.span,
                        standing: step.standing,
                    };
                    after_call |= facts
                        .summaries
                        .of_actions(visit.frame.procedure, &call)
                        .list
                        .iter()
                        .any(|it| is_own(&it.place));
                }
                Action::Read(own) | Action::Write(own) if after_call && is_own(&own.place) => {
                    return Err("one statement uses it both itself and through a call");
                }
                _ => {}
            }
        }
        let sends = transfers.iter().any(|it| it.sends);
        match &step.kind {
            StepKind::Simple if !(sends && after_call) => Ok(None),
            _ if sends => Err("the host writes it in a condition or a clause"),
            StepKind::Loop { counter: Some(_), .. }
                if facts.file(visit.frame.procedure).language.is_fortran() =>
            {
                Ok(None)
            }
            StepKind::Loop { body, .. } => {
                let cycles =
                    body.iter().flat_map(HostStep::exits).any(|(_, jump)| jump == Jump::Cycle(1));
                let changes = facts.effects(visit.frame.procedure, std::slice::from_ref(step));
                let moves = |it: &Transfer| {
                    it.section
                        .values()
                        .any(|value| value.mentions(&mut |place| changes.may_change(place)))
                };
                let last =
                    body.last().filter(|_| !cycles && !after_call && !transfers.iter().any(moves));
                last.map(Some).ok_or("a loop's condition reads it, and cannot be preceded by an update on every pass")
            }
            _ => Ok(None),
        }
    }
}

/// A declaration at this offset is among the steps. A `for` spans its first part without holding it.
fn declares(steps: &[HostStep], offset: usize) -> bool {
    let mut found = false;
    let mut note =
        |it: &HostStep| found |= it.kind == StepKind::Simple && it.span.range().contains(&offset);
    steps.iter().for_each(|step| step.walk(&mut note));
    found
}
