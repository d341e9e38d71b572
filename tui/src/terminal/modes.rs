//! Raw mode, the alternate screen and mouse reports, and their undoing.

use std::io;
use std::panic;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::cursor::Show;
use crossterm::event::DisableMouseCapture;
use crossterm::execute;
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};

/// Buttons and the wheel, in SGR's encoding. crossterm's own command also asks for every movement
/// of the pointer, which is wasted on a slow link.
const REPORT_CLICKS: &str = "\x1b[?1000h\x1b[?1006h";

static ENTERED: AtomicBool = AtomicBool::new(false);

/// The terminal is the dashboard's until this is dropped or any thread panics.
pub(super) struct Modes(());

impl Modes {
    pub fn enter() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                leave();
                report(panic);
            }));
        });
        enable_raw_mode()?;
        ENTERED.store(true, Ordering::SeqCst);
        let modes = Self(());
        execute!(io::stdout(), EnterAlternateScreen, Print(REPORT_CLICKS))?;
        Ok(modes)
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        leave();
    }
}

pub(super) fn entered() -> bool {
    ENTERED.load(Ordering::SeqCst)
}

fn leave() {
    if ENTERED.swap(false, Ordering::SeqCst) {
        // A terminal that has hung up needs no restoring.
        let plain = SetAttribute(Attribute::Reset);
        let _ = execute!(io::stdout(), DisableMouseCapture, plain, LeaveAlternateScreen, Show);
        let _ = disable_raw_mode();
    }
}
