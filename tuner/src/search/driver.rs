//! The one thread that decides. Others build and run, and send it messages.

use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;
use std::time::{Duration, Instant};

use acctune_loops::Schedule;
use acctune_results::{BASELINE, Event, Evidence, Method, Severity, Toolchain, format_count};

use super::messages::{Message, Outbox};
use super::trials::Trials;
use super::whole::WholeRuns;
use crate::baseline::Baseline;
use crate::context::Context;
use crate::decide::{
    Assignment, Conditions, Measured, RegionSearch, ReplayEvent, Search, SearchRequest, Tunable,
};
use crate::measurement::Measurement;
use crate::sources::Rewrites;
use crate::variants::{VariantLog, recorded};
use crate::{Budget, Error, SearchOptions};

/// The share of the progress bar that the search fills.
const PROGRESS: (f64, f64) = (0.1, 0.9);
/// The time in which no trial is past its build.
const BUILDING: &str = "building variants";

pub struct Driver<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    tunables: &'a [Tunable<'a>],
    conditions: &'a Conditions,
    deadline: Option<Duration>,
    pub search: Search<'a>,
    /// By region, as is the next.
    logs: Vec<VariantLog>,
    /// Assembler settings that speed up the variant with this id.
    pub assembled: Vec<Option<(String, Toolchain)>>,
    /// How many threads work for it, and how many of those are past their builds.
    threads: usize,
    measuring: usize,
}

impl<'a> Driver<'a> {
    pub fn new(
        context: &'a Context<'a>,
        baseline: &'a Baseline,
        tunables: &'a [Tunable<'a>],
        options: &SearchOptions,
        conditions: &'a Conditions,
    ) -> Result<Self, Error> {
        let recorder = context.recorder;
        let regions = crate::parallel::map(tunables.iter().collect(), conditions.jobs, |tunable| {
            let original = recorded(context, tunable.found.index, BASELINE).unwrap_or_default();
            let mut region = RegionSearch::new(
                tunable,
                (&options.strategy, options.seed),
                &original,
                conditions,
            )?;
            options.earlier.iter().for_each(|earlier| region.warm_start(earlier));
            region.replays = conditions.gpus > 0 && options.replay;
            Ok(region)
        });
        let regions = regions.into_iter().collect::<Result<_, Error>>()?;
        let plan = (options.budget, options.strategy.as_str());
        let mut driver = Self {
            context,
            baseline,
            tunables,
            conditions,
            deadline: match options.budget {
                Some(Budget::Time(time)) => Some(time),
                _ => None,
            },
            search: Search::new(regions, plan, conditions.clone(), recorder.elapsed()),
            logs: tunables.iter().map(|it| VariantLog::open(context, it.found.index)).collect(),
            assembled: vec![None; tunables.len()],
            threads: 0,
            measuring: 0,
        };
        for (at, tunable) in tunables.iter().enumerate() {
            let (region, kernel) = (&mut driver.search.regions[at], tunable.found.index);
            recorder.read(|ledger| region.resume(&ledger.report().kernels[kernel].variants));
            driver.record_method(at)?;
            if let Some(why) = &tunable.plan.outputs().not_replayable {
                driver.observe(at, 0, ReplayEvent::Unreplayable(why.clone()))?;
            }
            driver.update_front(at);
        }
        Ok(driver)
    }

    pub fn run(&mut self) -> Result<(), Error> {
        std::thread::scope(|scope| {
            let (sender, messages) = mpsc::channel();
            let result = self.serve(scope, &Outbox(sender), &messages);
            // After an error, what is under way is still kept. Its questions go unanswered.
            while self.threads > 0 {
                match messages.recv().expect("each thread reports its end") {
                    Message::Brief { .. } | Message::Refill { .. } | Message::Leader { .. } => {}
                    message => _ = self.receive(message),
                }
            }
            result
        })
    }

    fn serve<'s>(
        &mut self,
        scope: &'s Scope<'s, '_>,
        outbox: &Outbox,
        messages: &Receiver<Message>,
    ) -> Result<(), Error>
    where
        'a: 's,
    {
        let Self { context, baseline, tunables, conditions, deadline, .. } = *self;
        let (mut phase, mut since) = (BUILDING, Instant::now());
        let mut builds_ahead = context.executor.local_machine().is_some();
        loop {
            if !context.controls.proceed()? {
                self.search.stop();
            }
            while let Some(request) = self.search.next(context.recorder.elapsed()) {
                self.announce(&request)?;
                match request {
                    SearchRequest::Trials(trials) => {
                        let each = if conditions.queues { trials.len() } else { 1 };
                        for some in trials.chunks(each).map(<[_]>::to_vec) {
                            let outbox = outbox.clone();
                            let work = Trials {
                                context,
                                baseline,
                                tunables,
                                conditions,
                                outbox,
                                deadline,
                            };
                            self.threads += 1;
                            scope.spawn(move || work.outbox.report(|| work.run(some)));
                        }
                    }
                    SearchRequest::WholeRuns(mixes) => {
                        let work =
                            WholeRuns { context, baseline, tunables, outbox: outbox.clone() };
                        (phase, self.threads) = ("one run per variant", self.threads + 1);
                        scope.spawn(move || work.outbox.report(|| work.run(mixes)));
                    }
                }
            }
            let threads = self.threads;
            if threads == 0 {
                return Ok(());
            }
            while self.threads == threads {
                let measured = self.measuring > 0;
                self.receive(messages.recv().expect("a sender is held here"))?;
                if builds_ahead && self.search.is_decided() {
                    builds_ahead = false;
                    self.build_patch_ahead();
                }
                if self.threads < threads || measured != (self.measuring > 0) {
                    context.recorder.spent(phase, since.elapsed());
                    phase = if self.measuring > 0 { "measuring variants" } else { BUILDING };
                    since = Instant::now();
                }
            }
        }
    }

    /// Builds the winners while their counters are read.
    fn build_patch_ahead(&self) {
        let best = |(tunable, winners): (&Tunable, Vec<Schedule>)| {
            Some((tunable.id, tunable.source(winners.first()?).text))
        };
        let rewrites: Rewrites =
            self.tunables.iter().zip(self.search.winners()).filter_map(best).collect();
        let Self { context, baseline, .. } = *self;
        if !rewrites.is_empty() {
            context.builder.build_ahead(baseline.overlay(&rewrites), baseline.build_options());
        }
    }

    fn announce(&self, request: &SearchRequest) -> Result<(), Error> {
        let activity = match request {
            SearchRequest::WholeRuns(_) => "building and running variants one by one".to_owned(),
            SearchRequest::Trials(trials) => {
                let all = || trials.iter().flatten();
                let races = all().flat_map(|it| &it.copies).all(|copy| copy.raced);
                let count = format_count(all().map(Assignment::variants).sum::<usize>() as u64);
                format!("{} {count} variants", if races { "racing" } else { "screening" })
            }
        };
        let done = self.search.done(self.context.recorder.elapsed());
        self.context.recorder.progress(activity, PROGRESS.0 + (PROGRESS.1 - PROGRESS.0) * done)
    }

    fn receive(&mut self, message: Message) -> Result<(), Error> {
        let now = self.context.recorder.elapsed();
        match message {
            Message::Replayed { region, size, event } => self.observe(region, size, event)?,
            Message::Assembled { region, measured, toolchain, best } => {
                let Measured { case, measurement: found } = *measured;
                let source = case.schedule.map(|it| self.tunables[region].source(&it));
                let log = &mut self.logs[region];
                log.record(self.context, source.as_ref(), &toolchain, &found, Evidence::Replayed)?;
                if best {
                    self.assembled[region] = Some((case.name, toolchain));
                }
            }
            Message::Gauged { region, floor_ns } => self.search.regions[region].floor_ns = floor_ns,
            Message::RanWhole { found, reply } => {
                let record = |(at, schedule, found): &_| {
                    self.record(*at, schedule, found, Evidence::Program)
                };
                let recorded: Vec<_> = found.iter().map(record).collect();
                _ = reply.send(());
                return recorded.into_iter().collect();
            }
            Message::MixFailed(mix) => self.search.halve(mix),
            Message::Brief { region, size, reply } => {
                let region = &self.search.regions[region];
                _ = reply.send(region.replays.then(|| region.briefing(size)));
            }
            Message::Refill { region, open, reply } => {
                _ = reply.send(self.search.regions[region].refill(&open));
            }
            Message::Leader { region, reply } => _ = reply.send(self.search.leader(region)),
            Message::Measuring(true) => self.measuring += 1,
            Message::Measuring(false) => self.measuring -= 1,
            Message::TrialsEnded(trials) => {
                self.threads -= 1;
                for regions in trials {
                    regions.iter().for_each(|&region| self.update_front(region));
                    self.search.trial_ended(&regions, now);
                }
            }
            Message::WholeRunsEnded => {
                self.threads -= 1;
                self.search.whole_runs_ended(now);
            }
            Message::Failed(error) => {
                self.threads -= 1;
                return Err(error);
            }
        }
        Ok(())
    }

    fn observe(&mut self, at: usize, size: usize, event: ReplayEvent) -> Result<(), Error> {
        let (region, tunable) = (&mut self.search.regions[at], &self.tunables[at]);
        let (kernel, recorder) = (tunable.found.index, self.context.recorder);
        match &event {
            ReplayEvent::Measured(measured) if region.is_news(size, measured) => {
                if let Some(schedule) = &measured.case.schedule {
                    self.record(at, schedule, &measured.measurement, measured.evidence())?;
                }
            }
            // Replayed variants can be compared with this time.
            ReplayEvent::Original(time_ns) if size == 0 => {
                let mut variant = recorded(self.context, kernel, BASELINE).unwrap_or_default();
                variant.earlier_ns.insert(Evidence::Replayed, *time_ns);
                recorder.emit([Event::Measured { kernel, variant: Box::new(variant) }])?;
            }
            // Without its costliest size a region cannot be replayed. Another is just left out.
            ReplayEvent::Unreplayable(why) if size == 0 && region.replays => {
                region.replays = false;
                self.record_method(at)?;
                let place = Some((tunable.file.path.as_path(), tunable.plan.line));
                let message = format!("measured with one run per variant, because {why}");
                recorder.note("no-replay", Severity::Note, place, message)?;
            }
            _ => {}
        }
        self.search.regions[at].observe(size, event);
        Ok(())
    }

    fn record(
        &mut self,
        region: usize,
        schedule: &Schedule,
        found: &Measurement,
        evidence: Evidence,
    ) -> Result<(), Error> {
        let (source, usual) = (self.tunables[region].source(schedule), Toolchain::default());
        let variant =
            self.logs[region].record(self.context, Some(&source), &usual, found, evidence)?;
        self.search.regions[region].learn(schedule, &variant);
        Ok(())
    }

    fn record_method(&self, at: usize) -> Result<(), Error> {
        let RegionSearch { tunable, replays, .. } = &self.search.regions[at];
        let method = if *replays { Method::Replay } else { Method::RunPerVariant };
        let (kernel, space_size) = (tunable.found.index, tunable.space.size());
        self.context.recorder.emit([Event::Planned { kernel, method, space_size }])
    }

    fn update_front(&mut self, at: usize) {
        self.search.regions[at].front = super::extras::front(self.context, &self.tunables[at]);
    }
}
