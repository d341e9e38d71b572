//! Measures and judges cases while the program waits at a region.

use std::collections::BTreeMap;
use std::time::Duration;

use acctune_cuda::Assembled;
use acctune_loops::Output;
use acctune_results::{Difference, Outcome, format_count, format_time, median};
use acctune_wire::{Check, Launch, Mismatch, Ran, Reading, Run, ToAgent, Tolerance, hook};
use serde::{Deserialize, Serialize};

use super::{Execution, Step};
use crate::Error;
use crate::record::nanoseconds;

/// Room for what surrounds a case's kernels: compiling the agent's own, and large copies.
const PATIENCE_WITH_ORIGINAL: Duration = Duration::from_secs(30);
/// Setting the counters up takes about a second, and each pass saves and restores device memory.
const PATIENCE_WITH_COUNTERS: Duration = Duration::from_secs(120);

/// How far floating-point output may move, as a share of its size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rounding {
    /// The user's own choice, for both precisions.
    pub chosen: Option<f64>,
}

impl Rounding {
    /// Sums in another order stay well inside the wide tolerance. Without that, a compiler may
    /// still fuse other multiply-adds, which moves a few last bits.
    pub fn tolerance(self, reorders: bool) -> Tolerance {
        let (single, double) = match (self.chosen, reorders) {
            (Some(chosen), _) => (chosen, chosen),
            (None, true) => (1e-4, 1e-10),
            (None, false) => (32.0 * f64::from(f32::EPSILON), 32.0 * f64::EPSILON),
        };
        Tolerance { single, double, spare_poison: false }
    }
}

/// One variant as the trial build knows it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Case {
    pub number: u32,
    pub knobs: Vec<i64>,
    /// Its kernels from another assembler.
    pub assembled: Option<Assembled>,
    pub reorders: bool,
}

impl Case {
    pub fn original() -> Self {
        Self { number: hook::ORIGINAL, ..Self::default() }
    }
}

/// What replay has shown about itself at one region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// Poisoning what the region only writes leaves its answer alone.
    pub poison: bool,
    /// The region updates arrays in place and would leave them as they are, as a halo exchange may,
    /// so their values are disturbed first.
    pub jitter: bool,
    /// The original's own last bits change from run to run.
    pub noisy: bool,
}

/// Why replay cannot be trusted at an entry.
#[derive(Clone, Debug, PartialEq)]
pub enum Unproven {
    /// The region launched no kernel this time.
    Idle,
    /// Doing nothing passes the check here, but might not at another entry.
    Blind,
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub outcome: Outcome,
    /// Each sample's launches.
    pub samples: Vec<Vec<Launch>>,
    pub difference: Option<Difference>,
    pub detail: Option<String>,
    /// By symbol, where acctune ran the assembler.
    pub spill_bytes: BTreeMap<String, u32>,
}

impl Measurement {
    pub fn failed(outcome: Outcome, detail: impl Into<String>) -> Self {
        Self { outcome, detail: Some(detail.into()), ..Self::default() }
    }

    /// Host runs, each as one launch that is the whole program.
    pub fn of_whole_runs(outcome: Outcome, walls: impl IntoIterator<Item = Duration>) -> Self {
        let sample = |wall| vec![Launch { time_ns: nanoseconds(wall), ..Launch::default() }];
        Self { outcome, samples: walls.into_iter().map(sample).collect(), ..Self::default() }
    }

    /// Adds further runs of the same variant. One bad run spoils all.
    pub fn absorb(&mut self, more: Self) {
        if !self.outcome.is_correct() {
            return;
        }
        if !more.outcome.is_correct() {
            *self = more;
            return;
        }
        self.samples.extend(more.samples);
        let size =
            |difference: Option<Difference>| difference.map(|difference| difference.relative);
        if size(more.difference) > size(self.difference) {
            (self.outcome, self.difference) = (more.outcome, more.difference);
        }
    }

    /// The median, if the variant is correct.
    pub fn time_ns(&self) -> Option<u64> {
        median(&self.times_ns()).filter(|_| self.outcome.is_correct())
    }

    pub fn times_ns(&self) -> Vec<u64> {
        self.samples.iter().map(|sample| sample.iter().map(|launch| launch.time_ns).sum()).collect()
    }
}

enum Setback {
    Error(Error),
    Unproven(Unproven),
    /// The original's second run gave another answer.
    Differs(Mismatch),
}

pub struct Replayer<'a, 'b> {
    pub execution: &'a mut Execution<'b>,
    outputs: Vec<Output>,
    rounding: Rounding,
    /// Restore all memory before each sample.
    cold: bool,
    proof: Proof,
    broken: bool,
}

impl<'a, 'b> Replayer<'a, 'b> {
    pub fn new(execution: &'a mut Execution<'b>) -> Self {
        let (outputs, rounding, proof) = Default::default();
        Self { execution, outputs, rounding, cold: false, proof, broken: false }
    }

    /// Says what the region writes, how to judge it, and whether the program enters it only once.
    pub fn describe(&mut self, outputs: &[Output], rounding: Rounding, cold: bool) {
        (self.outputs, self.rounding, self.cold) = (outputs.to_vec(), rounding, cold);
    }

    /// A case crashed or hung, so this process is of no more use.
    pub fn is_broken(&self) -> bool {
        self.broken
    }

    /// Makes the reference, and shows that the original matches itself and that doing nothing does
    /// not. `known` is what an earlier process showed, which saves running a slow original again.
    /// With `staged_copies`, the runtime copies through buffers of its own, which hide the data.
    pub fn prove(
        &mut self,
        known: Option<Proof>,
        expected: Duration,
        staged_copies: bool,
    ) -> Result<Result<(Proof, Measurement), Unproven>, Error> {
        let patience = PATIENCE_WITH_ORIGINAL + 4 * expected;
        let poison = self.outputs.iter().any(|output| output.is_array && output.overwritten);
        self.proof = known.unwrap_or(Proof { poison, ..Proof::default() });
        let mut repeat = known.is_none();
        loop {
            match self.attempt(repeat, patience, staged_copies) {
                Ok(original) => return Ok(Ok((self.proof, original))),
                Err(Setback::Error(error)) => return Err(error),
                Err(Setback::Differs(_)) if self.proof.poison => self.proof.poison = false,
                Err(Setback::Differs(mismatch)) => {
                    let why =
                        format!("the original does not match itself: {}", self.explain(&mismatch));
                    return Ok(Err(Unproven::Failed(why)));
                }
                Err(Setback::Unproven(Unproven::Blind)) if !repeat => repeat = true,
                Err(Setback::Unproven(Unproven::Blind)) if !self.proof.jitter => {
                    // Poison that is read and written back, as through an alias, blinds a check too.
                    (self.proof.jitter, self.proof.poison) = (true, false);
                }
                Err(Setback::Unproven(unproven)) => return Ok(Err(unproven)),
            }
        }
    }

    /// Tries out `self.proof`. With `repeat` the original runs without poison first, and then again.
    fn attempt(
        &mut self,
        repeat: bool,
        patience: Duration,
        staged_copies: bool,
    ) -> Result<Measurement, Setback> {
        let (usual, wide) =
            (Run { samples: 1, ..self.order(&Case::original()) }, self.rounding.tolerance(true));
        let mut run = |run: Run| match self.exchange(run, patience).map_err(Setback::Error)? {
            Ok(ran) => Ok(ran),
            Err(failure) => {
                Err(Setback::Unproven(Unproven::Failed(failure.detail.unwrap_or_default())))
            }
        };
        let mut original =
            run(Run { adopt: true, poison: usual.poison && !repeat, ..usual.clone() })?;
        if original.samples.iter().all(Vec::is_empty) {
            return Err(Setback::Unproven(Unproven::Idle));
        }
        if staged_copies && original.copies_unwatched {
            let why = "the region copies data through the runtime's buffers";
            return Err(Setback::Unproven(Unproven::Failed(why.into())));
        }
        if repeat {
            let check = Some(Tolerance { spare_poison: usual.poison, ..wide });
            original = run(Run { adopt: true, check, ..usual.clone() })?;
            if let Some(mismatch) = original.check.mismatch {
                return Err(Setback::Differs(mismatch));
            }
        }
        if run(Run { case: hook::NOTHING, check: Some(wide), ..usual })?.check.mismatch.is_none() {
            return Err(Setback::Unproven(Unproven::Blind));
        }
        self.proof.noisy |= original.check.differs;
        Ok(Measurement { samples: original.samples, ..Measurement::default() })
    }

    /// Runs a case `samples` times, each within `patience`, and with `check` judges the last.
    pub fn measure(
        &mut self,
        case: &Case,
        samples: u32,
        check: bool,
        patience: Duration,
    ) -> Result<Measurement, Error> {
        let check = check.then(|| self.rounding.tolerance(case.reorders || self.proof.noisy));
        let ran =
            match self.exchange(Run { samples, check, ..self.order(case) }, patience * samples)? {
                Ok(ran) => ran,
                Err(failure) => return Ok(failure),
            };
        let Check { differs, relative, ulps, mismatch } = ran.check;
        let (outcome, detail) = match (ran.unlaunchable, mismatch) {
            (Some(why), _) => return Ok(Measurement::failed(Outcome::Unlaunchable, why)),
            (_, Some(mismatch)) => (Outcome::Wrong, Some(self.explain(&mismatch))),
            _ if ran.samples.iter().any(Vec::is_empty) => {
                (Outcome::Wrong, Some("it launched no kernel".into()))
            }
            _ if differs => (Outcome::WithinRounding, None),
            _ => (Outcome::Identical, None),
        };
        let difference =
            (outcome == Outcome::WithinRounding).then_some(Difference { relative, ulps });
        let assembled = case.assembled.as_ref().or(self.execution.assembled.as_ref());
        let spills = |launch: &Launch| {
            Some((launch.symbol.clone(), assembled?.entries.get(&launch.symbol)?.spill_bytes))
        };
        let spill_bytes = ran.samples.iter().take(1).flatten().filter_map(spills).collect();
        Ok(Measurement { outcome, samples: ran.samples, difference, detail, spill_bytes })
    }

    /// The hardware counters of each of a case's launches, or why there are none.
    pub fn count(&mut self, case: &Case) -> Result<Result<Vec<Reading>, String>, Error> {
        let run = Run { samples: 1, counters: true, ..self.order(case) };
        Ok(match self.exchange(run, PATIENCE_WITH_COUNTERS)? {
            Ok(ran) => ran.counters.into_iter().collect(),
            Err(failure) => Err(failure.detail.unwrap_or_default()),
        })
    }

    fn order(&self, case: &Case) -> Run {
        Run {
            case: case.number,
            knobs: case.knobs.clone(),
            cubins: case.assembled.iter().flat_map(|assembled| assembled.cubins.clone()).collect(),
            poison: self.proof.poison,
            jitter: self.proof.jitter,
            cold: self.cold,
            ..Run::default()
        }
    }

    fn exchange(
        &mut self,
        run: Run,
        patience: Duration,
    ) -> Result<Result<Ran, Measurement>, Error> {
        self.execution.order(&ToAgent::Run(run));
        let failure = match self.execution.next(patience)? {
            Step::Ran(Ok(ran)) => return Ok(Ok(ran)),
            Step::Ran(Err(fault)) => Measurement::failed(Outcome::Crashed, fault),
            Step::Silent => {
                let limit = format_time(nanoseconds(patience));
                Measurement::failed(Outcome::TimedOut, format!("stopped after {limit}"))
            }
            _ => Measurement::failed(Outcome::Crashed, self.execution.last_words()),
        };
        self.broken = true;
        Ok(Err(failure))
    }

    fn explain(&self, mismatch: &Mismatch) -> String {
        let Mismatch { output, index, count, expected, found } = mismatch;
        let output = output.and_then(|output| self.outputs.get(output as usize));
        let name = output.and_then(|output| output.expression.split('[').next());
        let place = match (output, name) {
            (Some(output), Some(name)) if !output.is_array => format!("`{name}`"),
            (_, Some(name)) => format!("element {index} of `{name}`"),
            _ => "memory outside the region's known outputs".into(),
        };
        format!("{place}: expected {expected}, found {found} ({} wrong)", format_count(*count))
    }
}
