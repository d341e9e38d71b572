//! Finding an entry to a region at which replay proves itself.

use std::time::{Duration, Instant};

use acctune_loops::Schedule;
use acctune_toolchain::Family;
use acctune_wire::Stop;

use super::Subject;
use crate::Error;
use crate::baseline::Baseline;
use crate::gpu::{Case, Measurement, Replayer, Rounding, Unproven};

/// No case is stopped sooner, since a busy machine may hold any process up for a moment.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// A case this many times slower than the best so far has no chance.
const HOPELESS: u32 = 8;

/// The entries of one problem size that are still to be tried.
pub struct Entries<'a> {
    subject: &'a Subject<'a>,
    baseline: &'a Baseline,
    size: usize,
    left: Vec<u64>,
}

/// A region at which the program waits, and where replay can be trusted.
pub struct Entry {
    pub original: Measurement,
    pub patience: Duration,
}

impl<'a> Entries<'a> {
    pub fn new(subject: &'a Subject<'a>, baseline: &'a Baseline, size: usize) -> Self {
        Self { subject, baseline, size, left: subject.sizes[size].entries.clone() }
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

    /// `None` if there is nothing to be done at this stop.
    pub fn enter(&mut self, stop: Stop, replayer: &mut Replayer) -> Result<Option<Entry>, Error> {
        let subject = self.subject;
        let once = subject.found.trace.hottest().is_some_and(|kernel| kernel.count == 1);
        let rounding = Rounding { chosen: subject.lab.project.answer.tolerance };
        replayer.describe(&subject.plan.outputs().outputs, rounding, once);
        let staged_copies = self.baseline.family() != Some(Family::Gcc);
        let expected = subject.original_time();
        let (began, known) = (Instant::now(), subject.state().proofs.get(&self.size).copied());
        match replayer.prove(known, expected, staged_copies)? {
            Ok((proof, original)) => {
                let mut state = subject.state();
                state.proofs.insert(self.size, proof);
                let hopeless =
                    HOPELESS * state.best_ns.map_or(expected, Duration::from_nanos).min(expected);
                // Stopping a case costs a new start, which is at least what the proof took.
                let patience = LEAST_PATIENCE.max(hopeless).max(began.elapsed());
                return Ok(Some(Entry { original, patience }));
            }
            Err(Unproven::Idle) => {}
            Err(Unproven::Blind) => {
                self.left.retain(|&entry| entry > stop.entry);
                if self.left.is_empty() {
                    self.give_up("the region leaves memory as it found it, so replay could not tell a wrong variant")?;
                }
            }
            Err(Unproven::Failed(why)) => self.give_up(&why)?,
        }
        Ok(None)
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
