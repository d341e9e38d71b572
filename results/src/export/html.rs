//! One page that loads nothing and runs nothing.

use super::plot;
use crate::model::{Kernel, Mode, Report};
use crate::words::layout::Table;
use crate::words::profile::profile_tables;
use crate::words::sections;
use crate::words::toolchains::toolchain_table;
use crate::{format_time, sanitize};

/// How many of the hottest kernels get a bar, and in a profile a histogram.
const MOST_PLOTTED: usize = 12;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --ink: #1d2430; --dim: #5b6675; --line: #dde2e9; --page: #fff;
  --panel: #f5f7fa; --baseline: #d9731a; --best: #178a55; --front: #2f6fde; }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e8ef; --dim: #98a3b3; --line: #323a46;
  --page: #14181e; --panel: #1c222b; --baseline: #f0964a; --best: #3fc486; --front: #6ea1ff; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page);
  max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { margin-bottom: 0; } h1 + p, dt, figcaption, th, .legend { color: var(--dim); }
h2 { margin-top: 2.5rem; padding-top: 1rem; border-top: 1px solid var(--line); font-size: 1.2rem; }
.caveat { border-left: 4px solid var(--baseline); background: var(--panel); padding: .5rem .8rem; }
.table { overflow-x: auto; margin: 1.2rem 0; overflow-wrap: normal; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem 1.2rem .25rem 0; text-align: left; border-bottom: 1px solid var(--line); }
th { font-weight: 600; } .number { text-align: right; white-space: nowrap; }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: .25rem 1rem; } dd { margin: 0; }
.bar { height: .7rem; min-width: 2px; display: inline-block; margin-right: .5rem; }
.bar.baseline { background: var(--baseline); } .bar.best { background: var(--best); }
.bars dd div { font-size: 13px; line-height: 1.3; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); gap: 1rem; }
figure { margin: 0; } figcaption, .legend { font-size: 13px; }
svg text { fill: var(--dim); font-size: 11px; text-anchor: middle; } svg .y { text-anchor: end; }
.grid { stroke: var(--line); } .dot { fill: var(--dim); opacity: .45; }
.step { fill: none; stroke: var(--best); stroke-width: 2; }
.baseline { fill: var(--baseline); color: var(--baseline); } .best { fill: var(--best); color: var(--best); }
.front { fill: var(--front); color: var(--front); } svg :is(.baseline, .best, .front) { stroke: var(--page); }
svg .hollow { fill: var(--page); stroke: currentColor; stroke-width: 2; } svg .unmarked { color: var(--dim); }
pre { background: var(--panel); padding: .8rem; overflow-x: auto; font-size: 13px; }
ins { color: var(--best); text-decoration: none; } del { color: var(--baseline); text-decoration: none; }
@media (max-width: 40rem) { table, .bars { font-size: 12px; } th, td { padding-right: .5rem; } }
</style>
"#;

const LEGEND: &str = "<p class=\"legend\"><span class=\"baseline\">●</span> as written &emsp; \
    <span class=\"best\">●</span> best &emsp; <span class=\"front\">●</span> Pareto front";
const HOLLOW_LEGEND: &str = " &emsp; ○ timed only in the whole program, which is not like replay";

/// The totals, then each tuned kernel with its diff and plots, then the profile and the setup.
pub fn html(report: &Report) -> String {
    let (title, host) = (super::title(report), report.is_host());
    let mut page = format!("{HEAD}<title>{title}</title>\n</head>\n<body>\n<h1>{title}</h1>\n");
    page += &element("p", &sections::headline(report));
    page.extend(sections::caveats(report).iter().map(|c| format!("<p class=\"caveat\">{c}</p>\n")));
    if let Some(confirmation) = &report.confirmation {
        page += &table(&sections::whole_program(report, confirmation));
        let facts = sections::confirmation_facts(report, confirmation);
        page.extend(facts.iter().map(|fact| element("p", fact)));
    }
    if report.run.mode == Mode::Tune {
        page += &table(&sections::overview(report));
    }
    page += &bars(report);
    if !report.notes.is_empty() {
        let notes: String =
            sections::notes(report).iter().map(|note| element("li", note)).collect();
        page += &format!("<h2>Notes</h2>\n<ul>\n{notes}</ul>\n");
    }
    page.extend(super::tuned(report).map(|kernel| describe(kernel, host)));
    page += "<h2>The program as written</h2>\n";
    page.extend(profile_tables(report).iter().map(table));
    if report.run.mode == Mode::Profile {
        page += &histograms(report);
    }
    page += "<h2>Setup</h2>\n";
    page += &table(&super::provenance(report));
    page + &element("p", &sections::own_time(report)) + "</body>\n</html>\n"
}

/// Each kernel's total time as written and, scaled by its gain, at its best.
fn bars(report: &Report) -> String {
    let longest = report.kernels.iter().map(|kernel| kernel.total_ns).max().unwrap_or(0);
    if longest == 0 || report.is_host() {
        return String::new();
    }
    let bar = |class: &str, time: f64, remark: &str| {
        let (width, time) = ((time / longest as f64).min(1.0) * 70.0, format_time(time as u64));
        format!(
            "<div><span class=\"bar {class}\" style=\"width:{width:.1}%\"></span>{time} {remark}</div>"
        )
    };
    let rows = report.kernels.iter().take(MOST_PLOTTED).map(|kernel| {
        let total = kernel.total_ns as f64;
        let gain = kernel.speedup().filter(|&gain| gain > 0.0 && sections::has_winner(kernel));
        let best = gain.map(|gain| bar("best", total / gain, "tuned (estimate)"));
        let bars = bar("baseline", total, "in all") + &best.unwrap_or_default();
        format!("{}<dd>{bars}</dd>\n", element("dt", &kernel.label()))
    });
    format!("<dl class=\"bars\">\n{}</dl>\n", rows.collect::<String>())
}

fn describe(kernel: &Kernel, host: bool) -> String {
    let mut text =
        element("h2", &format!("{}: {}", kernel.label(), sections::result(kernel, host)));
    let facts = sections::facts(kernel);
    let facts = facts.iter().map(|(label, fact)| element("dt", label) + &element("dd", fact));
    text += &format!("<dl>\n{}</dl>\n", facts.collect::<String>());
    text += &diff(&kernel.diff(&kernel.best));
    let figures = plot::figures(kernel, host);
    if !figures.is_empty() {
        let hollow = if plot::has_hollow_marks(kernel) { HOLLOW_LEGEND } else { "" };
        text += &format!("{LEGEND}{hollow}</p>\n<div class=\"plots\">\n{figures}</div>\n");
    }
    if kernel.pareto.len() > 1 {
        let (front, note) = super::front_table(kernel, host);
        text += &table(&front);
        text.extend(note.map(|note| element("p", note)));
    }
    if let Some((variant, toolchains)) = toolchain_table(kernel, host) {
        text += &element(
            "p",
            &format!("Toolchains, on this schedule: {}.", variant.describe_schedule()),
        );
        text += &table(&toolchains);
    }
    text
}

fn histograms(report: &Report) -> String {
    let cells = report.kernels.iter().take(MOST_PLOTTED).filter_map(|kernel| {
        let figures = Some(plot::figures(kernel, report.is_host())).filter(|f| !f.is_empty())?;
        Some(format!("<div>{}{figures}</div>\n", element("h3", &kernel.label())))
    });
    format!("<div class=\"plots\">\n{}</div>\n", cells.collect::<String>())
}

fn diff(hunks: &str) -> String {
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

fn table(table: &Table) -> String {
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

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", escape(text))
}

pub(super) fn escape(text: &str) -> String {
    let text = sanitize(text).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
