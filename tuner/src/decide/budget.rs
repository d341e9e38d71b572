//! Spends the budget: how many rounds, how large, and how much for each region.

use std::time::Duration;

use acctune_strategies::Request;

use super::conditions::Conditions;
use super::region::RegionSearch;
use super::screen::Allowance;
use crate::Budget;

/// A round of one region may take this much compiling in all, so a long region gets fewer copies.
const COMPILING: Duration = Duration::from_secs(3);
/// The copies in one round for one region; several regions get more, by the root of their number.
const BUILDS: f64 = 64.0;
const LEAST_BUILDS: usize = 4;
const POINTS_PER_BUILD: usize = 2;
/// The same where the budget is a count, or the whole space: then no point is left out.
const COUNTED_BUILDS: f64 = 256.0;
const COUNTED_POINTS: usize = 8192;
/// The copies in a qualifying race and in the last one, likewise.
const QUALIFYING: f64 = 72.0;
const FINALISTS: f64 = 8.0;
/// Nothing hides the last build, and one region's finalists are compiled one after another.
const COMPILING_FINALISTS: Duration = Duration::from_millis(500);
const LEAST_FINALISTS: usize = 4;
/// A smaller count of variants would spend more on a qualifying race than on screening.
const WORTH_QUALIFYING: f64 = 4.0 * QUALIFYING;
/// The last race is this much larger where there was no qualifying one.
const UNQUALIFIED: f64 = 1.5;
/// The races that follow the screening, each of which takes about as long as a round.
const RACES: u32 = 2;
/// Time on the GPU for one round, unless its builds take far longer.
const MEASURING: Duration = Duration::from_millis(1200);
/// Without a budget, rounds go on until the search has taken this long, or this many.
const USUAL_TIME: Duration = Duration::from_secs(5);
const USUAL_ROUNDS: std::ops::RangeInclusive<usize> = 2..=4;
/// Where the originals alone take longer, each further trial costs more than it finds.
const SLOW_ORIGINALS: Duration = Duration::from_secs(1);
/// Without a budget, the whole runs for one region that cannot be replayed. Several get more, by
/// the root of their number, for as long as this.
const USUAL_WHOLE_RUNS: usize = 16;
const WHOLE_RUNS_TIME: Duration = Duration::from_secs(120);
/// The share of the kernel time from which such regions get any.
const WORTH_WHOLE_RUNS: f64 = 0.03;

/// A region with less of its time to gain is at its ceiling, and is searched no further.
const AT_CEILING: f64 = 0.05;
/// Without a budget, a region that could gain less than this share of its rivals' time gets one round.
const MINOR: f64 = 0.002;
const MINOR_FINALISTS: usize = 2;
/// A region with this share of the effort gets a short round of polishing, if its last round took
/// the best time below this share of what it was.
const WORTH_POLISHING: f64 = 0.25;
const STILL_GAINING: f64 = 0.97;
/// Counters cost most of a second, which a region needs this share of a budget to be worth.
const WORTH_GAUGING: f64 = 0.1;
/// A region stands out from this share of the kernel time as written, or of what is left after the gains.
const STANDS_OUT: (f64, f64) = (0.03, 0.05);
/// Each that does takes about a second for its counters and toolchains, so without a budget only the
/// costliest do. Among many, each gets counters for its winner alone, and not for its Pareto front.
const MOST_STANDING_OUT: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Limit {
    Usual,
    /// From the start of the run.
    Deadline(Duration),
    /// The regions' quotas, or their whole spaces.
    Points(usize),
}

/// How far one region, or the whole runs, have come.
#[derive(Clone, Copy, Default)]
pub struct Rounds {
    pub count: usize,
    pub last_took: Duration,
    /// A wide field has been raced.
    pub qualified: bool,
    /// The leader's distance from its ceiling has been measured.
    pub gauged: bool,
    /// The best time when the last round of screening began.
    pub earlier_best_ns: Option<u64>,
}

/// The regions that a round's effort is shared among.
pub struct Rivals {
    count: usize,
    weight: f64,
    /// The share of their time that is left to those that have been measured.
    remaining: f64,
    /// What they take together, after the gains so far.
    now_ns: f64,
    slow: bool,
}

fn total_ns(region: &RegionSearch) -> f64 {
    region.tunable.found.trace.total_ns() as f64
}

impl Rivals {
    pub fn of<'r>(regions: impl Iterator<Item = &'r RegionSearch<'r>> + Clone) -> Self {
        let originals: Duration = regions.clone().map(|it| it.tunable.original_time()).sum();
        let (count, slow) = (regions.clone().count(), originals > SLOW_ORIGINALS);
        let measured = regions.clone().filter_map(|it| Some((total_ns(it), it.remaining()?)));
        let (before, after) =
            measured.fold((1.0, 1.0), |sum, (time, left)| (sum.0 + time, sum.1 + time * left));
        let rivals = Self { count, weight: 0.0, remaining: after / before, now_ns: 0.0, slow };
        let now_ns = regions.clone().map(|it| rivals.now_ns(it)).sum();
        Self { weight: regions.map(|it| rivals.weight(it)).sum(), now_ns, ..rivals }
    }

    fn now_ns(&self, region: &RegionSearch) -> f64 {
        total_ns(region) * region.remaining().unwrap_or(self.remaining)
    }

    /// A region's claim on a budget follows what is left to gain there. Small regions get more than
    /// their share, since a few tries find most of it.
    fn weight(&self, region: &RegionSearch) -> f64 {
        (self.now_ns(region) * region.headroom().max(AT_CEILING)).max(1.0).sqrt()
    }

    pub fn count(&self) -> usize {
        self.count
    }

    fn share(&self, region: &RegionSearch) -> f64 {
        self.weight(region) / self.weight
    }

    /// How many times the effort for a region that is tuned alone this one gets.
    fn effort(&self, region: &RegionSearch) -> f64 {
        (self.count as f64).sqrt() * self.share(region)
    }

    fn portion(&self, for_one: f64, region: &RegionSearch) -> usize {
        (for_one * self.effort(region)).round() as usize
    }

    /// A region's portion of `copies`, or fewer where they would take longer to compile.
    fn affordable(&self, copies: f64, compiling: Duration, region: &RegionSearch) -> usize {
        let kernels = region.tunable.plan.structures.iter().map(|it| it.parts.len()).min();
        let each = region.tunable.compile_time(kernels.unwrap_or(1));
        self.portion(copies.min(compiling.div_duration_f64(each)), region)
    }
}

pub struct Pace {
    limit: Limit,
    /// The strategy proposes better points once it has been told of earlier ones.
    pub learns: bool,
    began: Duration,
    conditions: Conditions,
}

impl Pace {
    /// Gives the regions their quotas, if the budget is a count.
    pub fn new(
        budget: Option<Budget>,
        strategy: &str,
        regions: &mut [RegionSearch],
        conditions: Conditions,
        now: Duration,
    ) -> Self {
        let limit = match budget {
            Some(Budget::Time(time)) => Limit::Deadline(time),
            Some(Budget::Variants(count)) => {
                let (rivals, mut claimed, mut given) = (Rivals::of(regions.iter()), 0.0, 0);
                for region in regions {
                    claimed += rivals.share(region);
                    region.quota = ((claimed * count as f64).round() as usize).min(count) - given;
                    given += region.quota;
                }
                Limit::Points(count)
            }
            None if strategy == "exhaustive" => {
                let sizes = regions.iter().map(|region| region.tunable.space.size() as usize);
                Limit::Points(sizes.fold(0, usize::saturating_add))
            }
            None => Limit::Usual,
        };
        Self { limit, learns: acctune_strategies::learns(strategy), began: now, conditions }
    }

    /// Whether a deadline leaves room for this many more rounds, and then for confirmation.
    fn has_time_for(&self, count: u32, rounds: Rounds, now: Duration) -> bool {
        let Limit::Deadline(deadline) = self.limit else { return true };
        let confirming = self.conditions.build_time + 2 * self.conditions.wall();
        now + count * rounds.last_took + confirming <= deadline
    }

    /// Whether so little is left to gain at a region that it only tries what has won elsewhere.
    pub fn is_minor(&self, region: &RegionSearch, rivals: &Rivals) -> bool {
        let little = rivals.now_ns(region) * region.headroom() < MINOR * rivals.now_ns;
        let measured = region.best_ns.is_some() && !region.tunable.named;
        self.limit == Limit::Usual && self.learns && measured && little
    }

    /// Which of these regions get their counters read and other toolchains tried, and whether the
    /// counters of their Pareto fronts are read too.
    pub fn standing_out(
        &self,
        regions: &[RegionSearch],
        mut places: Vec<usize>,
        rivals: &Rivals,
    ) -> (Vec<usize>, bool) {
        let is_named = |at: &usize| regions[*at].tunable.named;
        places.retain(|at| {
            is_named(at)
                || total_ns(&regions[*at])
                    >= STANDS_OUT.0 * self.conditions.program.kernel_ns as f64
                || rivals.now_ns(&regions[*at]) >= STANDS_OUT.1 * rivals.now_ns
        });
        let are_few = self.limit != Limit::Usual
            || places.len() <= MOST_STANDING_OUT
            || places.iter().any(is_named);
        if !are_few {
            places.sort_by_key(|&at| std::cmp::Reverse(rivals.now_ns(&regions[at]) as u64));
            places.truncate(MOST_STANDING_OUT);
        }
        (places, are_few)
    }

    /// Whether a region takes part in another round of screening.
    pub fn screens(
        &self,
        region: &RegionSearch,
        rounds: Rounds,
        rivals: &Rivals,
        now: Duration,
    ) -> bool {
        let worthwhile = match self.limit {
            _ if rounds.count == 0 => true,
            _ if self.learns && region.headroom() < AT_CEILING => false,
            _ if self.is_minor(region, rivals) => false,
            Limit::Points(_) => true,
            Limit::Deadline(_) => self.has_time_for(1 + RACES, rounds, now),
            Limit::Usual => {
                let quick = now - self.began + rounds.last_took < USUAL_TIME;
                let more = quick && rounds.count < *USUAL_ROUNDS.end() && !region.settled();
                (more || rounds.count < *USUAL_ROUNDS.start()) && !rivals.slow
            }
        };
        worthwhile && region.has_more()
    }

    /// Whether the screening ends on a new leader, whose neighbours have had no turn.
    pub fn polishes(&self, region: &RegionSearch, rounds: Rounds, rivals: &Rivals) -> bool {
        let times = region.best_ns.zip(rounds.earlier_best_ns);
        let gained =
            times.is_some_and(|(now, before)| (now as f64) < STILL_GAINING * before as f64);
        gained && self.is_worth_extras(region, rivals)
    }

    /// Whether a region may have a few more tries than its rounds give it.
    pub fn is_worth_extras(&self, region: &RegionSearch, rivals: &Rivals) -> bool {
        let is_cheap = self.conditions.run_time_sizes && !rivals.slow;
        let is_major = rivals.share(region) >= WORTH_POLISHING;
        self.limit == Limit::Usual && self.learns && is_cheap && is_major
    }

    /// Whether the round that begins should measure how near the region is to its ceiling. Without a
    /// budget the search ends too soon to gain by that.
    pub fn gauges(&self, region: &RegionSearch, rounds: Rounds, rivals: &Rivals) -> bool {
        let long =
            self.limit != Limit::Usual && self.learns && rounds.count > *USUAL_ROUNDS.start();
        let possible = self.conditions.counters && !self.conditions.queues;
        long && possible && !rounds.gauged && rivals.share(region) >= WORTH_GAUGING
    }

    /// Whether the best so far are raced along with a round, which saves waiting for one more set
    /// of builds.
    pub fn qualifies_meanwhile(&self, rounds: Rounds) -> bool {
        self.limit == Limit::Usual && rounds.count > 0
    }

    /// Whether to race a wide field between the screening and the last race.
    pub fn qualifies_after(&self, rounds: Rounds, rivals: &Rivals, now: Duration) -> bool {
        match self.limit {
            Limit::Points(total) => total as f64 > WORTH_QUALIFYING,
            Limit::Deadline(_) => self.has_time_for(RACES, rounds, now),
            Limit::Usual => !rounds.qualified && !rivals.slow,
        }
    }

    pub fn request(&self, region: &RegionSearch, rounds: Rounds, rivals: &Rivals) -> Request<'_> {
        // A round that shares its trials with a race, or is one trial because of a slow original,
        // is halved.
        let halved = self.limit == Limit::Usual && (rounds.qualified || rivals.slow);
        let usual = rivals.affordable(BUILDS, COMPILING, region) / if halved { 2 } else { 1 };
        let counted = (rivals.portion(COUNTED_BUILDS, region), Some(COUNTED_POINTS));
        let (builds, count) = match self.limit {
            Limit::Points(total) if !self.learns || total > COUNTED_POINTS => counted,
            Limit::Deadline(_) if !self.learns => counted,
            // Spread over rounds, so that the strategy can learn between them.
            Limit::Points(total) => {
                (usual, Some(total.div_ceil(2 * USUAL_ROUNDS.end()).max(2 * LEAST_BUILDS)))
            }
            _ => (usual, None),
        };
        let max_builds = builds.max(LEAST_BUILDS);
        Request { count: count.unwrap_or(POINTS_PER_BUILD * max_builds), max_builds, among: None }
    }

    /// For all of a region's trials in one round.
    pub fn allowance(&self, region: &RegionSearch, rivals: &Rivals, now: Duration) -> Allowance {
        match self.limit {
            Limit::Points(_) => Allowance { refills: self.learns, time: None },
            Limit::Deadline(deadline) if !self.learns => {
                // A third is left for the builds and the races.
                let time = deadline.saturating_sub(now).mul_f64(rivals.share(region)) * 2 / 3;
                Allowance { refills: false, time: Some(time) }
            }
            _ => {
                let time = MEASURING.max(self.conditions.build_time / 2);
                Allowance { refills: true, time: Some(time.mul_f64(rivals.effort(region))) }
            }
        }
    }

    /// How many of a region's schedules to race. Without qualifying, the last race takes more.
    pub fn field(
        &self,
        region: &RegionSearch,
        rounds: Rounds,
        rivals: &Rivals,
        last: bool,
    ) -> usize {
        if self.is_minor(region, rivals) {
            return MINOR_FINALISTS;
        }
        let (copies, compiling) = match (last, rounds.qualified) {
            (false, _) => (QUALIFYING, COMPILING),
            (true, true) => (FINALISTS, COMPILING_FINALISTS),
            (true, false) => (UNQUALIFIED * FINALISTS, COMPILING),
        };
        let shared = !last && self.limit == Limit::Usual;
        (rivals.affordable(copies, compiling, region) / if shared { 2 } else { 1 })
            .max(LEAST_FINALISTS)
    }

    /// Without a budget, how many variants a region gets in whole runs. On a GPU one run times
    /// every region, so all get as many as there are runs.
    pub fn whole_quota(&self, region: &RegionSearch, all: &[&RegionSearch]) -> Option<usize> {
        let time: u64 = all.iter().map(|it| it.tunable.found.trace.total_ns()).sum();
        let worthwhile = region.tunable.named
            || time as f64 >= WORTH_WHOLE_RUNS * self.conditions.program.kernel_ns as f64;
        let (rivals, runs) = (Rivals::of(all.iter().copied()), USUAL_WHOLE_RUNS as f64);
        (self.limit == Limit::Usual).then(|| match self.conditions.gpus {
            _ if !worthwhile => 0,
            0 => rivals.portion(runs, region).max(LEAST_FINALISTS),
            _ => (runs * (all.len() as f64).sqrt()) as usize,
        })
    }

    /// How many variants a region gets in another round of whole runs.
    pub fn whole_runs(
        &self,
        region: &RegionSearch,
        rounds: Rounds,
        rivals: &Rivals,
        now: Duration,
    ) -> usize {
        let (runs, on_gpu) =
            (self.conditions.jobs.clamp(2, USUAL_WHOLE_RUNS / 2), self.conditions.gpus > 0);
        let enough = self.limit == Limit::Usual
            && on_gpu
            && rounds.count * runs >= USUAL_WHOLE_RUNS
            && now - self.began + rounds.last_took > WHOLE_RUNS_TIME;
        match rounds.count == 0 || (self.has_time_for(1, rounds, now) && !enough) {
            true if region.has_more() && on_gpu => runs,
            true if region.has_more() => rivals.portion(runs as f64, region).max(1),
            _ => 0,
        }
    }

    /// How much of the search is done, from 0 to 1, after this many rounds on average.
    pub fn done(&self, regions: &[RegionSearch], rounds: f64, now: Duration) -> f64 {
        let tried = regions.iter().map(|it| it.correct.len()).sum::<usize>() as f64;
        let whole = regions.iter().filter(|it| !it.replays && it.quota < usize::MAX / 2);
        let done = match (self.limit, whole.map(|it| it.quota).sum::<usize>()) {
            (Limit::Deadline(deadline), _) => now.div_duration_f64(deadline),
            (Limit::Points(total), _) => tried / total as f64,
            (Limit::Usual, 0) => rounds / (USUAL_ROUNDS.end() + 1) as f64,
            (Limit::Usual, left) => tried / (tried + left as f64),
        };
        done.min(1.0)
    }
}
