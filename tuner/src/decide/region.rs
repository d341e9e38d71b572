//! The search of one region: its strategy, and all that was measured of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use acctune_loops::{Gangs, Schedule, Sizes};
use acctune_results::{Evidence, Outcome, Report, Variant};
use acctune_spaces::Point;
use acctune_strategies::{Observation, Request, Strategy, UnknownStrategy};

use super::conditions::Conditions;
use super::job::{Briefing, ReplayEvent};
use super::prospects::Prospects;
use super::registers::Registers;
use super::task::Measured;
use super::trips::Trips;
use super::tunable::Tunable;
use crate::case::{Case, ReplayProof};

/// How many of an earlier run's best schedules are tried first.
const WARM_START: usize = 12;

const MOST_WORKERS: u32 = 32;

/// About the least that any kernel takes on the device.
pub const SHORTEST_KERNEL_NS: u64 = 1500;

pub struct RegionSearch<'a> {
    pub tunable: &'a Tunable<'a>,
    /// False once it is measured in whole runs.
    pub replays: bool,
    /// How many more variants the budget allows.
    pub quota: usize,
    /// The schedules of the Pareto front, fastest first.
    pub front: Vec<Schedule>,
    /// The correct schedules, with the project's own toolchain.
    pub correct: HashMap<Schedule, Timed>,
    /// One failure, at any size and by any method, rules a schedule out.
    failed: HashSet<Schedule>,
    pub best_ns: Option<u64>,
    /// Of an entry as written, in the whole program.
    pub original_ns: u64,
    /// By problem size, from the start of the last race on.
    pub finals: Vec<Final>,
    proofs: HashMap<usize, ReplayProof>,
    /// The least that an entry could take, by the device's measured bandwidth and arithmetic rate.
    pub floor_ns: Option<u64>,
    strategy: Box<dyn Strategy>,
    /// The strategy's name and seed, and all that it was told, from which it can be made anew.
    recipe: (String, u64),
    told: BTreeMap<Point, Observation>,
    trips: Trips,
    /// The strategy does not know of all the `trips` yet.
    stale: bool,
    registers: Registers,
    prospects: Prospects,
    /// Points that are predicted not to launch, or not to win. They get their turn if that changes, or at the end.
    postponed: Vec<Point>,
    /// Points to try before the strategy's.
    seeds: Vec<Point>,
    /// All that were handed out.
    asked: Vec<Point>,
    exhausted: bool,
    launch_ns: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Timed {
    /// The kernels' time, and the cost of each launch after the first.
    pub cost_ns: u64,
    pub evidence: Evidence,
    pub identical: bool,
}

/// The last race at one problem size.
#[derive(Clone, Default)]
pub struct Final {
    pub original_ns: Option<u64>,
    pub costs_ns: HashMap<Schedule, u64>,
    pub over: bool,
}

impl<'a> RegionSearch<'a> {
    /// `baseline` is the region as written.
    pub fn new(
        tunable: &'a Tunable<'a>,
        (strategy, seed): (&str, u64),
        baseline: &Variant,
        conditions: &Conditions,
    ) -> Result<Self, UnknownStrategy> {
        let launch_ns = conditions.launch_ns;
        let limits = conditions.limits.filter(|_| acctune_strategies::learns(strategy));
        let registers = Registers::new(limits, baseline);
        let space = registers.most_threads().map_or(tunable.space.clone(), |most| {
            tunable.space.estimating(tunable.plan.structures.clone(), most).into()
        });
        Ok(Self {
            tunable,
            replays: true,
            quota: usize::MAX,
            front: Vec::new(),
            correct: HashMap::new(),
            failed: HashSet::new(),
            best_ns: None,
            original_ns: cost_ns(baseline, launch_ns).unwrap_or(0),
            finals: Vec::new(),
            proofs: HashMap::new(),
            floor_ns: None,
            strategy: acctune_strategies::strategy(strategy, space, seed)?,
            recipe: (strategy.into(), seed),
            told: BTreeMap::new(),
            trips: Trips::default(),
            stale: false,
            registers,
            prospects: Prospects::default(),
            postponed: Vec::new(),
            seeds: Vec::new(),
            asked: Vec::new(),
            exhausted: false,
            launch_ns,
        })
    }

    /// Puts first in line what was fastest for the nearest kernel of an earlier report.
    pub fn warm_start(&mut self, earlier: &Report) {
        let (tunable, region) = (self.tunable, self.tunable.region());
        let function = region.function.as_ref().map_or("", |function| &function.name);
        let nearby = (earlier.kernels.iter())
            .filter(|kernel| *tunable.file.path == *kernel.file && kernel.function == function);
        let Some(kernel) = nearby.min_by_key(|kernel| kernel.line.abs_diff(tunable.plan.line))
        else {
            return;
        };
        let mut timed: Vec<_> = kernel.variants.iter().filter(|it| it.time_ns.is_some()).collect();
        timed.sort_by_key(|variant| variant.time_ns);
        let schedules = timed.into_iter().filter_map(|variant| tunable.schedule_of(variant));
        self.seeds = schedules.filter_map(|it| tunable.space.point(&it)).take(WARM_START).collect();
    }

    /// Takes over what an unfinished run measured, and counts it against the quota.
    pub fn resume(&mut self, variants: &[Variant]) {
        for variant in variants {
            if let Some(schedule) = self.tunable.schedule_of(variant) {
                self.learn(&schedule, variant);
                self.quota = self.quota.saturating_sub(1);
                self.seeds.retain(|seed| self.tunable.space.schedule(seed) != schedule);
            }
        }
    }

    pub fn has_failed(&self, schedule: &Schedule) -> bool {
        self.failed.contains(schedule)
    }

    fn is_measured(&self, schedule: &Schedule) -> bool {
        self.correct.contains_key(schedule) || self.has_failed(schedule)
    }

    /// Whether a schedule is in the space, and is not known or predicted to fail.
    pub fn may_try(&self, schedule: &Schedule) -> bool {
        self.tunable.space.point(schedule).is_some()
            && !self.has_failed(schedule)
            && self.has_a_chance(schedule)
    }

    /// It is predicted to launch, and neither its placements nor its further launches rule out a win.
    /// A strategy that does not learn is there to measure exactly what it names.
    fn has_a_chance(&self, schedule: &Schedule) -> bool {
        let in_order = self.tunable.plan.launches_in_order(schedule.structure);
        let launches_ns = u64::from(in_order) * (schedule.parts.len() as u64 - 1) * self.launch_ns;
        !acctune_strategies::learns(&self.recipe.0)
            || (self.registers.allow(schedule, !self.replays)
                && self.best_ns.is_none_or(|best| launches_ns < best)
                && !self.prospects.is_hopeless(&self.tunable.layout(schedule), self.best_ns))
    }

    /// The fastest schedule with just as many gangs as the device holds at once, and with twice as
    /// many. No gang then starts late, and none works out its bounds and addresses in vain.
    pub fn in_whole_waves(&self) -> Vec<Schedule> {
        let Some((leader, _)) = self.ranking().into_iter().next() else { return Vec::new() };
        let resident = self.registers.resident_gangs(leader).unwrap_or(0);
        let with = |waves: u32| {
            let mut schedule = leader.clone();
            let gangs = waves * resident * self.tunable.space.multiprocessors();
            schedule.parts[0].sizes.gangs = Gangs::Fixed(gangs);
            Some(schedule).filter(|it| gangs > 0 && self.may_try(it))
        };
        [1, 2].into_iter().filter_map(with).collect()
    }

    /// Hands out the fastest schedule with every other worker count, one part at a time. All of
    /// these run in one compiled copy.
    pub fn around_leader(&mut self) -> Vec<Point> {
        let Some((leader, _)) = self.ranking().into_iter().next() else { return Vec::new() };
        let mut near = Vec::new();
        for (at, part) in leader.parts.iter().enumerate() {
            for workers in (1..=MOST_WORKERS).filter(|_| part.sizes.workers.is_some()) {
                for gangs in [part.sizes.gangs, Gangs::PerTrip(1)] {
                    let mut schedule = leader.clone();
                    schedule.parts[at].sizes =
                        Sizes { gangs, workers: Some(workers), ..part.sizes };
                    near.extend(self.may_try(&schedule).then_some(schedule));
                }
            }
        }
        self.seeds.clear();
        near.iter().for_each(|schedule| self.suggest(schedule));
        self.ask(Request::any(self.seeds.len()))
    }

    /// The share of its time as written that an entry takes at best so far.
    pub fn remaining(&self) -> Option<f64> {
        let original = self.tunable.sizes.first().map_or(self.original_ns, |size| size.time_ns);
        Some((self.best_ns? as f64 / original.max(1) as f64).min(1.0))
    }

    /// The share of its best time so far that could still be gained.
    pub fn headroom(&self) -> f64 {
        let best = self.best_ns.unwrap_or(self.original_ns).max(1);
        1.0 - (self.floor_ns.unwrap_or(0).max(SHORTEST_KERNEL_NS) as f64 / best as f64).min(1.0)
    }

    /// Has a schedule tried soon, if it is new.
    pub fn suggest(&mut self, schedule: &Schedule) {
        let point = self.tunable.space.point(schedule).filter(|_| !self.is_measured(schedule));
        let new = point.filter(|point| !self.seeds.contains(point) && !self.asked.contains(point));
        self.seeds.extend(new);
    }

    pub fn has_more(&self) -> bool {
        let measured = (self.correct.len() + self.failed.len()) as u64;
        let unseen = !self.exhausted && measured < self.tunable.space.size();
        self.quota > 0 && (unseen || !self.seeds.is_empty() || !self.postponed.is_empty())
    }

    pub fn settled(&self) -> bool {
        self.strategy.settled()
    }

    /// The next points to measure, within the quota.
    pub fn ask(&mut self, request: Request) -> Vec<Point> {
        let count = request.count.min(self.quota);
        let mut points = Vec::new();
        if request.among.is_none() {
            self.reconsider();
            points.extend(self.seeds.drain(..count.min(self.seeds.len())));
        }
        // A second request makes up for what was postponed, mostly within the same builds.
        for max_builds in [request.max_builds, request.max_builds.div_ceil(4)] {
            let (count, postponed) = (count - points.len(), self.postponed.len());
            if count == 0 {
                break;
            }
            let asked = self.strategy.ask(&Request { count, max_builds, ..request });
            self.exhausted |= asked.is_empty() && request.among.is_none();
            for point in asked {
                if !self.has_a_chance(&self.tunable.space.schedule(&point)) {
                    self.tell(point.clone(), Observation::default());
                    self.postponed.push(point);
                } else if !points.contains(&point) {
                    points.push(point);
                }
            }
            if self.postponed.len() == postponed {
                break;
            }
        }
        if points.is_empty() && request.among.is_none() {
            // The strategy has nothing better, and may have millions more like these.
            let launches = |point: &mut Point| {
                self.registers.allow(&self.tunable.space.schedule(point), !self.replays)
            };
            let count = count.min(request.max_builds);
            points.extend(self.postponed.extract_if(.., launches).take(count));
        }
        self.quota -= points.len();
        self.asked.extend(points.iter().cloned());
        points
    }

    /// Brings the strategy's trip counts up to date, and frees the points that have a chance after all.
    fn reconsider(&mut self) {
        let (space, (name, seed)) = (&self.tunable.space, &self.recipe);
        if std::mem::take(&mut self.stale) && acctune_strategies::learns(name) {
            let structures = self.trips.fill(&self.tunable.plan.structures);
            let most_threads = self.registers.most_threads().unwrap_or(u32::MAX);
            let space = Arc::new(space.estimating(structures, most_threads));
            self.strategy =
                acctune_strategies::strategy(name, space, *seed).expect("it was made before");
            self.told.iter().for_each(|(point, told)| self.strategy.tell(point, told));
        }
        let is_free = |point: &Point| self.exhausted || self.has_a_chance(&space.schedule(point));
        let freed: Vec<_>;
        (freed, self.postponed) = self.postponed.iter().cloned().partition(is_free);
        freed.iter().for_each(|point| self.suggest(&self.tunable.space.schedule(point)));
    }

    fn tell(&mut self, point: Point, observation: Observation) {
        self.strategy.tell(&point, &observation);
        if acctune_strategies::learns(&self.recipe.0) {
            self.told.insert(point, observation);
        }
    }

    /// Further cases for the copies that run these, which costs no build.
    pub fn refill(&mut self, open: &[Case]) -> Vec<Case> {
        let tunable = self.tunable;
        let key = |case: &Case| Some(tunable.space.point(case.schedule.as_ref()?)?.build_key());
        let (keys, numbers): (Vec<_>, Vec<_>) =
            open.iter().filter_map(|case| Some((key(case)?, case.number))).unzip();
        let case = |point: Point| {
            let copy = keys.iter().position(|key| *key == point.build_key())?;
            Some(tunable.case(numbers[copy], &tunable.space.schedule(&point), true))
        };
        let points = self.ask(Request { among: Some(&keys), ..Request::any(keys.len()) });
        points.into_iter().filter_map(case).collect()
    }

    /// After replay, puts first in line what it found fastest and then what it never got to, and
    /// gives them back their share of the quota.
    pub fn take_back(&mut self) {
        let space = &self.tunable.space;
        let replayed = self.ranking().into_iter().filter(|it| it.1.evidence < Evidence::Program);
        let mut seeds: Vec<_> =
            replayed.filter_map(|it| space.point(it.0)).take(WARM_START).collect();
        let asked = std::mem::take(&mut self.asked);
        seeds.extend(asked.into_iter().filter(|point| !self.is_measured(&space.schedule(point))));
        self.quota = self.quota.saturating_add(seeds.len());
        self.seeds.splice(..0, seeds);
    }

    pub fn briefing(&self, size: usize) -> Briefing {
        let (proof, prospects) = (self.proofs.get(&size).copied(), self.prospects.clone());
        Briefing { proof, best_ns: self.best_ns, prospects }
    }

    /// Whether a measurement belongs in the report, which holds the times of the costliest size and
    /// the failures at any. No success hides a failure.
    pub fn is_news(&self, size: usize, Measured { case, measurement }: &Measured) -> bool {
        let failed = case.schedule.as_ref().is_some_and(|schedule| self.has_failed(schedule));
        !failed && (size == 0 || !measurement.outcome.is_correct())
    }

    pub fn observe(&mut self, size: usize, event: ReplayEvent) {
        match (event, self.finals.get_mut(size)) {
            (ReplayEvent::Proved(proof), _) => _ = self.proofs.insert(size, proof),
            (ReplayEvent::Original(time_ns), Some(last)) => {
                let launches = self.tunable.found.trace.steps().count() as u64;
                last.original_ns = Some(time_ns + launches.saturating_sub(1) * self.launch_ns);
            }
            (ReplayEvent::Measured(measured), Some(last)) => {
                let cost = acctune_results::median(&measured.measurement.costs_ns(self.launch_ns));
                last.costs_ns.extend(measured.case.schedule.zip(cost));
            }
            (ReplayEvent::RaceOver, Some(last)) => last.over = true,
            (ReplayEvent::Unreplayable(_), _) | (_, None) => {}
        }
    }

    /// Takes in a schedule's record, which replaces any earlier one.
    pub fn learn(&mut self, schedule: &Schedule, variant: &Variant) {
        let cost = cost_ns(variant, self.launch_ns);
        if let Some(cost_ns) = cost {
            let identical = variant.outcome == Outcome::Identical;
            let timed = Timed { cost_ns, evidence: variant.evidence, identical };
            if self.correct.insert(schedule.clone(), timed).is_none() {
                self.prospects.learn(&self.tunable.layout(schedule), cost_ns);
            }
            self.best_ns = Some(self.best_ns.map_or(cost_ns, |best| best.min(cost_ns)));
        } else {
            self.failed.insert(schedule.clone());
            if self.correct.remove(schedule).is_some() {
                self.best_ns = self.correct.values().map(|timed| timed.cost_ns).min();
            }
        }
        let Some(point) = self.tunable.space.point(schedule) else { return };
        let one_each = self.tunable.plan.launches_in_order(schedule.structure)
            && cost.is_some()
            && variant.launches.len() == schedule.parts.len();
        self.registers.learn(schedule, variant, one_each);
        self.stale |= one_each
            && self.trips.learn(&self.tunable.plan.structures, schedule, &variant.launches);
        let parts = variant.launches.iter().filter(|_| one_each);
        let observation = Observation {
            time: cost.map(|cost| cost as f64),
            part_times: parts.map(|it| it.time_ns as f64).collect(),
            registers: variant.registers,
            occupancy: variant.occupancy,
        };
        self.tell(point, observation);
    }

    /// The time of one of a schedule's kernels, as a strategy that learns was told it.
    pub fn part_time_ns(&self, schedule: &Schedule, part: usize) -> Option<u64> {
        let told = self.told.get(&self.tunable.space.point(schedule)?)?;
        told.part_times.get(part).map(|&time| time as u64)
    }

    /// The correct schedules, cheapest first.
    pub fn ranking(&self) -> Vec<(&Schedule, Timed)> {
        let mut ranking: Vec<_> =
            self.correct.iter().map(|(schedule, timed)| (schedule, *timed)).collect();
        ranking.sort_by_key(|(schedule, timed)| (timed.cost_ns, *schedule));
        ranking
    }
}

fn cost_ns(variant: &Variant, launch_ns: u64) -> Option<u64> {
    Some(variant.time_ns? + variant.launches.len().saturating_sub(1) as u64 * launch_ns)
}
