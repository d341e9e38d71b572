//! Lets one program at a time measure on a GPU.
//!
//! Programs may make their contexts side by side. That touches the GPU, though, so it never overlaps
//! another program's turn. In exclusive-process mode a GPU takes one context, so there a program has
//! its turn from its start to its end.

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
        let mut state = self.once(|state| !state.taken);
        if self.gpu.exclusive {
            state.taken = true;
        } else {
            state.starting += 1;
        }
        Lease { lock: self, has_turn: self.gpu.exclusive }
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

#[test]
fn programs_start_side_by_side_unless_the_gpu_takes_one_context() {
    let gpu = r#"{"name": "", "uuid": "", "compute_capability": [9, 0], "multiprocessors": 1,
        "memory_bytes": 0, "cuda": [13, 0], "limits": {"threads_per_block": 0, "threads": 0,
        "blocks": 0, "registers": 0, "shared_bytes": 0, "reserved_shared_bytes": 0}}"#;
    for exclusive in [false, true] {
        let lock = GpuLock::new(Gpu { exclusive, ..serde_json::from_str(gpu).unwrap() });
        let keeps_others_out = || lock.once(|_| true).taken;
        let mut lease = lock.start();
        assert_eq!(keeps_others_out(), exclusive);
        lease.take_turn();
        assert!(keeps_others_out());
        drop(lease);
        assert!(!keeps_others_out());
    }
}
