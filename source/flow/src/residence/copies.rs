//! Which copy of an array is behind the other, as each side reads, writes and transfers it.

use super::hazard::HazardKind;
use super::overlap::{Overlap, Part, without};
use super::path::{Mark, Odds};
use super::state::{Behind, Lag, State};
use super::walker::{Use, Walker};
use crate::effect::Side;
use crate::follow::Visit;
use crate::place::Place;

impl Walker<'_, '_> {
    pub fn behind(&self, state: &State, place: &Place) -> Behind {
        self.latest(&state.lags, place).map_or(Behind::Neither, |(_, lag)| lag.behind)
    }

    pub fn set_behind(&mut self, visit: &Visit, state: &mut State, used: &Use, behind: Behind) {
        if behind != Behind::Neither || state.lags.iter().any(|(it, _)| it.overlaps(&used.storage))
        {
            let mark = self.mark(visit, state, used.at);
            state.lags.set(&used.storage, mark, Lag { behind, ..Lag::default() });
        }
    }

    /// An `update` leaves behind what is known to lie outside its section.
    pub fn update(&mut self, visit: &Visit, state: &mut State, used: &Use, to: Behind) {
        let old = state.lags.get(&used.storage).filter(|(_, lag)| lag.behind == to).cloned();
        self.level(visit, state, used);
        let Some((since, lag)) = old.filter(|_| {
            used.direct
                && state.loops.iter().all(|pass| {
                    !used.part.section.values().any(|it| {
                        it.mentions(&mut |place| self.changed.get(place) >= Some(&pass.entered))
                    })
                })
        }) else {
            return;
        };
        let written = lag.part.section.mapped(&mut |value| self.aged(state, value, since.tick));
        if let Some(section) = without(&written, &used.part.section) {
            let rest = Lag { part: Part { section, exact: false }, is_rest: true, ..lag };
            state.lags.set(&used.storage, Mark { tick: self.tick(), ..since }, rest);
        }
    }

    /// Makes the two copies count as equal. A transfer that names storage of which nothing is known
    /// may concern any array that a pointer can reach.
    pub fn level(&mut self, visit: &Visit, state: &mut State, used: &Use) {
        let is_pointer = |place: &Place| {
            let is_it = |place: &Place| self.program.symbol(place).is_none_or(|it| it.pointer);
            is_it(place) || is_it(&place.variable.into()) && place.members.is_some()
        };
        let is_known = self.latest(&state.lags, &used.storage).is_some()
            || self.latest(&state.mappings, &used.storage).is_some();
        if used.is_vague || !is_known && is_pointer(&used.storage) {
            let is_reachable = |place: &Place| {
                is_pointer(place)
                    || self.program.symbol(place).is_some_and(|it| it.target || used.is_vague)
            };
            state.lags.forget(self.clock + 1, is_reachable);
        }
        let mark = self.mark(visit, state, used.at);
        state.lags.set(&used.storage, mark, Lag::default());
    }

    pub fn read(&mut self, visit: &Visit, state: &mut State, used: &Use, side: Side) {
        let Some((since, lag)) = self.latest(&state.lags, &used.storage).cloned() else { return };
        let kind = match (side, lag.behind) {
            (Side::Host, Behind::Host | Behind::Both) => HazardKind::StaleHost,
            (Side::Device, Behind::Device) => HazardKind::StaleDevice,
            (Side::Device, Behind::Both) => HazardKind::Lost,
            (Side::Device, Behind::Unset) => HazardKind::Unset,
            _ => return,
        };
        let now = self.mark(visit, state, used.at);
        let needed = if lag.is_rest { Overlap::Meets } else { Overlap::Unknown };
        if self.overlap(state, (&lag.part, since.tick), &used.part) >= needed
            && self.odds(state, &since, &now) > Odds::Doubtful
        {
            self.report(visit, kind, used, &since, false);
            state.lags.set(&used.storage, now, Lag::default());
        }
    }

    pub fn write(&mut self, visit: &Visit, state: &mut State, used: &Use, side: Side) {
        if used.is_vague {
            return self.level(visit, state, used);
        }
        let behind = if side == Side::Host { Behind::Device } else { Behind::Host };
        let mut mark = self.mark(visit, state, used.at);
        let mut part = used.part.clone();
        if let Some((since, old)) = self.latest(&state.lags, &used.storage)
            && old.behind == behind
            && since.precedes(&mark) == Odds::Sure
        {
            let earlier = old.part.section.mapped(&mut |value| self.aged(state, value, since.tick));
            let section = earlier.hull(&part.section, &|gap| self.program.is_natural(gap));
            part = Part { section, exact: false };
            mark.path = mark.path.shared_with(&since.path);
        }
        state.lags.set(&used.storage, mark, Lag { behind, part, is_rest: false });
    }
}
