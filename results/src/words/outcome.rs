//! What a tuning run came to, in the few sentences and tables that every form of it opens with.

use std::collections::BTreeMap;
use std::mem::discriminant;

use acctune_steps::Step;

use super::diagnosis::diagnose_variant;
use super::layout::Table;
use super::{counted, or_dash};
use crate::model::{Kernel, Outcome, Report, Status, Verdict, Worth};
use crate::{Gain, beats, format_percent, format_speedup, format_time};

/// What the patch does to the whole program, or that there is none.
pub(crate) fn first_line(report: &Report) -> String {
    let written = report.program.as_ref().map(|it| it.span_ns).filter(|&span| span > 0);
    let outcome = report.confirmation.as_ref().map(|it| it.outcome);
    match (report.yardstick().filter(|_| report.has_patch()), outcome) {
        (Some((name, before, after)), _) => {
            let times = format!("{} → {}", format_time(before), format_time(after));
            let output =
                if outcome == Some(Outcome::Identical) { "identical" } else { "within rounding" };
            if report.is_span_unchanged() {
                format!("The {name} is unchanged: {times}, though some kernels are faster.")
            } else {
                let name = super::describe::capital(name);
                format!(
                    "{name} {times}, {} as fast. Output {output}.",
                    format_speedup(before, after)
                )
            }
        }
        (None, Some(failure)) if !failure.is_correct() => {
            format!("No patch: the patched program failed its check ({}).", failure.describe())
        }
        _ if report.status == Status::Unfinished => "No patch is confirmed yet.".into(),
        _ if report.status != Status::Done => "No patch was confirmed.".into(),
        _ if report.has_patch() => "The patch was not measured in the whole program.".into(),
        _ => match written {
            Some(span) => {
                format!("No patch: the device span is unchanged, at {}.", format_time(span))
            }
            None => "No patch: nothing was confirmed as faster.".into(),
        },
    }
}

impl Report {
    /// The patch moves its yardstick by no more than the noise. The gaps between kernels vary more
    /// than kernels do, so a gain that they alone show must be larger.
    pub fn is_span_unchanged(&self) -> bool {
        self.yardstick().is_some_and(|(_, before, after)| {
            let saved = self
                .changes()
                .iter()
                .filter(|it| it.kept)
                .map(|it| it.saves_ns)
                .fold(0, u64::saturating_add);
            !beats(after, before) || !beats(before.saturating_sub(saved), before)
        })
    }

    /// Such as `l_39 atax.c in rows`.
    pub fn name_change(&self, change: &Worth) -> String {
        let site = change.site.and_then(|site| self.sites.get(site)).map(|site| site.name());
        site.or_else(|| Some(self.kernels.get(change.kernel?)?.name())).unwrap_or_default()
    }

    /// Such as `4 kernels in advect`.
    pub fn name_kernels(&self, indices: &[usize]) -> String {
        let kernels: Vec<&Kernel> = indices.iter().filter_map(|&it| self.kernels.get(it)).collect();
        let place = |kernel: &&Kernel| {
            if kernel.function.is_empty() { kernel.file.clone() } else { kernel.function.clone() }
        };
        let places: std::collections::BTreeSet<_> = kernels.iter().map(place).collect();
        let fused = kernels
            .iter()
            .filter(|it| it.revised.as_ref().is_some_and(|it| it.fused_into.is_some()))
            .count();
        crate::sanitize(&match (&kernels[..], places.len()) {
            ([], _) => String::new(),
            ([only], _) => only.name(),
            ([first, ..], _) if fused + 1 == kernels.len() => {
                format!("{}, with {fused} fused", first.name())
            }
            ([first, ..], 1) => format!("{} kernels in {}", kernels.len(), place(first)),
            ([first, ..], count) => {
                format!("{} kernels in {} and {} more", kernels.len(), place(first), count - 1)
            }
        })
    }
}

/// The changes of the patch, with those of kernels that got the same steps and sizes together.
/// The largest gain comes first.
pub(crate) fn alike(report: &Report, changes: &[Worth]) -> Vec<Vec<Worth>> {
    let (mut groups, mut places) = (Vec::<Vec<Worth>>::new(), BTreeMap::new());
    for change in changes.iter().filter(|change| change.kept) {
        let setting = |kernel: &Kernel| {
            let steps = kernel.best.typed_steps();
            // These two follow from how the loops were written, and no schedule's words show them.
            let shows =
                |step: &&Step| !matches!(step, Step::Interchange { .. } | Step::Clamp { .. });
            let all = steps.structure.iter().chain(steps.parts.iter().flatten()).filter(shows);
            let kinds: Vec<_> = all
                .map(|step| {
                    (discriminant(step), step.partition().map(|it| (it.gang, it.worker, it.vector)))
                })
                .collect();
            let sizes = kernel
                .best
                .schedule
                .iter()
                .filter(|(name, _)| name.starts_with("num_") || name.starts_with("vector"));
            format!("{kinds:?} {:?}", sizes.collect::<Vec<_>>())
        };
        let key = change
            .kernel
            .filter(|_| change.site.is_none())
            .map(|kernel| setting(&report.kernels[kernel]));
        let place = key.map_or(groups.len(), |key| *places.entry(key).or_insert(groups.len()));
        groups.resize(groups.len().max(place + 1), Vec::new());
        groups[place].push(change.clone());
    }
    groups.sort_by_key(|group| std::cmp::Reverse(saving_ns(group)));
    groups
}

pub(crate) fn saving_ns(changes: &[Worth]) -> u64 {
    changes.iter().map(|change| change.saves_ns).fold(0, u64::saturating_add)
}

pub(crate) fn name_group(report: &Report, group: &[Worth]) -> String {
    match group {
        [only] => report.name_change(only),
        _ => report.name_kernels(&group.iter().filter_map(|it| it.kernel).collect::<Vec<_>>()),
    }
}

/// How much faster the changes make what they touch.
pub(crate) fn own_gain(report: &Report, group: &[Worth]) -> Option<String> {
    let times = |change: &Worth| match (change.site, change.kernel) {
        (Some(site), _) => Some((
            report.sites[site].before.span_ns as f64,
            report.sites[site].winner()?.cost()?.span_ns as f64,
        )),
        (None, kernel) => {
            let kernel = &report.kernels[kernel?];
            let gain = Gain::expected(&kernel.baseline, kernel.variant(&change.id)?)?;
            let entries = kernel.entries.max(1) as f64;
            Some((gain.before_ns as f64 * entries, gain.after_ns as f64 * entries))
        }
    };
    let (before, after) = group.iter().filter_map(times).reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
    Some(format_speedup(before as u64, after as u64))
}

/// One row for each of the first `most` groups of changes, and one for the rest.
pub(crate) fn changes_table(report: &Report, groups: &[Vec<Worth>], most: usize) -> Table {
    let (gain, saves) =
        if report.is_host() { (">Host gain", ">Saves on host") } else { (">Gain", ">Saves") };
    let mut table = Table::new(&["Change", gain, saves, ">Share", ">Lines"]);
    let total = saving_ns(&groups.concat()).max(1);
    let (listed, rest) = groups.split_at(if groups.len() > most + 1 { most } else { groups.len() });
    let rest = rest.concat();
    let others = (!rest.is_empty()).then(|| (format!("{} other changes", rest.len()), &rest));
    for (name, group) in listed.iter().map(|group| (name_group(report, group), group)).chain(others)
    {
        table.push([
            name,
            or_dash(own_gain(report, group), |gain| gain),
            format_time(saving_ns(group)),
            format_percent(saving_ns(group) as f64 / total as f64),
            group.iter().map(|change| u64::from(change.lines)).sum::<u64>().to_string(),
        ]);
    }
    table
}

/// The changes that gain too little to be in the patch.
pub(crate) fn left_out(changes: &[Worth]) -> Option<String> {
    let left: Vec<_> = changes.iter().filter(|change| !change.kept).cloned().collect();
    let count = counted(left.len() as u64, "more change", "more changes");
    let them = if left.len() == 1 { "it" } else { "them" };
    (!left.is_empty()).then(|| {
        format!(
            "{count} would save {}; `apply --keep-all` writes {them} too.",
            format_time(saving_ns(&left))
        )
    })
}

/// Where the time goes, as written and with the patch.
pub(crate) fn time_table(report: &Report, most: usize) -> Table {
    let portions = report.portions(most);
    let patched = report.has_patch() && report.yardstick().is_some();
    let columns: &[&str] =
        if patched { &[">Before", ">Share", ">After", ">Share"] } else { &[">Time", ">Share"] };
    let mut table = Table::new(&[&["Where the time goes"], columns].concat());
    let total = |of: fn(&crate::Portion) -> u64| {
        portions.iter().map(|it| of(it) as f64).sum::<f64>().max(1.0)
    };
    for portion in &portions {
        let times = [
            (portion.before_ns, total(|it| it.before_ns)),
            (portion.after_ns, total(|it| it.after_ns)),
        ];
        let cells = times
            .into_iter()
            .flat_map(|(time, total)| [format_time(time), format_percent(time as f64 / total)]);
        table.push([portion.name.clone()].into_iter().chain(cells.take(columns.len())));
    }
    table
}

/// What stands most in the way now, and what to do about it.
pub(crate) fn next_step(report: &Report) -> Option<String> {
    let portions = report.portions(usize::MAX - 1);
    let total = portions.iter().map(|it| it.after_ns as f64).sum::<f64>().max(1.0);
    let between = portions
        .iter()
        .find(|it| it.kernels.is_empty())
        .map_or(0.0, |it| it.after_ns as f64 / total);
    let untuned = report.kernels.iter().filter(|it| {
        it.verdict == Verdict::NotTuned
            && it.revised.as_ref().is_none_or(|it| it.fused_into.is_none())
    });
    let (count, time) = untuned.fold((0, 0.0), |(count, time), it| {
        (count + u64::from(it.total_ns > 0), time + it.total_ns as f64)
    });
    if between >= 0.5 {
        let program = if report.has_patch() && report.yardstick().is_some() {
            "the patched program"
        } else {
            "the program"
        };
        return Some(format!(
            "{} of the span lies between kernels, in launches, copies and host code. `acctune profile` on {program} names the lines.",
            format_percent(between)
        ));
    }
    if time / total >= 0.2 {
        let (kernels, share) =
            (counted(count, "kernel was", "kernels were"), format_percent((time / total).min(1.0)));
        return Some(format!(
            "{kernels} not tuned, with {share} of the time. Tune again with --all and a larger --budget."
        ));
    }
    let slowest =
        portions.iter().filter(|it| !it.kernels.is_empty()).max_by_key(|it| it.after_ns)?;
    let kernel = &report.kernels[slowest.kernels[0]];
    let variant = if kernel.verdict == Verdict::Faster { &kernel.best } else { &kernel.baseline };
    let diagnosis =
        diagnose_variant(report, kernel, variant).filter(|_| variant.counters.is_some())?;
    let figure =
        if diagnosis.evidence.is_empty() { diagnosis.distance } else { diagnosis.evidence };
    Some(format!("{} is limited by {}: {figure}.", kernel.name(), diagnosis.limit))
}
