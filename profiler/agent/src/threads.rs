//! The agent's own threads, which take none of the program's signals.

use std::sync::Mutex;
use std::thread::{self, Builder};

use crate::{contained, cuda, lock};

/// A thread has copied or compared this many bytes in about the time that it takes to start.
pub const PIECE_BYTES: usize = 2 << 20;
/// More would only wait for memory.
const MOST_THREADS: usize = 8;

/// Threads that `start` starts inherit its mask.
fn without_signals(start: impl FnOnce()) {
    // SAFETY: both sets are ours.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        start();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
    }
}

pub fn background(work: impl FnOnce() + Send + 'static) {
    without_signals(|| _ = Builder::new().spawn(move || contained(|| cuda::as_agent(work))));
}

/// Does `work` on each piece, in any order. The caller's thread takes part, so none need start.
pub fn share<P>(pieces: impl ExactSizeIterator<Item = P> + Send, work: impl Fn(P) + Sync) {
    let (count, pieces) = (pieces.len(), Mutex::new(pieces));
    let take = || std::iter::from_fn(|| lock(&pieces).next()).for_each(&work);
    if count < 2 {
        return take();
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for _ in 1..count.min(cores).min(MOST_THREADS) {
            without_signals(|| _ = Builder::new().spawn_scoped(scope, take));
        }
        take();
    });
}
