//! Plain builds of the program with some regions rewritten, run whole and judged by their answer.

use std::ops::Deref;
use std::time::Duration;

use acctune_results::{InputResult, Outcome};
use acctune_toolchain::BuildOptions;

use crate::Error;
use crate::baseline::Baseline;
use crate::contest::{Costs, Failure, Picks, Yardstick, harmful};
use crate::context::Context;
use crate::executor::{Built, Observed, gist};
use crate::gpu::Assembly;
use crate::measurement::Measurement;
use crate::sources::{RegionId, Rewrites, Sources};
use crate::timed::Timed;

pub struct Patched<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    sources: &'a Sources,
    rewrites: Rewrites,
    slot: Built<'a>,
}

/// What some runs of one build showed.
#[derive(Clone, Default)]
pub struct Runs {
    /// The worst judgement of the answer, with each run's wall time as a sample.
    pub answer: Measurement,
    pub timed: Timed,
    /// On the inputs that were not searched.
    pub inputs: Vec<InputResult>,
    /// The times of the same.
    pub others: Vec<Timed>,
}

impl Deref for Runs {
    type Target = Timed;

    fn deref(&self) -> &Timed {
        &self.timed
    }
}

/// Each entrant's regions in one program, by which its share of a run is found.
pub type Shares = [Vec<RegionId>];

pub fn costs(timed: &Timed, shares: &Shares) -> Costs {
    Costs { whole: timed.whole(), each: shares.iter().map(|it| timed.cost(it)).collect() }
}

impl<'a> Patched<'a> {
    /// The inner error is the log of a build that failed.
    pub fn build(
        context: &'a Context<'a>,
        baseline: &'a Baseline,
        name: &str,
        rewrites: Rewrites,
        options: &BuildOptions,
    ) -> Result<Result<Self, String>, Error> {
        let built = Self::of(context, (baseline, &baseline.sources), name, rewrites, options)?;
        context.proof.permits_whole_runs().map(|()| built)
    }

    /// The same for other sources than the baseline's own. It is for the caller to wait until the
    /// proof permits whole runs, before it believes one.
    pub fn of(
        context: &'a Context<'a>,
        (baseline, sources): (&'a Baseline, &'a Sources),
        name: &str,
        rewrites: Rewrites,
        options: &BuildOptions,
    ) -> Result<Result<Self, String>, Error> {
        let slot = context.build(name, &sources.overlay(&rewrites), options)?;
        Ok(slot.map(|slot| Self { context, baseline, sources, rewrites, slot }))
    }

    pub fn sources(&self) -> &'a Sources {
        self.sources
    }

    /// Stops at the first run whose answer is not right, and ends with one on each other input.
    pub fn run(
        &mut self,
        count: usize,
        reorders: bool,
        assembly: Option<Assembly>,
    ) -> Result<Runs, Error> {
        let mut runs = Runs::default();
        self.run_more(count, reorders, assembly.clone(), &mut runs)?;
        if assembly.is_none() {
            self.run_others(reorders, &mut runs)?;
        }
        Ok(runs)
    }

    /// On the searched input alone.
    pub fn run_more(
        &mut self,
        count: usize,
        reorders: bool,
        assembly: Option<Assembly>,
        runs: &mut Runs,
    ) -> Result<(), Error> {
        let patience = Some(self.baseline.patience());
        for _ in 0..count {
            if runs.answer.outcome.is_correct() {
                let observed = self.context.run(&mut self.slot, assembly.clone(), patience)?;
                self.judge(&observed, reorders, runs);
            }
        }
        Ok(())
    }

    /// Adds a run on each of the other inputs.
    pub fn run_others(&mut self, reorders: bool, runs: &mut Runs) -> Result<(), Error> {
        let reorders = reorders || self.sources.reorders;
        runs.inputs.clear();
        runs.others.resize_with(self.baseline.inputs.len(), Timed::default);
        for (input, timed) in self.baseline.inputs.iter().zip(&mut runs.others) {
            if !runs.answer.outcome.is_correct() {
                break;
            }
            let (mut result, observed) = input.try_build(self.context, &mut self.slot, reorders)?;
            if let Some(detail) = &result.detail {
                let detail = format!("on the input `{}`, {detail}", result.arguments);
                runs.answer = Measurement::failed(result.outcome, detail);
            } else {
                timed.absorb(Timed::of(self.context, &observed, self.sources, &self.rewrites));
                result.after = Some(timed.totals());
            }
            runs.inputs.push(result);
        }
        Ok(())
    }

    /// The picked entrants that make another input slower than it was `before`, each with that input.
    /// `runs` has this build's runs on them, and gets a second before anything is blamed.
    pub fn harmful(
        &mut self,
        (yardstick, picks): (Yardstick, &Picks),
        (before, old): (&[Timed], &Shares),
        (runs, new): (&mut Runs, &Shares),
        reorders: bool,
    ) -> Result<Vec<(usize, String)>, Error> {
        let inputs = &self.baseline.inputs;
        let blamed = |runs: &Runs| -> Vec<_> {
            let each = inputs.iter().zip(before).zip(&runs.others);
            each.filter(|_| runs.answer.outcome.is_correct())
                .flat_map(|((input, before), after)| {
                    let blamed = harmful(yardstick, picks, &costs(before, old), &costs(after, new));
                    blamed.into_iter().map(|entrant| (entrant, input.line.clone()))
                })
                .collect()
        };
        if !blamed(runs).is_empty() && runs.others.iter().any(|it| it.count < 2) {
            self.run_others(reorders, runs)?;
        }
        Ok(blamed(runs))
    }

    pub fn slot(&mut self) -> &mut Built<'a> {
        &mut self.slot
    }

    /// Adds one run of this build to `runs`.
    pub fn judge(&self, observed: &Observed, reorders: bool, runs: &mut Runs) {
        let mut answer = self.baseline.judge(&observed.run, reorders || self.sources.reorders);
        if answer.outcome.is_correct() && observed.seen.cut_off > 0 {
            answer = Measurement::failed(
                Outcome::Crashed,
                "the program ended before its kernels were timed",
            );
        }
        answer.samples = Measurement::of_whole_runs(answer.outcome, [observed.run.wall]).samples;
        runs.answer.absorb(answer);
        if runs.answer.outcome.is_correct() {
            runs.timed.absorb(Timed::of(self.context, observed, self.sources, &self.rewrites));
        }
    }
}

impl Runs {
    pub fn of_baseline(baseline: &Baseline, on_gpu: bool) -> Self {
        let traces = baseline.kernels.iter().map(|it| (it.origin.clone(), it.trace.clone()));
        Self {
            answer: Measurement::of_whole_runs(Outcome::Identical, [baseline.wall()]),
            timed: Timed {
                program: baseline.program.clone(),
                regions: on_gpu.then(|| traces.collect()),
                count: baseline.timed_runs,
            },
            inputs: Vec::new(),
            others: baseline.inputs.iter().map(|input| input.so_far.clone()).collect(),
        }
    }

    /// One region's times, with the judgement of the whole answer.
    pub fn of(&self, id: RegionId) -> Measurement {
        match self.trace(id) {
            _ if !self.answer.outcome.is_correct() || self.regions.is_none() => self.answer.clone(),
            Some(trace) => Measurement {
                samples: trace.measurement(Outcome::Identical).samples,
                ..self.answer.clone()
            },
            None => Measurement::failed(Outcome::Wrong, "the region launched no kernel"),
        }
    }

    pub fn verdict(&self) -> Result<(), Failure> {
        let Measurement { outcome, detail, .. } = &self.answer;
        let failure = || Failure { outcome: *outcome, detail: detail.clone().unwrap_or_default() };
        outcome.is_correct().then_some(()).ok_or_else(failure)
    }
}

impl Failure {
    pub fn of_build(log: &str) -> Self {
        Self { outcome: Outcome::BuildFailed, detail: gist(log) }
    }
}

/// How often to run a build to judge it: twice as the baseline was, unless that takes long.
pub fn runs_to_confirm(baseline: &Baseline) -> usize {
    const LONG: Duration = Duration::from_secs(30);
    if baseline.wall() < LONG { 2 } else { 1 }
}
