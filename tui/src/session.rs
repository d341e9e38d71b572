//! The loop that ties the state to a terminal, to input, and to whatever supplies the events.

use std::time::Duration;

use acctune_results::apply::Choice;
use acctune_results::{Event, Report, Status};
use crossterm::event::Event as TerminalEvent;
use ratatui::Terminal;
use ratatui::backend::Backend;

use crate::state::{App, Control, Request};

/// How long to wait for a key before looking for news. It bounds the frame rate of a live run.
const TICK: Duration = Duration::from_millis(80);

/// Input that is already waiting is handled before the next frame, up to this much, so that a slow
/// link does not go on scrolling after the key is released.
const BURST: usize = 64;

/// What the dashboard is attached to: a run, a growing journal, or a saved report.
pub trait Host {
    /// The events since the last call. It must not block.
    fn feed(&mut self) -> Feed;

    /// Called only for a [`Link::Live`](crate::Link) run that has not finished.
    fn control(&mut self, _control: Control) {}

    /// Whether the run that is being followed has lost its process, as to a kill.
    fn is_abandoned(&self) -> bool {
        false
    }

    /// Writes a variant into the user's sources. Either result is a message for the user.
    fn apply(&mut self, report: &Report, kernel: usize, variant: &str) -> Result<String, String>;

    /// The same for several changes, in order. A host that can should write all or none.
    fn apply_all(&mut self, report: &Report, choices: &[Choice]) -> Result<String, String> {
        let each = choices.iter().map(|choice| self.apply(report, choice.kernel, &choice.variant));
        Ok(each.collect::<Result<Vec<_>, _>>()?.join("\n"))
    }
}

#[derive(Debug, Default)]
pub struct Feed {
    pub events: Vec<Event>,
    /// Nothing more will come.
    pub closed: bool,
}

/// Keys, the mouse and resizes.
pub trait Input {
    fn next(&mut self, wait: Duration) -> Next;
}

#[derive(Debug)]
pub enum Next {
    Event(TerminalEvent),
    Idle,
    /// A signal came, or the terminal is gone.
    Interrupt,
}

/// Why the dashboard closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Quit,
    /// By Ctrl-C or a signal.
    Interrupted,
    /// The feed closed before the run was done, and the caller has the reason to tell.
    Closed,
}

/// Runs the dashboard to its end. However that comes, a live run that is still going is stopped.
pub fn run<B: Backend>(
    app: &mut App,
    terminal: &mut Terminal<B>,
    input: &mut impl Input,
    host: &mut impl Host,
) -> Result<Ending, B::Error> {
    let ending = until_the_end(app, terminal, input, host);
    if app.is_running() && !matches!(ending, Ok(Ending::Closed)) {
        host.control(Control::Stop);
    }
    ending
}

fn until_the_end<B: Backend>(
    app: &mut App,
    terminal: &mut Terminal<B>,
    input: &mut impl Input,
    host: &mut impl Host,
) -> Result<Ending, B::Error> {
    let mut changed = true;
    loop {
        let Feed { events, closed } = host.feed();
        changed |= !events.is_empty();
        events.into_iter().for_each(|event| app.absorb(event));
        changed |= app.let_go_if(|| host.is_abandoned());
        if closed && app.report().status != Status::Done {
            return Ok(Ending::Closed);
        }
        if std::mem::take(&mut changed) {
            terminal.draw(|frame| app.draw(frame))?;
        }
        for wait in std::iter::once(TICK).chain([Duration::ZERO; BURST]) {
            let event = match input.next(wait) {
                Next::Event(event) => event,
                Next::Idle => break,
                Next::Interrupt => return Ok(Ending::Interrupted),
            };
            changed = true;
            match app.handle(&event) {
                None => {}
                Some(Request::Quit) => return Ok(Ending::Quit),
                Some(Request::Interrupt) => return Ok(Ending::Interrupted),
                Some(Request::Repaint) => {
                    let size = terminal.size()?;
                    terminal.resize(size.into())?;
                }
                Some(Request::ApplyAll(choices)) => {
                    let result = host.apply_all(app.report(), &choices);
                    app.applied(result);
                }
                Some(Request::Control(control)) => host.control(control),
                Some(Request::Apply { kernel, variant }) => {
                    let result = host.apply(app.report(), kernel, &variant);
                    app.applied(result);
                }
            }
        }
    }
}
