//! Figures and marks that look the same in every panel.

use acctune_results::{Evidence, Gain, Outcome, TimedIn, Variant, beats, format_time};
use ratatui::style::Color;
use ratatui::text::{Line, Span};

use crate::draw::{paint, strong, theme};
use crate::state::Focus;

pub type Mark = (char, Color);

pub const BEST: Mark = ('★', theme::GOOD);
pub const FRONT: Mark = ('◆', theme::FRONT);
pub const BASELINE: Mark = ('■', theme::BASELINE);
pub const FAILED: Mark = ('×', theme::BAD);

pub fn mark_of(focus: &Focus, position: usize) -> Option<Mark> {
    match Some(position) {
        this if this == focus.baseline => Some(BASELINE),
        this if this == focus.best => Some(BEST),
        _ if !focus.facts.points[position].outcome.is_correct() => Some(FAILED),
        _ => focus.front.contains(&position).then_some(FRONT),
    }
}

pub fn marked((glyph, colour): Mark) -> Span<'static> {
    paint(glyph.to_string(), colour)
}

/// A dash stands for what was not measured.
pub fn figure(text: Option<String>) -> Line<'static> {
    text.map_or_else(|| paint("–", theme::FAINT), |text| paint(text, theme::TEXT)).into()
}

pub fn time(nanoseconds: Option<u64>) -> Line<'static> {
    figure(nanoseconds.map(format_time))
}

/// The titles of a table's times, of which the first is what it sorts by.
pub fn time_titles(focus: &Focus) -> Vec<&'static str> {
    if focus.both_times { vec!["replay", "program"] } else { vec![focus.time_name()] }
}

/// One for each of [`time_titles`].
pub fn times(focus: &Focus, variant: &Variant) -> Vec<Line<'static>> {
    match focus.both_times {
        true => vec![time(variant.replay_ns()), time(variant.program_ns())],
        false => vec![time(variant.time_ns)],
    }
}

/// Coloured only where the change is more than a tie.
pub fn gain(gain: Option<Gain>) -> Span<'static> {
    let Some(gain) = gain else { return paint("–", theme::FAINT) };
    match (beats(gain.after_ns, gain.before_ns), beats(gain.before_ns, gain.after_ns)) {
        (true, _) => strong(gain.describe(), theme::GOOD),
        (_, true) => paint(gain.describe(), theme::BASELINE),
        _ => paint(gain.describe(), theme::DIM),
    }
}

/// Of two totals of the whole program.
pub fn speedup(before_ns: u64, after_ns: u64) -> Span<'static> {
    gain(Some(Gain { before_ns, after_ns, timed_in: TimedIn::Program }))
}

pub fn outcome(outcome: Outcome) -> Span<'static> {
    let colour = match outcome {
        Outcome::Identical => theme::DIM,
        Outcome::WithinRounding => theme::WARNING,
        _ => theme::BAD,
    };
    paint(outcome.describe(), colour)
}

pub fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Screened => "screened",
        Evidence::Replayed => "replayed",
        Evidence::Program => "in a plain build",
    }
}

/// A key and what it does.
pub fn hint(key: &str, meaning: &str) -> Vec<Span<'static>> {
    vec![strong(key, theme::KEY), paint(format!(" {meaning}"), theme::DIM)]
}
