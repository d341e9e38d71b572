//! The selected variant in words: what it gains, what it is, and why.

use acctune_results::{Gain, TimedIn, Verdict, diagnose, explain, format_time};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::figures::{self, gain, mark_of, marked, outcome};
use crate::draw::{Pen, paint, strong, theme, wrap};
use crate::state::Focus;

/// How many rows the panel needs at this width.
pub fn height(width: u16, focus: &Focus) -> u16 {
    paragraphs(focus, width.saturating_sub(4)).iter().map(Vec::len).sum::<usize>().min(99) as u16
        + 2
}

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let variant = focus.variant();
    let mark = focus.selected.and_then(|at| mark_of(focus, at));
    let role = match mark {
        Some(figures::BEST) if focus.kernel.verdict == Verdict::Searching => "best so far",
        Some(figures::BEST) => "best",
        Some(figures::BASELINE) => "as written",
        Some(figures::FRONT) => "on the front",
        Some(figures::FAILED) => "failed",
        _ => "variant",
    };
    let inside = pen.panel(area, &format!("{}: {role}", focus.kernel.id), theme::VARIANT_EDGE);
    let badge = mark.into_iter().flat_map(|mark| [marked(mark), Span::raw(" ")]);
    pen.remark(area, badge.chain([paint(&variant.id, theme::DIM)]).collect());
    if variant.correct_time_ns().is_some() && focus.selected != focus.baseline {
        let evidence = figures::evidence(variant.evidence);
        let output = [paint("output ", theme::DIM), outcome(variant.outcome)];
        let mut caption = [&output[..], &[paint(format!(", {evidence}"), theme::DIM)]].concat();
        if Line::from(caption.clone()).width() + 6 > usize::from(area.width) {
            caption.pop();
        }
        pen.caption(area, caption);
    }
    let mut paragraphs = paragraphs(focus, inside.width);
    // A long schedule would push the reason out, and the table shows the schedule too.
    if paragraphs.iter().map(Vec::len).sum::<usize>() > usize::from(inside.height) {
        paragraphs[1..].reverse();
    }
    let spaced = paragraphs.iter().map(|lines| lines.len() + 1).sum::<usize>() - 1;
    let gap = if spaced <= usize::from(inside.height) { vec![Line::default()] } else { Vec::new() };
    pen.lines(inside, paragraphs.join(&gap[..]));
}

fn paragraphs(focus: &Focus, width: u16) -> Vec<Vec<Line<'static>>> {
    let (kernel, variant) = (focus.kernel, focus.variant());
    let why = if variant.id == kernel.best.id && !kernel.reason.is_empty() {
        kernel.reason.clone()
    } else {
        explain(kernel, &kernel.baseline, variant, &focus.app.report().run.device)
    };
    let mut paragraphs =
        vec![headline(focus, width), wrap(&variant.describe(), width, theme::ACCENT)];
    if variant.outcome.is_correct() {
        let report = focus.app.report();
        let holder = kernel.revised.as_ref().and_then(|it| report.kernels.get(it.fused_into?));
        let diagnosis = diagnose(report, kernel)
            .filter(|_| focus.selected == focus.baseline && kernel.reason.is_empty());
        let why = match (holder, diagnosis) {
            (Some(holder), _) => format!(
                "It is fused into {}, which has its variants. View 0 shows the change.",
                holder.id
            ),
            (None, Some(diagnosis)) => diagnosis
                .facts()
                .iter()
                .map(|(label, fact)| format!("{label}: {fact}.\n"))
                .collect(),
            (None, None) => why,
        };
        paragraphs.push(wrap(&why, width, theme::TEXT));
    }
    paragraphs
}

/// The gain, and where its times were taken if that could be in doubt.
fn headline(focus: &Focus, width: u16) -> Vec<Line<'static>> {
    let (baseline, variant) = (&focus.kernel.baseline, focus.variant());
    let unit = if focus.app.on_host() { " host time" } else { "" };
    let expected = Gain::expected(baseline, variant).filter(|_| focus.selected != focus.baseline);
    let mut spans = match (expected, variant.time_ns) {
        _ if !variant.outcome.is_correct() => vec![strong(variant.outcome.describe(), theme::BAD)],
        (_, None) => vec![paint("not timed", theme::DIM)],
        (Some(expected), _) => vec![
            paint(format!("{} → ", format_time(expected.before_ns)), theme::TEXT),
            strong(format_time(expected.after_ns), theme::BRIGHT),
            paint(format!("{unit}  "), theme::WARNING),
            gain(Some(expected)),
        ],
        (None, Some(time)) => {
            vec![strong(format_time(time), theme::BRIGHT), paint(unit, theme::WARNING)]
        }
    };
    let timed_in = expected.map(|expected| expected.timed_in).filter(|_| focus.both_times);
    let note = match (timed_in, variant.replay_ns()) {
        (Some(TimedIn::Program), Some(time)) => format!("{} in replay", format_time(time)),
        (Some(TimedIn::Each), _) => "rough: replay against the program".to_owned(),
        (Some(TimedIn::Replay), _) => {
            spans.push(paint(" in replay", theme::DIM));
            String::new()
        }
        _ => String::new(),
    };
    [vec![spans.into()], wrap(&note, width, theme::DIM)].concat()
}
