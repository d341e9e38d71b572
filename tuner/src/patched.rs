//! Plain builds of the program with some regions rewritten, run whole and judged by their answer.

use std::collections::BTreeMap;
use std::time::Duration;

use acctune_results::{Outcome, Program, Totals};
use acctune_toolchain::BuildOptions;

use crate::baseline::Baseline;
use crate::context::Context;
use crate::executor::{Built, Observed};
use crate::gpu::Assembly;
use crate::locate::{self, Origin};
use crate::measurement::Measurement;
use crate::sources::{RegionId, Rewrites};
use crate::timing::RegionTrace;
use crate::{Error, survey};

pub struct Patched<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    rewrites: Rewrites,
    slot: Built<'a>,
}

/// What some runs of one build showed.
#[derive(Default)]
pub struct Runs {
    /// The worst judgement of the answer, with each run's wall time as a sample.
    pub answer: Measurement,
    /// Of the run with the least kernel time, but with the least wall time.
    pub program: Program,
    /// The same run's kernels; none on the host.
    pub regions: Option<BTreeMap<Origin, RegionTrace>>,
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
        let slot = context.build(name, &baseline.overlay(&rewrites), options)?;
        Ok(slot.map(|slot| Self { context, baseline, rewrites, slot }))
    }

    /// Stops at the first run whose answer is not right.
    pub fn run(
        &mut self,
        count: usize,
        reorders: bool,
        assembly: Option<Assembly>,
    ) -> Result<Runs, Error> {
        let mut runs = Runs::default();
        for _ in 0..count {
            let observed = self.context.run(
                &mut self.slot,
                assembly.clone(),
                Some(self.baseline.patience()),
            )?;
            self.judge(&observed, reorders, &mut runs);
            if !runs.answer.outcome.is_correct() {
                break;
            }
        }
        Ok(runs)
    }

    pub fn slot(&mut self) -> &mut Built<'a> {
        &mut self.slot
    }

    /// Adds one run of this build to `runs`.
    pub fn judge(&self, observed: &Observed, reorders: bool, runs: &mut Runs) {
        let (context, rank) = (self.context, self.context.options.rank);
        let mut answer = self.baseline.judge(&observed.run, reorders);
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
            && (runs.regions.is_none() || program.kernel_ns < runs.program.kernel_ns)
        {
            let sources = &self.baseline.sources;
            runs.regions = Some(locate::by_origin(&observed.seen, rank, sources, &self.rewrites));
            runs.program = program;
        }
        runs.program.wall_ns = runs.answer.times_ns().into_iter().min().unwrap_or_default();
    }
}

impl Runs {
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

    pub fn totals(&self) -> Totals {
        Totals {
            kernel_ns: self.regions.as_ref().map(|_| self.program.kernel_ns),
            span_ns: self.regions.as_ref().map(|_| self.program.span_ns),
            wall_ns: self.program.wall_ns,
        }
    }
}

/// How often to run a build to judge it: twice as the baseline was, unless that takes long.
pub fn runs_to_confirm(baseline: &Baseline) -> usize {
    const LONG: Duration = Duration::from_secs(30);
    if baseline.wall() < LONG { 2 } else { 1 }
}
