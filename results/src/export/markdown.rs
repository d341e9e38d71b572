//! GitHub-flavoured Markdown, for a pull request.

use crate::model::{Kernel, Mode, Report};
use crate::words::layout::{Table, blocks};
use crate::words::profile::profile_tables;
use crate::words::sections;
use crate::words::toolchains::toolchain_table;
use crate::{sanitize, sanitize_lines};

/// The totals first, then each tuned kernel's schedule, reason and diff.
pub fn markdown(report: &Report) -> String {
    let host = report.is_host();
    let mut parts =
        vec![format!("## {}\n", super::title(report)), line(&sections::headline(report))];
    parts.extend(sections::caveats(report).iter().map(|caveat| format!("**{caveat}**\n")));
    match report.run.mode {
        Mode::Tune => parts.push(table(&sections::overview(report))),
        Mode::Profile => parts.extend(profile_tables(report).iter().map(table)),
    }
    if let Some(confirmation) = &report.confirmation {
        parts.push(table(&sections::whole_program(report, confirmation)));
        parts.extend(
            sections::confirmation_facts(report, confirmation).iter().map(|fact| line(fact)),
        );
    }
    for kernel in super::tuned(report) {
        parts.extend(describe(kernel, host));
    }
    if !report.notes.is_empty() {
        parts.push("### Notes\n".to_owned());
        parts
            .push(sections::notes(report).iter().map(|note| format!("- {}", line(note))).collect());
    }
    parts.push("### Setup\n".to_owned());
    parts.push(table(&super::provenance(report)));
    blocks(parts)
}

fn describe(kernel: &Kernel, host: bool) -> Vec<String> {
    let facts = sections::facts(kernel);
    let mut parts = vec![
        format!("### {}: {}\n", escape(&kernel.label()), sections::result(kernel, host)),
        facts.iter().map(|(label, fact)| format!("- **{label}:** {}", line(fact))).collect(),
        fenced(&sanitize_lines(&kernel.diff(&kernel.best))),
    ];
    if let Some((variant, toolchains)) = toolchain_table(kernel, host) {
        parts
            .push(line(&format!("Toolchains, on this schedule: {}.", variant.describe_schedule())));
        parts.push(table(&toolchains));
    }
    if kernel.pareto.len() > 1 {
        let (front, note) = super::front_table(kernel, host);
        parts.push(table(&front));
        parts.extend(note.map(line));
    }
    parts
}

fn table(table: &Table) -> String {
    if table.rows.is_empty() {
        return String::new();
    }
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = table.columns.iter().map(|column| if column.numeric { "--:" } else { "---" });
    let mut text = row(table.columns.iter().map(|column| column.title.clone()).collect());
    text += &row(rule.map(str::to_owned).collect());
    text.extend(
        table.rows.iter().map(|cells| row(cells.iter().map(|cell| escape(cell)).collect())),
    );
    text
}

/// The fence is longer than any run of backticks inside it.
fn fenced(diff: &str) -> String {
    if diff.is_empty() {
        return String::new();
    }
    let longest = diff.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}diff\n{diff}{fence}\n")
}

/// Text at the start of a line, where a dash or a number could begin a list.
fn line(text: &str) -> String {
    let text = escape(text.trim_start());
    let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let (number, numbered) = (&text[..text.len() - rest.len()], rest.starts_with(['.', ')']));
    let lists = if number.is_empty() { rest.starts_with(['-', '+', '=']) } else { numbered };
    format!("{number}{}{rest}\n", if lists { "\\" } else { "" })
}

fn escape(text: &str) -> String {
    // GitHub finds mentions, references and addresses after it has undone escapes.
    const BREAK: &str = "&#8203;";
    let characters: Vec<char> = sanitize(text).chars().collect();
    let mut escaped = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let is_word = |at: usize| characters.get(at).is_some_and(|c| c.is_alphanumeric());
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '_' if at > 0 && is_word(at - 1) && is_word(at + 1) => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            '#' => escaped += &format!("\\#{BREAK}"),
            '@' => escaped += &format!("@{BREAK}"),
            ':' if characters[at + 1..].starts_with(&['/', '/']) => escaped += &format!("{BREAK}:"),
            '.' if characters[..at].ends_with(&['w'; 3]) => escaped += &format!("{BREAK}."),
            _ => escaped.push(character),
        }
    }
    escaped
}
