//! What a tuning run prints when it ends.

use super::layout::{blocks, field, paragraph};
use super::sections;
use super::toolchains::toolchain_table;
use crate::model::{Kernel, Report, Verdict};

/// How many kernels that were not tuned the overview lists, hottest first.
const MOST_UNTUNED: usize = 8;

/// The results of a tuning run in 80 columns. Totals come last, where a terminal still shows them.
pub fn summary(report: &Report) -> String {
    let host = report.is_host();
    let mut parts = vec![heading(report)];
    let tuned = |kernel: &&Kernel| kernel.verdict != Verdict::NotTuned || !kernel.reason.is_empty();
    let details: Vec<String> =
        report.kernels.iter().filter(tuned).map(|kernel| describe(kernel, host)).collect();
    let all_described = details.len() == report.kernels.len();
    parts.extend(details);
    parts.push(notes(report));
    match report.kernels.len() {
        0 => parts.push("No kernel was found.\n".to_owned()),
        1 if all_described => {}
        _ => parts.push(overview(report)),
    }
    if let Some(confirmation) = &report.confirmation {
        let facts = sections::confirmation_facts(report, confirmation);
        parts.push(sections::whole_program(report, confirmation).text(0));
        parts.push(facts.iter().map(|fact| paragraph(fact, 2)).collect());
    }
    parts.push(paragraph(&sections::own_time(report), 2));
    blocks(parts)
}

pub(super) fn heading(report: &Report) -> String {
    let caveats = sections::caveats(report).into_iter().map(|caveat| paragraph(caveat, 0));
    paragraph(&sections::headline(report), 2) + &caveats.collect::<String>()
}

pub(super) fn notes(report: &Report) -> String {
    sections::notes(report).iter().map(|note| paragraph(note, 2)).collect()
}

fn describe(kernel: &Kernel, host: bool) -> String {
    let mut text = paragraph(&format!("{}: {}", kernel.label(), sections::result(kernel, host)), 4);
    text.extend(sections::facts(kernel).iter().map(|(label, fact)| field(label, fact)));
    if let Some((variant, table)) = toolchain_table(kernel, host) {
        let schedule = match variant.schedule == kernel.best.schedule {
            true if sections::has_winner(kernel) => "on the schedule above".to_owned(),
            true => "on the region as written".to_owned(),
            false => format!("on the schedule {}", variant.describe_schedule()),
        };
        text += &field("Toolchains", &schedule);
        text += &table.text(4);
    }
    text
}

fn overview(report: &Report) -> String {
    let mut table = sections::overview(report);
    let (mut kernels, mut untuned) = (report.kernels.iter(), 0);
    // On the host a kernel that was not tuned has no time of its own to show.
    let most = if report.is_host() { 0 } else { MOST_UNTUNED };
    table.rows.retain(|_| {
        let tuned = kernels.next().is_some_and(|kernel| kernel.verdict != Verdict::NotTuned);
        untuned += usize::from(!tuned);
        tuned || untuned <= most
    });
    match untuned.saturating_sub(most) {
        0 => table.text(0),
        more => format!("{}and {more} more, not tuned\n", table.text(0)),
    }
}
