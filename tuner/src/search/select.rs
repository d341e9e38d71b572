//! Which kernels to tune.

use std::sync::Arc;

use acctune_results::{BASELINE, Event, Verdict};
use acctune_spaces::KernelSpace;

use crate::baseline::Baseline;
use crate::context::Context;
use crate::decide::Tunable;
use crate::locate::Origin;
use crate::machine::Machine;
use crate::record::Recorder;
use crate::sources::RegionId;
use crate::survey::Found;
use crate::{Error, SearchOptions, parallel};

/// A kernel is hot from this share of the kernel time on. It is small because a cold kernel costs
/// a batch little, and may be what is left once the hottest have become ten times faster.
const HOT: f64 = 0.0005;

/// A region whose copies take this many times as long as its kernels is slow to replay and has
/// little to gain, so it needs a larger share.
const MOSTLY_COPYING: u64 = 100;
const HOT_DESPITE_COPYING: f64 = 0.03;

/// The kernels that the user named, or the hot ones, as far as they can be tuned.
pub fn tunables<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    options: &SearchOptions,
) -> Result<Vec<Tunable<'a>>, Error> {
    let sources = &baseline.sources;
    for name in options.spec.kernel_names() {
        sources
            .select(name)
            .map_err(|error| Error::Input(format!("in the space file, {error}")))?;
    }
    let regions = baseline.kernels.iter().filter_map(|found| match found.origin {
        Origin::Region(id) => Some((id, found)),
        Origin::Unknown { .. } => None,
    });
    let mut regions: Vec<(RegionId, &Found)> = regions.collect();
    if options.kernels.is_empty() {
        regions.retain(|(_, found)| {
            let share = found.trace.total_ns() as f64 / baseline.program.kernel_ns as f64;
            let copying = found.trace.copies().time_ns > MOSTLY_COPYING * found.trace.total_ns();
            context.machine().is_none() || share >= if copying { HOT_DESPITE_COPYING } else { HOT }
        });
    } else {
        let mut named = Vec::new();
        for name in &options.kernels {
            let id = sources.select(name)?;
            if !regions.iter().any(|(ran, _)| *ran == id) {
                return Err(Error::Input(format!(
                    "`{name}` never ran on the GPU with this input; `acctune profile` lists the kernels that do"
                )));
            }
            named.push(id);
        }
        regions.retain(|(id, _)| named.contains(id));
    }
    if regions.is_empty() {
        return Err(Error::Input(
            "no kernel that ran lies in the project's sources; name the folder that holds them"
                .into(),
        ));
    }

    let limits = context.machine().map(Machine::limits).unwrap_or_default();
    let tunables = parallel::map(regions, context.options.jobs, |(id, found)| {
        let plan = sources.plan(id, baseline.dialect());
        let (verdict, reason) = if let Some(race) = &plan.race {
            (
                Verdict::Refused,
                format!("it has a race as written, so its answer is no reference: {race}"),
            )
        } else if let Some(why) = context.proof.excludes(found.index) {
            (Verdict::NotTuned, why.clone())
        } else if plan.structures.is_empty() {
            let held_back: Vec<_> = plan.held_back.iter().map(ToString::to_string).collect();
            (Verdict::NotTuned, format!("it cannot be rewritten: {}", held_back.join("; ")))
        } else {
            let spec =
                options.spec.for_kernel(|name| sources.select(name).is_ok_and(|it| it == id));
            match KernelSpace::new(&plan.structures, &spec, &limits, baseline.dialect()) {
                Ok(space) => {
                    let (file, space) = (&sources.files[id.file], Arc::new(space));
                    let (axes, named) = (spec.toolchains, !options.kernels.is_empty());
                    let sizes = found.trace.sizes();
                    return Ok(Some(Tunable { id, found, file, plan, space, axes, sizes, named }));
                }
                Err(why) if options.kernels.is_empty() => (Verdict::NotTuned, why.to_string()),
                Err(why) => return Err(Error::Input(format!("{}: {why}", sources.label(id)))),
            }
        };
        let decided =
            Event::Decided { kernel: found.index, verdict, best: BASELINE.into(), reason };
        context.recorder.emit([decided]).map(|()| None)
    });
    tunables.into_iter().filter_map(Result::transpose).collect()
}

/// A resumed run may leave out kernels that were under way. They are not in its patch.
pub fn close_others(recorder: &Recorder, tunables: &[Tunable]) -> Result<(), Error> {
    let verdicts: Vec<_> =
        recorder.read(|ledger| ledger.report().kernels.iter().map(|it| it.verdict).collect());
    let others = verdicts.into_iter().enumerate().filter(|(kernel, verdict)| {
        matches!(verdict, Verdict::Searching | Verdict::Faster)
            && tunables.iter().all(|tunable| tunable.found.index != *kernel)
    });
    recorder.emit(others.map(|(kernel, _)| Event::Decided {
        kernel,
        verdict: Verdict::NotTuned,
        best: BASELINE.into(),
        reason: "its search was interrupted, and the run went on without it".into(),
    }))
}
