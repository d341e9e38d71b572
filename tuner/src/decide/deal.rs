//! Cuts work into trials. More trials build side by side, but each must be started on the GPU in turn.

use std::time::Duration;

use super::conditions::Conditions;
use super::trial::{Assignment, Trial};

/// What making a context takes. The rest of a plain start is the driver compiling the program,
/// which a trial skips.
const CONTEXT: Duration = Duration::from_millis(400);
/// What it takes a process to set hardware counters up.
const COUNTERS: Duration = Duration::from_millis(800);
const QUICKEST_START: Duration = Duration::from_millis(10);

/// What it costs to start a trial and bring it to these regions, apart from other trials.
fn start_cost(work: &[Assignment], conditions: &Conditions) -> Duration {
    let program = &conditions.program;
    let reached = |Assignment { tunable, .. }: &Assignment| {
        tunable.sizes.first().map_or(0, |size| size.entries[0]) as f64 / tunable.entries() as f64
    };
    let working = program.wall_ns.saturating_sub(program.startup_ns + program.kernel_ns);
    let kernels = program.kernel_ns as f64 * work.iter().map(reached).fold(0.0, f64::max);
    let originals: Duration = work.iter().map(|it| it.tunable.original_time()).sum();
    let context = Duration::from_nanos(program.startup_ns).min(CONTEXT);
    let counts = conditions.counters && work.iter().any(|it| it.last);
    context
        + COUNTERS * counts.into()
        + Duration::from_nanos(working / 2 + kernels as u64)
        + originals
}

/// Into how many trials to cut work that is this `share` of all that is under way.
pub fn trial_count(work: &[Assignment], share: f64, conditions: &Conditions) -> usize {
    let compiling: Duration = work.iter().map(Assignment::compile_time).sum();
    let starting = start_cost(work, conditions).max(QUICKEST_START) / conditions.gpus as u32;
    (share * compiling.div_duration_f64(starting)).sqrt().round() as usize
}

/// At most `count` trials. They grow a little in size, so that the later ones are still building while
/// the first are measured; regions whose counters are read come first for the same reason.
/// Each region in a trial costs a snapshot and a proof, and each file a compile, so neighbours stay
/// together and only a region that overfills a trial is cut.
pub fn deal(mut work: Vec<Assignment>, count: usize) -> Vec<Trial> {
    work.sort_by_key(|it| std::cmp::Reverse((!it.stands_out, it.tunable.id)));
    let size = |it: &Assignment| it.compile_time().as_secs_f64();
    let mut trials = Vec::new();
    for place in 1..count {
        let left: f64 = work.iter().map(size).sum();
        let weights = count + place..=2 * count;
        let wanted = left * *weights.start() as f64 / weights.sum::<usize>() as f64;
        let (mut trial, mut room) = (Vec::new(), wanted);
        while room > 0.0
            && let Some(mut region) = work.pop()
        {
            let fitting = (region.copies.len() as f64 * room / size(&region)).ceil() as usize;
            // Winners must be timed beside the original, in one process on one GPU.
            if size(&region) > wanted && fitting < region.copies.len() && !region.last {
                work.push(region.split_off(fitting));
                room = 0.0;
            }
            room -= size(&region);
            trial.push(region);
        }
        trials.push(trial);
    }
    trials.push(work);
    trials.retain(|trial| !trial.is_empty());
    trials
}
