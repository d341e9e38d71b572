//! Pieces of HTML, with all text escaped.

use crate::sanitize;
use crate::words::layout::Table;

/// `inside` shows once the reader opens it.
pub(super) fn folded(summary: &str, inside: &str) -> String {
    if inside.is_empty() {
        return String::new();
    }
    format!("<details>{}{inside}</details>\n", element("summary", summary))
}

pub(super) fn facts(facts: &[(&str, String)]) -> String {
    let rows = facts.iter().map(|(label, fact)| element("dt", label) + &element("dd", fact));
    format!("<dl>\n{}</dl>\n", rows.collect::<String>())
}

pub(super) fn diff(hunks: &str) -> String {
    if hunks.is_empty() {
        return String::new();
    }
    let lines = hunks.lines().map(|line| match line.chars().next() {
        Some('+') => element("ins", line),
        Some('-') => element("del", line),
        _ => escape(line) + "\n",
    });
    format!("<pre>{}</pre>\n", lines.collect::<String>())
}

pub(super) fn table(table: &Table) -> String {
    if table.rows.is_empty() {
        return String::new();
    }
    let row = |tag: &str, cells: &[String]| {
        let cells = cells.iter().zip(&table.columns).map(|(cell, column)| {
            let class = if column.numeric { " class=\"number\"" } else { "" };
            format!("<{tag}{class}>{}</{tag}>", escape(cell))
        });
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    let titles: Vec<String> = table.columns.iter().map(|column| column.title.clone()).collect();
    let body: String = table.rows.iter().map(|cells| row("td", cells)).collect();
    format!("<div class=\"table\"><table>\n{}{body}</table></div>\n", row("th", &titles))
}

pub(super) fn element(tag: &str, text: &str) -> String {
    let text = escape(text);
    // Sentences put names between backticks. Source code is left as it is.
    let has_names = ["p", "dd", "li"].contains(&tag) && text.matches('`').count().is_multiple_of(2);
    let marked = |(at, part): (usize, &str)| {
        if at % 2 == 1 { format!("<code>{part}</code>") } else { part.to_owned() }
    };
    let text = if has_names { text.split('`').enumerate().map(marked).collect() } else { text };
    format!("<{tag}>{text}</{tag}>\n")
}

pub(super) fn escape(text: &str) -> String {
    let text = sanitize(text).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
