//! The process's own terminal.

mod input;
mod modes;

use std::env;
use std::io::{self, BufWriter, IsTerminal};
use std::mem::ManuallyDrop;

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use crate::session::{Ending, Host, run};
use crate::state::App;

/// Room for a whole frame, so that it reaches the terminal in one piece.
const FRAME_BYTES: usize = 1 << 17;

/// Whether stdin and stdout are a terminal that can show the dashboard.
pub fn is_available() -> bool {
    io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// False where `NO_COLOR` is set and not empty.
pub fn colour_wanted() -> bool {
    env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Takes over the terminal, and gives it back as it was on return, on a signal and on a panic.
pub fn run_on_terminal(app: &mut App, host: &mut impl Host) -> io::Result<Ending> {
    // Signals are caught from before the modes change until after they are restored.
    let signals = input::Signals::catch()?;
    let _modes = modes::Modes::enter()?;
    let backend = CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, io::stdout()));
    // Its `drop` prints when the terminal has hung up, and printing would then panic.
    let mut terminal = ManuallyDrop::new(Terminal::new(backend)?);
    let mut keyboard = input::Keyboard::listen(&signals)?;
    match run(app, &mut terminal, &mut keyboard, host) {
        Err(_) if !io::stdout().is_terminal() => Ok(Ending::Interrupted),
        ending => ending,
    }
}
