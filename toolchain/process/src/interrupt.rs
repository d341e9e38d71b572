//! The request to stop, which every running child obeys at once.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Nobody reads from the first end, so after one write it wakes every `poll` for good.
fn sockets() -> io::Result<&'static (UnixStream, UnixStream)> {
    static SOCKETS: OnceLock<(UnixStream, UnixStream)> = OnceLock::new();
    if let Some(sockets) = SOCKETS.get() {
        return Ok(sockets);
    }
    let sockets = UnixStream::pair()?;
    sockets.1.set_nonblocking(true)?;
    Ok(SOCKETS.get_or_init(|| sockets))
}

pub(crate) fn alarm() -> io::Result<&'static UnixStream> {
    Ok(&sockets()?.0)
}

/// Makes SIGINT, SIGTERM and SIGHUP call [`interrupt`]. A second Ctrl-C exits with status 130.
pub fn install_interrupt_handler() -> io::Result<()> {
    static INSTALLED: AtomicBool = AtomicBool::new(false);
    if INSTALLED.swap(true, Ordering::SeqCst) {
        return Ok(());
    }
    signal_hook::flag::register_conditional_shutdown(SIGINT, 130, REQUESTED.clone())?;
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        if signal == SIGHUP && under_nohup() {
            continue;
        }
        signal_hook::flag::register(signal, REQUESTED.clone())?;
        signal_hook::low_level::pipe::register(signal, sockets()?.1.try_clone()?)?;
    }
    Ok(())
}

/// Makes a write past `ulimit -f` fail with an error, where it would end the process in silence.
/// Children are not affected.
pub fn survive_file_size_limit() {
    // Only signals that cannot be caught are refused.
    let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
}

#[allow(unsafe_code)]
fn under_nohup() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and a null new action only reads the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

/// Ends every child, now and from now on, with [`Status::Interrupted`](crate::Status).
pub fn interrupt() {
    REQUESTED.store(true, Ordering::SeqCst);
    if let Ok((_, sender)) = sockets() {
        // A full socket has already woken everyone.
        let _ = { sender }.write(&[0]);
    }
}

pub fn interrupted() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}
