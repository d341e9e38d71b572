//! Progress on stderr: a bar on a terminal, and plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use acctune_results::{Event, Note, Report, Severity, format_time, sanitize};
use indicatif::{ProgressBar, ProgressStyle};

const STEPS: u64 = 1000;

fn is_finding(note: &Note) -> bool {
    note.severity != Severity::Note && acctune_lint::Code::named(&note.code).is_some()
}

/// The report without the findings of lint, which [`Progress`] has printed as they came.
pub fn without_findings(report: &Report) -> Report {
    let notes = report.notes.iter().filter(|note| !is_finding(note)).cloned().collect();
    Report { notes, ..report.clone() }
}

pub struct Progress {
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new() -> Self {
        let bar = std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template(
                "{elapsed:>4} {bar:24.cyan/dim} {prefix:>6} measured  {wide_msg}",
            );
            let bar = ProgressBar::new(STEPS)
                .with_style(style.expect("the template is valid"))
                .with_prefix("0");
            bar.enable_steady_tick(Duration::from_millis(200));
            bar
        });
        Self { bar }
    }

    pub fn observe(&self, event: &Event) {
        match (event, &self.bar) {
            (Event::Progress(progress), Some(bar)) => {
                bar.set_position((progress.done * STEPS as f64) as u64);
                bar.set_message(sanitize(&progress.activity));
            }
            (Event::Progress(progress), None) => {
                let time = format_time(progress.elapsed_ns);
                self.say(format!(
                    "[{time:>8}] {:3.0}% {}",
                    progress.done * 100.0,
                    progress.activity
                ));
            }
            (Event::Measured { .. }, Some(bar)) => {
                bar.set_prefix((bar.prefix().parse::<u64>().unwrap_or(0) + 1).to_string());
            }
            (Event::Noted(note), _) if note.severity != Severity::Note => {
                let severity = note.severity.describe();
                let place = note
                    .file
                    .as_ref()
                    .zip(note.line)
                    .map(|(file, line)| format!("{file}:{line}: "));
                let code =
                    if is_finding(note) { format!("[{}]", note.code) } else { String::new() };
                self.say(format!(
                    "{}{severity}{code}: {}",
                    place.unwrap_or_default(),
                    note.message
                ));
            }
            _ => {}
        }
    }

    fn say(&self, line: String) {
        let line = sanitize(&line);
        match &self.bar {
            Some(bar) => bar.println(line),
            // A closed stderr must not end a long run.
            None => _ = writeln!(std::io::stderr(), "{line}"),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
