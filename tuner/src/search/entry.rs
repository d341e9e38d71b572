//! Finding an entry to a region at which replay proves itself.

use std::time::{Duration, Instant};

use acctune_loops::{Output, Schedule};
use acctune_wire::Stop;
use serde::{Deserialize, Serialize};

use super::Subject;
use crate::Error;
use crate::baseline::Baseline;
use crate::gpu::{Case, Proof, Replayer, Rounding, Unproven};
use crate::measurement::Measurement;

/// No case is stopped sooner, since a busy machine may hold any process up for a moment.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// A case this many times slower than the best so far has no chance.
const HOPELESS: u32 = 8;
/// A witness may take as long as the original, and then costs a new start as well.
const WORTH_A_WITNESS: Duration = Duration::from_millis(500);

/// The entries of one problem size that are still to be tried.
pub struct Entries<'a> {
    subject: &'a Subject<'a>,
    baseline: &'a Baseline,
    size: usize,
    left: Vec<u64>,
    /// A variant that may stand in for a slow original's second run. It gets one try.
    pub witness: Option<Case>,
}

/// A region at which the program waits, and where replay can be trusted.
pub struct Entry {
    pub original: Measurement,
    pub patience: Duration,
}

/// All that it takes to enter a region at one problem size, also on another machine.
#[derive(Serialize, Deserialize)]
pub struct Approach {
    /// Those that are still worth a try.
    pub stops: Vec<Stop>,
    /// What the last entry showed.
    pub proof: Option<Proof>,
    pub best_ns: Option<u64>,
    witness: Option<Case>,
    outputs: Vec<Output>,
    rounding: Rounding,
    once: bool,
    staged_copies: bool,
    expected: Duration,
}

impl<'a> Entries<'a> {
    pub fn new(subject: &'a Subject<'a>, baseline: &'a Baseline, size: usize) -> Self {
        Self { subject, baseline, size, left: subject.sizes[size].entries.clone(), witness: None }
    }

    pub fn stops(&self) -> impl Iterator<Item = Stop> {
        let region = self.subject.found.index as u32;
        let scalars_complete = self.subject.plan.outputs().scalars_complete;
        let wanted = self.left.iter().filter(|_| self.subject.replays());
        wanted.map(move |&entry| Stop { region, entry, scalars_complete })
    }

    pub fn close(&mut self) {
        self.left.clear();
    }

    /// Without its costliest size a kernel cannot be replayed. Another size is just left out.
    pub fn give_up(&mut self, why: &str) -> Result<(), Error> {
        self.close();
        if self.size == 0 { self.subject.fall_back(why) } else { Ok(()) }
    }

    pub fn approach(&self) -> Approach {
        let (subject, stops) = (self.subject, self.stops().collect());
        let state = subject.state();
        Approach {
            stops,
            proof: state.proofs.get(&self.size).copied(),
            best_ns: state.best_ns,
            witness: self.witness.clone().filter(|_| subject.original_time() > WORTH_A_WITNESS),
            outputs: subject.plan.outputs().outputs.clone(),
            rounding: Rounding { chosen: subject.context.project.answer.tolerance },
            once: subject.found.trace.hottest().is_some_and(|kernel| kernel.count == 1),
            staged_copies: !self.baseline.capabilities().direct_copies,
            expected: subject.original_time(),
        }
    }

    /// Takes over what an approach found out, and why it gave up if it did.
    pub fn learn(&mut self, approach: &Approach, failure: Option<&String>) -> Result<(), Error> {
        self.witness.clone_from(&approach.witness);
        self.left = approach.stops.iter().map(|stop| stop.entry).collect();
        self.subject.state().proofs.extend(approach.proof.map(|proof| (self.size, proof)));
        failure.map_or(Ok(()), |why| self.give_up(why))
    }

    /// `None` if there is nothing to be done at this stop.
    pub fn enter(&mut self, stop: Stop, replayer: &mut Replayer) -> Result<Option<Entry>, Error> {
        let mut approach = self.approach();
        let entered = approach.enter(stop, replayer)?;
        self.learn(&approach, entered.as_ref().err())?;
        Ok(entered.unwrap_or_default())
    }
}

impl Approach {
    /// `None` if another stop may do. The inner error says why none will.
    pub fn enter(
        &mut self,
        stop: Stop,
        replayer: &mut Replayer,
    ) -> Result<Result<Option<Entry>, String>, Error> {
        replayer.describe(&self.outputs, self.rounding, self.once);
        let (began, expected) = (Instant::now(), self.expected);
        Ok(match replayer.prove(self.proof, self.witness.take(), expected, self.staged_copies)? {
            Ok((proof, original)) => {
                self.proof = Some(proof);
                let hopeless =
                    HOPELESS * self.best_ns.map_or(expected, Duration::from_nanos).min(expected);
                // Stopping a case costs a new start, which is at least what the proof took.
                let patience = LEAST_PATIENCE.max(hopeless).max(began.elapsed());
                Ok(Some(Entry { original, patience }))
            }
            Err(Unproven::Idle) => Ok(None),
            Err(Unproven::Blind) => {
                const BLIND: &str = "the region leaves memory as it found it, so replay could not tell a wrong variant";
                self.stops.retain(|later| later.entry > stop.entry);
                if self.stops.is_empty() { Err(BLIND.into()) } else { Ok(None) }
            }
            Err(Unproven::Failed(why)) => Err(why),
        })
    }
}

/// The case for a schedule that is the trial's unit number `unit`.
pub fn case(subject: &Subject, unit: usize, schedule: &Schedule, open: bool) -> Case {
    Case {
        number: acctune_wire::hook::FIRST_VARIANT + unit as u32,
        knobs: if open {
            super::knobs::values(schedule, subject.placements(schedule))
        } else {
            Vec::new()
        },
        assembled: None,
        reorders: subject.reorders(schedule),
    }
}
