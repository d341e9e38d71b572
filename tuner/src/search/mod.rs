//! The search: rounds of batches that a strategy proposes, and then a race of the best.

mod batch;
mod entry;
mod extras;
mod knobs;
mod pace;
mod race;
mod screen;
mod script;
mod select;
mod subject;
mod whole;

use std::collections::HashMap;
use std::time::Instant;

use acctune_loops::{Dialect, Schedule};
use acctune_results::Evidence;
use acctune_spaces::{BuildKey, Point};
use acctune_strategies::Request;

use batch::{Assignment, Round, Unit, deal};
use pace::Pace;
use race::Race;
pub use race::Track;
use screen::Screening;
pub use script::Script;
use subject::Subject;

use crate::baseline::Baseline;
use crate::context::Context;
use crate::searched::Searched;
use crate::{Error, SearchOptions};

/// Schedules that differ only in run-time sizes may fill no more of a race than this.
const MOST_PER_BUILD: usize = 4;
/// A schedule screened this much slower than the best is not worth compiling exactly.
const OUT_OF_REACH: f64 = 2.0;

/// Searches the regions that the user named, or the hot ones, until the budget is spent.
pub fn search<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    options: &SearchOptions,
) -> Result<Vec<Searched<'a>>, Error> {
    let subjects =
        context.recorder.phase("analysis", || select::subjects(context, baseline, options))?;
    select::close_others(context.recorder, &subjects)?;
    spend(context, baseline, &subjects, options)?;
    Ok(subjects.iter().map(Subject::searched).collect())
}

fn spend<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    subjects: &'a [Subject<'a>],
    options: &SearchOptions,
) -> Result<(), Error> {
    let mut pace = Pace::new(context, baseline, subjects, options);
    subjects.iter().for_each(Subject::resume);
    let replaying = || subjects.iter().filter(|subject| subject.replays()).collect::<Vec<_>>();
    if let Some(machine) = context.machine() {
        let round = Round { context, machine, baseline, aside: false };
        let race = |round: &Round<'a>, pace: &Pace, last: bool| -> Result<(), Error> {
            let active = replaying();
            let field = |subject: &&'a Subject<'a>| Assignment {
                subject,
                units: field(subject, pace.field(subject, &active, last), last),
            };
            let assignments: Vec<_> = active.iter().map(field).collect();
            let count = pace.announce("racing", round, &assignments)?;
            // The winners must be timed beside the original, in one process on one GPU.
            let batches = if last { vec![assignments] } else { deal(assignments, count) };
            round.run(batches, &|assignment| Race::new(assignment, baseline, last))
        };
        while let Some(active) = pace.next_round(replaying())? {
            let (began, qualifies) = (Instant::now(), pace.qualifies_meanwhile());
            let propose = |subject: &&'a Subject<'a>| {
                let points = subject.ask(pace.request(subject, &active));
                Assignment { subject, units: units(subject, baseline.dialect(), points) }
            };
            let assignments: Vec<_> = active.iter().map(propose).collect();
            let count = pace.announce("screening", &round, &assignments)?;
            let screening = |assignment: Assignment<'a>| {
                let allowance = pace.allowance(assignment.subject, &active, count);
                Screening::new(assignment, baseline, allowance)
            };
            std::thread::scope(|scope| {
                let aside = qualifies
                    .then(|| scope.spawn(|| race(&Round { aside: true, ..round }, &pace, false)));
                let screened = round.run(deal(assignments, count), &screening);
                let raced = aside.map(|race| {
                    race.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                });
                screened.and(raced.unwrap_or(Ok(())))
            })?;
            pace.round_took(began.elapsed());
        }
        if pace.affords_qualifying(&replaying())? {
            race(&round, &pace, false)?;
        }
        race(&round, &pace, true)?;
    }

    let others: Vec<_> = subjects.iter().filter(|subject| !subject.replays()).collect();
    others.iter().for_each(|subject| subject.take_back());
    while let Some(counts) = pace.next_whole_runs(&others)? {
        let propose = |(subject, count): (&&'a Subject<'a>, usize)| {
            let points = subject.ask(Request::any(count));
            points
                .into_iter()
                .map(|point| (*subject, subject.space.schedule(&point)))
                .collect::<Vec<_>>()
        };
        let work = others.iter().zip(counts).flat_map(propose).collect();
        let began = Instant::now();
        context
            .recorder
            .phase("one run per variant", || whole::measure(context, baseline, work))?;
        pace.round_took(began.elapsed());
    }
    others.into_iter().for_each(whole::pick_winners);
    Ok(())
}

/// Groups points that can share one compiled copy.
fn units(subject: &Subject, dialect: Dialect, points: Vec<Point>) -> Vec<Unit> {
    let (mut units, mut places) = (Vec::<Unit>::new(), HashMap::<BuildKey, usize>::new());
    for point in points {
        let schedule = subject.space.schedule(&point);
        let open = dialect == Dialect::Gcc && knobs::fit(&schedule);
        let place = if open {
            *places.entry(point.build_key()).or_insert(units.len())
        } else {
            units.len()
        };
        match units.get_mut(place) {
            Some(unit) => unit.points.push(point),
            None => units.push(Unit { schedule, open, points: vec![point] }),
        }
    }
    units
}

/// The schedules to race: the fastest, spread over their builds. The last race also takes the
/// Pareto front, and any other only what has not been raced.
fn field(subject: &Subject, count: usize, last: bool) -> Vec<Unit> {
    let front = if last && subject.context.options.counters { subject.front() } else { Vec::new() };
    let state = subject.state();
    let reach = state.best_ns.map_or(0.0, |best| best as f64 * OUT_OF_REACH);
    let mut ranking = state.ranking();
    ranking.retain(|(_, timed)| timed.time_ns as f64 <= reach);
    // A screened time is often too long, so it must not compete with a raced one for a place.
    let (screened, raced): (Vec<_>, Vec<_>) =
        ranking.into_iter().partition(|(_, timed)| timed.evidence == Evidence::Screened);
    let raced = raced.into_iter().take(if !last {
        0
    } else if screened.is_empty() {
        count
    } else {
        count.div_ceil(2)
    });
    let mut taken = HashMap::<Option<BuildKey>, usize>::new();
    let most = MOST_PER_BUILD.min(count.div_ceil(4));
    let screened = screened.into_iter().filter(|(schedule, _)| {
        let taken =
            taken.entry(subject.space.point(schedule).map(|point| point.build_key())).or_default();
        *taken += 1;
        *taken <= most
    });
    let mut schedules: Vec<Schedule> =
        raced.chain(screened).take(count).map(|(schedule, _)| schedule.clone()).collect();
    let near = front
        .into_iter()
        .filter(|it| state.correct.get(it).is_some_and(|timed| timed.time_ns as f64 <= reach));
    let more: Vec<_> = near
        .take(extras::COUNTED_OF_FRONT.min(count))
        .filter(|it| !schedules.contains(it))
        .collect();
    schedules.extend(more);
    schedules
        .into_iter()
        .map(|schedule| Unit { schedule, open: false, points: Vec::new() })
        .collect()
}
