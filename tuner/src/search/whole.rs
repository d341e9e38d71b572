//! One build and one whole run for each variant: the fallback, and all that the host has.

use acctune_loops::Schedule;
use acctune_results::{BASELINE, Evidence, Outcome, beats};

use super::Subject;
use crate::baseline::Baseline;
use crate::context::Context;
use crate::executor::gist;
use crate::measurement::Measurement;
use crate::patched::{Patched, Runs};
use crate::sources::Rewrites;
use crate::variants::build_name;
use crate::{Error, parallel};

/// Measures the schedules, which may be of several kernels, building as many at once as there are
/// cores. On a cluster their runs are one job array.
pub fn measure<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    work: Vec<(&Subject, Schedule)>,
) -> Result<(), Error> {
    let jobs = context.options.jobs;
    if !context.executor.queues() {
        let one = |(subject, schedule): (&Subject, Schedule)| {
            let Some(mut patched) = build(context, baseline, subject, &schedule)? else {
                return Ok(());
            };
            record(subject, &schedule, &patched.run(1, subject.reorders(&schedule), None)?)
        };
        return parallel::map(work, jobs, one).into_iter().collect();
    }
    let builds = parallel::map(work.iter().collect(), jobs, |(subject, schedule)| {
        Ok(build(context, baseline, subject, schedule)?
            .map(|patched| ((*subject, schedule), patched)))
    });
    let built: Vec<_> = builds.into_iter().collect::<Result<_, Error>>()?;
    let (variants, mut built): (Vec<_>, Vec<_>) = built.into_iter().flatten().unzip();
    let observed =
        context.run_each(built.iter_mut().map(Patched::slot), Some(baseline.patience()))?;
    let mut result = Ok(());
    for (((subject, schedule), patched), observed) in variants.iter().zip(&built).zip(observed) {
        result = result.and(observed.and_then(|observed| {
            let mut runs = Runs::default();
            patched.judge(&observed, subject.reorders(schedule), &mut runs);
            record(subject, schedule, &runs)
        }));
    }
    result
}

/// `None` if the search has been stopped, or the build failed.
fn build<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    subject: &Subject,
    schedule: &Schedule,
) -> Result<Option<Patched<'a>>, Error> {
    if !context.controls.proceed()? {
        return Ok(None);
    }
    let name = build_name([(subject.found.index, &subject.source(schedule))]);
    let rewrites = Rewrites::from([(subject.id, subject.render(schedule))]);
    match Patched::build(context, baseline, &name, rewrites, &baseline.build_options())? {
        Ok(patched) => Ok(Some(patched)),
        Err(log) => {
            let answer = Measurement::failed(Outcome::BuildFailed, gist(&log));
            record(subject, schedule, &Runs { answer, ..Runs::default() }).map(|()| None)
        }
    }
}

fn record(subject: &Subject, schedule: &Schedule, runs: &Runs) -> Result<(), Error> {
    subject.record_whole(schedule, &runs.of(subject.id))
}

/// Names the schedules whose whole runs beat the baseline's.
pub fn pick_winners(subject: &Subject) {
    let original = subject.recorded(BASELINE).and_then(|baseline| baseline.time_ns).unwrap_or(0);
    let mut state = subject.state();
    let ranking = state.ranking().into_iter();
    let ahead = ranking
        .filter(|(_, timed)| timed.evidence == Evidence::Program && beats(timed.time_ns, original));
    state.winners = ahead.map(|(schedule, _)| schedule.clone()).collect();
}
