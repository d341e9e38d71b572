//! A process that outlives acctune just long enough to end its children.

use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

static WATCHDOG: Mutex<Option<Watchdog>> = Mutex::new(None);

struct Watchdog {
    socket: UnixStream,
    sessions: Vec<u32>,
}

impl Watchdog {
    #[allow(unsafe_code)]
    fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", include_str!("watchdog.sh")]).env_clear().current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: `setsid` is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        command.spawn()?;
        Ok(Self { socket, sessions: Vec::new() })
    }

    fn send_sessions(&self) {
        let ids: Vec<String> = self.sessions.iter().map(u32::to_string).collect();
        send(self.socket.as_raw_fd(), format!("set {}\n", ids.join(" ")).as_bytes());
    }
}

/// If someone killed the watchdog, acctune goes on without it.
#[allow(unsafe_code)]
fn send(socket: RawFd, line: &[u8]) {
    // SAFETY: the pointer and length are those of `line`, and the socket is never closed.
    unsafe { libc::send(socket, line.as_ptr().cast(), line.len(), libc::MSG_NOSIGNAL) };
}

/// Starts `command` in a new session, which the watchdog hears of before the program runs. The
/// start time leaves out the wait for other threads' children.
#[allow(unsafe_code)]
pub(crate) fn spawn_watched(mut command: Command) -> io::Result<(Child, Instant)> {
    let mut slot = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    let watchdog = match &mut *slot {
        Some(watchdog) => watchdog,
        empty => empty.insert(Watchdog::start()?),
    };
    let socket = watchdog.socket.as_raw_fd();
    let announce = move || {
        let session = rustix::process::setsid()?;
        let mut line = io::Cursor::new([0; 32]);
        writeln!(line, "add {}", session.as_raw_nonzero())?;
        send(socket, &line.get_ref()[..line.position() as usize]);
        Ok(())
    };
    // SAFETY: the closure makes two system calls and formats on its stack: no lock, no allocation.
    unsafe { command.pre_exec(announce) };
    let started = Instant::now();
    let child = command.spawn();
    match &child {
        Ok(child) => watchdog.sessions.push(child.id()),
        Err(_) => watchdog.send_sessions(),
    }
    Ok((child?, started))
}

/// Call this before reaping the session's leader, after which its number may go to a stranger.
pub(crate) fn forget(session: u32) {
    if let Some(watchdog) = &mut *WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner) {
        watchdog.sessions.retain(|&id| id != session);
        watchdog.send_sessions();
    }
}
