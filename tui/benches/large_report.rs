//! How long the dashboard takes to open a made-up report of 100,000 variants, and to answer a key.
//!
//! Each time is shown as a share of its limit, and beside that of a small report from the same run.
//! Exits with 1 if a limit is passed.

#[path = "../tests/dashboard/made_up.rs"]
mod made_up;

use std::error::Error;
use std::io;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use acctune_results::{DeviceKind, Ledger, Report, Status};
use acctune_tui::{App, Link};
use crossterm::event::{Event, KeyCode};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Terminal, TerminalOptions, Viewport};

const LARGE: usize = 100_000;
const SMALL: usize = 1_000;
const ROUNDS: usize = 5;
const OPEN_LIMIT: Duration = Duration::from_secs(2);
const KEY_LIMIT: Duration = Duration::from_millis(50);

/// `\n` is Enter and `\x1b` is Escape.
const TASKS: [(&str, &str); 9] = [
    ("overview", "1jklh"),
    ("move in the table", "2jjGgl"),
    ("sort", "2ssrsss"),
    ("change axes", "2xyxy"),
    ("filter", "/gang regs<70\n\x1bfff"),
    ("detail and source", "3jj4j"),
    ("heat map", "5ljxyxy"),
    ("toolchains", "6jk"),
    ("run and help", "7j?\x1b"),
];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (small, large) = (measure(SMALL)?, measure(LARGE)?);
    println!("Made-up variants at 200×60. Each time is the median of {ROUNDS} rounds; that of a");
    println!("task is its slowest key's, from the press to the last byte of the frame.\n");
    println!("{:20}{SMALL:>10}{LARGE:>10}{:>8}{:>10}", "variants", "ratio", "of limit");
    let names = std::iter::once(("open", OPEN_LIMIT)).chain(TASKS.map(|task| (task.0, KEY_LIMIT)));
    let mut within = true;
    for (((name, limit), small), large) in names.zip(small).zip(large) {
        let (ratio, share) = (large.div_duration_f64(small), large.div_duration_f64(limit));
        println!("{name:20}{small:>10.1?}{large:>10.1?}{ratio:>8.1}{:>9.0}%", share * 100.0);
        within &= large < limit;
    }
    Ok(if within { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The time to open, and then that of each task.
fn measure(variants: usize) -> Result<Vec<Duration>, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let events = [made_up::searching(variants, DeviceKind::Gpu), made_up::ending(Status::Done)];
    Ledger::from_events(events.into_iter().flatten()).report().save(folder.path())?;

    let mut rounds: Vec<Vec<Vec<Duration>>> = Vec::new();
    for _ in 0..ROUNDS {
        let options = TerminalOptions { viewport: Viewport::Fixed(Rect::new(0, 0, 200, 60)) };
        let mut terminal = Terminal::with_options(CrosstermBackend::new(io::sink()), options)?;
        let start = Instant::now();
        let mut app =
            App::new(Ledger::from_report(Report::load(folder.path())?), Link::Saved, true);
        terminal.draw(|frame| app.draw(frame))?;
        let mut round = vec![vec![start.elapsed()]];
        for (_, keys) in TASKS {
            let press = |key: char| {
                let start = Instant::now();
                app.handle(&Event::Key(code(key).into()));
                terminal.draw(|frame| app.draw(frame)).map(|_| start.elapsed())
            };
            round.push(keys.chars().map(press).collect::<io::Result<_>>()?);
        }
        rounds.push(round);
    }
    let median = |task: usize, key: usize| {
        let mut times: Vec<Duration> = rounds.iter().map(|round| round[task][key]).collect();
        times.sort();
        times[ROUNDS / 2]
    };
    let slowest = |(task, keys): (usize, &Vec<Duration>)| {
        (0..keys.len()).map(|key| median(task, key)).max().unwrap_or_default()
    };
    Ok(rounds[0].iter().enumerate().map(slowest).collect())
}

fn code(key: char) -> KeyCode {
    match key {
        '\n' => KeyCode::Enter,
        '\x1b' => KeyCode::Esc,
        _ => KeyCode::Char(key),
    }
}
