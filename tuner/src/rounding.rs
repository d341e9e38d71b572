//! Says how far two answers are apart, and tests whether fused multiply-adds are the cause.

use acctune_results::{BASELINE, Difference, Outcome, Severity};
use acctune_toolchain::answer::{Reference, Run, Verdict};
use acctune_toolchain::{BuildOptions, Settings, Target};

use crate::Error;
use crate::baseline::Baseline;
use crate::context::Context;
use crate::executor::{Builder, WholeRun};
use crate::measurement::Measurement;
use crate::searched::{Choice, name, reorders, rewrites};
use crate::sources::Rewrites;

/// A CPU may take this many times as long as the GPU run's limit.
const HOST_PATIENCE: u32 = 2;

fn size(Difference { relative, ulps }: Difference) -> String {
    format!("by up to {relative:.1e} relative ({ulps:.0} ULP, as far as the printed digits tell)")
}

fn options(baseline: &Baseline, fma: Option<bool>) -> BuildOptions {
    BuildOptions { settings: Settings { fma, ..Settings::default() }, ..baseline.build_options() }
}

/// A run of the rewritten program on the run's device with FMA off; `None` if it does not build.
fn run_unfused(
    context: &Context,
    baseline: &Baseline,
    choices: &[Choice],
) -> Result<Option<Run>, Error> {
    let Ok(mut slot) = context.build(
        &name(choices),
        &baseline.overlay(&rewrites(choices)),
        &options(baseline, Some(false)),
    )?
    else {
        return Ok(None);
    };
    Ok(Some(context.run(&mut slot, None, Some(baseline.patience()))?.run))
}

/// Whether two runs give the same answer to the last digit. `None` if either failed.
fn agree(context: &Context, first: Option<Run>, second: Option<Run>) -> Option<bool> {
    let (first, second) =
        first.zip(second).filter(|(a, b)| a.status.success() && b.status.success())?;
    let reference = Reference::learn(&[first], &context.project.answer).ok()?;
    Some(matches!(reference.judge(&second, true).verdict, Verdict::Identical))
}

/// Explains why the patched program's output is not the baseline's to the last digit.
pub fn explain_patch(
    context: &Context,
    baseline: &Baseline,
    choices: &[Choice],
    answer: &Measurement,
) -> Result<(), Error> {
    let Some(difference) = answer.difference else { return Ok(()) };
    let cause = if baseline.reference.noise().is_some() {
        "The program as written also differs from run to run."
    } else if (reorders(choices) || baseline.sources.reorders) && !context.options.compare_host {
        "Terms are added in another order. --compare-host also tests whether FMA plays a part."
    } else {
        let (original, patched) =
            (run_unfused(context, baseline, &[])?, run_unfused(context, baseline, choices)?);
        match agree(context, original, patched) {
            Some(true) => {
                "With FMA switched off the difference goes away, so it is rounding in fused multiply-adds."
            }
            Some(false) => {
                "It stays with FMA switched off, so it comes from the order of operations."
            }
            None => "The program does not run with FMA switched off, so that was not tested.",
        }
    };
    let message = format!("the patched program's output differs {}. {cause}", size(difference));
    context.recorder.note("rounding", Severity::Note, None, message)
}

/// Runs the program as written on the CPU, and explains any difference from the GPU's output.
pub fn compare_with_host(context: &Context, baseline: &Baseline) -> Result<(), Error> {
    context.recorder.progress("comparing with a run on the CPU", 0.08)?;
    let builder = Builder::new(
        context.project,
        context.recorder.folder(),
        Target::Host,
        context.options.jobs,
    )?;
    let on_host = |fma| -> Result<Option<Run>, Error> {
        let overlay = baseline.overlay(&Rewrites::new());
        let Ok(mut built) = builder.build(BASELINE, &overlay, &options(baseline, fma))? else {
            return Ok(None);
        };
        let run = WholeRun { built: &mut built, on_host: true, assembly: None };
        let patience = Some(HOST_PATIENCE * baseline.patience());
        Ok(Some(context.executor.run(&builder, vec![run], patience)?.remove(0)?.run))
    };
    let note = |severity, message: String| {
        context.recorder.note("host-difference", severity, None, message)
    };
    let Some(host) = on_host(None)?.filter(|run| run.status.success()) else {
        return note(Severity::Note, "the output was not compared with the CPU's, because the program does not build or finish there".into());
    };
    let judged = baseline.judge(&host, true);
    let Some(difference) = judged.difference else {
        return match judged.outcome {
            Outcome::Identical => note(
                Severity::Note,
                "the output is the same as the CPU's, to the last digit printed".into(),
            ),
            _ => note(
                Severity::Warning,
                format!(
                    "the output is not the CPU's, and not by rounding; look for a race or a missing \
                     transfer with `acctune lint`. With the GPU's as expected, {}",
                    judged.detail.unwrap_or_default()
                ),
            ),
        };
    };
    let cause = match agree(context, run_unfused(context, baseline, &[])?, on_host(Some(false))?) {
        Some(true) => "With FMA switched off on both, the difference goes away: it is rounding in fused multiply-adds, not a bug.".to_owned(),
        None => "The program does not run with FMA switched off, so that was not tested.".to_owned(),
        Some(false) => format!("It stays with FMA switched off on both. {}", other_causes(baseline)),
    };
    note(Severity::Note, format!("the output differs from the CPU's {}. {cause}", size(difference)))
}

fn other_causes(baseline: &Baseline) -> String {
    let sources = &baseline.sources;
    let reducing = baseline.kernels.iter().filter_map(|found| match found.origin {
        crate::locate::Origin::Region(id) => {
            let (file, region) = sources.get(id);
            let inside = file
                .directives
                .iter()
                .filter(|it| (region.span.start..region.span.end).contains(&it.span.start));
            inside
                .flat_map(|directive| &directive.clauses)
                .any(|clause| clause.name == "reduction")
                .then(|| region.id())
        }
        crate::locate::Origin::Unknown { .. } => None,
    });
    match reducing.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => {
            "No region has a reduction, which leaves atomics and the GPU's own maths functions."
                .into()
        }
        regions => format!(
            "The likely cause is the reduction in {regions}, which adds in another order on the GPU."
        ),
    }
}
