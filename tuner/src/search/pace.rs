//! Spends the budget: how many rounds, how large, and how much for each kernel.

use std::time::Duration;

use acctune_results::{Evidence, format_count};
use acctune_strategies::Request;

use super::Subject;
use super::batch::{Assignment, Round};
use super::screen::Allowance;
use crate::baseline::Baseline;
use crate::context::Context;
use crate::{Budget, Error, SearchOptions};

/// About what GCC takes for one copy of a region: for each kernel in it, and for each line.
const COMPILE_KERNEL: Duration = Duration::from_millis(10);
const COMPILE_LINE: Duration = Duration::from_millis(3);
/// A round of one kernel may take this much compiling in all, so a long region gets fewer copies.
const COMPILING: Duration = Duration::from_secs(3);
/// The copies in one round for one kernel; several kernels get more, by the root of their number.
const BUILDS: f64 = 64.0;
const LEAST_BUILDS: usize = 4;
const POINTS_PER_BUILD: usize = 2;
/// The same where the budget is a count, or the whole space: then no point is left out.
const COUNTED_BUILDS: f64 = 256.0;
const COUNTED_POINTS: usize = 8192;
/// The copies in a qualifying race and in the last one, likewise.
const QUALIFYING: f64 = 72.0;
const FINALISTS: f64 = 8.0;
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
/// Without a budget, how many whole runs the kernels that cannot be replayed get.
const USUAL_WHOLE_RUNS: usize = 16;
/// The share of the kernel time from which a kernel gets any.
const WORTH_WHOLE_RUNS: f64 = 0.03;
/// The share of the progress bar that the search fills.
const PROGRESS: (f64, f64) = (0.1, 0.9);

#[derive(Clone, Copy, PartialEq)]
enum Limit {
    Usual,
    /// From the start of the run.
    Deadline(Duration),
    /// The subjects' quotas, or their whole spaces.
    Points(usize),
}

pub struct Pace<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    subjects: &'a [Subject<'a>],
    limit: Limit,
    /// The strategy proposes better points once it has been told of earlier ones.
    learns: bool,
    began: Duration,
    rounds: usize,
    whole_rounds: usize,
    last_round: Duration,
    qualified: bool,
}

/// A kernel's claim on a budget. Small kernels get more than their share of the time, since a few
/// tries find most of what there is to gain.
fn share(subject: &Subject, among: &[&Subject]) -> f64 {
    let weight = |subject: &Subject| (subject.found.trace.total_ns().max(1) as f64).sqrt();
    weight(subject) / among.iter().map(|other| weight(other)).sum::<f64>()
}

fn portion(total_for_one: f64, subject: &Subject, among: &[&Subject]) -> usize {
    (total_for_one * (among.len() as f64).sqrt() * share(subject, among)).round() as usize
}

fn compile_time(subject: &Subject, kernels: usize) -> Duration {
    let region = &subject.file.regions[subject.id.region];
    COMPILE_KERNEL * kernels as u32 + COMPILE_LINE * (region.end_line - region.line + 1)
}

/// A kernel's portion of `copies`, or fewer where they would take long to compile.
fn affordable(copies: f64, subject: &Subject, among: &[&Subject]) -> usize {
    let kernels = subject.plan.structures.iter().map(|structure| structure.parts.len()).min();
    portion(
        copies.min(COMPILING.div_duration_f64(compile_time(subject, kernels.unwrap_or(1)))),
        subject,
        among,
    )
}

impl<'a> Pace<'a> {
    pub fn new(
        context: &'a Context<'a>,
        baseline: &'a Baseline,
        subjects: &'a [Subject<'a>],
        options: &SearchOptions,
    ) -> Self {
        let all: Vec<_> = subjects.iter().collect();
        let limit = match options.budget {
            Some(Budget::Time(time)) => Limit::Deadline(time),
            Some(Budget::Variants(count)) => {
                let (mut claimed, mut given) = (0.0, 0);
                for subject in subjects {
                    claimed += share(subject, &all);
                    let quota = ((claimed * count as f64).round() as usize).min(count) - given;
                    subject.state().quota = quota;
                    given += quota;
                }
                Limit::Points(count)
            }
            None if options.strategy == "exhaustive" => Limit::Points(
                subjects
                    .iter()
                    .map(|subject| subject.space.size() as usize)
                    .fold(0, usize::saturating_add),
            ),
            None => Limit::Usual,
        };
        let began = context.recorder.elapsed();
        let learns = !["exhaustive", "random"].contains(&options.strategy.as_str());
        Self {
            context,
            baseline,
            subjects,
            limit,
            learns,
            began,
            rounds: 0,
            whole_rounds: 0,
            last_round: Duration::ZERO,
            qualified: false,
        }
    }

    pub fn round_took(&mut self, time: Duration) {
        self.last_round = time;
    }

    /// Whether a deadline leaves room for this many more rounds, and then for confirmation.
    fn has_time_for(&self, rounds: u32) -> bool {
        let Limit::Deadline(deadline) = self.limit else { return true };
        let confirming = self.baseline.build_time + 2 * self.baseline.wall();
        self.context.recorder.elapsed() + rounds * self.last_round + confirming <= deadline
    }

    fn has_more(subject: &Subject) -> bool {
        let state = subject.state();
        let unseen = !state.exhausted && (state.correct.len() as u64) < subject.space.size();
        state.quota > 0 && (unseen || !state.seeds.is_empty())
    }

    fn originals_are_slow(subjects: &[&Subject]) -> bool {
        subjects.iter().map(|subject| subject.original_time()).sum::<Duration>() > SLOW_ORIGINALS
    }

    /// The kernels that take part in another round of screening, if there is one.
    pub fn next_round<'s>(
        &mut self,
        mut subjects: Vec<&'s Subject<'s>>,
    ) -> Result<Option<Vec<&'s Subject<'s>>>, Error> {
        subjects.retain(|subject| Self::has_more(subject));
        let worthwhile = match self.limit {
            _ if self.rounds == 0 => true,
            Limit::Points(_) => true,
            Limit::Deadline(_) => self.has_time_for(1 + RACES),
            Limit::Usual => {
                subjects.retain(|subject| {
                    self.rounds < *USUAL_ROUNDS.start() || !subject.state().strategy.settled()
                });
                let quick =
                    self.context.recorder.elapsed() - self.began + self.last_round < USUAL_TIME;
                let wanted = if quick { USUAL_ROUNDS.end() } else { USUAL_ROUNDS.start() };
                self.rounds < *wanted && !Self::originals_are_slow(&subjects)
            }
        };
        self.rounds += 1;
        Ok((worthwhile && !subjects.is_empty() && self.context.controls.proceed()?)
            .then_some(subjects))
    }

    pub fn request(&self, subject: &Subject, active: &[&Subject]) -> Request<'static> {
        // A round that shares the GPU with a race, or is one batch because of a slow original, is halved.
        let halved =
            self.limit == Limit::Usual && (self.qualified || Self::originals_are_slow(active));
        let usual = affordable(BUILDS, subject, active) / if halved { 2 } else { 1 };
        let (builds, count) = match self.limit {
            Limit::Points(total) if !self.learns || total > COUNTED_POINTS => {
                (portion(COUNTED_BUILDS, subject, active), Some(COUNTED_POINTS))
            }
            Limit::Deadline(_) if !self.learns => {
                (portion(COUNTED_BUILDS, subject, active), Some(COUNTED_POINTS))
            }
            // Spread over rounds, so that the strategy can learn between them.
            Limit::Points(total) => {
                (usual, Some(total.div_ceil(2 * USUAL_ROUNDS.end()).max(2 * LEAST_BUILDS)))
            }
            _ => (usual, None),
        };
        let max_builds = builds.max(LEAST_BUILDS);
        Request { count: count.unwrap_or(POINTS_PER_BUILD * max_builds), max_builds, among: None }
    }

    /// For one of the `batches` of a round.
    pub fn allowance(&self, subject: &Subject, active: &[&Subject], batches: usize) -> Allowance {
        let time = MEASURING
            .max(self.baseline.build_time / 2)
            .mul_f64((active.len() as f64).sqrt() * share(subject, active));
        match self.limit {
            Limit::Points(_) => Allowance { refill: self.learns.into(), time: None },
            Limit::Deadline(deadline) if !self.learns => {
                let left = deadline.saturating_sub(self.context.recorder.elapsed());
                // A third is left for the builds and the races.
                Allowance {
                    refill: 0,
                    time: Some(left.mul_f64(share(subject, active)) * 2 / (3 * batches as u32)),
                }
            }
            _ => Allowance { refill: 1, time: Some(time / batches as u32) },
        }
    }

    /// Whether the best so far are raced while this round is screened, which saves waiting for
    /// one more set of builds.
    pub fn qualifies_meanwhile(&mut self) -> bool {
        let meanwhile =
            self.limit == Limit::Usual && self.rounds > 1 && !self.context.executor.queues();
        self.qualified |= meanwhile;
        meanwhile
    }

    /// Whether to race a wide field before the last race.
    pub fn affords_qualifying(&mut self, subjects: &[&Subject]) -> Result<bool, Error> {
        let wanted = match self.limit {
            Limit::Points(total) => total as f64 > WORTH_QUALIFYING,
            Limit::Deadline(_) => self.has_time_for(RACES),
            Limit::Usual => !self.qualified && !Self::originals_are_slow(subjects),
        };
        let now = wanted && !subjects.is_empty() && self.context.controls.proceed()?;
        self.qualified |= now;
        Ok(now)
    }

    /// How many of a kernel's schedules to race. Without qualifying, the last race takes more.
    pub fn field(&self, subject: &Subject, active: &[&Subject], last: bool) -> usize {
        let copies = match (last, self.qualified) {
            (false, _) => QUALIFYING,
            (true, true) => FINALISTS,
            (true, false) => UNQUALIFIED * FINALISTS,
        };
        let shared = !last && self.limit == Limit::Usual;
        (affordable(copies, subject, active) / if shared { 2 } else { 1 }).max(LEAST_FINALISTS)
    }

    /// Shows what is about to be done, and says into how many batches to cut it. More batches
    /// build side by side, but each must then be started on the GPU in turn.
    pub fn announce(
        &self,
        doing: &str,
        round: &Round,
        assignments: &[Assignment],
    ) -> Result<usize, Error> {
        let units = || assignments.iter().flat_map(|assignment| &assignment.units);
        let variants: usize = units().map(|unit| unit.points.len().max(1)).sum();
        if variants > 0 {
            self.progress(format!("{doing} {} variants", format_count(variants as u64)))?;
        }
        let compiling = |Assignment { subject, units }: &Assignment| {
            units
                .iter()
                .map(|unit| compile_time(subject, unit.schedule.parts.len()))
                .sum::<Duration>()
        };
        let compiling: Duration = assignments.iter().map(compiling).sum();
        let subjects: Vec<_> = assignments.iter().map(|assignment| assignment.subject).collect();
        let starting =
            round.start_cost(&subjects).max(COMPILE_KERNEL) / round.machine.gpus() as u32;
        Ok((compiling.div_duration_f64(starting).sqrt().round() as usize)
            .clamp(1, self.context.options.jobs))
    }

    /// How many variants each kernel gets in another round of whole runs, if there is one.
    pub fn next_whole_runs(&mut self, subjects: &[&Subject]) -> Result<Option<Vec<usize>>, Error> {
        if self.whole_rounds == 0 && self.limit == Limit::Usual {
            for subject in subjects {
                let tried = subject
                    .state()
                    .correct
                    .values()
                    .filter(|it| it.evidence == Evidence::Program)
                    .count();
                let quota =
                    portion(USUAL_WHOLE_RUNS as f64, subject, subjects).max(LEAST_FINALISTS);
                let time = subject.found.trace.total_ns() as f64;
                let worthwhile = subject.named
                    || time >= WORTH_WHOLE_RUNS * self.baseline.program.kernel_ns as f64;
                subject.state().quota = if worthwhile { quota.saturating_sub(tried) } else { 0 };
            }
        }
        let count = |subject: &&Subject| match Self::has_more(subject) {
            true => portion(
                self.context.options.jobs.clamp(2, USUAL_WHOLE_RUNS / 2) as f64,
                subject,
                subjects,
            )
            .max(1),
            false => 0,
        };
        let counts: Vec<usize> = subjects.iter().map(count).collect();
        let in_time = self.whole_rounds == 0 || self.has_time_for(1);
        if counts.iter().all(|&count| count == 0) || !in_time || !self.context.controls.proceed()? {
            return Ok(None);
        }
        self.whole_rounds += 1;
        self.progress("building and running variants one by one".into())?;
        Ok(Some(counts))
    }

    fn progress(&self, activity: String) -> Result<(), Error> {
        let recorder = self.context.recorder;
        let tried = || {
            let variants =
                |kernel: &acctune_results::Kernel| kernel.variants.len().saturating_sub(1);
            recorder.read(|ledger| ledger.report().kernels.iter().map(variants).sum::<usize>())
                as f64
        };
        let done = match self.limit {
            Limit::Deadline(deadline) => recorder.elapsed().div_duration_f64(deadline),
            Limit::Points(total) => tried() / total as f64,
            Limit::Usual if self.whole_rounds > 0 => {
                let left = self
                    .subjects
                    .iter()
                    .filter(|it| !it.replays())
                    .map(|it| it.state().quota)
                    .sum::<usize>();
                tried() / (tried() + left as f64).max(1.0)
            }
            Limit::Usual => self.rounds.saturating_sub(1) as f64 / (USUAL_ROUNDS.end() + 1) as f64,
        };
        recorder.progress(activity, PROGRESS.0 + (PROGRESS.1 - PROGRESS.0) * done.min(1.0))
    }
}
