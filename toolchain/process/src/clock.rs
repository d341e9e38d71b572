//! Time limits, on a clock that stands still while acctune is suspended.
//!
//! No signal tells of every kind of suspension: SIGSTOP cannot be caught, and a frozen control group
//! gets none. So a thread ticks, and a long gap between two ticks is taken for one.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);

/// A busy machine may keep the thread waiting for less.
const SUSPENSION: Duration = Duration::from_secs(1);

/// Work that is suspended this often in a row is taken as it is.
const MOST_TRIES: usize = 3;

/// In milliseconds.
static LEAST_LIMIT: AtomicU64 = AtomicU64::new(0);

/// The last tick, and all the time lost up to it.
static TICKS: LazyLock<Mutex<(Instant, Duration)>> = LazyLock::new(|| {
    thread::spawn(|| {
        loop {
            thread::sleep(TICK);
            suspended();
        }
    });
    Mutex::new((Instant::now(), Duration::ZERO))
});

/// How long this process has been suspended in all. Asking is a tick, so the answer is right even
/// before the thread has woken.
fn suspended() -> Duration {
    let (last, lost) = &mut *TICKS.lock().unwrap_or_else(PoisonError::into_inner);
    let gap = std::mem::replace(last, Instant::now()).elapsed();
    if gap >= SUSPENSION {
        *lost += gap;
    }
    *lost
}

/// From now on, no time limit is shorter than this.
pub fn raise_time_limits(least: Duration) {
    LEAST_LIMIT.store(least.as_millis().try_into().unwrap_or(u64::MAX), Ordering::Relaxed);
}

/// What a limit comes to, once [`raise_time_limits`] has had its say.
pub fn time_limit(usual: Duration) -> Duration {
    usual.max(Duration::from_millis(LEAST_LIMIT.load(Ordering::Relaxed)))
}

/// Completes "the program …", for one that was stopped at this limit.
pub fn ran_past(limit: Duration) -> String {
    let seconds = time_limit(limit).as_secs_f64();
    format!("ran past its time limit of {seconds:.1} s, which --time-limit raises")
}

/// Counts the time in which acctune was not suspended.
#[derive(Clone, Copy, Debug)]
pub struct Stopwatch {
    began: Instant,
    suspended_before: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { suspended_before: suspended(), began: Instant::now() }
    }

    pub fn elapsed(self) -> Duration {
        // In this order, a suspension between the two readings makes the result too small.
        let whole = self.began.elapsed();
        whole.saturating_sub(suspended() - self.suspended_before)
    }

    /// What remains of a limit.
    pub fn left(self, limit: Duration) -> Duration {
        time_limit(limit).saturating_sub(self.elapsed())
    }
}

/// Does timed work again if acctune was suspended meanwhile, since its time then means nothing.
pub fn undisturbed<T, E>(mut work: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    for _ in 1..MOST_TRIES {
        let before = suspended();
        let result = work()?;
        if suspended() == before {
            return Ok(result);
        }
    }
    work()
}
