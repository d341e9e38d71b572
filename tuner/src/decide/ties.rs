//! Names each region's winners. Among ties the plainest wins, and a program's regions share their
//! sizes where that costs next to nothing.

use std::collections::{BTreeSet, HashSet};

use acctune_loops::{Gangs, Schedule, Sizes};
use acctune_results::{Evidence, TIE};

use super::race::SAME;
use super::region::{Final, RegionSearch};

/// With this many settings in use, another must gain more than a tie, and show in the span.
pub const FEW_SETTINGS: usize = 6;
/// Until then, no region runs more than this many times its best time for the sake of sharing.
const MOST_GIVEN_UP: f64 = 1.25;

/// What a region would take in the whole program, as written and under each schedule that beats that.
pub struct Standings {
    original: f64,
    /// Fastest first.
    ahead: Vec<(Schedule, f64)>,
}

impl Standings {
    /// Of the last race where there was one, and otherwise of what has at least this evidence.
    pub fn of(region: &RegionSearch, least: Evidence) -> Self {
        let raced = || {
            let finals = region.finals.iter().zip(&region.tunable.sizes);
            finals.filter(|(last, _)| last.over && region.replays)
        };
        let total = |cost: &dyn Fn(&Final) -> Option<u64>| -> Option<f64> {
            raced().map(|(last, size)| Some((cost(last)? * size.count) as f64)).sum()
        };
        let (ranking, entries) = (region.ranking().into_iter(), region.tunable.entries() as f64);
        let (original, mut ahead): (_, Vec<_>) = if raced().next().is_some() {
            let score = |(it, _): (&Schedule, _)| {
                Some((it.clone(), total(&|last| last.costs_ns.get(it).copied())?))
            };
            (total(&|last| last.original_ns).unwrap_or(0.0), ranking.filter_map(score).collect())
        } else {
            let timed = ranking.filter(|(_, timed)| timed.evidence >= least);
            let scores = timed.map(|(it, timed)| (it.clone(), timed.cost_ns as f64 * entries));
            (region.original_ns as f64 * entries, scores.collect())
        };
        ahead.retain(|(_, time)| *time < original * (1.0 - TIE));
        ahead.sort_by(|a, b| a.1.total_cmp(&b.1));
        Self { original, ahead }
    }

    pub fn none() -> Self {
        Self { original: 0.0, ahead: Vec::new() }
    }

    fn best(&self) -> f64 {
        self.ahead.first().map_or(self.original, |(_, time)| *time)
    }

    fn within(&self, factor: f64) -> impl Iterator<Item = &(Schedule, f64)> {
        let limit = self.best() * factor;
        self.ahead.iter().take_while(move |(_, time)| *time <= limit)
    }

    /// Those that need no sizes but these, fastest first.
    fn using<'s>(&'s self, shared: &'s [Sizes]) -> impl Iterator<Item = &'s (Schedule, f64)> {
        let uses = |it: &Schedule| it.parts.iter().all(|part| shared.contains(&part.sizes));
        let most = if shared.len() < FEW_SETTINGS { MOST_GIVEN_UP } else { f64::INFINITY };
        self.within(most).filter(move |(schedule, _)| uses(schedule))
    }
}

/// How many of the sizes are no power of two, and whether the gang count ignores the problem's size.
fn oddness(sizes: &Sizes) -> (usize, usize) {
    let (gangs, fixed) = match sizes.gangs {
        Gangs::Auto => (None, false),
        Gangs::Fixed(count) => (Some(count), true),
        Gangs::PerTrip(each) => (Some(each), false),
    };
    let counts = [gangs, sizes.workers, sizes.vector].into_iter().flatten();
    (counts.filter(|count| !count.is_power_of_two()).count(), fixed.into())
}

fn total_oddness<'s>(sizes: impl Iterator<Item = &'s Sizes>) -> (usize, usize) {
    sizes.map(oddness).fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1))
}

/// Less is plainer: lines changed, odd sizes, another output, and sizes that do not scale.
fn plainness(region: &RegionSearch, schedule: &Schedule) -> (usize, usize, bool, usize) {
    let tunable = region.tunable;
    let old: HashSet<_> =
        tunable.file.slice(tunable.region().span).split(|&byte| byte == b'\n').collect();
    let text = tunable.source(schedule).text.text;
    let changed = text.split(|&byte| byte == b'\n').filter(|line| !old.contains(line)).count();
    let (odd, fixed) = total_oddness(schedule.parts.iter().map(|part| &part.sizes));
    (changed, odd, !region.correct.get(schedule).is_some_and(|it| it.identical), fixed)
}

/// The few settings that serve the program about as well as each region's own best, most useful first.
/// `gaps_ns` is the span's time between kernels.
pub fn shared_settings(standings: &[Standings], gaps_ns: u64) -> Vec<Sizes> {
    let total = |shared: &[Sizes]| -> f64 {
        let time = |it: &Standings| it.using(shared).next().map_or(it.original, |(_, time)| *time);
        standings.iter().map(time).sum()
    };
    let ideal: f64 = standings.iter().map(Standings::best).sum();
    let offers = standings.iter().flat_map(|it| it.within(MOST_GIVEN_UP));
    let offers: BTreeSet<BTreeSet<Sizes>> = offers
        .map(|(schedule, _)| schedule.parts.iter().map(|part| part.sizes).collect())
        .collect();
    let slack_beyond_few = (ideal * TIE).max((ideal + gaps_ns as f64) * SAME);
    let mut shared = Vec::new();
    loop {
        let now = total(&shared);
        let goal =
            ideal + if shared.len() < FEW_SETTINGS { ideal * SAME } else { slack_beyond_few };
        let extended = offers.iter().map(|offer| {
            let new = offer.iter().filter(|sizes| !shared.contains(*sizes));
            let with: Vec<Sizes> = shared.iter().chain(new).copied().collect();
            (total(&with), with)
        });
        let extended: Vec<_> = extended.filter(|(time, _)| *time < now).collect();
        let least = extended.iter().map(|(time, _)| *time).fold(f64::INFINITY, f64::min);
        // Any that ends the search will do. Before that, a tie may use up little of the slack.
        let limit = if least <= goal { goal } else { least + ideal * SAME / FEW_SETTINGS as f64 };
        let key = |(time, with): &(f64, Vec<Sizes>)| {
            (with.len(), total_oddness(with.iter()), *time as u64)
        };
        match extended.into_iter().filter(|(time, _)| *time <= limit).min_by_key(key) {
            Some((_, with)) if now > goal => shared = with,
            _ => return shared,
        }
    }
}

/// The schedules that beat the region as written: the choice, and then the others by their time.
/// `shared` is empty for a region that is tuned alone.
pub fn winners(region: &RegionSearch, standings: &Standings, shared: &[Sizes]) -> Vec<Schedule> {
    let mut tied: Vec<_> = standings.using(shared).collect();
    match tied.first() {
        Some((_, least)) => {
            let limit = least.max(standings.best() * (1.0 + SAME));
            tied.retain(|(_, time)| *time <= limit);
        }
        None => tied = standings.within(1.0 + SAME).collect(),
    }
    let choice = tied.into_iter().map(|(it, _)| it).min_by_key(|it| plainness(region, it));
    let others = standings.ahead.iter().map(|(it, _)| it).filter(|it| Some(*it) != choice);
    choice.into_iter().chain(others).cloned().collect()
}

#[test]
fn a_seventh_setting_must_show_in_the_span() {
    let schedule = |gangs: u32| {
        let sizes = Sizes { gangs: Gangs::Fixed(gangs), workers: None, vector: Some(32) };
        Schedule { structure: 0, parts: vec![acctune_loops::PartSchedule { placement: 0, sizes }] }
    };
    // Each region takes half as long again with any setting but its own.
    let region = |own: u32| {
        let others = (1..=7).filter(|&it| it != own).map(|it| (schedule(it), 150.0));
        let ahead = [(schedule(own), 100.0)].into_iter().chain(others).collect();
        Standings { original: 1000.0, ahead }
    };
    let standings: Vec<_> = (1..=7).map(region).collect();
    assert_eq!(shared_settings(&standings, 0).len(), 7);
    let shared = shared_settings(&standings, 10_000);
    assert_eq!(shared.len(), FEW_SETTINGS);
    assert!(standings.iter().all(|it| it.using(&shared).next().is_some()));
}
