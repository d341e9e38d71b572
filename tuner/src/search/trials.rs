//! Builds trials, finds what keeps one from building, and has the executor run the rest.

use std::time::Duration;

use acctune_loops::Rewritten;
use acctune_results::{Outcome, Severity};

use super::extras::Extras;
use super::messages::{Message, Outbox};
use crate::baseline::Baseline;
use crate::case::Case;
use crate::context::Context;
use crate::decide::{
    Assignment, Briefing, Conditions, Measured, RegionCopy, ReplayEvent, ReplayJob, Trial, Tunable,
    open_sizes,
};
use crate::executor::{Built, BuiltTrial, Listener, Replaying, gist};
use crate::gpu::{Replayer, TrialRegion, fortran_declarations, in_block};
use crate::measurement::Measurement;
use crate::sources::Rewrites;
use crate::{Error, parallel};

pub struct Trials<'a> {
    pub context: &'a Context<'a>,
    pub baseline: &'a Baseline,
    pub tunables: &'a [Tunable<'a>],
    pub conditions: &'a Conditions,
    pub outbox: Outbox,
    /// When a budget of time ends, from the start of the run.
    pub deadline: Option<Duration>,
}

impl<'a> Trials<'a> {
    pub fn run(&self, trials: Vec<Trial>) -> Result<Message, Error> {
        let regions = trials.iter().map(|trial| trial.iter().map(|it| it.region).collect());
        let ended = Message::TrialsEnded(regions.collect());
        let built = self.build_all(trials)?;
        let (context, baseline) = (self.context, self.baseline);
        let replaying = Replaying {
            capabilities: baseline.capabilities(),
            patience: baseline.patience(),
            any_gpu: baseline.processes == 1,
            counters: context.options.counters,
            ceilings: (context.recorder)
                .read(|ledger| ledger.report().run.device.peak_bytes_per_second.is_none()),
            listener: self,
        };
        self.outbox.send(Message::Measuring(true))?;
        context.executor.replay(built, &replaying)?;
        self.outbox.send(Message::Measuring(false)).map(|()| ended)
    }

    fn build_all(&self, trials: Vec<Trial>) -> Result<Vec<BuiltTrial<'a>>, Error> {
        let one = |trial: Trial| match self.build(&trial)? {
            Ok(built) => {
                let jobs = trial.iter().flat_map(|it| it.jobs(self.conditions)).collect();
                Ok(vec![BuiltTrial { built, jobs }])
            }
            Err(log) => self.build_all(self.narrow(trial, &log)?),
        };
        let built = parallel::map(trials, self.conditions.jobs, one);
        Ok(built.into_iter().collect::<Result<Vec<_>, Error>>()?.into_iter().flatten().collect())
    }

    fn build(&self, trial: &[Assignment]) -> Result<Result<Built<'a>, String>, Error> {
        let mut copies = 0;
        let write = |Assignment { tunable, copies: own, .. }: &Assignment| {
            let Tunable { plan, file, .. } = tunable;
            let mut number = || {
                copies += 1;
                copies
            };
            let original = plan.original_trial(file, number());
            let render = |RegionCopy { schedules, open, .. }: &RegionCopy| {
                let open = open.then(|| open_sizes(file.language, &schedules[0]));
                plan.render_trial(file, &schedules[0], open.as_deref(), number())
            };
            let region = TrialRegion {
                language: file.language,
                number: tunable.found.index as u32,
                outputs: &plan.outputs().outputs,
                original: &original,
                variants: &own.iter().map(render).collect::<Vec<_>>(),
            };
            let declarations = own.iter().flat_map(|copy| plan.declarations(&copy.schedules[0]));
            let mut rewritten =
                Rewritten { text: region.text(), declarations: declarations.collect() };
            if self.needs_block(tunable) {
                rewritten.text = in_block(&rewritten.text);
            } else if file.language.is_fortran() {
                rewritten.declarations.insert(fortran_declarations());
            }
            (tunable.id, rewritten)
        };
        let rewrites: Rewrites = trial.iter().map(write).collect();
        let mut overlay = self.baseline.overlay(&rewrites);
        for file in &self.baseline.sources.files {
            if let Some(bytes) = overlay.get_mut(&file.path) {
                crate::gpu::complete_file(file.language, bytes);
            }
        }
        self.context.build("trial", &overlay, &self.baseline.build_options())
    }

    /// A Fortran trial's variables are its procedure's, unless that has no place for them or OpenMP
    /// threads might share them.
    fn needs_block(&self, tunable: &Tunable) -> bool {
        let threaded =
            || tunable.file.bytes.windows(4).any(|word| word.eq_ignore_ascii_case(b"$omp"));
        tunable.file.language.is_fortran()
            && self.baseline.capabilities().blocks_in_constructs
            && (tunable.region().declaration_point.is_none() || threaded())
    }

    /// Splits a trial that does not build, until the fault lies with one copy or with the frame
    /// around one region.
    fn narrow<'t>(&self, mut trial: Trial<'t>, log: &str) -> Result<Vec<Trial<'t>>, Error> {
        if trial.len() > 1 {
            let second = trial.split_off(trial.len() / 2);
            return Ok(vec![trial, second]);
        }
        let Some(mut part) = trial.pop() else { return Ok(Vec::new()) };
        let region = part.region;
        let tell = |event| self.outbox.send(Message::Replayed { region, size: 0, event });
        if part.briefings[0].proof.is_none()
            && let Err(log) = self.build(&[Assignment { copies: Vec::new(), ..part.clone() }])?
        {
            tell(ReplayEvent::Unreplayable(format!("its trial does not build: {}", gist(&log))))?;
        } else if part.copies.len() > 1 {
            let second = part.split_off(part.copies.len() / 2);
            return Ok(vec![vec![part], vec![second]]);
        } else {
            for copy in &part.copies {
                for schedule in &copy.schedules {
                    let case = part.tunable.case(0, schedule, copy.open);
                    let measurement = Measurement::failed(Outcome::BuildFailed, gist(log));
                    tell(ReplayEvent::Measured(Box::new(Measured { case, measurement })))?;
                }
            }
        }
        Ok(Vec::new())
    }
}

impl Listener for Trials<'_> {
    fn tell(&self, (region, size): (usize, usize), event: ReplayEvent) -> Result<(), Error> {
        self.outbox.send(Message::Replayed { region, size, event })
    }

    fn brief(
        &self,
        &ReplayJob { region, size, .. }: &ReplayJob,
    ) -> Result<Option<Briefing>, Error> {
        self.outbox.ask(|reply| Message::Brief { region, size, reply })
    }

    fn refill(&self, job: &ReplayJob, open: Vec<Case>) -> Result<Vec<Case>, Error> {
        self.outbox.ask(|reply| Message::Refill { region: job.region, open, reply })
    }

    fn proceed(&self) -> Result<bool, Error> {
        self.context.controls.proceed()
    }

    fn after_race(
        &self,
        &ReplayJob { region, last, gauges, stands_out, .. }: &ReplayJob,
        cases: &[Case],
        replayer: &mut Replayer,
        patience: Duration,
    ) -> Result<(), Error> {
        let Self { context, baseline, tunables, outbox, .. } = self;
        let extras =
            Extras { context, baseline, outbox, region, tunable: &tunables[region], patience };
        match (last, gauges) {
            (true, _) if self.deadline.is_some_and(|end| context.recorder.elapsed() > end) => {
                let message = "the budget ended before every kernel had its counters read and \
                               other CUDA versions tried; a longer --budget allows for that";
                context.recorder.note("no-toolchains", Severity::Note, None, message)
            }
            (true, _) if stands_out => extras.gather(cases, replayer),
            (_, true) => extras.gauge(cases, replayer),
            _ => Ok(()),
        }
    }
}
