//! Figures and marks that look the same in every panel.

use acctune_results::{Evidence, Outcome, beats, format_speedup, format_time};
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

/// Coloured only where the change is more than a tie.
pub fn speedup(before: Option<u64>, after: Option<u64>) -> Span<'static> {
    let Some((before, after)) = before.zip(after) else { return paint("–", theme::FAINT) };
    let text = format_speedup(before, after);
    match (beats(after, before), beats(before, after)) {
        (true, _) => strong(text, theme::GOOD),
        (_, true) => paint(text, theme::BASELINE),
        _ => paint(text, theme::DIM),
    }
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
