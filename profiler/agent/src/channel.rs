//! The connection to acctune. Once it breaks, the program simply runs on.

use std::io::BufReader;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use acctune_wire::{FromAgent, SOCKET_VARIABLE, ToAgent, receive, send};

use crate::lock;

const AWAKE: Duration = Duration::from_micros(500);

static STREAM: Mutex<Option<BufReader<UnixStream>>> = Mutex::new(None);
static WAITED_NS: AtomicU64 = AtomicU64::new(0);

pub fn connect() -> bool {
    let stream = std::env::var_os(SOCKET_VARIABLE).and_then(|path| UnixStream::connect(path).ok());
    let connected = stream.is_some();
    *lock(&STREAM) = stream.map(BufReader::new);
    connected
}

pub fn close() {
    *lock(&STREAM) = None;
}

pub fn tell(message: &FromAgent) {
    let mut stream = lock(&STREAM);
    if stream.as_ref().is_some_and(|stream| send(stream.get_ref(), message).is_err()) {
        *stream = None;
    }
}

pub fn ask(message: &FromAgent) -> Option<ToAgent> {
    let began = Instant::now();
    let mut guard = lock(&STREAM);
    let stream = guard.as_mut()?;
    let sent = send(stream.get_ref(), message);
    if matches!(message, FromAgent::Ran(_)) {
        stay_awake(stream.get_ref());
    }
    let answer = sent.and_then(|()| receive(stream)).ok();
    if answer.is_none() {
        *guard = None;
    }
    WAITED_NS.fetch_add(began.elapsed().as_nanos() as u64, Ordering::Relaxed);
    answer
}

/// The next order of a replay comes sooner than a sleeping thread wakes.
fn stay_awake(stream: &UnixStream) {
    let began = Instant::now();
    let mut asked = libc::pollfd { fd: stream.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the one entry is valid for the call.
    while unsafe { libc::poll(&mut asked, 1, 0) } == 0 && began.elapsed() < AWAKE {
        std::thread::yield_now();
    }
}

/// How long acctune has held the program so far.
pub fn waited() -> Duration {
    Duration::from_nanos(WAITED_NS.load(Ordering::Relaxed))
}
