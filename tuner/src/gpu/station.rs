//! Lets one program at a time measure on a GPU.
//!
//! Programs may make their contexts and compile their modules side by side. That touches the GPU,
//! though, so it never overlaps another program's turn.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use acctune_profiler::Gpu;

pub struct Station {
    pub gpu: Gpu,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    starting: u32,
    taken: bool,
}

/// A program's standing at a station, given up on drop.
pub struct Ticket<'a> {
    station: &'a Station,
    has_turn: bool,
}

impl Station {
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, state: Mutex::default(), changed: Condvar::new() }
    }

    fn once(&self, ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed
            .wait_while(state, |state| !ready(state))
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until a program may make its context.
    pub fn start(&self) -> Ticket<'_> {
        self.once(|state| !state.taken).starting += 1;
        Ticket { station: self, has_turn: false }
    }
}

impl Ticket<'_> {
    pub fn has_turn(&self) -> bool {
        self.has_turn
    }

    /// Waits until the program has the GPU to itself.
    pub fn take_turn(&mut self) {
        if !self.has_turn {
            self.station.once(|_| true).starting -= 1;
            self.station.changed.notify_all();
            self.station.once(|state| !state.taken && state.starting == 0).taken = true;
            self.has_turn = true;
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut state = self.station.once(|_| true);
        if self.has_turn {
            state.taken = false;
        } else {
            state.starting -= 1;
        }
        self.station.changed.notify_all();
    }
}
