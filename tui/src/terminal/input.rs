//! Keys and signals from the real terminal.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use crossterm::event::{self, Event};
use signal_hook::SigId;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::modes;
use crate::session::{Input, Next};

/// How soon the reader notices that the dashboard has closed, and leaves the keys to the shell.
const POLL: Duration = Duration::from_millis(25);

/// Turns the signals that would end the process into a flag.
pub(super) struct Signals {
    came: Arc<AtomicBool>,
    handlers: Vec<SigId>,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let came = Arc::new(AtomicBool::new(false));
        let register = |signal| signal_hook::flag::register(signal, came.clone());
        let handlers = [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().map(register);
        Ok(Self { handlers: handlers.collect::<io::Result<_>>()?, came })
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for &handler in &self.handlers {
            signal_hook::low_level::unregister(handler);
        }
    }
}

/// Reads on a thread of its own, because crossterm never returns from a terminal that has hung up.
pub(super) struct Keyboard<'a> {
    events: Receiver<Event>,
    signals: &'a Signals,
}

impl<'a> Keyboard<'a> {
    pub fn listen(signals: &'a Signals) -> io::Result<Self> {
        let (sender, events) = mpsc::channel();
        thread::Builder::new().name("keyboard".into()).spawn(move || forward(&sender))?;
        Ok(Self { events, signals })
    }
}

fn forward(events: &Sender<Event>) -> io::Result<()> {
    while modes::entered() {
        if event::poll(POLL)? && events.send(event::read()?).is_err() {
            break;
        }
    }
    Ok(())
}

impl Input for Keyboard<'_> {
    fn next(&mut self, wait: Duration) -> Next {
        let received = self.events.recv_timeout(wait);
        let lost = !modes::entered() || !io::stdin().is_terminal();
        match received {
            _ if lost || self.signals.came.load(Ordering::SeqCst) => Next::Interrupt,
            Ok(event) => Next::Event(event),
            Err(RecvTimeoutError::Timeout) => Next::Idle,
            Err(RecvTimeoutError::Disconnected) => Next::Interrupt,
        }
    }
}
