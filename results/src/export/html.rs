//! One page that loads nothing and runs nothing.

use super::markup::{diff, element, facts, folded, table};
use super::{overview, plot};
use crate::model::{Kernel, Mode, Report, Site, Verdict, Worth};
use crate::words::diagnosis::hot_kernels;
use crate::words::outcome::{alike, changes_table, first_line, left_out, next_step};
use crate::words::profile::profile_tables;
use crate::words::sections;
use crate::words::toolchains::toolchain_table;

/// How many changes show before the rest are folded.
const MOST_LISTED: usize = 8;
/// How many of a profile's hottest kernels get a histogram.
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
h1 { margin-bottom: 0; font-size: 1.5rem; } h1 + p, dt, figcaption, th, .legend { color: var(--dim); }
h2 { margin-top: 2.5rem; padding-top: 1rem; border-top: 1px solid var(--line); font-size: 1.2rem; }
.caveat { border-left: 4px solid var(--baseline); background: var(--panel); padding: .5rem .8rem; }
.table { overflow-x: auto; margin: 1.2rem 0; overflow-wrap: normal; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem 1.2rem .25rem 0; text-align: left; border-bottom: 1px solid var(--line); }
th { font-weight: 600; } .number { text-align: right; white-space: nowrap; }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: .25rem 1rem; } dd { margin: 0; }
.time { margin: 1.5rem 0; } .stack { display: flex; height: 2rem; margin: .15rem 0 .7rem; }
.stack span { min-width: 2px; box-sizing: border-box; border-right: 1px solid var(--page); }
.time figcaption { columns: 2 22rem; } .time i { display: inline-block; width: .8em; height: .8em; margin-right: .5em; }
.k0 { background: #2f6fde; } .k1 { background: #1fa187; } .k2 { background: #9b59d0; }
.k3 { background: #4cb8e6; } .k4 { background: #7cb342; } .k5 { background: #d86aa8; } .gap { background: #9aa4b2; }
.copies { background: #d9731a; } .allocation { background: #c9463d; } .launch { background: #e3b341; }
.wait { background: #c5ccd6; } .runtime { background: #a1785c; }
details { border-bottom: 1px solid var(--line); padding: .35rem 0; } details details { margin-left: 1rem; }
details details:last-child { border: 0; } summary { cursor: pointer; }
.roof, .move { fill: none; stroke: var(--dim); } .roof { stroke: var(--ink); stroke-width: 1.5; }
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
@media (max-width: 40rem) { table { font-size: 12px; } th, td { padding-right: .5rem; } }
</style>
"#;

const LEGEND: &str = "<p class=\"legend\"><span class=\"baseline\">●</span> as written &emsp; \
    <span class=\"best\">●</span> best &emsp; <span class=\"front\">●</span> Pareto front";
const HOLLOW_LEGEND: &str = " &emsp; ○ timed only in the whole program, which is not like replay";

/// Where the time went, the roofline and the changes that matter, and then details that fold.
pub fn html(report: &Report) -> String {
    let (title, host, tuning) =
        (super::title(report), report.is_host(), report.run.mode == Mode::Tune);
    let mut page = format!("{HEAD}<title>{title}</title>\n</head>\n<body>\n");
    page += &element("h1", &if tuning { first_line(report) } else { title.to_string() });
    page += &element("p", &sections::headline(report));
    page.extend(sections::caveats(report).iter().map(|c| format!("<p class=\"caveat\">{c}</p>\n")));
    page += &overview::time_bars(report);
    let plots = [overview::roofline(report), overview::size_against_gain(report)];
    page += &format!(
        "<div class=\"plots\">\n{}</div>\n",
        plots.into_iter().flatten().collect::<String>()
    );
    if let Some(confirmation) = &report.confirmation {
        page += &table(&sections::whole_program(report, confirmation));
        let facts = sections::confirmation_facts(report, confirmation);
        page.extend(facts.iter().map(|fact| element("p", fact)));
    }
    if tuning {
        page.extend(next_step(report).map(|step| element("p", &format!("Next: {step}"))));
        page += &changes(report);
    }
    let diagnoses = hot_kernels(report).into_iter().map(|(kernel, diagnosis)| {
        folded(&format!("{}: {}", kernel.name(), diagnosis.limit), &facts(&diagnosis.facts()))
    });
    page += &section("What limits the kernels as written", &diagnoses.collect::<String>());
    page += "<h2>Details</h2>\n";
    let notes: String = sections::notes(report).iter().map(|note| element("li", note)).collect();
    if !notes.is_empty() {
        page +=
            &folded(&format!("Notes ({})", report.notes.len()), &format!("<ul>\n{notes}</ul>\n"));
    }
    if tuning {
        page += &folded("Every kernel", &table(&sections::overview(report)));
        let sites =
            report.sites.iter().filter(|site| site.verdict != Verdict::Faster).map(describe_site);
        let kernels = super::tuned(report).filter(|kernel| kernel.verdict != Verdict::Faster);
        let left = sites.chain(kernels.map(|kernel| describe(kernel, host)));
        page += &folded("What is not in the patch", &left.collect::<String>());
    }
    let mut profile: String = profile_tables(report).iter().map(table).collect();
    if !tuning {
        profile += &histograms(report);
    }
    page += &folded("The program as written", &profile);
    page += &folded(
        "Setup",
        &(table(&super::provenance(report)) + &element("p", &sections::own_time(report))),
    );
    page + "</body>\n</html>\n"
}

fn section(title: &str, inside: &str) -> String {
    if inside.is_empty() { String::new() } else { element("h2", title) + inside }
}

/// The patch, with what saves most first.
fn changes(report: &Report) -> String {
    let changes = report.changes();
    let each = |change: &Worth| match (change.site, change.kernel) {
        (Some(site), _) => describe_site(&report.sites[site]),
        (None, kernel) => describe(&report.kernels[kernel.unwrap_or_default()], report.is_host()),
    };
    let groups = alike(report, &changes);
    let mut text = table(&changes_table(report, &groups, MOST_LISTED));
    text.extend(left_out(&changes).map(|note| element("p", &note)));
    let all: Vec<_> = changes.iter().filter(|change| change.kept).map(each).collect();
    let (first, rest) = all.split_at(all.len().min(MOST_LISTED));
    text += &(first.concat() + &folded(&format!("{} more", rest.len()), &rest.concat()));
    section("The patch", &text)
}

fn describe_site(site: &Site) -> String {
    let hunks = site.winner().into_iter().flat_map(|winner| &winner.hunks);
    let diffs: String = hunks.map(|hunk| element("p", &hunk.file) + &diff(&hunk.diff())).collect();
    folded(&format!("{}: {}", site.name(), site.result()), &(facts(&site.facts()) + &diffs))
}

fn describe(kernel: &Kernel, host: bool) -> String {
    let mut text = facts(&sections::facts(kernel));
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
    folded(&format!("{}: {}", kernel.name(), sections::result(kernel, host)), &text)
}

fn histograms(report: &Report) -> String {
    let cells = report.kernels.iter().take(MOST_PLOTTED).filter_map(|kernel| {
        let figures = Some(plot::figures(kernel, report.is_host())).filter(|f| !f.is_empty())?;
        Some(format!("<div>{}{figures}</div>\n", element("h3", &kernel.name())))
    });
    format!("<div class=\"plots\">\n{}</div>\n", cells.collect::<String>())
}
