//! The whole search as a state machine.
//!
//! Each region goes through its rounds at its own pace, so the next trial of some is built while
//! others are measured. They meet for the last race. Regions that cannot be replayed come last.

use std::time::Duration;

use acctune_loops::{Schedule, Sizes};
use acctune_results::Evidence;
use acctune_strategies::Request;

use super::budget::{Pace, Rivals, Rounds};
use super::carry::{leaders, like_leaders, with_settings};
use super::conditions::Conditions;
use super::deal::{deal, trial_count};
use super::field::{field, is_out_of_reach, of_the_best_parts, without_gang_loop};
use super::region::{Final, RegionSearch};
use super::ties::{self, FEW_SETTINGS, Standings};
use super::trial::{Assignment, RegionCopy, Trial};
use crate::Budget;

/// One plain build, with these schedules for the regions at these places.
pub type Mix = Vec<(usize, Schedule)>;

pub enum SearchRequest<'a> {
    /// Each is answered by events, and then by [`Search::trial_ended`].
    Trials(Vec<Trial<'a>>),
    /// Answered by each variant's record or by [`Search::halve`], and then by
    /// [`Search::whole_runs_ended`].
    WholeRuns(Vec<Mix>),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Screening,
    AwaitingLastRace,
    Raced,
}

#[derive(Clone, Copy, Default)]
struct Headway {
    stage: Stage,
    rounds: Rounds,
    round_began: Duration,
    /// The requests that hold it, and have not ended.
    busy: usize,
}

pub struct Search<'a> {
    pub regions: Vec<RegionSearch<'a>>,
    /// By region.
    progress: Vec<Headway>,
    whole: Headway,
    /// Halves of mixes that failed.
    suspects: Vec<Mix>,
    trials: usize,
    stopped: bool,
    pace: Pace,
    conditions: Conditions,
}

impl<'a> Search<'a> {
    /// `now`, here and below, is the time since the start of the run.
    pub fn new(
        mut regions: Vec<RegionSearch<'a>>,
        (budget, strategy): (Option<Budget>, &str),
        conditions: Conditions,
        now: Duration,
    ) -> Self {
        let pace = Pace::new(budget, strategy, &mut regions, conditions.clone(), now);
        let progress = vec![Headway::default(); regions.len()];
        let (whole, suspects, trials, stopped) = Default::default();
        Self { regions, progress, whole, suspects, trials, stopped, pace, conditions }
    }

    /// Tries nothing new from now on. What was found is still raced.
    pub fn stop(&mut self) {
        self.stopped = true;
    }

    /// `None` means to wait for what is under way, or that the search is over if nothing is.
    pub fn next(&mut self, now: Duration) -> Option<SearchRequest<'a>> {
        let room = self.conditions.jobs.saturating_sub(self.trials);
        if self.whole.busy > 0 || (self.trials > 0 && (room == 0 || self.conditions.queues)) {
            return None;
        }
        let rivals = self.rivals(Stage::Screening);
        let mut work = self.next_round(&rivals, now);
        let share = (work.len() as f64 / rivals.count().max(1) as f64).min(1.0);
        let share = if work.is_empty() { 1.0 } else { share };
        if work.is_empty() && self.trials == 0 {
            work = self.last_race();
        }
        if work.is_empty() {
            return (self.trials == 0).then(|| self.whole_runs(now))?;
        }
        let count = trial_count(&work, share, &self.conditions).min(room).max(1);
        let trials = deal(work, count);
        self.trials += trials.len();
        for part in trials.iter().flatten() {
            let progress = &mut self.progress[part.region];
            (progress.busy, progress.round_began) = (progress.busy + 1, now);
        }
        Some(SearchRequest::Trials(trials))
    }

    /// `regions` are those that the trial held when it was asked for.
    pub fn trial_ended(&mut self, regions: &[usize], now: Duration) {
        self.trials -= 1;
        for &region in regions {
            let progress = &mut self.progress[region];
            progress.busy -= 1;
            progress.rounds.last_took = now - progress.round_began;
        }
    }

    /// A mix of several variants failed, so each half gets a run of its own.
    pub fn halve(&mut self, mut mix: Mix) {
        let second = mix.split_off(mix.len() / 2);
        self.suspects.extend([mix, second]);
    }

    pub fn whole_runs_ended(&mut self, now: Duration) {
        self.whole.busy = 0;
        self.whole.rounds.last_took = now - self.whole.round_began;
    }

    /// How much of the search is done, from 0 to 1.
    pub fn done(&self, now: Duration) -> f64 {
        let rounds: usize = self.progress.iter().map(|it| it.rounds.count.saturating_sub(1)).sum();
        self.pace.done(&self.regions, rounds as f64 / self.regions.len() as f64, now)
    }

    /// Whether every region's last race is over, so that nothing but extras is still measured.
    pub fn is_decided(&self) -> bool {
        self.at(Stage::Raced).count() == self.regions.len()
            && self.regions.iter().flat_map(|region| &region.finals).all(|last| last.over)
    }

    /// For each region, the schedules that beat it as written, best first.
    pub fn winners(&self) -> Vec<Vec<Schedule>> {
        let standings = |region: &RegionSearch| match region.replays {
            true if region.finals.iter().all(|last| !last.over) => Standings::none(),
            _ => Standings::of(region, Evidence::Program),
        };
        let standings: Vec<_> = self.regions.iter().map(standings).collect();
        let shared = self.shared_settings(&standings);
        self.regions
            .iter()
            .zip(&standings)
            .map(|(it, own)| ties::winners(it, own, &shared))
            .collect()
    }

    /// What would win for a region whose last race has just ended, if all others ended as they stand.
    pub fn leader(&self, region: usize) -> Option<Schedule> {
        let standings = self.standings_so_far();
        let shared = self.shared_settings(&standings);
        ties::winners(&self.regions[region], &standings[region], &shared).into_iter().next()
    }

    /// A region that is tuned alone has nobody to share with.
    fn shared_settings(&self, standings: &[Standings]) -> Vec<Sizes> {
        let gaps_ns = self.conditions.program.gaps_ns();
        if standings.len() > 1 { ties::shared_settings(standings, gaps_ns) } else { Vec::new() }
    }

    fn standings_so_far(&self) -> Vec<Standings> {
        self.regions.iter().map(|region| Standings::of(region, Evidence::Screened)).collect()
    }

    /// The settings that have served the program best so far.
    fn favourites(&self) -> Vec<Sizes> {
        self.shared_settings(&self.standings_so_far()).into_iter().take(FEW_SETTINGS).collect()
    }

    fn at(&self, stage: Stage) -> impl Iterator<Item = usize> + Clone {
        (0..self.regions.len())
            .filter(move |&at| self.regions[at].replays && self.progress[at].stage == stage)
    }

    fn rivals(&self, stage: Stage) -> Rivals {
        Rivals::of(self.at(stage).map(|at| &self.regions[at]))
    }

    fn part(&self, region: usize, copies: Vec<RegionCopy>) -> Assignment<'a> {
        let search = &self.regions[region];
        let briefings = (0..search.tunable.sizes.len()).map(|size| search.briefing(size)).collect();
        let (allowance, last) = (Default::default(), self.progress[region].stage == Stage::Raced);
        Assignment {
            region,
            tunable: search.tunable,
            copies,
            allowance,
            briefings,
            last,
            gauges: false,
            stands_out: false,
        }
    }

    /// The work of the regions that are between two rounds.
    fn next_round(&mut self, rivals: &Rivals, now: Duration) -> Vec<Assignment<'a>> {
        let idle: Vec<_> =
            self.at(Stage::Screening).filter(|&at| self.progress[at].busy == 0).collect();
        let carries = self.pace.learns && !idle.is_empty();
        let (favourites, leaders) =
            if carries { (self.favourites(), leaders(&self.regions)) } else { Default::default() };
        // The last region to be screened is no more important for that.
        let all = Rivals::of(self.regions.iter().filter(|region| region.replays));
        let mut work = Vec::new();
        for at in idle {
            let (pace, region) = (&self.pace, &mut self.regions[at]);
            let Headway { stage, rounds, .. } = &mut self.progress[at];
            let (mut copies, mut allowance) = (Vec::new(), Default::default());
            let mut qualifies = false;
            while copies.is_empty() && !self.stopped && pace.screens(region, *rounds, rivals, now) {
                qualifies = pace.qualifies_meanwhile(*rounds);
                rounds.qualified |= qualifies;
                let borrowed = [like_leaders(region, &leaders), with_settings(region, &favourites)];
                let waves = if pace.learns { region.in_whole_waves() } else { Vec::new() };
                waves.iter().chain(borrowed.iter().flatten()).for_each(|it| region.suggest(it));
                let points = region.ask(pace.request(region, *rounds, rivals));
                let open = self.conditions.run_time_sizes;
                copies = RegionCopy::screening(region.tunable, open, &points);
                allowance = pace.allowance(region, rivals, now);
                (rounds.count, rounds.earlier_best_ns) = (rounds.count + 1, region.best_ns);
            }
            if copies.is_empty() && !self.stopped && pace.polishes(region, *rounds, &all) {
                let points = region.around_leader();
                copies = RegionCopy::screening(region.tunable, true, &points);
                allowance = pace.allowance(region, rivals, now);
                rounds.earlier_best_ns = None;
            }
            if copies.is_empty() {
                *stage = Stage::AwaitingLastRace;
                qualifies |= !self.stopped && pace.qualifies_after(*rounds, rivals, now);
            }
            if qualifies {
                let field = field(region, pace.field(region, *rounds, rivals, false), false);
                // A field that fits the last race needs no trials of its own.
                if !copies.is_empty() || field.len() > pace.field(region, *rounds, rivals, true) {
                    copies.extend(field.into_iter().map(RegionCopy::raced));
                    rounds.qualified = true;
                }
            }
            let gauges = !copies.is_empty() && !qualifies && pace.gauges(region, *rounds, rivals);
            if gauges {
                copies.extend(
                    region.ranking().first().map(|(it, _)| RegionCopy::raced((*it).clone())),
                );
                rounds.gauged = true;
            }
            if !copies.is_empty() {
                work.push(Assignment { allowance, gauges, ..self.part(at, copies) });
            }
        }
        work
    }

    fn last_race(&mut self) -> Vec<Assignment<'a>> {
        let waiting: Vec<_> = self.at(Stage::AwaitingLastRace).collect();
        let rivals = self.rivals(Stage::AwaitingLastRace);
        let favourites = if waiting.is_empty() { Vec::new() } else { self.favourites() };
        let leaders = if waiting.is_empty() { Vec::new() } else { leaders(&self.regions) };
        let (standing_out, are_few) =
            self.pace.standing_out(&self.regions, waiting.clone(), &rivals);
        let race = |at: usize| {
            let (region, progress) = (&mut self.regions[at], &mut self.progress[at]);
            let is_minor = self.pace.is_minor(region, &rivals);
            if !self.conditions.counters || is_minor || !are_few {
                region.front.clear();
            }
            let count = self.pace.field(region, progress.rounds, &rivals, true);
            let mut schedules = field(region, count, true);
            let mut borrowed = with_settings(region, &favourites);
            borrowed.extend(like_leaders(region, if is_minor { &leaders } else { &[] }));
            borrowed.extend(of_the_best_parts(region));
            if self.pace.is_worth_extras(region, &rivals) {
                borrowed.extend(without_gang_loop(region));
            }
            borrowed.retain(|it| !is_out_of_reach(region, it));
            for schedule in borrowed {
                // A count of variants holds to the last.
                let allowed = region.correct.contains_key(&schedule) || region.quota > 0;
                if allowed && !schedules.contains(&schedule) {
                    region.quota -= usize::from(!region.correct.contains_key(&schedule));
                    schedules.push(schedule);
                }
            }
            region.finals = vec![Final::default(); region.tunable.sizes.len()];
            progress.stage = Stage::Raced;
            let stands_out = standing_out.contains(&at);
            let copies = schedules.into_iter().map(RegionCopy::raced).collect();
            Assignment { stands_out, ..self.part(at, copies) }
        };
        waiting.into_iter().map(race).collect()
    }

    fn whole_runs(&mut self, now: Duration) -> Option<SearchRequest<'a>> {
        let places: Vec<_> =
            (0..self.regions.len()).filter(|&at| !self.regions[at].replays).collect();
        if self.stopped || places.is_empty() {
            return None;
        }
        if self.whole.rounds.count == 0 {
            places.iter().for_each(|&at| self.begin_whole_runs(at, &places));
        }
        let mut mixes = std::mem::take(&mut self.suspects);
        if mixes.is_empty() {
            let rivals = Rivals::of(places.iter().map(|&at| &self.regions[at]));
            let (favourites, leaders) = if self.pace.learns {
                (self.favourites(), leaders(&self.regions))
            } else {
                Default::default()
            };
            for at in places {
                let region = &mut self.regions[at];
                let count = self.pace.whole_runs(region, self.whole.rounds, &rivals, now);
                let borrowed = [like_leaders(region, &leaders), with_settings(region, &favourites)];
                borrowed.iter().flatten().take(count / 2).for_each(|it| region.suggest(it));
                // On the host only the whole program has a time, so a run tells of one region.
                let first = if self.conditions.gpus == 0 { mixes.len() } else { 0 };
                for (run, point) in (first..).zip(region.ask(Request::any(count))) {
                    mixes.resize_with(mixes.len().max(run + 1), Mix::new);
                    mixes[run].push((at, region.tunable.space.schedule(&point)));
                }
            }
            (self.whole.rounds.count, self.whole.round_began) = (self.whole.rounds.count + 1, now);
        }
        self.whole.busy = mixes.len();
        (!mixes.is_empty()).then_some(SearchRequest::WholeRuns(mixes))
    }

    fn begin_whole_runs(&mut self, at: usize, places: &[usize]) {
        let all: Vec<_> = places.iter().map(|&at| &self.regions[at]).collect();
        let quota = self.pace.whole_quota(&self.regions[at], &all);
        let region = &mut self.regions[at];
        region.take_back();
        let tried = region.correct.values().filter(|it| it.evidence == Evidence::Program).count();
        region.quota = quota.map_or(region.quota, |quota| quota.saturating_sub(tried));
    }
}
