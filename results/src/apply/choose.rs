//! Which variants to apply, and what the user should know about them.

use super::ApplyError;
use crate::model::{BASELINE, Evidence, Kernel, Mode, Report, Status, Variant, Verdict};
use crate::select::list_kernels;
use crate::words::sections::has_winner;

/// One variant of one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// An index into the report's kernels.
    pub kernel: usize,
    /// A variant's id. `baseline` puts the region back as it was written.
    pub variant: String,
}

impl Choice {
    pub(super) fn resolve<'a>(
        &self,
        report: &'a Report,
    ) -> Result<(&'a Kernel, &'a Variant), ApplyError> {
        let refuse = |why: String| Err(ApplyError::Choice(why));
        let Some(kernel) = report.kernels.get(self.kernel) else {
            return refuse(format!("the report has no kernel number {}", self.kernel));
        };
        let (label, id) = (kernel.label(), &self.variant);
        match kernel.variant(id) {
            None => refuse(format!("{label} has no variant `{id}`; {LISTING}")),
            Some(variant) if !variant.outcome.is_correct() && id != BASELINE => refuse(format!(
                "variant `{id}` of {label} cannot be applied: its outcome is `{}`; choose one that \
                 gave the right output",
                variant.outcome.describe()
            )),
            Some(_) if kernel.baseline.source.is_empty() || kernel.file.is_empty() => {
                refuse(format!("the report holds no source for {label}; tune it first"))
            }
            Some(variant) => Ok((kernel, variant)),
        }
    }
}

const LISTING: &str = "`acctune show` and `acctune export --format csv` list the variants";

/// The choices that the command line means. With no `kernels` named, every kernel is meant; with no
/// `variant`, the best of each, where that is not the baseline.
pub fn choose(
    report: &Report,
    kernels: &[String],
    variant: Option<&str>,
) -> Result<Vec<Choice>, ApplyError> {
    refuse_untuned(report)?;
    let mut indices =
        kernels.iter().map(|name| report.find_kernel(name)).collect::<Result<Vec<_>, _>>()?;
    indices.sort_unstable();
    indices.dedup();
    if kernels.is_empty() {
        indices = match variant {
            Some(id) => holders(report, id)?,
            None => (0..report.kernels.len()).collect(),
        };
    }
    if let Some(id) = variant {
        return Ok(indices
            .into_iter()
            .map(|kernel| Choice { kernel, variant: id.into() })
            .collect());
    }
    indices.retain(|&index| has_winner(&report.kernels[index]));
    if let Some(failed) = report.confirmation.as_ref().filter(|c| !c.outcome.is_correct())
        && !indices.is_empty()
    {
        return Err(ApplyError::Choice(format!(
            "the program failed its check with the best variants in it ({}); tune again, or choose \
             a variant with --kernel and --variant",
            failed.outcome.describe()
        )));
    }
    let best = |kernel: usize| Choice { kernel, variant: report.kernels[kernel].best.id.clone() };
    Ok(indices.into_iter().map(best).collect())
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
    let found: Vec<usize> =
        (0..report.kernels.len()).filter(|&k| holds(&report.kernels[k])).collect();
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

pub(super) fn warnings(report: &Report, kernel: &Kernel, variant: &Variant) -> Vec<String> {
    let mut warnings = Vec::new();
    if variant.id == BASELINE {
        return warnings;
    }
    if report.is_host() {
        warnings.push("it was checked and timed on the host, not on a GPU".to_owned());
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
