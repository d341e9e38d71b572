//! What a tuning run prints when it ends.

use std::collections::HashSet;

use super::layout::{blocks, field, paragraph};
use super::outcome::{
    alike, changes_table, first_line, left_out, name_group, next_step, time_table,
};
use super::toolchains::toolchain_table;
use super::{counted, sections};
use crate::BLIND_OUTPUT;
use crate::model::{Kernel, Report, Verdict, Worth};

/// With the four lines that name the patch and the next commands, it fits a screen of 50.
const MOST_LINES: usize = 45;
/// A reason in the summary is cut to this many lines, at the end of a sentence if it can be.
const MOST_REASON_LINES: usize = 4;

/// How much of each kind a summary shows.
#[derive(Clone, Copy)]
struct Room {
    explained: usize,
    rows: usize,
    notes: usize,
}

/// The results of a tuning run on one screen of 80 columns, however large the program.
pub fn summary(report: &Report) -> String {
    let rooms = [
        (4, 6, 3),
        (3, 6, 2),
        (3, 4, 2),
        (2, 4, 2),
        (2, 4, 1),
        (2, 3, 1),
        (1, 3, 1),
        (1, 2, 0),
        (0, 2, 0),
    ];
    let mut text = String::new();
    for (explained, rows, notes) in rooms {
        text = brief(report, Room { explained, rows, notes });
        if text.lines().count() <= MOST_LINES {
            break;
        }
    }
    text
}

/// All that a run found about each site and kernel. Totals come last, where a terminal still shows
/// them.
pub fn verbose_summary(report: &Report) -> String {
    let host = report.is_host();
    let mut parts = vec![paragraph(&first_line(report), 2) + &heading(report)];
    parts
        .extend(report.sites.iter().map(|site| entry(&site.name(), &site.result(), &site.facts())));
    let tuned = |kernel: &&Kernel| kernel.verdict != Verdict::NotTuned || !kernel.reason.is_empty();
    parts.extend(report.kernels.iter().filter(tuned).map(|kernel| describe(kernel, host)));
    parts.extend([notes(report), sections::overview(report).text(0)]);
    let changes = report.changes();
    let each: Vec<_> = changes.iter().filter(|it| it.kept).map(|it| vec![it.clone()]).collect();
    parts.push(
        changes_table(report, &each, each.len()).text(0)
            + &paragraph(&left_out(&changes).unwrap_or_default(), 2),
    );
    parts.push(time_table(report, 12).text(0));
    if let Some(confirmation) = &report.confirmation {
        let facts = sections::confirmation_facts(report, confirmation);
        parts.push(sections::whole_program(report, confirmation).text(0));
        parts.push(facts.iter().map(|fact| paragraph(fact, 2)).collect());
    }
    parts.push(paragraph(&sections::own_time(report), 2));
    blocks(parts)
}

fn brief(report: &Report, room: Room) -> String {
    let mut parts = vec![paragraph(&first_line(report), 2) + &heading(report)];
    if let Some(confirmation) = &report.confirmation {
        parts.push(sections::whole_program(report, confirmation).text(0));
    }
    let changes = report.changes();
    let groups = alike(report, &changes);
    let table = if groups.concat().len() > 1 {
        changes_table(report, &groups, room.rows).text(0)
    } else {
        String::new()
    };
    parts.push(table + &paragraph(&left_out(&changes).unwrap_or_default(), 2));
    // A region that is wrong as written matters more than any gain.
    let refused = report.kernels.iter().filter(|it| it.verdict == Verdict::Refused);
    let unchanged = report.kernels.iter().filter(|it| {
        !matches!(it.verdict, Verdict::Refused | Verdict::Faster)
            && (!it.reason.is_empty() || it.verdict == Verdict::Searching)
    });
    let unchanged = unchanged.filter(|_| groups.is_empty() || report.kernels.len() <= 2);
    let alone = |kernel: &Kernel| {
        explained(
            &kernel.name(),
            &sections::result(kernel, report.is_host()),
            sections::facts(kernel),
            &["Schedule", "Why"],
        )
    };
    let entries = refused
        .clone()
        .take(2)
        .map(alone)
        .chain(groups.iter().map(|group| change(report, group)))
        .chain(unchanged.map(alone));
    parts.push(entries.take(room.explained).collect());
    if report.kernels.is_empty() {
        parts.push("No kernel was found.\n".to_owned());
    }
    parts.push(time_table(report, room.rows.min(4)).text(0));
    let telling = telling_notes(report);
    let mut last: String =
        telling.iter().take(room.notes).map(|note| cut(paragraph(note, 2))).collect();
    let blind: Vec<_> = report.notes.iter().filter(|it| it.code == BLIND_OUTPUT).collect();
    let is_shown = |note| telling.iter().take(room.notes).any(|it| *it == sections::note(note));
    let said = sections::blind_spots(report).filter(|_| blind.into_iter().all(is_shown));
    let facts = report.confirmation.iter().flat_map(|it| sections::confirmation_facts(report, it));
    let fact = facts.skip(1).find(|fact| Some(fact) != said.as_ref());
    last.extend(fact.map(|fact| paragraph(&fact, 2)));
    last.extend(next_step(report).map(|step| paragraph(&format!("Next: {step}"), 2)));
    let hidden = [
        (refused.count().saturating_sub(room.explained.min(2)), "refused kernel"),
        (report.notes.len() - telling.len().min(room.notes), "note"),
    ];
    let hidden = hidden.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| {
        format!(
            ", with {}",
            counted(count as u64, &format!("more {noun}"), &format!("more {noun}s"))
        )
    });
    let took = if report.elapsed_ns > 0 {
        format!("acctune took {}. ", crate::format_time(report.elapsed_ns))
    } else {
        String::new()
    };
    parts.push(
        last + &paragraph(
            &format!("{took}--verbose shows the rest{}.", hidden.collect::<String>()),
            2,
        ),
    );
    blocks(parts)
}

/// One note of each code, errors and then doubts about the check first, and no advice that the patch has followed.
fn telling_notes(report: &Report) -> Vec<String> {
    let moved =
        report.sites.iter().any(|site| site.transformation == "data" && site.best.is_some());
    let mut seen = HashSet::new();
    let mut notes: Vec<_> = report.notes.iter().collect();
    notes.sort_by_key(|note| (note.severity, note.code != BLIND_OUTPUT));
    notes.retain(|note| !(moved && note.code == "repeated-copies") && seen.insert(&note.code));
    notes.into_iter().map(sections::note).collect()
}

/// A group of changes, by the one that saves most.
fn change(report: &Report, group: &[Worth]) -> String {
    let (name, result, mut facts) = match (group[0].site, group[0].kernel) {
        (Some(site), _) => {
            (report.sites[site].name(), report.sites[site].result(), report.sites[site].facts())
        }
        (None, kernel) => {
            let kernel = &report.kernels[kernel.unwrap_or_default()];
            (kernel.name(), sections::result(kernel, report.is_host()), sections::facts(kernel))
        }
    };
    if group.len() > 1 {
        facts.push(("Alike", name_group(report, &group[1..])));
    }
    explained(&name, &result, facts, &["Change", "Schedule", "Why", "Output", "Alike"])
}

fn explained(name: &str, result: &str, facts: Vec<(&str, String)>, wanted: &[&str]) -> String {
    let facts = facts.iter().filter(|(label, _)| wanted.contains(label));
    paragraph(&format!("{name}: {result}"), 4)
        + &facts.map(|(label, fact)| cut(field(label, fact))).collect::<String>()
}

fn cut(text: String) -> String {
    if text.lines().count() <= MOST_REASON_LINES {
        return text;
    }
    let kept = text.lines().take(MOST_REASON_LINES).collect::<Vec<_>>().join("\n");
    match kept.rfind(". ").max(kept.rfind(".\n")).max(kept.ends_with('.').then(|| kept.len() - 1)) {
        Some(end) => format!("{}\n", &kept[..=end]),
        None => format!("{} …\n", kept.rsplit_once(' ').map_or(&*kept, |(start, _)| start)),
    }
}

pub(super) fn heading(report: &Report) -> String {
    let caveats = sections::caveats(report).into_iter().map(|caveat| paragraph(caveat, 0));
    paragraph(&sections::headline(report), 2) + &caveats.collect::<String>()
}

pub(super) fn notes(report: &Report) -> String {
    sections::notes(report).iter().map(|note| paragraph(note, 2)).collect()
}

pub(super) fn entry(name: &str, result: &str, facts: &[(&str, String)]) -> String {
    let fields = facts.iter().map(|(label, fact)| field(label, fact));
    paragraph(&format!("{name}: {result}"), 4) + &fields.collect::<String>()
}

fn describe(kernel: &Kernel, host: bool) -> String {
    let mut text = entry(&kernel.name(), &sections::result(kernel, host), &sections::facts(kernel));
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
