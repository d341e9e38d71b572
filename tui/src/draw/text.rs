//! Pieces of styled text.

use std::borrow::Cow;

use acctune_results::{format_count, sanitize};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use textwrap::core::display_width;

use super::theme;

/// All text goes through here or [`wrap`], so none from a report can steer the terminal.
pub fn paint(text: impl AsRef<str>, colour: Color) -> Span<'static> {
    Span::styled(sanitize(text.as_ref()), Style::new().fg(colour))
}

pub fn strong(text: impl AsRef<str>, colour: Color) -> Span<'static> {
    paint(text, colour).bold()
}

/// Such as `1 variant` or `1,200 variants`.
pub fn count_of(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", format_count(count as u64), if count == 1 { "" } else { "s" })
}

/// Breaks each line of `text` between words.
pub fn wrap(text: &str, width: u16, colour: Color) -> Vec<Line<'static>> {
    let options = textwrap::Options::new(usize::from(width).max(1))
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let mut lines = Vec::new();
    for line in text.lines().map(sanitize) {
        let pieces = textwrap::wrap(&line, &options);
        lines.extend(pieces.iter().map(|piece| Line::from(paint(piece, colour))));
    }
    lines
}

/// Cuts a line that is too long, and ends it with `…`.
pub fn fit(mut line: Line<'static>, width: u16) -> Line<'static> {
    if line.width() <= usize::from(width) {
        return line;
    }
    let mut room = usize::from(width).saturating_sub(1);
    let mut kept = Vec::new();
    for mut span in std::mem::take(&mut line.spans) {
        if span.width() <= room {
            room -= span.width();
            kept.push(span);
            continue;
        }
        let start = span.content.chars().map_while(|character| {
            room = room.checked_sub(display_width(character.encode_utf8(&mut [0; 4])))?;
            Some(character)
        });
        span.content = Cow::Owned(start.chain(['…']).collect());
        kept.push(span);
        break;
    }
    line.spans = kept;
    line
}

/// A meter filled to `share`, whose cells take their colours from their places in it.
pub fn bar(share: f64, width: u16, colour: impl Fn(f64) -> Color) -> Vec<Span<'static>> {
    let cells = f64::from(width);
    // Anything at all gets a cell.
    let filled = if share > 0.0 { (share * cells).round().max(1.0) } else { 0.0 };
    let cell = |index: f64| match index < filled {
        true => paint("■", colour(index / cells)),
        false => paint("·", theme::FAINT),
    };
    (0..width).map(f64::from).map(cell).collect()
}
