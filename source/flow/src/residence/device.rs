//! What directives do: clauses, `update`, and the reads and writes of a region.

use acctune_source::host::Home;
use acctune_source::{Construct, DirectiveKind, TypeClass};

use super::hazard::{HazardKind, User};
use super::overlap::{Overlap, Part, is_beyond};
use super::path::{Mark, Odds};
use super::queues::Touch;
use super::state::{Behind, Lag, Mapping, Moved, Presence, State};
use super::walker::{Opened, Use, Walker};
use crate::effect::{Effect, Mode, Side};
use crate::follow::Visit;
use crate::place::Place;
use crate::step::{Item, Operation, Queue, Role};
use crate::value::Value;

/// A directive that is being applied.
#[derive(Clone, Copy)]
pub struct Applying<'a, 'p> {
    pub visit: &'a Visit<'a, 'p>,
    pub operation: &'p Operation,
    pub queue: Option<&'a Queue>,
}

impl<'p> Walker<'_, 'p> {
    /// Applies the clauses where a directive starts. Returns those that have an end.
    pub fn open(&mut self, own: Applying<'_, 'p>, state: &mut State) -> Vec<Opened> {
        let Applying { visit, operation, .. } = own;
        let mut opened = Vec::new();
        // `present(a) copyin(a)` and their kin map before they check.
        let mut items: Vec<&Item> = operation.items.iter().collect();
        items.sort_by_key(|it| (!it.role.maps() || it.written.is_none(), !it.role.copies_in()));
        for item in items {
            let Some(target) = self.used(visit, state, &item.reference) else { continue };
            let is_written = item.written.is_some() || operation.directive.is_none();
            let now = self.mark(visit, state, target.at);
            let before = self.presence(state, &target.storage, &now);
            let is_beside = self.is_beside(state, &target);
            match (operation.kind, item.role) {
                (DirectiveKind::ExitData, Role::CopyOut | Role::Delete) => {
                    let (role, absent_since) = (item.role, None);
                    let clause =
                        Opened { target, role, is_written, before, absent_since, is_beside };
                    self.exit(own, state, clause);
                }
                (_, Role::UpdateHost | Role::UpdateDevice) => {
                    self.require(own, state, &target, is_written);
                    self.transfer(own, state, &target, item.role == Role::UpdateHost, BOTH);
                }
                (DirectiveKind::HostData, _) => {
                    self.require(own, state, &target, is_written);
                    state.lent.push(target.storage);
                }
                (_, Role::Present) => self.require(own, state, &target, is_written),
                (DirectiveKind::Declare, _) | (_, Role::DeviceAddress) => {
                    state.mappings.set(&target.storage, now, Presence::Present.into());
                }
                (_, Role::Other) => {
                    state.mappings.set(&target.storage, now, Mapping::default());
                    self.level(visit, state, &target);
                }
                (_, Role::Private | Role::FirstPrivate | Role::Delete) => {}
                (_, role) => {
                    if role == Role::Unmapped && before != Presence::Present {
                        self.follow_pointer(own, state, &target, before);
                    }
                    let role = if role.maps() { role } else { Role::Copy };
                    let is_written = is_written && item.role.maps();
                    let earlier = state.mappings.get(&target.storage).map(|(mark, _)| mark.clone());
                    let absent_since =
                        earlier.filter(|_| !is_written && before == Presence::Absent);
                    let clause =
                        Opened { target, role, is_written, before, absent_since, is_beside };
                    self.map(own, state, &clause);
                    if item.expected && before == Presence::Unknown {
                        self.level(visit, state, &clause.target);
                    }
                    opened.push(clause);
                }
            }
        }
        opened
    }

    fn is_beside(&self, state: &State, target: &Use) -> bool {
        let held = state.mappings.get(&target.storage).filter(|(_, it)| it.holders > 0);
        held.is_some_and(|(since, mapping)| {
            let extent = Part { section: mapping.extent.clone(), exact: true };
            mapping.is_piece
                || target.is_piece
                || self.overlap(state, (&extent, since.tick), &target.part) == Overlap::Apart
        })
    }

    /// The directive fails unless its variable is on the device.
    fn require(&mut self, own: Applying, state: &mut State, target: &Use, is_written: bool) {
        let now = self.mark(own.visit, state, target.at);
        let found = self.mapping(state, &target.storage, &now);
        if own.operation.has("if_present") || target.is_vague {
            return;
        }
        // Compilers keep constants, and small scratch arrays that nothing maps, where they like.
        let is_exempt = || {
            let symbol = self.program.symbol(&target.storage);
            let has_fixed_size = |it: &acctune_source::Symbol| {
                !it.dummy
                    && !it.global
                    && it.rank > 0
                    && it.extents.iter().all(|it| it.size.is_some_and(|size| size <= SMALL))
            };
            symbol.is_none_or(|it| it.constant || !is_written && has_fixed_size(it))
        };
        match found {
            Some((_, mapping, Odds::Sure)) if mapping.presence() == Presence::Present => return,
            Some((since, mapping, odds))
                if mapping.presence() == Presence::Absent
                    && !is_exempt()
                    && !self.is_mapped_in_another_build(target, &since) =>
            {
                if self.odds(state, &since, &now) > Odds::Doubtful {
                    // A procedure that never maps its own arrays may be meant for host builds only.
                    let sure = odds == Odds::Sure
                        && (since.procedure == now.procedure
                            || self.program.procedure(own.visit.frame.root()).is_main())
                        && is_written
                        && !own.operation.conditional
                        && target.direct;
                    self.report(own.visit, HazardKind::NotPresent, target, &since, sure);
                } else if since.path.beyond(&now.path).next().is_none() {
                    // Whether or not this directive runs, the next one finds nothing there either.
                    return;
                }
                self.set_behind(own.visit, state, target, Behind::Neither);
            }
            _ => {}
        }
        state.mappings.set(&target.storage, now, Presence::Present.into());
    }

    /// A directive beside `since` names it, in a branch of `#if` that is not compiled now.
    fn is_mapped_in_another_build(&self, target: &Use, since: &Mark) -> bool {
        let variable = self.program.variable(target.storage.variable);
        let name = target.storage.last_member().unwrap_or(&variable.name);
        self.program.procedure(since.procedure).dormant.iter().any(|(_, words)| {
            let has = |word: &str| words.iter().any(|it| it == word);
            has("acc") && has("data") && has(name)
        })
    }

    /// A region follows a pointer that none of its clauses names.
    fn follow_pointer(&mut self, own: Applying, state: &State, target: &Use, before: Presence) {
        let now = self.mark(own.visit, state, target.at);
        let is_member = target.own.members.is_some();
        let kind = if is_member { HazardKind::Shallow } else { HazardKind::Unmapped };
        let owner = Place::from(target.storage.variable);
        let cause = match before {
            Presence::Absent => self.mapping(state, &target.storage, &now),
            _ if is_member && self.survey.is_never_mapped(&target.storage) => {
                let is_copied = |it: &(_, Mapping, Odds)| {
                    it.1.holders > 0 && it.1.otherwise != Presence::Present && it.2 == Odds::Sure
                };
                let is_named = |(mark, ..): &(Mark, _, _)| {
                    own.operation.directive.as_ref().is_none_or(|it| it.span != mark.at.span)
                };
                self.mapping(state, &owner, &now).filter(is_copied).filter(is_named)
            }
            _ => None,
        };
        let effects = self.effects.get(&std::ptr::from_ref(own.visit.step));
        let first = effects.and_then(|list| list.iter().find(|it| it.place == target.own));
        let used = first.and_then(|effect| self.effect_use(own.visit, state, effect));
        if let Some(((since, ..), used)) = cause.zip(used).filter(|_| !target.is_vague) {
            let sure = before == Presence::Absent
                && first.is_some_and(|effect| effect.sure)
                && !own.operation.conditional;
            self.report(own.visit, kind, &used, &since, sure);
        }
    }

    fn map(&mut self, own: Applying, state: &mut State, clause: &Opened) {
        let Opened { target, role, is_written, before, is_beside, .. } = clause;
        let now = self.mark(own.visit, state, target.at);
        if *before == Presence::Present {
            let (mark, old) = match state.mappings.get(&target.storage) {
                Some(entry) => entry.clone(),
                None => (now.clone(), Presence::Present.into()),
            };
            let mut mapping = Mapping { holders: old.holders.saturating_add(1), ..old };
            if *is_beside {
                (mapping.extent, mapping.is_piece) = (Default::default(), true);
                self.level(own.visit, state, target);
            }
            return state.mappings.set(&target.storage, Mark { tick: now.tick, ..mark }, mapping);
        }
        let extent = if target.direct { target.part.section.clone() } else { Default::default() };
        let mapping = Mapping {
            holders: 1,
            otherwise: *before,
            extent,
            is_piece: target.is_piece,
            is_scoped: own.operation.kind == DirectiveKind::Data,
            ..Mapping::default()
        };
        state.mappings.set(&target.storage, now, mapping);
        let dropped = self.latest(&state.lags, &target.storage).cloned();
        let dropped = dropped.filter(|(_, lag)| matches!(lag.behind, Behind::Host | Behind::Both));
        if role.copies_in() {
            let sides = if *before == Presence::Absent { BOTH } else { &[] };
            self.transfer(own, state, target, false, sides);
        }
        match dropped.filter(|_| *before == Presence::Absent && role.copies_in()) {
            Some((since, lag)) => {
                let mark = Mark { tick: self.tick(), ..since };
                state.lags.set(&target.storage, mark, Lag { behind: Behind::Both, ..lag });
            }
            None if role.copies_in() => {}
            None if target.is_vague || target.is_piece || self.is_zeroed(own, target) => {
                self.level(own.visit, state, target)
            }
            // Code out of sight may have put a module's array there, with values.
            None if *role == Role::Create
                && *before == Presence::Unknown
                && matches!(
                    self.program.variable(target.storage.variable).home,
                    Home::Module { .. }
                ) =>
            {
                self.level(own.visit, state, target)
            }
            None => self.set_behind(own.visit, state, target, Behind::Unset),
        }
        if *role != Role::Create && (*is_written || *before == Presence::Absent) {
            self.note_move(own, state, clause);
        }
    }

    fn is_zeroed(&self, own: Applying, target: &Use) -> bool {
        let mut clauses = own.operation.directive.iter().flat_map(|directive| &directive.clauses);
        clauses.any(|it| it.span.contains(target.at.span) && it.modifier.as_deref() == Some("zero"))
    }

    /// Notices a clause that moves the same array in every pass of a loop.
    fn note_move(&mut self, own: Applying, state: &mut State, clause: &Opened) {
        let (target, program) = (&clause.target, self.program);
        let has_callers = !self.program.procedure(own.visit.frame.root()).callers.is_empty();
        if state.loops.is_empty()
            || own.operation.conditional
            || !target.direct
            || clause.before == Presence::Unknown && has_callers
            || program.symbol(&target.storage).is_none_or(|it| it.rank == 0 || it.constant)
        {
            return;
        }
        let now = self.mark(own.visit, state, target.at);
        match state.moved.get(&target.storage).filter(|(_, moved)| moved.0).cloned() {
            Some((since, _)) if since.at == target.at => {
                let is_steady =
                    |value: &Value| self.aged(state, value, since.tick).as_ref() == Some(value);
                let pass = state
                    .carrier(since.tick)
                    .filter(|_| target.part.section.values().all(is_steady));
                if let Some(pass) = pass {
                    let used = Use { at: pass.at, ..target.clone() };
                    self.report(own.visit, HazardKind::CopiedEachPass, &used, &since, false);
                }
            }
            Some((since, _)) if since.tick > state.loops[0].entered => {}
            _ => state.moved.set(&target.storage, now, Moved(true)),
        }
    }

    /// `sides` are the copies that it is known to use. Where a caller may hold the array on the
    /// device, nothing may move at all.
    fn transfer(
        &mut self,
        own: Applying,
        state: &mut State,
        used: &Use,
        to_host: bool,
        sides: &[Side],
    ) {
        let Applying { visit, queue, .. } = own;
        for &side in sides {
            let touch = Touch { used, side, writes: to_host == (side == Side::Host), queue };
            // Two transfers to the host bring the same values, whichever comes last.
            if side == Side::Device || !to_host {
                self.check_queues(visit, state, touch, User::Transfer);
            }
            self.enqueue(visit, state, touch);
        }
        self.update(visit, state, used, if to_host { Behind::Host } else { Behind::Device });
    }

    fn exit(&mut self, own: Applying, state: &mut State, clause: Opened) {
        let target = &clause.target;
        let now = self.mark(own.visit, state, target.at);
        let (since, old) = state
            .mappings
            .get(&target.storage)
            .cloned()
            .unwrap_or((now.clone(), Mapping::default()));
        if old.freed
            && target.direct
            && state.carrier(since.tick).is_none()
            && since.precedes(&now) > Odds::Doubtful
            && !own.operation.has("if_present")
        {
            self.report(
                own.visit,
                HazardKind::FreedWhileMapped,
                &Use { at: since.at, ..target.clone() },
                &now,
                false,
            );
        }
        let holders = if own.operation.has("finalize") { 0 } else { old.holders.saturating_sub(1) };
        let is_counted = old.holders > 0 && since.precedes(&now) == Odds::Sure && target.direct;
        let otherwise = if is_counted { old.otherwise } else { Presence::Unknown };
        let stays = is_counted && (holders > 0 || otherwise == Presence::Present);
        if !stays {
            self.release(own, state, &clause, true);
        } else if clause.role.copies_out() {
            self.level(own.visit, state, target);
        }
        // What has been entered twice is more often miscounted here than in the program.
        let mapping = if stays { Mapping::default() } else { otherwise.into() };
        let mark = self.mark(own.visit, state, target.at);
        state.mappings.set(&target.storage, mark, mapping);
    }

    /// The device's copy goes, unless a caller holds it: `happens` says that none does.
    fn release(&mut self, own: Applying, state: &mut State, clause: &Opened, happens: bool) {
        let (target, visit) = (&clause.target, own.visit);
        let behind = self.behind(state, &target.storage);
        if happens {
            let touch = Touch { used: target, side: Side::Device, writes: true, queue: own.queue };
            self.check_queues(visit, state, touch, User::Removal);
        }
        if clause.role.copies_out() && (clause.is_written || behind == Behind::Host) {
            // Whether or not the region copies it, the host cannot have its results yet.
            let sides = if happens || clause.is_written { BOTH } else { &[Side::Host] };
            self.transfer(own, state, target, true, sides);
        } else if behind != Behind::Host || !clause.is_written {
            self.set_behind(visit, state, target, Behind::Neither);
        }
    }

    /// Applies the end of a construct.
    pub fn close(&mut self, own: Applying, state: &mut State, opened: Vec<Opened>) {
        for clause in opened.into_iter().rev() {
            let storage = &clause.target.storage;
            let now = self.mark(own.visit, state, clause.target.at);
            let held = state.mappings.get(storage).filter(|(_, it)| it.holders > 0).cloned();
            let is_last = held.as_ref().is_none_or(|(_, it)| it.holders == 1);
            if clause.before != Presence::Present && is_last {
                self.release(own, state, &clause, clause.before == Presence::Absent);
            } else if clause.is_beside && clause.role.copies_out() {
                self.level(own.visit, state, &clause.target);
            }
            let (mark, mapping) = match held {
                Some((_, old)) if is_last && clause.before != Presence::Present => {
                    let mut mark = self.mark(own.visit, state, now.at);
                    if let Some(since) = &clause.absent_since {
                        (mark.at, mark.procedure) = (since.at, since.procedure);
                    }
                    (mark, old.otherwise.into())
                }
                Some((since, old)) => (
                    Mark { tick: self.tick(), ..since },
                    Mapping { holders: old.holders - 1, ..old },
                ),
                None => continue,
            };
            state.mappings.set(storage, mark, mapping);
        }
    }

    /// Applies a compute region, from its clauses to its end.
    pub fn region(&mut self, own: Applying<'_, 'p>, state: &mut State) {
        let Applying { visit, operation, queue } = own;
        let effects = self.effects_of(visit.frame.procedure, visit.step);
        let opened = self.open(own, state);
        let on_device = || effects.iter().filter(|effect| effect.side == Side::Device);
        let mut uses = Vec::new();
        for (at, effect) in on_device().enumerate() {
            let Some(used) = self.effect_use(visit, state, effect) else { continue };
            let writes = effect.mode == Mode::Write;
            let sets =
                |other: &Effect| other.mode == Mode::Write && other.place.overlaps(&effect.place);
            // A read that a test guards may be of what an earlier iteration has written.
            let is_exposed = !writes
                && !on_device().take(at).any(sets)
                && !on_device().any(|it| {
                    sets(it) && it.at != effect.at && it.at.span.contains(effect.at.span)
                })
                && (effect.sure || !on_device().any(sets));
            if self.is_host_value(visit, state, operation, effect, &used) {
                if is_exposed {
                    self.touch(visit, state, &used, false);
                }
                continue;
            }
            let touch = Touch { used: &used, side: Side::Device, writes, queue };
            self.check_queues(visit, state, touch, User::Region);
            self.check_extent(visit, state, effect, &used);
            if is_exposed {
                self.read(visit, state, &used, Side::Device);
            }
            uses.push((used, writes));
        }
        for (used, writes) in &uses {
            self.enqueue(visit, state, Touch { used, side: Side::Device, writes: *writes, queue });
            if *writes {
                self.write(visit, state, used, Side::Device);
            }
        }
        self.close(own, state, opened);
    }

    /// A scalar of which the region gets the host's value, and whose changes it keeps to itself.
    fn is_host_value(
        &self,
        visit: &Visit,
        state: &State,
        operation: &Operation,
        effect: &Effect,
        used: &Use,
    ) -> bool {
        let symbol = self.program.symbol(&effect.place);
        let is_scalar = effect.place.members.is_none()
            && symbol.is_none_or(|it| it.rank == 0 && it.class != TypeClass::Derived);
        let role = |operation: &Operation| {
            operation.items.iter().find(|it| it.reference.place == effect.place).map(|it| it.role)
        };
        if !is_scalar
            || role(operation).is_some_and(|it| !matches!(it, Role::Private | Role::FirstPrivate))
        {
            return false;
        } else if role(operation).is_some() {
            return true;
        }
        let procedure = self.program.procedure(visit.frame.procedure);
        let is_in_clause = || {
            let around = procedure.steps_around(visit.step.span).into_iter();
            around.filter_map(|step| step.operation()).any(|outer| role(outer).is_some())
        };
        let is_held = state
            .mappings
            .get(&used.storage)
            .is_some_and(|(_, it)| it.presence() == Presence::Present);
        let is_kernels = operation.kind.construct() == Some(Construct::Kernels);
        !(self.survey.is_declared(used.storage.variable)
            || is_held && (is_kernels || is_in_clause()))
    }

    fn check_extent(&mut self, visit: &Visit, state: &State, effect: &Effect, used: &Use) {
        let Some((since, mapping)) = state.mappings.get(&used.storage) else { return };
        if !effect.sure
            || !used.direct
            || mapping.holders == 0
            || mapping.otherwise == Presence::Present
        {
            return;
        }
        let extent = mapping
            .extent
            .mapped(&mut |value| self.aged(state, value, since.tick).filter(|aged| aged == value));
        let pairs = extent.0.iter().zip(&used.part.section.0);
        let ends =
            pairs.flat_map(|(held, own)| [(&held.first, &own.first), (&own.last, &held.last)]);
        let now = self.mark(visit, state, used.at);
        let mut beyond = ends.filter(|(high, low)| is_beyond(high, low));
        if let Some((Some(high), Some(low))) =
            beyond.next().filter(|_| since.precedes(&now) == Odds::Sure)
        {
            let is_exact = high.minus(low).and_then(|gap| gap.constant()).is_some();
            let sure = is_exact && mapping.otherwise == Presence::Absent;
            self.report(visit, HazardKind::ShortSection, used, since, sure);
        }
    }
}

/// No dimension of a scratch array that a compiler may make private by itself is longer.
const SMALL: i64 = 32;

const BOTH: &[Side] = &[Side::Device, Side::Host];
