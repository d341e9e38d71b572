//! Gang and worker counts as run-time values, so that one compiled copy serves many schedules.

use acctune_loops::{Gangs, OpenSizes, PartSchedule, Placement, Schedule, Sizes, Spread};
use acctune_source::Language;
use acctune_wire::hook;

use crate::gpu::knob;

/// Each part has a fixed gang count, a switch for the derived one, its divisor, and a worker count.
const PER_PART: usize = 4;
/// What GCC gives a level that is used and has no size.
const USUAL: u32 = 32;

pub fn fit(schedule: &Schedule) -> bool {
    schedule.parts.len() * PER_PART <= hook::LENGTH - hook::FIRST_KNOB
}

pub fn open_sizes(language: Language, schedule: &Schedule) -> Vec<OpenSizes> {
    let open = |part: usize| {
        let [fixed, derived, divisor, workers] =
            [0, 1, 2, 3].map(|at| knob(language, part * PER_PART + at));
        OpenSizes {
            gangs: format!("{fixed} + {derived} * (1 + ({{trip}} - 1) / {divisor})"),
            workers: Some(workers),
        }
    };
    (0..schedule.parts.len()).map(open).collect()
}

/// How many of a gang's threads share the gang loop.
pub fn sharing(placement: &Placement, sizes: Sizes) -> u32 {
    let depth = |level: &Option<Spread>| level.as_ref().map(|spread| spread.depth);
    let levels = [(&placement.worker, sizes.workers), (&placement.vector, sizes.vector)];
    let shared =
        levels.into_iter().filter(|(it, _)| it.is_some() && depth(it) == depth(&placement.gang));
    shared.map(|(_, size)| size.unwrap_or(USUAL)).product()
}

/// libgomp takes a count of 0 to mean that it may choose, as if there were no clause.
pub fn values<'a>(
    schedule: &Schedule,
    placements: impl Iterator<Item = &'a Placement>,
) -> Vec<i64> {
    let part = |(PartSchedule { sizes, .. }, placement): (&PartSchedule, &Placement)| {
        let threads = sharing(placement, *sizes);
        let [fixed, derived, divisor] = match sizes.gangs {
            Gangs::Auto => [0, 0, 1],
            Gangs::Fixed(count) => [count.into(), 0, 1],
            Gangs::PerTrip(iterations) => [0, 1, i64::from(iterations) * i64::from(threads)],
        };
        [fixed, derived, divisor, sizes.workers.unwrap_or(0).into()]
    };
    schedule.parts.iter().zip(placements).flat_map(part).collect()
}
