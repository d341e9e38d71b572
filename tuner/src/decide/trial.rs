//! A trial: one build that holds many copies of some regions, and what to do with them.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use acctune_loops::Schedule;
use acctune_spaces::Point;
use acctune_wire::{Stop, hook};

use super::conditions::Conditions;
use super::job::{Briefing, ReplayJob, ReplayTask};
use super::knobs;
use super::race::TimingRace;
use super::screen::{Allowance, Screen};
use super::tunable::Tunable;

/// A witness may take as long as the original, and then costs a new start as well.
const WORTH_A_WITNESS: Duration = Duration::from_millis(500);

pub type Trial<'a> = Vec<Assignment<'a>>;

/// One compiled copy of a region.
#[derive(Clone, Debug)]
pub struct RegionCopy {
    /// What it runs. It is compiled as the first.
    pub schedules: Vec<Schedule>,
    /// Its gang and worker counts are set at run time.
    pub open: bool,
    pub raced: bool,
}

/// One region's share of a trial. Its cases are numbered in the order of its copies.
#[derive(Clone)]
pub struct Assignment<'a> {
    /// Its place among the regions of the search.
    pub region: usize,
    pub tunable: &'a Tunable<'a>,
    pub copies: Vec<RegionCopy>,
    pub allowance: Allowance,
    /// By problem size.
    pub briefings: Vec<Briefing>,
    /// This is the last race. It alone runs at every size, and names the winners.
    pub last: bool,
    /// Its race is of the leader alone, whose counters then tell how near the ceiling it is.
    pub gauges: bool,
    /// It takes enough of the kernel time to get counters and other toolchains.
    pub stands_out: bool,
}

impl RegionCopy {
    pub fn raced(schedule: Schedule) -> Self {
        Self { schedules: vec![schedule], open: false, raced: true }
    }

    /// The fewest copies that can screen these points.
    pub fn screening(tunable: &Tunable, run_time_sizes: bool, points: &[Point]) -> Vec<Self> {
        let (mut copies, mut places) = (Vec::<Self>::new(), HashMap::new());
        for point in points {
            let schedule = tunable.space.schedule(point);
            let (open, new) = (run_time_sizes && knobs::fit(&schedule), copies.len());
            let place = if open { *places.entry(point.build_key()).or_insert(new) } else { new };
            match copies.get_mut(place) {
                Some(copy) => copy.schedules.push(schedule),
                None => copies.push(Self { schedules: vec![schedule], open, raced: false }),
            }
        }
        copies
    }
}

impl Assignment<'_> {
    pub fn compile_time(&self) -> Duration {
        let kernels = self.copies.iter().map(|copy| copy.schedules[0].parts.len());
        kernels.map(|kernels| self.tunable.compile_time(kernels)).sum()
    }

    pub fn variants(&self) -> usize {
        self.copies.iter().map(|copy| copy.schedules.len()).sum()
    }

    /// Hands the copies from `at` on to another trial, with their share of the time.
    pub fn split_off(&mut self, at: usize) -> Self {
        let screened = |copies: &[RegionCopy]| copies.iter().filter(|it| !it.raced).count() as u32;
        let all = screened(&self.copies).max(1);
        let copies = self.copies.split_off(at);
        let mut rest = Self { copies, briefings: self.briefings.clone(), ..*self };
        for part in [&mut *self, &mut rest] {
            part.allowance.time =
                part.allowance.time.map(|time| time * screened(&part.copies) / all);
        }
        rest
    }

    pub fn jobs(&self, conditions: &Conditions) -> Vec<ReplayJob> {
        let (tunable, outputs) = (self.tunable, self.tunable.plan.outputs());
        let cases = |raced: bool| -> Vec<Vec<_>> {
            let copies = (hook::FIRST_VARIANT..).zip(&self.copies);
            let cases = |(number, copy): (u32, &RegionCopy)| {
                copy.schedules.iter().map(|it| tunable.case(number, it, copy.open)).collect()
            };
            copies.filter(|(_, copy)| copy.raced == raced).map(cases).collect()
        };
        let job = |size: usize| {
            let (screened, raced) = (cases(false), cases(true).concat());
            let witness = screened.first().map(|cases| cases[0].clone());
            let (races, mut tasks) = (self.last || !raced.is_empty(), VecDeque::new());
            if !screened.is_empty() {
                tasks.push_back(ReplayTask::Screen(Screen::new(screened, self.allowance)));
            }
            if races {
                tasks.push_back(ReplayTask::Race(TimingRace::new(raced, conditions.launch_ns)));
            }
            let (region, scalars_complete) = (tunable.found.index as u32, outputs.scalars_complete);
            let stop = |&entry: &u64| Stop { region, entry, scalars_complete };
            ReplayJob {
                region: self.region,
                size,
                stops: tunable.sizes[size].entries.iter().map(stop).collect(),
                briefing: self.briefings[size].clone(),
                witness: witness.filter(|_| tunable.original_time() > WORTH_A_WITNESS),
                outputs: outputs.outputs.clone(),
                tolerance: conditions.tolerance,
                once: tunable.entries() == 1,
                staged_copies: conditions.staged_copies,
                expected: tunable.original_time(),
                // Times from several nodes are compared by way of the original's.
                times_original: races || conditions.queues,
                last: self.last,
                gauges: self.gauges,
                stands_out: self.stands_out,
                one_by_one: false,
                tasks,
            }
        };
        (0..if self.last { tunable.sizes.len() } else { 1 }).map(job).collect()
    }
}
