//! What the host's own statements do: reads, writes, pointers, allocations and calls.

use std::rc::Rc;

use acctune_source::{Span, TypeClass};

use super::hazard::{HazardKind, User};
use super::path::{Mark, Odds};
use super::queues::Touch;
use super::state::{Aim, Behind, Mapping, Moved, Presence, State};
use super::walker::{Use, Walker, passed};
use crate::effect::{Effect, Mode, Side};
use crate::follow::{Frame, Visit};
use crate::place::{Location, Place, ProcedureId};
use crate::section::Section;
use crate::step::{Action, Call, Callee, HostStep, Reference, Target};

/// Parts of the names of library procedures that fill their buffers, and of those that only read them.
const FILLING: [&str; 8] =
    ["recv", "bcast", "reduce", "read", "get_var", "random", "fill", "scanf"];
const DRAINING: [&str; 2] = ["put", "write"];

impl<'p> Walker<'_, 'p> {
    /// Applies a step's own actions, apart from the calls that may be followed.
    pub fn actions(&mut self, visit: &Visit, state: &mut State) {
        let actions = &visit.step.actions;
        // The reads and writes that follow a call out of sight are those of its arguments.
        let mut callee: Option<&Call> = None;
        let mut unseen = Vec::new();
        for (at, action) in actions.iter().enumerate() {
            let call = |it: &Reference| callee.filter(|call| call.span.contains(it.span));
            match action {
                Action::Read(reference) | Action::Write(reference) => {
                    let writes = matches!(action, Action::Write(_));
                    if writes {
                        let value = match actions.get(at + 1) {
                            Some(Action::Set(_, value)) => Some(value),
                            _ => None,
                        };
                        self.learn(visit.frame, state, &reference.place, value);
                    }
                    let is_pair = |at| matches!(actions.get(at..=at + 1), Some([Action::Read(a), Action::Write(b)]) if a.span == b.span);
                    let is_either = is_pair(at - usize::from(writes && at > 0));
                    match call(reference) {
                        None if self.may_be_argument(visit.step, reference) => {}
                        None => self.reference(visit, state, reference, writes),
                        Some(call) if call.callee == Callee::Unseen => {
                            if !writes && reference.sure {
                                self.reference(visit, state, reference, false);
                            }
                        }
                        Some(_) if is_either && !writes => {}
                        Some(call) => {
                            self.library(visit, state, call, reference, writes, is_either)
                        }
                    }
                }
                Action::Point(pointer, target) => self.point(visit, state, pointer, target),
                Action::Swap(one, other) => {
                    let aims = [other, one].map(|it| self.aim_at(visit, state, it, true));
                    for (pointer, aim) in [one, other].into_iter().zip(aims) {
                        self.aim(visit, state, pointer, aim);
                    }
                }
                Action::Free(place) => self.free(visit, state, place),
                Action::Call(call) => match call.callee {
                    Callee::Procedure(id) if self.program.procedure(id).obscure.is_none() => {}
                    Callee::Library(_) => callee = Some(call),
                    _ => {
                        callee = Some(&**call).filter(|call| call.callee == Callee::Unseen);
                        unseen.push(call);
                    }
                },
                Action::Set(..) => {}
            }
        }
        for call in unseen {
            let is_library = self.survey.is_closed && call.callee == Callee::Unseen;
            self.lose_sight(visit.frame, state, call, !is_library);
        }
        state.is_over |= visit.step.calls().any(|call| self.unported.is_ending(call));
    }

    /// Without its declaration, `a(:)` in a call may be a function's value or the array itself.
    fn may_be_argument(&self, step: &HostStep, reference: &Reference) -> bool {
        !self.program.symbol(&reference.place).is_some_and(|it| it.declared)
            && step.calls().any(|call| call.span.contains(reference.span))
    }

    fn reference(&mut self, visit: &Visit, state: &mut State, reference: &Reference, writes: bool) {
        if writes {
            self.note_change(visit.frame, &reference.place);
        } else if state.lags.is_empty() && state.pending.is_empty() && state.moved.is_empty() {
            return;
        }
        if let Some(used) = self.used(visit, state, reference) {
            self.touch(visit, state, &used, writes);
        }
    }

    pub fn note_change(&mut self, frame: &Frame, place: &Place) {
        let is_counter = |it: &acctune_source::Symbol| {
            it.rank == 0 && matches!(it.class, TypeClass::Integer | TypeClass::Logical)
        };
        if self.program.symbol(place).is_none_or(is_counter) {
            let tick = self.tick();
            self.changed.insert(frame.resolve(self.program, place).0, tick);
        }
    }

    /// The host reads or writes its own copy.
    pub fn touch(&mut self, visit: &Visit, state: &mut State, used: &Use, writes: bool) {
        if state.lent.contains(&used.storage) {
            return;
        }
        let touch = Touch { used, side: Side::Host, writes, queue: None };
        self.check_queues(visit, state, touch, User::Host);
        let now = self.mark(visit, state, used.at);
        if state.moved.get(&used.storage).is_some_and(|(_, moved)| moved.0) {
            state.moved.set(&used.storage, now.clone(), Moved(false));
        }
        if !writes {
            return self.read(visit, state, used, Side::Host);
        }
        // A later `present` may show that it was on the device all along.
        let is_compound = used.storage.members.is_some()
            || self.program.symbol(&used.storage).is_some_and(|it| it.rank > 0);
        match self.presence(state, &used.storage, &now) {
            Presence::Present => self.write(visit, state, used, Side::Host),
            Presence::Unknown if is_compound => self.write(visit, state, used, Side::Host),
            _ if self.behind(state, &used.storage) == Behind::Neither => {}
            _ => self.set_behind(visit, state, used, Behind::Neither),
        }
    }

    /// `is_either` says that only the procedure's name tells whether it reads or writes.
    fn library(
        &mut self,
        visit: &Visit,
        state: &mut State,
        call: &Call,
        reference: &Reference,
        writes: bool,
        is_either: bool,
    ) {
        let name = call.name.to_ascii_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let writes = match is_either {
            true if says(&FILLING) => Some(true),
            true => says(&DRAINING).then_some(false),
            false => Some(writes),
        };
        if writes != Some(false) {
            self.note_change(visit.frame, &reference.place);
        }
        let Some(used) = self.used(visit, state, reference) else { return };
        let is_lent = state.lent.contains(&used.storage);
        if is_lent {
            let touch = Touch {
                used: &used,
                side: Side::Device,
                writes: writes == Some(true),
                queue: None,
            };
            self.check_queues(visit, state, touch, User::Library(call.name.clone()));
        }
        match writes {
            // It may be what `acc_is_present` or `acc_deviceptr` asks about.
            _ if name.starts_with("acc_") => self.set_behind(visit, state, &used, Behind::Neither),
            Some(true) if is_lent => self.write(visit, state, &used, Side::Device),
            Some(false) if is_lent => self.read(visit, state, &used, Side::Device),
            Some(writes) => self.touch(visit, state, &used, writes),
            None => {
                let touch = Touch { used: &used, side: Side::Host, writes: false, queue: None };
                self.check_queues(visit, state, touch, User::Host);
                self.set_behind(visit, state, &used, Behind::Neither);
            }
        }
    }

    /// The effects of a step that is not walked through, without those that cannot matter.
    pub fn effects_of(&mut self, procedure: ProcedureId, step: &'p HostStep) -> Rc<[Effect]> {
        let (program, summaries) = (self.program, self.summaries);
        let find = || {
            let list = summaries.of_steps(procedure, std::slice::from_ref(step)).list;
            let is_inner = |effect: &Effect| {
                let scope = program.variable(effect.place.variable).scope;
                let is_own = program.variable(effect.place.variable).owner == Some(procedure);
                is_own && scope.is_some_and(|scope| scope.start > step.span.start)
            };
            let matters =
                |it: &Effect| matches!(it.mode, Mode::Read | Mode::Write) && !is_inner(it);
            list.into_iter().filter(matters).collect()
        };
        self.effects.entry(step).or_insert_with(find).clone()
    }

    pub fn effect_use(&self, visit: &Visit, state: &State, effect: &Effect) -> Option<Use> {
        let is_bounded = effect.section.values().count() == 2 * effect.section.0.len();
        let subscripts =
            (&effect.section, effect.fills || is_bounded && !effect.section.0.is_empty());
        // What a device routine does is shown at the region that calls it.
        let is_here = effect.at.file == visit.at.file && visit.step.span.contains(effect.at.span);
        let start = Span::new(visit.at.span.start, visit.at.span.start + 1);
        let at = if is_here { effect.at } else { Location { span: start, ..visit.at } };
        self.resolve(visit.frame, state, &effect.place, subscripts, at)
    }

    /// Applies a loop that only reads and writes, all passes at once.
    pub fn plain_loop(&mut self, visit: &Visit<'_, 'p>, state: &mut State) {
        let mut matters = false;
        visit.step.walk(&mut |step| {
            for action in &step.actions {
                let (Action::Read(it) | Action::Write(it)) = action else { continue };
                let storage = visit.frame.resolve(self.program, &it.place).0;
                let is_compound = self.program.symbol(&it.place).is_none_or(|it| it.rank > 0);
                matters |= is_compound && self.survey.is_shared(storage.variable)
                    || state.aims.get(&it.place).is_some()
                    || state.mappings.get(&storage).is_some_and(|(_, it)| it.holders > 0)
                    || self.survey.is_declared(storage.variable)
                    || storage.members.is_some() && self.survey.is_shared(storage.variable)
                    || state.pending.iter().any(|work| work.place == storage);
                if matches!(action, Action::Write(_)) {
                    self.note_change(visit.frame, &it.place);
                }
            }
        });
        if matters {
            for effect in self.effects_of(visit.frame.procedure, visit.step).iter() {
                if let Some(used) = self.effect_use(visit, state, effect) {
                    self.touch(visit, state, &used, effect.mode == Mode::Write);
                }
            }
        }
    }

    /// The pointer that an assignment to `pointer` changes, which for a parameter may be the caller's.
    fn cell(&self, frame: &Frame, state: &State, pointer: &Place) -> Place {
        let symbol = &self.program.variable(pointer.variable).symbol;
        let is_copy = !self.program.procedure(frame.procedure).language.is_fortran()
            && pointer.members.is_none()
            && symbol.rank < 2
            && !symbol.reference;
        let owner = state.aims.around(pointer).filter(|(owner, _)| *owner != pointer).last();
        match (owner, passed(self.program, frame, pointer)) {
            (Some((owner, (_, Aim::At(target, _)))), _) => pointer.rebased(owner, target),
            (None, Some((caller, argument))) if !is_copy => match &argument.references[..] {
                [given] => self.cell(caller, state, &pointer.moved_to(&given.place)),
                _ => pointer.clone(),
            },
            _ => pointer.clone(),
        }
    }

    fn aim_at(&self, visit: &Visit, state: &State, target: &Place, is_same: bool) -> Aim {
        match self.resolve(visit.frame, state, target, (&Section::default(), true), visit.at) {
            Some(used) if !used.is_vague => Aim::At(used.storage, is_same && used.direct),
            _ => Aim::Unknown,
        }
    }

    fn aim(&mut self, visit: &Visit, state: &mut State, pointer: &Place, aim: Aim) {
        let (cell, mark) =
            (self.cell(visit.frame, state, pointer), self.mark(visit, state, visit.at));
        if aim == Aim::Unknown {
            state.lags.forget(mark.tick, |place| cell.contains(place));
            state.mappings.forget(mark.tick, |place| cell.contains(place));
        }
        // A structure that is copied takes the other's pointers, but stays itself.
        let is_pointer = |it: &acctune_source::Symbol| {
            it.pointer || it.allocatable || it.reference || it.aliased
        };
        if self.program.symbol(pointer).is_none_or(is_pointer) {
            state.aims.remove(|place| cell.contains(place));
            state.aims.set(&cell, mark, aim);
        }
    }

    fn point(&mut self, visit: &Visit, state: &mut State, pointer: &Place, target: &Target) {
        let aim = match target {
            Target::Fresh { sure: false, .. } => return,
            Target::Fresh { .. } => return self.allocate(visit, state, pointer),
            Target::Same(place) => self.aim_at(visit, state, place, true),
            Target::Within(place) => self.aim_at(visit, state, place, false),
            Target::Null | Target::Device => Aim::Nowhere,
            Target::Unknown => Aim::Unknown,
        };
        if let Aim::At(target, _) = &aim {
            self.assume_set(visit.frame, state, target);
        }
        self.aim(visit, state, pointer, aim);
    }

    /// Fortran programs hand a new array to pointers and procedures that fill it, in more ways than
    /// a walk can follow.
    pub fn assume_set(&mut self, frame: &Frame, state: &mut State, place: &Place) {
        let is_unset = state.lags.get(place).is_some_and(|(_, lag)| lag.behind == Behind::Unset);
        if is_unset && self.program.procedure(frame.procedure).language.is_fortran() {
            let tick = self.tick();
            state.lags.forget(tick, |it| it == place);
        }
    }

    /// A pointer takes what a function returns. That is mostly new memory, of which nothing is known.
    pub fn take_result(&mut self, frame: &Frame, state: &mut State, pointer: &Place) {
        let (cell, tick) = (self.cell(frame, state, pointer), self.tick());
        let is_part = |place: &Place| cell.contains(place);
        state.aims.forget(tick, is_part);
        state.lags.forget(tick, is_part);
        state.mappings.forget(tick, is_part);
    }

    fn allocate(&mut self, visit: &Visit, state: &mut State, pointer: &Place) {
        let cell = self.cell(visit.frame, state, pointer);
        if !self.survey.is_shared(cell.variable) && !self.survey.is_shared(pointer.variable) {
            return;
        }
        let mark = self.mark(visit, state, visit.at);
        let is_old = |aim: &Aim| matches!(aim, Aim::At(target, _) if cell.contains(target));
        let others = state.aims.iter().filter(|(_, (_, aim))| is_old(aim));
        for other in others.map(|(place, _)| place.clone()).collect::<Vec<_>>() {
            state.aims.set(&other, mark.clone(), Aim::Unknown);
        }
        let is_part = |place: &Place| cell.contains(place);
        let was_declared = state
            .mappings
            .get(&cell)
            .is_some_and(|(_, it)| it.otherwise == Presence::Present && !it.freed);
        let root = visit.frame.root();
        let is_first = (self.survey.is_closed || !self.survey.blind[root.0])
            && self.fuel > 0
            && self.program.procedure(root).is_main()
            && state.mappings.get(&cell).is_none()
            && self.program.symbol(&cell).is_some_and(|it| it.allocatable);
        state.aims.forget(mark.tick, is_part);
        state.lags.forget(mark.tick, is_part);
        state.moved.forget(mark.tick, is_part);
        state.mappings.remove(is_part);
        state.pending.retain(|work| !is_part(&work.place));
        // Fortran's `declare create` follows an allocatable wherever it goes.
        let variable = self.program.variable(cell.variable);
        let is_c = !self.program.procedure(visit.frame.procedure).language.is_fortran();
        let is_new = is_c
            || self.survey.is_undeclared(cell.variable)
                && !was_declared
                && (cell.members.is_some() || !variable.symbol.dummy);
        let presence = if is_new { Presence::Absent } else { Presence::Unknown };
        let mapping = Mapping { is_first: is_first && is_new, ..presence.into() };
        state.mappings.set(&cell, mark.clone(), mapping);
        if variable.symbol.dummy && is_c && cell.members.is_none() {
            state.aims.set(&cell, mark, Aim::Own);
        }
    }

    fn free(&mut self, visit: &Visit, state: &mut State, place: &Place) {
        let whole = (&Section::default(), true);
        let Some(used) = self.resolve(visit.frame, state, place, whole, visit.at) else { return };
        let touch = Touch { used: &used, side: Side::Host, writes: true, queue: None };
        self.check_queues(visit, state, touch, User::Host);
        let now = self.mark(visit, state, visit.at);
        let held = state.mappings.get(&used.storage).filter(|(_, it)| it.holders > 0).cloned();
        let is_one = used.direct && !used.is_vague && !self.is_of_many(&used.storage);
        if let Some((since, _)) =
            held.filter(|(since, _)| is_one && since.precedes(&now) == Odds::Sure)
        {
            self.report(visit, HazardKind::FreedWhileMapped, &used, &since, false);
        }
        state.lags.forget(now.tick, |place| used.storage.contains(place));
        state.mappings.set(&used.storage, now, Mapping { freed: is_one, ..Mapping::default() });
    }

    /// It is the member of an array of structures, whose elements are not told apart.
    fn is_of_many(&self, member: &Place) -> bool {
        let members = member.members.as_deref().unwrap_or_default();
        let owners = members.match_indices('.').map(|(end, _)| Some(members[..end].into()));
        member.members.is_some()
            && [None].into_iter().chain(owners).any(|members| {
                let symbol = self.program.symbol(&Place { variable: member.variable, members });
                symbol
                    .is_none_or(|it| it.rank > 0 && it.extents.iter().any(|it| !it.text.is_empty()))
            })
    }

    /// A call is not followed. It may wait, and do anything with its arguments, and with
    /// `reaches_all` with every variable that is not plainly local.
    pub fn lose_sight(&mut self, frame: &Frame, state: &mut State, call: &Call, reaches_all: bool) {
        let tick = self.tick();
        let whole = (&Section::default(), true);
        let given = call.arguments.iter().flat_map(|argument| &argument.references);
        let storage =
            |it: &Reference| self.resolve(frame, state, &it.place, whole, Location::default());
        let given: Vec<Place> = given
            .clone()
            .filter_map(storage)
            .map(|used| used.storage)
            .chain(given.map(|it| it.place.clone()))
            .collect();
        let is_reached = |place: &Place| {
            let variable = self.program.variable(place.variable);
            let is_outer = variable.is_static()
                || variable.symbol.dummy
                || variable.name == "this"
                || variable.symbol.target
                || matches!(call.callee, Callee::Procedure(id) if self.program.procedure(id).function.host.is_some());
            reaches_all && is_outer || given.iter().any(|it| it.overlaps(place))
        };
        state.lags.forget(tick, is_reached);
        state.moved.forget(tick, is_reached);
        let stays = |(place, (_, it)): &(&Place, &(Mark, Mapping))| {
            it.is_scoped && it.holders > 0 && is_reached(place)
        };
        let kept = state.mappings.iter().filter(stays).map(|(it, old)| (it.clone(), old.clone()));
        let kept: Vec<_> = kept.collect();
        state.mappings.forget(tick, is_reached);
        for (place, (mark, old)) in kept {
            state.mappings.set(&place, mark, Mapping { otherwise: Presence::Unknown, ..old });
        }
        state.pending.clear();
        state.waited = tick;
        given.iter().for_each(|place| _ = self.changed.insert(place.clone(), tick));
    }
}
