//! Tables and paragraphs for an 80-column terminal.

use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use crate::sanitize;

const WIDTH: usize = 80;
const GAP: &str = "  ";

/// No column is cut to less than this.
const NARROWEST: usize = 12;

/// Where the text of a [`field`] starts.
const FIELD_INDENT: usize = 13;

/// Rows of text, which each export prints in its own way.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub title: String,
    pub numeric: bool,
}

impl Table {
    /// A title that starts with `>` heads a column of numbers.
    pub fn new(titles: &[&str]) -> Self {
        let column = |title: &&str| Column {
            title: title.trim_start_matches('>').to_owned(),
            numeric: title.starts_with('>'),
        };
        Self { columns: titles.iter().map(column).collect(), rows: Vec::new() }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = String>) {
        self.rows.push(row.into_iter().map(|cell| sanitize(&cell)).collect());
    }

    /// Leaves out the columns that hold nothing but dashes.
    pub fn without_empty_columns(mut self) -> Self {
        for column in (1..self.columns.len()).rev() {
            if self.rows.iter().all(|row| matches!(row[column].as_str(), "-" | "")) {
                self.columns.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }

    /// Nothing for a table with no rows. To fit, words are shortened, but never numbers.
    pub fn text(&self, indent: usize) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let titles: Vec<String> = self.columns.iter().map(|column| column.title.clone()).collect();
        let lines = || [&titles].into_iter().chain(&self.rows);
        let widest = |column: usize| lines().map(|row| display_width(&row[column])).max();
        let mut widths: Vec<usize> =
            (0..titles.len()).map(|column| widest(column).unwrap_or(0).min(WIDTH)).collect();
        let room = WIDTH - indent - GAP.len() * (widths.len() - 1);
        for _ in room..widths.iter().sum() {
            let words = widths.iter_mut().zip(&self.columns).filter(|(_, column)| !column.numeric);
            if let Some(width) = words.map(|(width, _)| width).filter(|w| **w > NARROWEST).max() {
                *width -= 1;
            }
        }
        let line = |row: &Vec<String>| {
            let cells =
                row.iter().zip(&widths).zip(&self.columns).map(|((cell, &width), column)| {
                    let cell = shorten(cell, width);
                    let padding = " ".repeat(width.saturating_sub(display_width(&cell)));
                    if column.numeric { padding + &cell } else { cell + &padding }
                });
            format!("{:indent$}{}\n", "", cells.collect::<Vec<_>>().join(GAP).trim_end())
        };
        lines().map(line).collect()
    }
}

/// Cuts the middle out, since a name's start and a path's end say the most.
fn shorten(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.to_owned();
    }
    let fitting = |characters: &mut dyn Iterator<Item = char>, mut room: usize| -> Vec<char> {
        let fits = |character: &char| {
            let needed = display_width(character.encode_utf8(&mut [0; 4]));
            room.checked_sub(needed).map(|left| room = left).is_some()
        };
        characters.take_while(fits).collect()
    };
    let head = fitting(&mut text.chars(), width * 2 / 5);
    let tail = fitting(&mut text.chars().rev(), width - width * 2 / 5 - 1);
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// Wrapped, with later lines indented by `hang`.
pub(crate) fn paragraph(text: &str, hang: usize) -> String {
    wrap(text, "", &" ".repeat(hang))
}

/// An indented label with its text wrapped beside it; nothing where there is no text.
pub(crate) fn field(label: &str, text: &str) -> String {
    wrap(text, &format!("{:FIELD_INDENT$}", format!("  {label}")), &" ".repeat(FIELD_INDENT))
}

/// Long words stay whole, so that a path or a flag can be copied.
fn wrap(text: &str, first: &str, rest: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let options = Options::new(WIDTH)
        .initial_indent(first)
        .subsequent_indent(rest)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(&sanitize(text), options) + "\n"
}

/// The blocks that are not empty, with an empty line between them.
pub(crate) fn blocks(blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
}
