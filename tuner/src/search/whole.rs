//! One build and one whole run for each variant: the fallback, and all that the host has.

use acctune_loops::Schedule;
use acctune_results::{BASELINE, Evidence, Outcome, Toolchain, beats};

use super::Subject;
use crate::baseline::Baseline;
use crate::gpu::Measurement;
use crate::lab::gist;
use crate::patched::Patched;
use crate::sources::Rewrites;
use crate::{Error, parallel};

/// Measures the schedules, which may be of several kernels, building as many at once as there are
/// cores.
pub fn measure(
    baseline: &Baseline,
    work: Vec<(&Subject, Schedule)>,
    jobs: usize,
) -> Result<(), Error> {
    let one = |(subject, schedule): (&Subject, Schedule)| {
        let lab = subject.lab;
        if !lab.controls.proceed()? {
            return Ok(());
        }
        let rewrites = Rewrites::from([(subject.id, subject.render(&schedule))]);
        let measurement = match Patched::build(lab, baseline, rewrites, &baseline.build_options())?
        {
            Ok(mut patched) => patched.run(1, subject.reorders(&schedule), None)?.of(subject.id),
            Err(log) => Measurement::failed(Outcome::BuildFailed, gist(&log)),
        };
        subject.record(Some(&schedule), &Toolchain::default(), &measurement, Evidence::Program)
    };
    parallel::map(work, jobs, one).into_iter().collect()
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
