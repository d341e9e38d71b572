//! Carries the search out: hands the requests of `decide` to the executor, and journals what comes
//! of them.

mod driver;
mod extras;
mod messages;
mod select;
mod trials;
mod whole;

use acctune_results::Program;

use driver::Driver;

use crate::baseline::Baseline;
use crate::context::Context;
use crate::decide::Conditions;
use crate::machine::Machine;
use crate::searched::Searched;
use crate::survey::Found;
use crate::{Error, SearchOptions};

/// A longer gap before a kernel is the host's own work.
const DEAREST_LAUNCH_NS: u64 = 200_000;

/// Searches the regions that the user named, or the hot ones, until the budget is spent.
pub fn search<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    options: &SearchOptions,
    keep_all: bool,
) -> Result<Vec<Searched<'a>>, Error> {
    let recorder = context.recorder;
    let tunables =
        recorder.phase("analysis", || select::tunables(context, baseline, options, keep_all))?;
    select::close_others(recorder, &tunables)?;
    let conditions = Conditions {
        program: baseline.program.clone(),
        build_time: baseline.build_time,
        launch_ns: launch_ns(&baseline.program, &baseline.kernels),
        run_time_sizes: baseline.dialect().capabilities().run_time_sizes,
        staged_copies: !baseline.capabilities().direct_copies,
        tolerance: context.project.answer.tolerance,
        jobs: context.options.jobs,
        limits: context.machine().map(|machine| machine.gpu().limits),
        gpus: context.machine().map_or(0, Machine::gpus),
        queues: context.executor.queues(),
        counters: context.options.counters,
    };
    let mut driver = recorder
        .phase("analysis", || Driver::new(context, baseline, &tunables, options, &conditions))?;
    driver.run()?;
    let searched = (tunables.iter().zip(driver.search.winners()).zip(driver.assembled)).map(
        |((tunable, winners), assembled)| Searched {
            id: tunable.id,
            found: tunable.found,
            winners: winners.iter().map(|schedule| tunable.source(schedule)).collect(),
            assembled,
            axes: tunable.axes.clone(),
        },
    );
    Ok(searched.collect())
}

/// What a launch costs this program: the shortest mean gap before any of its kernels. The first
/// launch of all has no gap, so a kernel that runs once and has none says nothing.
fn launch_ns(program: &Program, kernels: &[Found]) -> u64 {
    let kernels = kernels.iter().flat_map(|found| &found.trace.kernels);
    let gaps = kernels.filter_map(|kernel| {
        let gap = kernel.span_ns.saturating_sub(kernel.total_ns) / kernel.count.max(1);
        (program.launches > 1 && (gap > 0 || kernel.count > 1)).then_some(gap)
    });
    gaps.min().unwrap_or(0).min(DEAREST_LAUNCH_NS)
}
