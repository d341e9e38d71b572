//! GitHub-flavoured Markdown, for a pull request.

use crate::model::{Hunk, Kernel, Mode, Report};
use crate::words::diagnosis::hot_kernels;
use crate::words::layout::{Table, blocks};
use crate::words::outcome::{alike, changes_table, first_line, left_out, time_table};
use crate::words::profile::profile_tables;
use crate::words::sections;
use crate::words::toolchains::toolchain_table;
use crate::{sanitize, sanitize_lines};

/// The rest of a table's rows are summed up in one.
const MOST_ROWS: usize = 8;

/// The totals first, then each site's and tuned kernel's change, reason and diff.
pub fn markdown(report: &Report) -> String {
    let host = report.is_host();
    let mut parts = vec![format!("## {}\n", super::title(report))];
    if report.run.mode == Mode::Tune {
        parts.push(format!("**{}**\n", escape(&first_line(report))));
    }
    parts.push(line(&sections::headline(report)));
    parts.extend(sections::caveats(report).iter().map(|caveat| format!("**{caveat}**\n")));
    if let Some(confirmation) = &report.confirmation {
        parts.push(table(&sections::whole_program(report, confirmation)));
        parts.extend(
            sections::confirmation_facts(report, confirmation).iter().map(|fact| line(fact)),
        );
    }
    match report.run.mode {
        Mode::Tune => {
            let changes = report.changes();
            parts.push(table(&changes_table(report, &alike(report, &changes), MOST_ROWS)));
            parts.extend(left_out(&changes).map(|note| line(&note)));
            parts.push(table(&time_table(report, MOST_ROWS)));
        }
        Mode::Profile => {
            parts.extend(profile_tables(report).iter().map(table));
            for (kernel, diagnosis) in hot_kernels(report) {
                parts.extend([
                    format!("### {}\n", escape(&kernel.name())),
                    list(&diagnosis.facts()),
                ]);
            }
        }
    }
    for site in &report.sites {
        parts.extend([
            format!("### {}: {}\n", escape(&site.name()), site.result()),
            list(&site.facts()),
        ]);
        let hunks = site.winner().into_iter().flat_map(|winner| &winner.hunks);
        parts.push(fenced(&sanitize_lines(&hunks.map(Hunk::diff).collect::<String>())));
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
        format!("### {}: {}\n", escape(&kernel.name()), sections::result(kernel, host)),
        list(&facts),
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

fn list(facts: &[(&str, String)]) -> String {
    facts.iter().map(|(label, fact)| format!("- **{label}:** {}", line(fact))).collect()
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
