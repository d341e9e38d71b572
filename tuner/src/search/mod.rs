//! Carries the search out: hands the requests of `decide` to the executor, and journals what comes
//! of them.

mod driver;
mod extras;
mod launch_cost;
mod messages;
mod select;
mod trials;
mod whole;

use driver::Driver;

use crate::baseline::Baseline;
use crate::context::Context;
use crate::decide::Conditions;
use crate::machine::Machine;
use crate::searched::Searched;
use crate::{Error, SearchOptions};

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
        launch_ns: launch_cost::of(baseline.kernels.iter().flat_map(|found| &found.trace.kernels)),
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
