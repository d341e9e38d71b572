//! Which schedules to race.

use std::collections::HashMap;

use acctune_loops::{Gangs, Schedule};
use acctune_results::{Evidence, is_tie};

use super::region::RegionSearch;

/// Schedules that differ only in run-time sizes may fill no more of a race than this.
const MOST_PER_BUILD: usize = 4;
/// A schedule screened this much slower than the best is not worth compiling exactly.
const OUT_OF_REACH: f64 = 2.0;
/// The most that a gang for each iteration is expected to gain over its screening, and for how many
/// vector lengths that is tried.
const SCREENING_LOSS: f64 = 1.5;
const WITHOUT_LOOP: usize = 6;
/// How many members of the Pareto front join the last race, to have their counters read.
const OF_FRONT: usize = 3;

pub fn is_out_of_reach(region: &RegionSearch, schedule: &Schedule) -> bool {
    let reach = region.best_ns.map_or(0.0, |best| best as f64 * OUT_OF_REACH);
    region.correct.get(schedule).is_some_and(|timed| timed.cost_ns as f64 > reach)
}

/// The fastest, spread over their builds. The last race also takes some of the Pareto front, and
/// any other only what has not been raced.
pub fn field(region: &RegionSearch, count: usize, last: bool) -> Vec<Schedule> {
    let mut ranking = region.ranking();
    ranking.retain(|(schedule, _)| !is_out_of_reach(region, schedule));
    // A screened time is often too long, so it must not compete with a raced one for a place.
    let (screened, raced): (Vec<_>, Vec<_>) =
        ranking.iter().partition(|(_, timed)| timed.evidence == Evidence::Screened);
    let raced = raced.into_iter().take(match (last, screened.is_empty()) {
        (false, _) => 0,
        (true, true) => count,
        (true, false) => count.div_ceil(2),
    });
    let (mut taken, most) = (HashMap::<_, usize>::new(), MOST_PER_BUILD.min(count.div_ceil(4)));
    // A tie goes to the schedule with fewer kernels. Those with more take long to compile, and in the
    // last race they count as one build.
    let best_ns = ranking.iter().map(|(_, timed)| timed.cost_ns).min().filter(|_| last);
    let tied = ranking.iter().filter(|it| best_ns.is_some_and(|best| is_tie(it.1.cost_ns, best)));
    let fewest = tied.map(|(schedule, _)| schedule.parts.len()).min().unwrap_or(usize::MAX);
    let screened = screened.into_iter().filter(|(schedule, _): &&(&Schedule, _)| {
        let point = region.tunable.space.point(schedule).filter(|_| schedule.parts.len() <= fewest);
        let key = point.map(|point| point.build_key());
        *taken.entry(key).and_modify(|taken| *taken += 1).or_insert(1) <= most
    });
    let mut field: Vec<_> = raced.chain(screened).take(count).map(|it| it.0.clone()).collect();
    let near = region.front.iter().filter(|it| last && ranking.iter().any(|(own, _)| own == it));
    for schedule in near.take(OF_FRONT.min(count)) {
        if !field.contains(schedule) {
            field.push(schedule.clone());
        }
    }
    field
}

/// The leader's structure, with each kernel as it was in the race that it ran fastest in. A kernel may
/// gain by exact sizes in a schedule that loses by its others.
pub fn of_the_best_parts(region: &RegionSearch) -> Option<Schedule> {
    let ranking = region.ranking();
    let (leader, _) = ranking.first().filter(|(leader, _)| leader.parts.len() > 1)?;
    let raced = || {
        let raced = ranking.iter().filter(|(_, timed)| timed.evidence > Evidence::Screened);
        raced.map(|it| it.0).filter(|it| it.structure == leader.structure)
    };
    let best = |at: usize| {
        let timed = raced().filter_map(|it| Some((region.part_time_ns(it, at)?, it.parts[at])));
        timed.min().map(|(_, part)| part)
    };
    let parts = (0..leader.parts.len()).map(best).collect::<Option<_>>()?;
    Some(Schedule { structure: leader.structure, parts }).filter(|it| region.may_try(it))
}

/// The leader's placement with a gang for each iteration, for each vector length that has come near.
///
/// Compiled exactly, such a kernel has no loop over the gang's share, and so may need fewer registers
/// than the copy that was screened. Which length gains most does not show before that.
pub fn without_gang_loop(region: &RegionSearch) -> Vec<Schedule> {
    let ranking = region.ranking();
    let Some((leader, best)) = ranking.first() else { return Vec::new() };
    let mut found: Vec<Schedule> = Vec::new();
    for (schedule, timed) in &ranking {
        let ([part], [leading]) = (&schedule.parts[..], &leader.parts[..]) else { continue };
        let is_near = (schedule.structure, part.placement) == (leader.structure, leading.placement)
            && (timed.cost_ns as f64) < SCREENING_LOSS * best.cost_ns as f64;
        if is_near && found.iter().all(|it| it.parts[0].sizes.vector != part.sizes.vector) {
            let mut exact = (*schedule).clone();
            exact.parts[0].sizes.gangs = Gangs::PerTrip(1);
            found.push(exact);
        }
    }
    let is_new = |it: &Schedule| {
        region.correct.get(it).is_none_or(|timed| timed.evidence == Evidence::Screened)
    };
    found.into_iter().filter(|it| region.may_try(it) && is_new(it)).take(WITHOUT_LOOP).collect()
}
