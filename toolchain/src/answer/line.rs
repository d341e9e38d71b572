//! A line of output as numbers and the words around them.

use std::sync::LazyLock;

use regex::Regex;

use super::number::Number;

/// A number and the text between it and the number before.
pub(super) struct Field<'a> {
    pub before: &'a str,
    pub number: Number,
    /// Which of the line's columns it is in.
    pub column: usize,
}

pub(super) struct Split<'a> {
    pub fields: Vec<Field<'a>>,
    /// The text after the last number.
    pub rest: &'a str,
    pub columns: usize,
}

impl<'a> Split<'a> {
    pub fn new(line: &'a str) -> Self {
        let is_gap = |c: char| c.is_whitespace() || ",|;".contains(c);
        let (mut fields, mut done, mut at, mut columns) = (Vec::new(), 0, 0, 0);
        let mut previous = ' ';
        while let Some(next) = line[at..].chars().next() {
            columns += usize::from(is_gap(previous) && !is_gap(next));
            // The digits in `float32` are part of a word; a sign there starts a number.
            let in_word = at > done && (previous.is_alphanumeric() || previous == '_');
            let starts = !in_word || "+-".contains(next);
            let found = starts.then(|| Number::read(&line[at..])).flatten();
            let length = found.map_or(next.len_utf8(), |(number, length)| {
                fields.push(Field { before: &line[done..at], number, column: columns - 1 });
                done = at + length;
                length
            });
            at += length;
            previous = next;
        }
        Self { fields, rest: &line[done..], columns }
    }

    /// The text that follows a field, up to the next.
    pub fn after(&self, index: usize) -> &'a str {
        self.fields.get(index + 1).map_or(self.rest, |field| field.before)
    }
}

/// Blanks what differs between any two runs: dates, times of day and addresses.
pub(super) fn without_circumstances(line: &str) -> std::borrow::Cow<'_, str> {
    static CIRCUMSTANCE: LazyLock<Regex> = LazyLock::new(|| {
        let month = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
        let day = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?";
        let clock = r"\d?\d:\d\d:\d\d(?:\.\d+)?";
        let patterns = [
            format!(r"\b{day}{month} +\d\d?,? +(?:{clock} +(?:[a-z]+ +)?)?\d{{4}}\b"),
            format!(r"\b{day}\d\d?[ -]{month}[ -]\d{{4}}\b"),
            r"\b\d{4}[-/]\d\d[-/]\d\dT?|\b\d\d[/.]\d\d[/.]20\d\d\b".into(),
            format!(r"{clock}(?: ?[ap]m\b)?"),
            r"\b0x(?:7f|5[56])[0-9a-f]{10}\b".into(),
            r"\b(?:pid|process id|job ?id|host ?name|date)\b *[:=]? *[a-z0-9_.-]+".into(),
        ];
        Regex::new(&format!("(?i-u){}", patterns.join("|"))).unwrap()
    });
    CIRCUMSTANCE.replace_all(line, "@")
}
