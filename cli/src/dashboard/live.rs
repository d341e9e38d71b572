//! The dashboard on a run in this process.

use std::path::Path;
use std::sync::mpsc::{Receiver, TryRecvError};

use acctune_results::apply::Choice;
use acctune_results::{Event, Ledger, Report};
use acctune_tui::{App, Control, Feed, Host, Link, colour_wanted, run_on_terminal};
use anyhow::Context;

use super::applier::Applier;

/// A flood of events, as when a long run is resumed, must not keep the keys waiting.
const EVENTS_PER_FRAME: usize = 10_000;

/// Shows a run that another thread is doing.
///
/// After `Finished` with the status `Done` it stays open until the user quits. If the channel closes
/// in any other state it returns at once. Ctrl-C, a signal, or quitting early sends
/// [`Control::Stop`], and returns without waiting for the run to end.
pub fn live(
    events: Receiver<Event>,
    controls: impl Fn(Control),
    out_dir: &Path,
) -> anyhow::Result<()> {
    let mut app = App::new(Ledger::new(), Link::Live, colour_wanted());
    let mut host = Run { events, controls, applier: Applier::new(out_dir, None) };
    let ending = run_on_terminal(&mut app, &mut host);
    host.applier.finish();
    ending.map(drop).context("cannot use the terminal; send stdout to a file for plain lines")
}

struct Run<C> {
    events: Receiver<Event>,
    controls: C,
    applier: Applier,
}

impl<C: Fn(Control)> Host for Run<C> {
    fn feed(&mut self) -> Feed {
        let mut feed = Feed::default();
        while feed.events.len() < EVENTS_PER_FRAME {
            match self.events.try_recv() {
                Ok(event) => feed.events.push(event),
                Err(reason) => {
                    return Feed { closed: reason == TryRecvError::Disconnected, ..feed };
                }
            }
        }
        feed
    }

    fn control(&mut self, control: Control) {
        (self.controls)(control);
    }

    fn apply(&mut self, report: &Report, kernel: usize, variant: &str) -> Result<String, String> {
        self.apply_all(report, &[Choice { kernel, variant: variant.to_owned() }])
    }

    fn apply_all(&mut self, report: &Report, choices: &[Choice]) -> Result<String, String> {
        self.applier.apply(report, choices)
    }
}
