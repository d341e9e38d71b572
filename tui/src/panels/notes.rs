//! The run's notes and outcomes, and what is needed to repeat it.

use acctune_results::{Method, Note, Outcome, Report, Severity, format_count, format_time};
use ratatui::layout::Rect;
use ratatui::style::Color;
use ratatui::text::Line;

use crate::draw::{Pen, paint, theme, wrap};
use crate::state::{App, Focus};

const LABEL_WIDTH: u16 = 10;

/// A label, its colour, and the text beside it.
type NoteLine = (&'static str, Color, String);

pub fn draw(pen: &mut Pen, area: Rect, app: &App) {
    let report = app.report();
    let inside = pen.panel(area, "Notes and facts", theme::RUN_EDGE);
    let mut notes: Vec<&Note> = report.notes.iter().collect();
    notes.sort_by_key(|note| note.severity);
    let facts = app.focus().iter().flat_map(search).chain(facts(report)).collect::<Vec<_>>();
    let entries = notes
        .into_iter()
        .map(entry)
        .chain(facts.into_iter().map(|(label, text)| (label, theme::DIM, text)));
    let mut lines: Vec<Line> = Vec::new();
    for (mut label, colour, text) in entries {
        for mut line in wrap(&text, inside.width.saturating_sub(LABEL_WIDTH), theme::TEXT) {
            let label = format!("{:1$}", std::mem::take(&mut label), usize::from(LABEL_WIDTH));
            line.spans.insert(0, paint(label, colour));
            lines.push(line);
        }
    }
    pen.scrolled(area, inside, lines, app.scroll);
}

fn entry(note: &Note) -> NoteLine {
    let colour = match note.severity {
        Severity::Error => theme::BAD,
        Severity::Warning => theme::WARNING,
        Severity::Note => theme::ACCENT,
    };
    (note.severity.describe(), colour, format!("{} [{}]", note.describe(), note.code))
}

fn search(focus: &Focus) -> Vec<(&'static str, String)> {
    let method = match focus.kernel.method {
        Method::Profile => return Vec::new(),
        Method::Replay => "replay",
        Method::RunPerVariant => "one run each",
    };
    let mut counts = [0; Outcome::ALL.len()];
    for (at, point) in focus.facts.points.iter().enumerate() {
        counts[point.outcome as usize] += u64::from(Some(at) != focus.baseline);
    }
    let seen = Outcome::ALL.into_iter().filter(|&outcome| counts[outcome as usize] > 0);
    let outcomes: Vec<String> = seen
        .map(|outcome| format!("{} {}", format_count(counts[outcome as usize]), outcome.describe()))
        .collect();
    let (tried, legal) = (format_count(counts.iter().sum()), format_count(focus.kernel.space_size));
    vec![
        (
            "search",
            format!("{tried} of {legal} legal variants of {}, by {method}", focus.kernel.id),
        ),
        ("outcomes", outcomes.join(", ")),
    ]
}

/// One with no text is not shown.
fn facts(report: &Report) -> Vec<(&'static str, String)> {
    let run = &report.run;
    let phases = report.phases.iter().map(|p| format!("{} {}", p.name, format_time(p.time_ns)));
    let strategy = match run.strategy.as_str() {
        "" => String::new(),
        name => format!("{name}, seed {}", run.seed),
    };
    let objectives: Vec<&str> = run.objectives.iter().map(|o| o.describe()).collect();
    let ranks = report.program.iter().flat_map(|program| &program.ranks);
    let ranks = ranks.map(|r| format!("{}: {} in kernels", r.rank, format_time(r.kernel_ns)));
    vec![
        ("strategy", strategy),
        ("front", objectives.join(", ")),
        ("phases", phases.collect::<Vec<_>>().join(", ")),
        ("ranks", ranks.collect::<Vec<_>>().join(", ")),
        ("device", run.device.name.clone()),
        ("compiler", run.compiler.clone()),
        ("build", run.build_command.clone().unwrap_or_default()),
        ("run", run.run_command.clone()),
        ("commit", run.commit.clone().unwrap_or_default()),
        ("sources", run.source_hash.clone()),
        ("acctune", run.acctune_version.clone()),
    ]
}
