//! Which kernels to tune.

use std::sync::Arc;
use std::time::Duration;

use acctune_results::{BASELINE, Event, Program, Verdict};
use acctune_spaces::KernelSpace;

use crate::baseline::Baseline;
use crate::context::Context;
use crate::decide::{SHORTEST_KERNEL_NS, Tunable, compile_time};
use crate::locate::Origin;
use crate::machine::Machine;
use crate::record::Recorder;
use crate::sources::RegionId;
use crate::survey::Found;
use crate::{Error, SearchOptions, parallel};

/// A kernel is hot from this share of the kernel time on. It is small because a cold kernel costs
/// a batch little, and may be what is left once the hottest have become ten times faster.
const HOT: f64 = 0.0005;

/// Many colder kernels can add up. Those that are left out take at most this share of the time that
/// is expected to remain, which is a hundredth of the kernel time or the launches' least, and the gaps.
const NEGLIGIBLE: f64 = 0.02;
const LEAST_REMAINING: f64 = 0.01;

/// A region whose copies take this many times as long as its kernels is slow to replay and has
/// little to gain, so it needs a larger share.
const MOSTLY_COPYING: u64 = 100;
const HOT_DESPITE_COPYING: f64 = 0.03;

/// A region whose every copy takes this long to compile holds up all trials, so without a budget it
/// needs a large share.
const SLOW_TO_COMPILE: Duration = Duration::from_secs(1);
const HOT_DESPITE_COMPILING: f64 = 0.1;

/// The kernels that the user named, or the hot ones, as far as they can be tuned.
pub fn tunables<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    options: &SearchOptions,
    keep_all: bool,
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
        let share =
            |found: &Found| found.trace.total_ns() as f64 / baseline.program.kernel_ns as f64;
        let hot =
            hot_share(regions.iter().map(|it| share(it.1)).collect(), &baseline.program, keep_all);
        regions.retain(|(_, found)| {
            let copying = found.trace.copies().time_ns > MOSTLY_COPYING * found.trace.total_ns();
            context.machine().is_none()
                || share(found) >= if copying { HOT_DESPITE_COPYING } else { hot }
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
    let is_too_long = |id, found: &Found| {
        let is_default = options.kernels.is_empty() && options.budget.is_none() && !keep_all;
        let time_ns = found.trace.total_ns() as f64;
        is_default
            && compile_time(sources.get(id).1, 1) > SLOW_TO_COMPILE
            && time_ns < HOT_DESPITE_COMPILING * baseline.program.kernel_ns as f64
    };
    let tunables = parallel::map(regions, context.options.jobs, |(id, found)| {
        let plan = sources.plan(id, baseline.dialect());
        let (verdict, reason) = if let Some(race) = &plan.race {
            (
                Verdict::Refused,
                format!("it has a race as written, so its answer is no reference: {race}"),
            )
        } else if let Some(why) = context.proof.excludes(found.index) {
            (Verdict::NotTuned, why.clone())
        } else if is_too_long(id, found) {
            let why = "it is long to compile and has little of the time; name it with --kernel, or give a --budget";
            (Verdict::NotTuned, why.into())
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

/// The least of these shares of the kernel time that is worth tuning. A patch that keeps every gain
/// does not weigh it against the gaps.
fn hot_share(mut shares: Vec<f64>, program: &Program, keep_all: bool) -> f64 {
    let of_kernels = |nanos: u64| nanos as f64 / program.kernel_ns as f64;
    let gaps = if keep_all { 0 } else { program.gaps_ns() };
    let kernels = LEAST_REMAINING.max(of_kernels(program.launches * SHORTEST_KERNEL_NS));
    let mut room = NEGLIGIBLE * (kernels + of_kernels(gaps));
    shares.sort_by(f64::total_cmp);
    let overfills = |share: &f64| {
        room -= share;
        room < 0.0
    };
    shares.into_iter().find(overfills).map_or(HOT, |share| share.min(HOT))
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

#[test]
fn many_cold_kernels_are_tuned_if_they_add_up() {
    let program = |span_ms: u64| Program {
        kernel_ns: 1_000_000_000,
        span_ns: span_ms * 1_000_000,
        launches: 100,
        ..Program::default()
    };
    let shares = |cold: usize| [vec![0.99, 0.000_01], vec![0.000_1; cold]].concat();
    assert_eq!(hot_share(shares(1), &program(1000), false), HOT);
    assert_eq!(hot_share(shares(60), &program(1000), false), 0.000_1);
    assert_eq!(hot_share(shares(60), &program(2000), false), HOT);
    assert_eq!(hot_share(shares(60), &program(2000), true), 0.000_1);
}
