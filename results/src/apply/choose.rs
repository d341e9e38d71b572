//! Which variants to apply, and what the user should know about them.

use super::ApplyError;
use crate::model::{
    BASELINE, Candidate, Evidence, Kernel, Mode, Report, Site, Status, Variant, Verdict,
};
use crate::select::list_kernels;
use crate::words::sections::has_winner;

/// One variant of one kernel, or one candidate of a site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// An index into the report's kernels. For a site, any of its kernels.
    pub kernel: usize,
    /// A variant's or a candidate's id. `baseline` puts the region back as it was written, and
    /// [`Site::baseline_id`] the site.
    pub variant: String,
}

/// A choice, found in the report.
#[derive(Clone, Copy)]
pub(super) enum Chosen<'r> {
    Variant(usize, &'r Variant),
    /// `None` is the site as written.
    Candidate(usize, Option<&'r Candidate>),
}

impl Choice {
    /// Of a site, which must have a kernel.
    pub fn of_site(site: &Site, id: String) -> Self {
        Self { kernel: site.kernels.first().copied().unwrap_or_default(), variant: id }
    }

    pub(super) fn resolve<'r>(&self, report: &'r Report) -> Result<Chosen<'r>, ApplyError> {
        let refuse = |why: String| Err(ApplyError::Choice(why));
        let Some(kernel) = report.kernels.get(self.kernel) else {
            return refuse(format!("the report has no kernel number {}", self.kernel));
        };
        let (label, id) = (kernel.label(), &self.variant);
        let wrong = |outcome: &str| {
            refuse(format!(
                "variant `{id}` of {label} cannot be applied: its outcome is `{outcome}`; choose one \
                 that gave the right output"
            ))
        };
        let holds = |site: &Site| site.kernels.contains(&self.kernel) && answers_to(site, id);
        if let Some(site) = report.sites.iter().rposition(holds) {
            let candidate = report.sites[site].candidate(id);
            return match candidate.map(|candidate| candidate.outcome) {
                Some(None) => wrong("not tried"),
                Some(Some(outcome)) if !outcome.is_correct() => wrong(outcome.describe()),
                _ => Ok(Chosen::Candidate(site, candidate)),
            };
        }
        match kernel.variant(id) {
            None => refuse(format!("{label} has no variant `{id}`; {LISTING}")),
            Some(variant) if !variant.outcome.is_correct() && id != BASELINE => {
                wrong(variant.outcome.describe())
            }
            Some(_) if kernel.baseline.source.is_empty() || kernel.file.is_empty() => {
                refuse(format!("the report holds no source for {label}; tune it first"))
            }
            Some(variant) => Ok(Chosen::Variant(self.kernel, variant)),
        }
    }
}

fn answers_to(site: &Site, id: &str) -> bool {
    site.candidate(id).is_some() || site.baseline_id() == id
}

const LISTING: &str = "`acctune show` and `acctune export --format csv` list the variants";

/// The choices that the command line means. With no `kernels` named, every kernel and site is meant;
/// with no `variant`, the best of each, where that is not the baseline. A kernel that is named brings
/// the sites that changed its own text.
pub fn choose(
    report: &Report,
    kernels: &[String],
    variant: Option<&str>,
) -> Result<Vec<Choice>, ApplyError> {
    refuse_untuned(report)?;
    let mut indices = Vec::new();
    for name in kernels {
        let index = report.find_kernel(name)?;
        indices.push(
            report.kernels[index].revised.as_ref().and_then(|it| it.fused_into).unwrap_or(index),
        );
    }
    indices.sort_unstable();
    indices.dedup();
    let revised = indices.iter().flat_map(|&index| &report.kernels[index].revised);
    let mut sites: Vec<_> = revised.flat_map(|it| &it.sites).map(|&it| &report.sites[it]).collect();
    if kernels.is_empty() {
        sites = report.sites.iter().collect();
        indices = match variant {
            Some(id) => holders(report, id)?,
            None => (0..report.kernels.len()).collect(),
        };
    }
    if let Some(id) = variant {
        let undone = sites.into_iter().filter(|site| id == BASELINE && !site.candidates.is_empty());
        let undone = undone.map(|site| Choice::of_site(site, site.baseline_id()));
        let own = indices.into_iter().map(|kernel| Choice { kernel, variant: id.into() });
        return Ok(undone.chain(own).collect());
    }
    indices.retain(|&index| has_winner(&report.kernels[index]));
    let best = |kernel: usize| Choice { kernel, variant: report.kernels[kernel].best.id.clone() };
    let won = sites.into_iter().filter_map(|site| Some(Choice::of_site(site, site.best.clone()?)));
    let choices: Vec<_> = won.chain(indices.into_iter().map(best)).collect();
    match report.confirmation.as_ref().filter(|c| !c.outcome.is_correct()) {
        Some(failed) if !choices.is_empty() => Err(ApplyError::Choice(format!(
            "the program failed its check with the best variants in it ({}); tune again, or choose \
             a variant with --kernel and --variant",
            failed.outcome.describe()
        ))),
        _ => Ok(choices),
    }
}

/// The kernels' changes that passed confirmation, and gain too little to be in the patch.
pub fn choose_left_out(report: &Report) -> Vec<Choice> {
    let left_out = report.changes().into_iter().filter(|change| !change.kept);
    left_out
        .filter_map(|change| Some(Choice { kernel: change.kernel?, variant: change.id }))
        .collect()
}

/// Saying that nothing beat the original would be no answer, where nothing was tried.
fn refuse_untuned(report: &Report) -> Result<(), ApplyError> {
    let why = match (report.run.mode, report.status) {
        _ if report.is_tuned() => return Ok(()),
        (Mode::Profile, _) => "this report is a profile, which holds no variants; tune first",
        (Mode::Tune, Status::Done) => return Ok(()),
        (Mode::Tune, _) => {
            "this run stopped before it measured a variant; repeat its command to finish it"
        }
    };
    Err(ApplyError::Choice(why.into()))
}

/// The one kernel that has this variant; for the baseline, every kernel that has others.
fn holders(report: &Report, id: &str) -> Result<Vec<usize>, ApplyError> {
    let holds = |kernel: &Kernel| match id {
        BASELINE => kernel.variants.iter().any(|variant| variant.id != BASELINE),
        _ => kernel.variant(id).is_some(),
    };
    let sites = report.sites.iter().filter(|site| answers_to(site, id));
    let mut found: Vec<usize> = sites.filter_map(|site| site.kernels.first().copied()).collect();
    found.dedup();
    found.extend((0..report.kernels.len()).filter(|&k| holds(&report.kernels[k])));
    match found.len() {
        _ if id == BASELINE => Ok(found),
        0 => Err(ApplyError::Choice(format!("the report has no variant `{id}`; {LISTING}"))),
        1 => Ok(found),
        _ => Err(ApplyError::Choice(format!(
            "several kernels have a variant `{id}`; name one of these with --kernel: {}",
            list_kernels(found.iter().map(|&index| &report.kernels[index]))
        ))),
    }
}

const ON_HOST: &str = "it was checked and timed on the host, not on a GPU";

pub(super) fn site_warnings(
    report: &Report,
    site: &Site,
    chosen: Option<&Candidate>,
) -> Vec<String> {
    let Some(candidate) = chosen else { return Vec::new() };
    let loser = "it did not win, so it was not confirmed; test the program";
    let warnings =
        [(report.is_host(), ON_HOST), (site.best.as_ref() != Some(&candidate.id), loser)];
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, it)| it.to_owned()).collect()
}

pub(super) fn warnings(report: &Report, kernel: &Kernel, variant: &Variant) -> Vec<String> {
    let mut warnings = Vec::new();
    if variant.id == BASELINE {
        return warnings;
    }
    if report.is_host() {
        warnings.push(ON_HOST.to_owned());
    }
    let decided = kernel.verdict == Verdict::Faster && variant.id == kernel.best.id;
    let confirmed = decided && report.confirmation.as_ref().is_some_and(|c| c.outcome.is_correct());
    if !confirmed && report.status != Status::Done {
        warnings.push(
            "its run is unfinished, so it is not confirmed; repeating the tuning command finishes \
             the run"
                .to_owned(),
        );
    } else if !confirmed && variant.evidence != Evidence::Program {
        warnings.push("it was not confirmed in a plain build, so test the program".to_owned());
    }
    if !variant.toolchain.is_default() {
        let toolchain = variant.toolchain.describe();
        warnings.push(format!("its time needs {toolchain}, which the source cannot set"));
    }
    warnings
}
