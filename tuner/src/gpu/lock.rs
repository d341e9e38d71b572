//! Lets one program at a time measure on a GPU.
//!
//! Programs may make their contexts and compile their modules side by side. That touches the GPU,
//! though, so it never overlaps another program's turn.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use acctune_profiler::Gpu;

pub struct GpuLock {
    pub gpu: Gpu,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    starting: u32,
    taken: bool,
}

/// A program's hold on the lock, given up on drop.
pub struct Lease<'a> {
    lock: &'a GpuLock,
    has_turn: bool,
}

impl GpuLock {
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
    pub fn start(&self) -> Lease<'_> {
        self.once(|state| !state.taken).starting += 1;
        Lease { lock: self, has_turn: false }
    }
}

impl Lease<'_> {
    pub fn has_turn(&self) -> bool {
        self.has_turn
    }

    /// Waits until the program has the GPU to itself.
    pub fn take_turn(&mut self) {
        if !self.has_turn {
            self.lock.once(|_| true).starting -= 1;
            self.lock.changed.notify_all();
            self.lock.once(|state| !state.taken && state.starting == 0).taken = true;
            self.has_turn = true;
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut state = self.lock.once(|_| true);
        if self.has_turn {
            state.taken = false;
        } else {
            state.starting -= 1;
        }
        self.lock.changed.notify_all();
    }
}
