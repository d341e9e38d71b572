//! The dashboard on a made-up run that is still going.

use std::collections::VecDeque;
use std::time::Duration;

use acctune_results::{DeviceKind, Event, Ledger, Report, Status};
use acctune_tui::{App, Control, Ending, Feed, Host, Input, Link, Next, Request, run};
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use crate::driver::{Driver, LARGE, SMALL, VIEWS, assert_shows, finished, key};
use crate::made_up::{ending, searching};

/// Hands over its events at once, and notes what it is asked.
#[derive(Default)]
struct Scripted {
    events: Vec<Event>,
    closed: bool,
    controls: Vec<Control>,
    applied: Vec<String>,
}

impl Host for Scripted {
    fn feed(&mut self) -> Feed {
        Feed { events: std::mem::take(&mut self.events), closed: self.closed }
    }

    fn control(&mut self, control: Control) {
        self.controls.push(control);
    }

    fn apply(&mut self, _: &Report, _: usize, variant: &str) -> Result<String, String> {
        self.applied.push(variant.to_owned());
        Ok(String::new())
    }
}

/// When its keys run out, a signal comes.
struct Keys(VecDeque<char>);

impl Input for Keys {
    fn next(&mut self, wait: Duration) -> Next {
        match wait.is_zero() {
            true => Next::Idle,
            false => self.0.pop_front().map_or(Next::Interrupt, |next| Next::Event(key(next))),
        }
    }
}

fn play(events: Vec<Event>, closed: bool, keys: &str) -> (Ending, Scripted) {
    let mut host = Scripted { events, closed, ..Scripted::default() };
    let mut app = App::new(Ledger::new(), Link::Live, true);
    let mut terminal = Terminal::new(TestBackend::new(80, 24)).unwrap();
    let ending = run(&mut app, &mut terminal, &mut Keys(keys.chars().collect()), &mut host);
    (ending.unwrap(), host)
}

fn going() -> Vec<Event> {
    searching(40, DeviceKind::Gpu)
}

#[test]
fn ctrl_c_a_signal_and_a_confirmed_quit_each_stop_the_run() {
    let cases = [("\x03", Ending::Interrupted), ("", Ending::Interrupted), ("qy", Ending::Quit)];
    for (keys, expected) in cases {
        let (ending, host) = play(going(), false, keys);
        assert_eq!((ending, host.controls), (expected, vec![Control::Stop]));
    }
}

#[test]
fn a_finished_run_stays_open_until_the_user_quits() {
    let (ending, host) = play(finished(40, DeviceKind::Gpu), true, "2jpSbay q");
    assert_eq!((ending, host.controls), (Ending::Quit, Vec::new()));
    assert_eq!(host.applied, ["000000"]);
}

#[test]
fn a_run_that_ends_in_any_other_way_closes_the_dashboard() {
    for last in [Vec::new(), ending(Status::Failed), ending(Status::Interrupted)] {
        let (ending, host) = play([going(), last].concat(), true, "q");
        assert_eq!((ending, host.controls), (Ending::Closed, Vec::new()));
    }
}

#[test]
fn pause_resume_and_stop_reach_the_run() {
    let mut driver = Driver::live(going(), SMALL);
    assert_eq!(driver.press("p"), [Request::Control(Control::Pause)]);
    assert_shows(&driver.text(), "paused");
    assert_eq!(driver.press("p"), [Request::Control(Control::Resume)]);
    assert_eq!(driver.press("Snqn"), []);
    assert_eq!(driver.press("Syp"), [Request::Control(Control::Stop)]);
    assert_shows(&driver.text(), "stopping");
}

#[test]
fn sources_are_not_changed_under_a_run() {
    let mut driver = Driver::live(going(), SMALL);
    assert_shows(&driver.after("a"), "still going");
    assert_eq!(driver.press("y"), []);
}

#[test]
fn it_shows_what_is_going_on_and_the_time_left() {
    let top = Driver::live(going(), SMALL).line_with("acctune");
    assert_eq!(top, "acctune building 48 variants ● running ■■■····· 15.0 s left");
}

#[test]
fn a_run_that_was_watched_looks_like_its_saved_report() {
    let events = finished(60, DeviceKind::Gpu);
    let report = Ledger::from_events(events.clone()).into_report();
    let mut saved = Driver::new(App::new(Ledger::from_report(report), Link::Saved, true), LARGE);
    let mut watched = Driver::live(Vec::new(), LARGE);
    events.chunks(7).for_each(|some| watched.absorb(some.to_vec()));
    for view in VIEWS {
        assert_eq!(watched.after(view), saved.after(view));
    }
}

#[test]
fn the_selection_follows_the_best_until_the_user_picks_a_variant() {
    let mut driver = Driver::live(going(), LARGE);
    let measured = |id: &str, time_ns: u64| {
        let mut variant = Box::new(Ledger::from_events(going()).report().kernels[0].best.clone());
        (variant.id, variant.time_ns) = (id.into(), Some(time_ns));
        vec![Event::Measured { kernel: 0, variant }]
    };
    driver.press("2");
    driver.absorb(measured("newer", 50_000));
    assert_shows(&driver.line_with("▶"), "newer");
    driver.press("j");
    driver.absorb(measured("newest", 40_000));
    assert_shows(&driver.line_with("▶"), "000000");
    driver.absorb(measured("000000", 30_000));
    assert_shows(&driver.line_with("▶"), "30.0 µs");
}

#[test]
fn a_new_run_in_the_same_journal_starts_afresh() {
    let mut driver = Driver::sample(SMALL);
    driver.press("2ffGfkkkka");
    assert_shows(&driver.text(), "Change the source?");
    driver.absorb(searching(2, DeviceKind::Gpu));
    assert_shows(&driver.text(), "following");
    assert_shows(&driver.text(), "1 of 3");
    assert_eq!(driver.press("y"), []);
}
