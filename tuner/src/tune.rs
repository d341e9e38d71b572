//! A tuning run from start to end: baseline, sites, schedules, confirmation.

use acctune_results::{Report, Run, Severity};
use acctune_source::SelectError;
use acctune_toolchain::Project;

use crate::baseline::Baseline;
use crate::context::Context;
use crate::record::{Observer, Recorder};
use crate::sources::Sources;
use crate::{
    Controls, Error, RunOptions, SearchOptions, TuneSettings, confirm, inputs, proof, rounding,
    search, sites,
};

/// Leaves the journal, `report.json` and `best.patch` in the output folder.
pub fn tune(
    project: &Project,
    options: &RunOptions,
    search: &SearchOptions,
    controls: &Controls,
    observer: Observer,
) -> Result<Report, Error> {
    tune_with(project, options, search, &TuneSettings::default(), controls, observer)
}

/// As [`tune`], with settings that are not the default.
pub fn tune_with(
    project: &Project,
    options: &RunOptions,
    search: &SearchOptions,
    settings: &TuneSettings,
    controls: &Controls,
    observer: Observer,
) -> Result<Report, Error> {
    let sources = Sources::of(project, &[])?;
    check_names(&sources, search)?;
    let recorder = Recorder::new(&options.out, observer)?;
    let result = (|| {
        let context =
            recorder.phase("set-up", || Context::new(project, options, controls, &recorder))?;
        let (strategy, objectives) = (search.strategy.clone(), search.objectives.clone());
        let header = Run { strategy, seed: search.seed, objectives, ..Run::default() };
        let baseline = std::thread::scope(|scope| {
            // Asking each ptxas and compiler for its version takes a moment, which the baseline hides.
            scope.spawn(|| context.machine().map(|it| (it.assemblers(), context.compilers())));
            recorder.phase("baseline", || {
                Baseline::measure(&context, &sources, header, !search.fresh, 2)
            })
        })?;
        baseline.refuse_suspect()?;
        for note in baseline.reference.notes() {
            recorder.note("answer", Severity::Note, None, note)?;
        }
        if options.compare_host && context.machine().is_some() {
            recorder.phase("comparing with the CPU", || {
                rounding::compare_with_host(&context, &baseline)
            })?;
        }
        proof::around(&context, baseline, search, |baseline, proof| {
            let baseline = sites::tune(&context, baseline, search, settings)?;
            let keep_all = settings.keep_all || !search.kernels.is_empty();
            let regions = search::search(&context, &baseline, search, keep_all)?;
            proof.settle(&context, regions, |mut regions| {
                inputs::rank(&context, &baseline, &mut regions)?;
                recorder.phase("confirmation", || {
                    confirm::confirm(&context, &baseline, &regions, keep_all)
                })
            })
        })
    })();
    recorder.finish(result)
}

/// Refuses what is certainly wrong before anything is built. The build's flags may yet settle
/// which of several kernels a name means, or switch one on.
fn check_names(sources: &Sources, search: &SearchOptions) -> Result<(), Error> {
    if sources.files.iter().all(|file| file.regions.is_empty() && file.inactive_regions.is_empty())
    {
        let damaged = sources.files.iter().find_map(|file| Some((file, file.diagnostics.first()?)));
        return Err(Error::Input(match damaged {
            Some((file, it)) => format!("{}:{}: {}; {}", file.path.display(), it.line, it.message, it.help),
            None => "the project has no OpenACC compute region; name the files or the folder that hold its kernels".into(),
        }));
    }
    for name in &search.kernels {
        if let Err(error @ SelectError::Unknown { .. }) = sources.select(name) {
            return Err(error.into());
        }
    }
    Ok(())
}
