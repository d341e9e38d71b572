//! Plain builds of the program with some regions rewritten, run whole and judged by their answer.

use std::collections::BTreeMap;
use std::time::Duration;

use acctune_results::{Cost, InputResult, Outcome, Program, Totals};
use acctune_toolchain::BuildOptions;

use crate::baseline::Baseline;
use crate::contest::Failure;
use crate::context::Context;
use crate::executor::{Built, Observed, gist};
use crate::gpu::Assembly;
use crate::locate::{self, Origin};
use crate::measurement::Measurement;
use crate::sources::{RegionId, Rewrites, Sources};
use crate::timing::RegionTrace;
use crate::{Error, survey};

pub struct Patched<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    sources: &'a Sources,
    rewrites: Rewrites,
    slot: Built<'a>,
}

/// What some runs of one build showed.
#[derive(Default)]
pub struct Runs {
    /// The worst judgement of the answer, with each run's wall time as a sample.
    pub answer: Measurement,
    /// Of the run with the shortest span, but with the least wall time.
    pub program: Program,
    /// The same run's kernels; none on the host.
    pub regions: Option<BTreeMap<Origin, RegionTrace>>,
    /// On the inputs that were not searched.
    pub inputs: Vec<InputResult>,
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
        Self::of(context, (baseline, &baseline.sources), name, rewrites, options)
    }

    /// The same for other sources than the baseline's own.
    pub fn of(
        context: &'a Context<'a>,
        (baseline, sources): (&'a Baseline, &'a Sources),
        name: &str,
        rewrites: Rewrites,
        options: &BuildOptions,
    ) -> Result<Result<Self, String>, Error> {
        let slot = context.build(name, &sources.overlay(&rewrites), options)?;
        context.proof.permits_whole_runs()?;
        Ok(slot.map(|slot| Self { context, baseline, sources, rewrites, slot }))
    }

    pub fn sources(&self) -> &'a Sources {
        self.sources
    }

    /// Stops at the first run whose answer is not right.
    pub fn run(
        &mut self,
        count: usize,
        reorders: bool,
        assembly: Option<Assembly>,
    ) -> Result<Runs, Error> {
        let mut runs = Runs::default();
        self.run_more(count, reorders, assembly, &mut runs).map(|()| runs)
    }

    /// Ends with a run on each of the other inputs.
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
        for input in self.baseline.inputs.iter().filter(|_| assembly.is_none()) {
            if runs.answer.outcome.is_correct() {
                let reorders = reorders || self.sources.reorders;
                let (result, _) = input.try_build(self.context, &mut self.slot, reorders)?;
                if let Some(detail) = &result.detail {
                    let detail = format!("on the input `{}`, {detail}", result.arguments);
                    runs.answer = Measurement::failed(result.outcome, detail);
                }
                runs.inputs.push(result);
            }
        }
        Ok(())
    }

    pub fn slot(&mut self) -> &mut Built<'a> {
        &mut self.slot
    }

    /// Adds one run of this build to `runs`.
    pub fn judge(&self, observed: &Observed, reorders: bool, runs: &mut Runs) {
        let (context, rank) = (self.context, self.context.options.rank);
        let mut answer = self.baseline.judge(&observed.run, reorders || self.sources.reorders);
        if answer.outcome.is_correct() && observed.seen.cut_off > 0 {
            answer = Measurement::failed(
                Outcome::Crashed,
                "the program ended before its kernels were timed",
            );
        }
        answer.samples = Measurement::of_whole_runs(answer.outcome, [observed.run.wall]).samples;
        runs.answer.absorb(answer);
        if !runs.answer.outcome.is_correct() {
            return;
        }
        let program = survey::program(&observed.seen, rank, observed.run.wall);
        if context.machine().is_some()
            && (runs.regions.is_none() || program.span_ns < runs.program.span_ns)
        {
            runs.regions =
                Some(locate::by_origin(&observed.seen, rank, self.sources, &self.rewrites));
            runs.program = program;
        }
        runs.program.wall_ns = runs.answer.times_ns().into_iter().min().unwrap_or_default();
    }
}

impl Runs {
    pub fn of_baseline(baseline: &Baseline, on_gpu: bool) -> Self {
        let traces = baseline.kernels.iter().map(|it| (it.origin.clone(), it.trace.clone()));
        Self {
            answer: Measurement::of_whole_runs(Outcome::Identical, [baseline.wall()]),
            program: baseline.program.clone(),
            regions: on_gpu.then(|| traces.collect()),
            inputs: Vec::new(),
        }
    }

    pub fn trace(&self, id: RegionId) -> Option<&RegionTrace> {
        self.regions.as_ref()?.get(&Origin::Region(id))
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

    /// What some regions took. The host cannot tell them from the rest of the program.
    pub fn cost(&self, regions: &[RegionId]) -> Cost {
        match self.regions {
            Some(_) => regions.iter().filter_map(|&id| self.trace(id)).map(RegionTrace::cost).sum(),
            None => self.whole(),
        }
    }

    pub fn whole(&self) -> Cost {
        let Program { wall_ns, span_ns, kernel_ns, launches, transfers, .. } = self.program;
        let copied_bytes = transfers.to_device_bytes + transfers.to_host_bytes;
        let span_ns = if self.regions.is_some() { span_ns } else { wall_ns };
        Cost { span_ns, kernel_ns, launches, copied_bytes }
    }

    pub fn totals(&self) -> Totals {
        survey::totals(&self.program, self.regions.is_some())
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
