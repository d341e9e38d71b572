//! Work on queues, and the uses that do not wait for it.

use std::rc::Rc;

use super::hazard::{HazardKind, User};
use super::overlap::Overlap;
use super::path::{Odds, Tick};
use super::state::{Pending, State};
use super::walker::{Use, Walker};
use crate::effect::Side;
use crate::follow::Visit;
use crate::step::{Operation, Queue};

/// Older work is forgotten, which keeps each step's cost bounded in code that never waits.
const MOST_PENDING: usize = 192;

/// One way in which a step uses one copy of some storage.
#[derive(Clone, Copy)]
pub struct Touch<'a> {
    pub used: &'a Use,
    pub side: Side,
    pub writes: bool,
    /// `None` where the host waits for it.
    pub queue: Option<&'a Queue>,
}

impl Walker<'_, '_> {
    fn named_queue(&self, visit: &Visit, queue: &Queue) -> Queue {
        match queue {
            Queue::Numbered(number) => {
                self.value(visit.frame, number).map_or(Queue::Some, Queue::Numbered)
            }
            other => other.clone(),
        }
    }

    /// Runtime libraries give the negative numbers to the default queue and to none.
    pub fn queue_of(&self, visit: &Visit, operation: &Operation) -> Option<Queue> {
        let queue = self.named_queue(visit, operation.queue.as_ref()?);
        let is_special = matches!(&queue, Queue::Numbered(it) if it.constant() < Some(0) && it.constant().is_some());
        (!is_special).then_some(queue)
    }

    fn may_be_on(&self, state: &State, work: &Pending, queue: &Queue) -> bool {
        let may_equal = |own: &Queue, then: Tick| match (own, queue) {
            (Queue::Numbered(own), Queue::Numbered(other)) => {
                let gap = self.aged(state, own, then).and_then(|own| own.minus(other));
                gap.and_then(|gap| gap.constant()).is_none_or(|gap| gap == 0)
            }
            (Queue::Default, Queue::Numbered(it)) | (Queue::Numbered(it), Queue::Default) => {
                it.constant().is_none()
            }
            _ => true,
        };
        work.queues.iter().any(|own| may_equal(own, work.mark.tick))
    }

    /// The host, or else the operation's own queue, waits for the queues that it names.
    pub fn wait(&mut self, visit: &Visit, state: &mut State, operation: &Operation) {
        let own = self.queue_of(visit, operation);
        for awaited in &operation.waits {
            let awaited = self.named_queue(visit, awaited);
            let mut pending = std::mem::take(&mut state.pending);
            pending.retain_mut(|work| match &own {
                _ if !self.may_be_on(state, work, &awaited) => true,
                Some(own) => {
                    // The number may mean another queue once the work has aged.
                    let is_fixed = !matches!(own, Queue::Numbered(it) if it.constant().is_none());
                    let own = if is_fixed { own.clone() } else { Queue::Some };
                    if !work.queues.contains(&own) {
                        Rc::make_mut(work).queues.push(own);
                    }
                    true
                }
                None => false,
            });
            (state.pending, state.waited) = (pending, self.tick());
        }
    }

    /// Reports work on another queue that the use may overtake, and returns whether there is any.
    pub fn check_queues(
        &mut self,
        visit: &Visit,
        state: &mut State,
        touch: Touch,
        user: User,
    ) -> bool {
        let Touch { used, side, writes, queue } = touch;
        if state.pending.is_empty() {
            return false;
        }
        let now = self.mark(visit, state, used.at);
        let clashes = |work: &&Rc<Pending>| {
            let is_same = |inner, outer: &crate::place::Place| {
                outer.contains(inner) && !self.lies_apart(inner, outer)
            };
            // An author who spreads work over queues has mostly seen to it that the parts differ.
            let needed = if queue.is_some() { Overlap::Meets } else { Overlap::Unknown };
            work.side == side
                && (writes || work.writes)
                && (is_same(&work.place, &used.storage) || is_same(&used.storage, &work.place))
                && !queue.is_some_and(|queue| self.may_be_on(state, work, queue))
                && self.overlap(state, (&work.part, work.mark.tick), &used.part) >= needed
                && self.odds(state, &work.mark, &now) > Odds::Doubtful
        };
        let Some(work) = state.pending.iter().rev().find(clashes).cloned() else { return false };
        let kind =
            HazardKind::Unwaited { queue: work.queues[0].clone(), writes: work.writes, user };
        self.report(visit, kind, used, &work.mark, false);
        // One wait cures all that is on that queue.
        state.pending.retain(|other| other.queues[0] != work.queues[0]);
        state.waited = self.tick();
        true
    }

    pub fn enqueue(&mut self, visit: &Visit, state: &mut State, touch: Touch) {
        let Touch { used, side, writes, queue: Some(queue) } = touch else { return };
        let work = Pending {
            mark: self.mark(visit, state, used.at),
            queues: vec![queue.clone()],
            place: used.storage.clone(),
            part: used.part.clone(),
            side,
            writes,
        };
        state.pending.retain(|it| {
            (&it.place, it.side, it.writes, &it.queues[0], &it.part, &it.mark.path)
                != (&work.place, side, writes, queue, &work.part, &work.mark.path)
        });
        state.pending.drain(..state.pending.len().saturating_sub(MOST_PENDING));
        state.pending.push(Rc::new(work));
    }
}
