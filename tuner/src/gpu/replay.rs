//! Measures and judges cases while the program waits at a region.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use acctune_loops::Output;
use acctune_results::{BASELINE, Difference, Outcome, format_count};
use acctune_wire::{Check, Launch, Mismatch, Passes, Ran, Reading, Run, Tolerance, hook};
use serde::{Deserialize, Serialize};

use super::process::TrialProcess;
use crate::Error;
use crate::case::{Case, ReplayProof};
use crate::measurement::Measurement;

/// Room for what surrounds a case's kernels: compiling the agent's own, and large copies.
const PATIENCE_WITH_ORIGINAL: Duration = Duration::from_secs(30);
/// Setting the counters up takes about a second, and each pass saves and restores device memory.
const PATIENCE_WITH_COUNTERS: Duration = Duration::from_secs(120);

/// A reading of one kernel on little memory takes a tenth of a second.
const SLOW_READING: Duration = Duration::from_millis(200);

/// The name of the case that does nothing.
const NOTHING: &str = "nothing";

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

/// Why replay cannot be trusted at an entry.
#[derive(Clone, Debug, PartialEq)]
pub enum Unproven {
    /// Nothing was learnt: the region launched no kernel this time, or the witness broke the process.
    Idle,
    /// Doing nothing passes the check here, but might not at another entry.
    Blind,
    Failed(String),
}

enum Setback {
    Error(Error),
    Unproven(Unproven),
    /// The original's second run gave another answer.
    Differs(Mismatch),
}

pub struct Replayer<'a> {
    pub process: &'a mut dyn TrialProcess,
    outputs: Vec<Output>,
    rounding: Rounding,
    /// Restore all memory before each sample.
    cold: bool,
    proof: ReplayProof,
    broken: bool,
    /// The last order that was sent had a check.
    was_checked: bool,
    /// Orders that were run before they were asked for, with their results and what each took.
    ahead: VecDeque<(Run, Ran, Duration)>,
    /// What those took that have since been asked for.
    spent_ahead: Duration,
}

impl<'a> Replayer<'a> {
    pub fn new(process: &'a mut dyn TrialProcess) -> Self {
        let (outputs, rounding, proof, ahead, spent_ahead) = Default::default();
        Self {
            process,
            outputs,
            rounding,
            cold: false,
            proof,
            broken: false,
            was_checked: false,
            ahead,
            spent_ahead,
        }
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
    /// So does a `witness`, a variant that is hoped to be quick and right.
    /// With `staged_copies`, the runtime copies through buffers of its own, which hide the data.
    pub fn prove(
        &mut self,
        known: Option<ReplayProof>,
        mut witness: Option<Case>,
        expected: Duration,
        staged_copies: bool,
    ) -> Result<Result<(ReplayProof, Measurement), Unproven>, Error> {
        let poison = self.outputs.iter().any(|output| output.is_array && output.overwritten);
        self.proof = known.unwrap_or(ReplayProof { poison, ..ReplayProof::default() });
        let mut repeat = known.is_none();
        loop {
            match self.attempt(repeat, witness.take(), expected, staged_copies) {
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

    /// Tries out `self.proof`. With `repeat` the original runs without poison first, and then again
    /// with it. A witness that gives the same answer with poison shows all that this would.
    fn attempt(
        &mut self,
        repeat: bool,
        witness: Option<Case>,
        expected: Duration,
        staged_copies: bool,
    ) -> Result<Measurement, Setback> {
        let (usual, wide) =
            (Run { samples: 1, ..self.order(&Case::original()) }, self.rounding.tolerance(true));
        let run = |replayer: &mut Self, run: Run| {
            let ran = replayer.exchange(
                if run.case == hook::NOTHING { NOTHING } else { BASELINE },
                run,
                PATIENCE_WITH_ORIGINAL + 4 * expected,
            );
            ran.map_err(Setback::Error)?.map_err(|failure| {
                Setback::Unproven(Unproven::Failed(failure.detail.unwrap_or_default()))
            })
        };
        let mut original =
            run(self, Run { adopt: true, poison: usual.poison && !repeat, ..usual.clone() })?;
        if original.samples.iter().all(Vec::is_empty) {
            return Err(Setback::Unproven(Unproven::Idle));
        }
        if staged_copies && original.copies_unwatched {
            let why = "the region copies data through the runtime's buffers";
            return Err(Setback::Unproven(Unproven::Failed(why.into())));
        }
        let witnessed =
            witness.filter(|_| repeat).map(|case| self.measure(&case, 1, true, expected));
        let witnessed = witnessed.transpose().map_err(Setback::Error)?;
        if self.broken {
            return Err(Setback::Unproven(Unproven::Idle));
        }
        if repeat && !witnessed.is_some_and(|witness| witness.outcome.is_correct()) {
            let check = Some(Tolerance { spare_poison: usual.poison, ..wide });
            original = run(self, Run { adopt: true, check, ..usual.clone() })?;
            if let Some(mismatch) = original.check.mismatch {
                return Err(Setback::Differs(mismatch));
            }
        }
        let nothing = run(self, Run { case: hook::NOTHING, check: Some(wide), ..usual })?;
        if nothing.check.mismatch.is_none() {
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
        let run = self.measuring(case, samples, check);
        let ran = match self.exchange(&case.name, run, patience * samples)? {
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
        let assembled = case.assembled.as_ref().or(self.process.assembled());
        let spills = |launch: &Launch| {
            Some((launch.symbol.clone(), assembled?.entries.get(&launch.symbol)?.spill_bytes))
        };
        let spill_bytes = ran.samples.iter().take(1).flatten().filter_map(spills).collect();
        Ok(Measurement { outcome, samples: ran.samples, difference, detail, spill_bytes })
    }

    /// Takes one checked sample of each case, all within `patience`, and keeps them for when they are
    /// [measured](Self::measure). If that breaks the replayer, it is not known which case did.
    pub fn run_ahead(&mut self, cases: &[&Case], patience: Duration) -> Result<(), Error> {
        let runs: Vec<_> = cases.iter().map(|case| self.measuring(case, 1, true)).collect();
        let was_checked = self.was_checked;
        let (sent, began) =
            (runs.iter().map(|run| self.sending(run.clone())).collect(), Instant::now());
        let all = self.process.run_all(sent, patience)?;
        self.broken |= all.is_none();
        let all = all.unwrap_or_default();
        self.was_checked = was_checked || !all.is_empty();
        let kernels = |ran: &Ran| {
            Duration::from_nanos(ran.samples.iter().flatten().map(|it| it.time_ns).sum())
        };
        let around =
            began.elapsed().saturating_sub(all.iter().map(kernels).sum()) / runs.len() as u32;
        let timed = |(run, ran)| {
            let took = kernels(&ran) + around;
            (run, ran, took)
        };
        self.ahead = runs.into_iter().zip(all).map(timed).collect();
        Ok(())
    }

    /// What the cases that were measured since the last call took when they were run ahead.
    pub fn take_spent_ahead(&mut self) -> Duration {
        std::mem::take(&mut self.spent_ahead)
    }

    pub fn has_run_ahead(&self) -> bool {
        !self.ahead.is_empty()
    }

    /// For each case, the hardware counters of each of its launches; or why there are none. Where
    /// readings are slow, only the first `needed` cases get one.
    pub fn count(
        &mut self,
        cases: &[Case],
        needed: usize,
    ) -> Result<Result<Vec<Vec<Reading>>, String>, Error> {
        let mut counted = vec![Vec::new(); cases.len()];
        // A change of passes costs as much as several readings. A second sample finds the caches as
        // a timed one does; once the counters are set up, so does a first after all memory is restored.
        for passes in [Passes::All, Passes::One] {
            for (at, case) in cases.iter().enumerate() {
                let Some(launches) = counted.get_mut(at) else { break };
                let began = Instant::now();
                let samples = 1 + u32::from(passes == Passes::One && (at == 0 || !self.cold));
                let run = Run { samples, counters: Some(passes), ..self.order(case) };
                let readings = match self.exchange(&case.name, run, PATIENCE_WITH_COUNTERS)? {
                    Ok(ran) => ran.counters.into_iter().collect::<Result<Vec<_>, _>>(),
                    Err(failure) => Err(failure.detail.unwrap_or_default()),
                };
                let readings = match readings {
                    Ok(readings) => readings,
                    Err(why) => return Ok(Err(why)),
                };
                launches.resize_with(readings.len(), Reading::new);
                launches.iter_mut().zip(readings).for_each(|(all, more)| all.extend(more));
                // The first reading also sets the counters up.
                if passes == Passes::All && at > 0 && began.elapsed() > SLOW_READING {
                    counted.truncate(needed.max(at + 1));
                }
            }
        }
        Ok(Ok(counted))
    }

    fn measuring(&self, case: &Case, samples: u32, check: bool) -> Run {
        let check = check.then(|| self.rounding.tolerance(case.reorders || self.proof.noisy));
        Run { samples, check, ..self.order(case) }
    }

    /// A check finds all that has to be restored, and sweeps all memory through the caches. That is
    /// cold enough for screening's first sample.
    fn sending(&mut self, run: Run) -> Run {
        let follows_check = std::mem::replace(&mut self.was_checked, run.check.is_some());
        let is_first_sample = run.check.is_some() && run.samples == 1 && !run.knobs.is_empty();
        Run { cold: run.cold && !(follows_check && is_first_sample), ..run }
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
        name: &str,
        run: Run,
        patience: Duration,
    ) -> Result<Result<Ran, Measurement>, Error> {
        if self.ahead.front().is_some_and(|(ordered, ..)| *ordered == run)
            && let Some((_, ran, took)) = self.ahead.pop_front()
        {
            self.spent_ahead += took;
            return Ok(Ok(ran));
        }
        let run = self.sending(run);
        let ran = self.process.run(name, run, patience)?;
        self.broken |= ran.is_err();
        Ok(ran)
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
