//! Lets one thread at a time launch, so that no other's kernels run amid a replay or a reading of
//! counters.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::lock;

static TAKEN: Mutex<bool> = Mutex::new(false);
static FREED: Condvar = Condvar::new();

thread_local! {
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// This thread's turn, until it is dropped. A thread may take it several times over.
pub struct Turn(PhantomData<*const ()>);

impl Turn {
    pub fn take() -> Self {
        if HELD.replace(HELD.get() + 1) == 0 {
            let free = FREED.wait_while(lock(&TAKEN), |taken| *taken);
            *free.unwrap_or_else(PoisonError::into_inner) = true;
        }
        Self(PhantomData)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if HELD.replace(HELD.get() - 1) == 1 {
            *lock(&TAKEN) = false;
            FREED.notify_one();
        }
    }
}

#[test]
fn a_turn_keeps_other_threads_out_until_its_last_holder_lets_go() {
    let order = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let order = &order;
            scope.spawn(move || {
                let _outer = Turn::take();
                for _ in 0..50 {
                    drop(Turn::take());
                    lock(order).push(thread);
                    std::thread::yield_now();
                }
            });
        }
    });
    assert_eq!(lock(&order).chunk_by(|a, b| a == b).count(), 4);
}
