//! Builds a report's patch, and checks its answer and its speed on this machine and these inputs.

use std::fs;

use acctune_results::apply::{ApplyError, choose};
use acctune_results::{
    BASELINE, InputResult, Kernel, Mode, Outcome, Report, Run, SCHEMA_VERSION, Verification,
};
use acctune_toolchain::{Overlay, Project};

use crate::baseline::{Baseline, Input};
use crate::context::Context;
use crate::executor::gist;
use crate::patched::runs_to_confirm;
use crate::record::{Observer, Recorder};
use crate::sources::{Rewrites, Sources};
use crate::{Controls, Error, RunOptions, plan_apply, proof};

/// The project's sources may hold the patch already. They do not change, and nothing stays in the
/// output folder.
pub fn verify(
    report: &Report,
    project: &Project,
    options: &RunOptions,
    observer: Observer,
) -> Result<Verification, Error> {
    if report.patched_kernels().next().is_none() {
        return Err(Error::Input(
            "the report has no patch to verify, since nothing in it got faster".into(),
        ));
    }
    let [as_written, patched] = [Some(BASELINE), None].map(|variant| {
        let plan = plan_apply(report, &project.root, &choose(report, &[], variant)?)?;
        Ok::<Overlay, ApplyError>(
            plan.contents().map(|(name, text)| (name.into(), text.into())).collect(),
        )
    });
    let refused = |error: ApplyError| Error::Input(error.to_string());
    let (as_written, mut patched) = (as_written.map_err(refused)?, patched.map_err(refused)?);
    for path in as_written.keys() {
        let now = || project.text(path).unwrap_or_default().to_vec();
        patched.entry(path.clone()).or_insert_with(now);
    }
    let project = project.with_texts(&as_written);

    let folder = fs::create_dir_all(&options.out)
        .and_then(|()| tempfile::Builder::new().prefix("verify-").tempdir_in(&options.out))
        .map_err(|cause| {
            let out = options.out.display();
            Error::Input(format!(
                "cannot write in {out}: {cause}; choose another folder with --out"
            ))
        })?;
    let (recorder, controls) = (Recorder::new(folder.path(), observer)?, Controls::default());
    let context = Context::new(&project, options, &controls, &recorder)?;
    let header = Run { mode: Mode::Profile, ..Run::default() };
    let baseline = Baseline::measure(&context, &Sources::of(&project, &[])?, header, false, 2)?;
    baseline.refuse_suspect()?;
    proof::first(&context, &baseline)?;
    let inputs = try_patch(&context, &baseline, patched)?;

    let here = recorder.read(|ledger| ledger.report().clone());
    let is_unchecked = |tuned: &Kernel| {
        let text = |kernel: &Kernel| kernel.source_of(&kernel.baseline);
        let same = |(_, it): &(usize, &Kernel)| it.file == tuned.file && text(it) == text(tuned);
        let found = here.kernels.iter().enumerate().find(same);
        found.is_some_and(|(index, _)| context.proof.cannot_check(&[index]).is_some())
    };
    let blind = report.patched_kernels().all(is_unchecked);
    Ok(Verification {
        schema_version: SCHEMA_VERSION,
        passed: !blind
            && inputs.iter().all(|input| input.outcome.is_correct() && !input.is_slower()),
        blind,
        device: here.run.device,
        compiler: here.run.compiler,
        inputs,
        notes: here.notes,
    })
}

fn try_patch(
    context: &Context,
    baseline: &Baseline,
    patch: Overlay,
) -> Result<Vec<InputResult>, Error> {
    context.recorder.progress("building and running the patched program", 0.6)?;
    let mut overlay = baseline.overlay(&Rewrites::new());
    overlay.extend(patch);
    let built = context.build("patched", &overlay, &baseline.build_options())?;
    let mut inputs = baseline.all_inputs(context);
    inputs.sort_by_key(|input| input.index);
    let mut built = match built {
        Ok(built) => built,
        Err(log) => {
            return Ok(vec![inputs[0].failed(context, Outcome::BuildFailed, Some(gist(&log)))]);
        }
    };
    let try_on = |input: &Input| {
        // A report does not say which variants reorder, and on another input any may show it.
        let runs =
            (0..runs_to_confirm(baseline)).map(|_| input.try_build(context, &mut built, true));
        let results = runs.map(|run| Ok(run?.0)).collect::<Result<Vec<_>, Error>>()?;
        // A failure has no times, and so comes first.
        let result =
            results.into_iter().min_by_key(|it| it.after.map(|it| (it.span_ns, it.wall_ns)));
        Ok(result.expect("there is at least one run"))
    };
    inputs.iter().map(try_on).collect()
}
