//! The changes that a patch is made of, and where the time goes with and without it.

use std::cmp::Reverse;

use crate::model::{Kernel, Report, Verdict, Worth};
use crate::{Gain, lines_changed};

/// With more kernels than this, those of one routine are shown together.
const MOST_APART: usize = 6;

/// The time of some kernels, or that between all kernels, in the whole program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Portion {
    pub name: String,
    /// Indices into the report's kernels, the slowest first. Empty for the time between kernels.
    pub kernels: Vec<usize>,
    pub before_ns: u64,
    pub after_ns: u64,
}

impl Report {
    /// Each confirmed change, the largest gain first. Reports of release 0.1 do not list them, so
    /// theirs are worked out from each kernel's times.
    pub fn changes(&self) -> Vec<Worth> {
        if let Some(listed) = self.confirmation.as_ref().filter(|it| !it.changes.is_empty()) {
            let exists = |change: &&Worth| match (change.site, change.kernel) {
                (Some(site), _) => site < self.sites.len(),
                (None, kernel) => kernel.is_some_and(|kernel| kernel < self.kernels.len()),
            };
            return listed.changes.iter().filter(exists).cloned().collect();
        }
        let faster =
            self.kernels.iter().enumerate().filter(|(_, it)| it.verdict == Verdict::Faster);
        let change = |(index, kernel): (usize, &Kernel)| Worth {
            site: None,
            kernel: Some(index),
            id: kernel.best.id.clone(),
            lines: lines_changed(
                &kernel.source_of(&kernel.baseline),
                &kernel.source_of(&kernel.best),
            ),
            saves_ns: match Gain::expected(&kernel.baseline, &kernel.best) {
                Some(gain) if self.is_host() => gain.before_ns.saturating_sub(gain.after_ns),
                _ => kernel.total_ns.saturating_sub(tuned_ns(kernel)),
            },
            kept: true,
        };
        let mut changes: Vec<_> = faster.map(change).collect();
        changes.sort_by_key(|change| Reverse(change.saves_ns));
        changes
    }

    /// The sites whose winners a change builds on, directly.
    fn needs(&self, change: &Worth) -> &[usize] {
        let site = change.site.and_then(|site| self.sites.get(site)).map(|site| &site.needs);
        let revised = || Some(&self.kernels.get(change.kernel?)?.revised.as_ref()?.sites);
        site.or_else(revised).map_or(&[], Vec::as_slice)
    }

    /// Picks one of `changes` with all that it builds on, or drops it with all that builds on it.
    pub fn pick(&self, changes: &[Worth], picked: &mut [bool], index: usize, wanted: bool) {
        if std::mem::replace(&mut picked[index], wanted) == wanted {
            return;
        }
        let builds_on = |a: usize, b: usize| {
            changes[b].site.is_some_and(|site| self.needs(&changes[a]).contains(&site))
        };
        for other in 0..changes.len() {
            if if wanted { builds_on(index, other) } else { builds_on(other, index) } {
                self.pick(changes, picked, other, wanted);
            }
        }
    }

    /// What the patch is judged by, with its value before and after: the device span, or kernel time
    /// where a report has no span, or on the host the wall time.
    pub fn yardstick(&self) -> Option<(&'static str, u64, u64)> {
        let confirmed = self.confirmation.as_ref().filter(|it| it.outcome.is_correct())?;
        let (before, after) = (confirmed.before, confirmed.after);
        let (name, (before, after)) =
            match (before.span_ns.zip(after.span_ns), before.kernel_ns.zip(after.kernel_ns)) {
                _ if self.is_host() => ("host time", (before.wall_ns, after.wall_ns)),
                (Some(spans), _) => ("device span", spans),
                (None, Some(times)) => ("kernel time", times),
                (None, None) => ("wall time", (before.wall_ns, after.wall_ns)),
            };
        Some((name, before, after))
    }

    /// The yardstick with only the `picked` ones of `changes`. It is what was measured for all that
    /// were kept and for none. In between, each has its share of the measured gain.
    pub fn estimate_ns(&self, changes: &[Worth], picked: &[bool]) -> Option<u64> {
        let (_, before, after) = self.yardstick()?;
        let sum = |counts: &dyn Fn(&Worth, bool) -> bool| -> f64 {
            let counted =
                changes.iter().zip(picked).filter(|(change, picked)| counts(change, **picked));
            counted.map(|(change, _)| change.saves_ns as f64).sum()
        };
        let share = sum(&|it, picked| it.kept && picked) / sum(&|it, _| it.kept).max(1.0);
        let more = sum(&|it, picked| !it.kept && picked);
        Some((before as f64 - share * (before as f64 - after as f64) - more).round().max(0.0) as u64)
    }

    /// The `most` kernels or routines that take longest with the patch or without, then all others,
    /// then the time between kernels. Empty on the host.
    pub fn portions(&self, most: usize) -> Vec<Portion> {
        let confirmed = self.confirmation.as_ref().filter(|it| it.outcome.is_correct());
        let by_routine = self.kernels.len() > MOST_APART;
        let mut groups = std::collections::BTreeMap::<_, Vec<(u64, u64, usize)>>::new();
        for (index, kernel) in self.kernels.iter().enumerate().filter(|_| !self.is_host()) {
            let measured = confirmed.and_then(|it| it.costs.get(index)).map(|cost| cost.kernel_ns);
            let after = measured.unwrap_or_else(|| {
                if confirmed.is_some() { tuned_ns(kernel) } else { kernel.total_ns }
            });
            let holder = kernel.revised.as_ref().and_then(|it| it.fused_into).unwrap_or(index);
            groups.entry(("", "", holder)).or_default().push((after, kernel.total_ns, index));
        }
        let routines: std::collections::BTreeSet<_> =
            self.kernels.iter().map(|it| (&it.file, &it.function)).collect();
        if by_routine && groups.len() > MOST_APART && routines.len() > 2 {
            for ((.., holder), members) in std::mem::take(&mut groups) {
                let Kernel { file, function, .. } = &self.kernels[members[0].2];
                let apart = if function.is_empty() { holder } else { 0 };
                groups
                    .entry((file.as_str(), function.as_str(), apart))
                    .or_default()
                    .extend(members);
            }
        }
        let total = |members: &[(u64, u64, usize)], of: fn(&(u64, u64, usize)) -> u64| {
            members.iter().map(of).fold(0, u64::saturating_add)
        };
        let portion = |mut members: Vec<(u64, u64, usize)>| {
            members.sort_by_key(|&(after, before, index)| (Reverse((after, before)), index));
            let kernels: Vec<_> = members.iter().map(|member| member.2).collect();
            let (before_ns, after_ns) = (total(&members, |it| it.1), total(&members, |it| it.0));
            Portion { name: self.name_kernels(&kernels), kernels, before_ns, after_ns }
        };
        let mut all: Vec<_> = groups
            .into_values()
            .map(portion)
            .filter(|it| it.before_ns > 0 || it.after_ns > 0)
            .collect();
        let sum = |all: &[Portion], of: fn(&Portion) -> u64| {
            all.iter().map(of).fold(0, u64::saturating_add)
        };
        let (before, after) = (sum(&all, |it| it.before_ns), sum(&all, |it| it.after_ns));
        let weight = |it: &Portion| {
            (it.after_ns as f64 / after as f64).max(it.before_ns as f64 / before as f64)
        };
        all.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let rest = all.split_off(if all.len() > most + 1 { most } else { all.len() });
        all.sort_by_key(|it| Reverse(it.after_ns));
        if !rest.is_empty() {
            let kernels: Vec<_> = rest.iter().flat_map(|it| it.kernels.iter().copied()).collect();
            let name = format!("{} other kernels", kernels.len());
            all.push(Portion {
                name,
                kernels,
                before_ns: sum(&rest, |it| it.before_ns),
                after_ns: sum(&rest, |it| it.after_ns),
            });
        }
        let written = self.program.as_ref().map(|it| it.span_ns).filter(|&span| span > 0);
        let spans = match confirmed {
            Some(it) => it.before.span_ns.zip(it.after.span_ns),
            None => written.zip(written),
        };
        if let Some((old, new)) =
            spans.filter(|&(old, new)| !all.is_empty() && (old > before || new > after))
        {
            let (before_ns, after_ns) = (old.saturating_sub(before), new.saturating_sub(after));
            all.push(Portion {
                name: "between kernels".into(),
                kernels: Vec::new(),
                before_ns,
                after_ns,
            });
        }
        all
    }
}

/// A kernel's time in the whole program, scaled by its winner's gain.
fn tuned_ns(kernel: &Kernel) -> u64 {
    let gain = kernel.speedup().filter(|&gain| gain > 0.0 && kernel.verdict == Verdict::Faster);
    gain.map_or(kernel.total_ns, |gain| (kernel.total_ns as f64 / gain) as u64)
}
