//! The first look at a variant: one checked sample, and a few more if it shows promise.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use acctune_loops::Schedule;
use acctune_results::{Evidence, Toolchain};
use acctune_spaces::{BuildKey, Point};
use acctune_strategies::Request;
use acctune_wire::Stop;

use super::Subject;
use super::batch::{Assignment, Unit};
use super::entry::{Entries, case};
use super::script::{Order, Script, Scripted};
use crate::Error;
use crate::baseline::Baseline;
use crate::gpu::{Case, Replayer, Visitor};
use crate::measurement::Measurement;

/// The check leaves the caches cold, which makes a first sample up to about 40% slower.
const PROMISING: f64 = 1.5;
const MORE_SAMPLES: u32 = 3;
/// Longer kernels feel neither caches nor noise.
const STEADY_NS: u64 = 2_000_000;
/// How often a live trial asks for more points among what it has compiled.
const REFILLS: usize = 4;

/// How much a trial may do beyond what it was given.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// Points for each of its units at each refill.
    pub refill: usize,
    /// After this long, it only makes sure that each unit has been run once.
    pub time: Option<Duration>,
}

pub struct Screening<'a> {
    subject: &'a Subject<'a>,
    entries: Entries<'a>,
    units: Vec<Unit>,
    keys: Vec<BuildKey>,
    queue: VecDeque<(usize, Point)>,
    allowance: Allowance,
    refills: usize,
    screened: usize,
    spent: Duration,
}

impl<'a> Screening<'a> {
    pub fn new(
        Assignment { subject, units }: Assignment<'a>,
        baseline: &'a Baseline,
        allowance: Allowance,
    ) -> Self {
        let mut queue: Vec<_> = (units.iter().enumerate())
            .flat_map(|(unit, it)| {
                it.points.iter().enumerate().map(move |(nth, point)| (nth, unit, point.clone()))
            })
            .collect();
        queue.sort_by_key(|(nth, ..)| *nth);
        let mut entries = Entries::new(subject, baseline, 0);
        entries.witness = queue.first().map(|(_, unit, point)| {
            case(subject, *unit, &subject.space.schedule(point), units[*unit].open)
        });
        Self {
            subject,
            entries,
            keys: units
                .iter()
                .filter(|unit| unit.open)
                .map(|unit| unit.points[0].build_key())
                .collect(),
            queue: queue.into_iter().map(|(_, unit, point)| (unit, point)).collect(),
            units,
            allowance,
            refills: 0,
            screened: 0,
            spent: Duration::ZERO,
        }
    }

    fn next(&mut self) -> Option<(usize, Point)> {
        if self.screened >= self.units.len()
            && self.allowance.time.is_some_and(|time| self.spent > time)
        {
            return None;
        }
        let count = self.allowance.refill * self.keys.len();
        if self.queue.is_empty() && self.refills < REFILLS && count > 0 {
            self.refills += 1;
            for point in
                self.subject.ask(Request { among: Some(&self.keys), ..Request::any(count) })
            {
                let key = point.build_key();
                let unit = self
                    .units
                    .iter()
                    .position(|unit| unit.open && unit.points[0].build_key() == key);
                self.queue.extend(unit.map(|unit| (unit, point)));
            }
        }
        self.queue.pop_front()
    }
}

impl Visitor for Screening<'_> {
    fn stops(&self) -> Vec<Stop> {
        self.entries.stops().collect()
    }

    fn visit(&mut self, stop: Stop, replayer: &mut Replayer) -> Result<(), Error> {
        let Some(entry) = self.entries.enter(stop, replayer)? else { return Ok(()) };
        let subject = self.subject;
        while subject.context.controls.proceed()?
            && let Some((unit, point)) = self.next()
        {
            let (began, schedule, open) =
                (Instant::now(), subject.space.schedule(&point), self.units[unit].open);
            let case = case(subject, unit, &schedule, open);
            let best_ns = subject.state().best_ns;
            let measurement = look(replayer, &case, best_ns, entry.patience)?;
            record(subject, &schedule, open, &measurement)?;
            self.screened += 1;
            self.spent += began.elapsed();
            if replayer.is_broken() && !self.queue.is_empty() {
                return Ok(());
            } else if replayer.is_broken() {
                break;
            }
        }
        self.entries.close();
        Ok(())
    }

    fn give_up(&mut self, why: &str) -> Result<(), Error> {
        self.entries.give_up(why)
    }
}

pub fn look(
    replayer: &mut Replayer,
    case: &Case,
    best_ns: Option<u64>,
    patience: Duration,
) -> Result<Measurement, Error> {
    let mut measurement = replayer.measure(case, 1, true, patience)?;
    let best = best_ns.map_or(f64::INFINITY, |best| best as f64);
    if measurement
        .time_ns()
        .is_some_and(|time| time < STEADY_NS && (time as f64) < PROMISING * best)
    {
        measurement.samples.clear();
        measurement.absorb(replayer.measure(case, MORE_SAMPLES, false, patience)?);
    }
    Ok(measurement)
}

fn record(
    subject: &Subject,
    schedule: &Schedule,
    open: bool,
    measurement: &Measurement,
) -> Result<(), Error> {
    let evidence = if open { Evidence::Screened } else { Evidence::Replayed };
    subject.record(Some(schedule), &Toolchain::default(), measurement, evidence)
}

impl Scripted for Screening<'_> {
    fn scripts(&self) -> Vec<Script> {
        let subject = self.subject;
        let cases = self.queue.iter().map(|(unit, point)| {
            case(subject, *unit, &subject.space.schedule(point), self.units[*unit].open)
        });
        let order = Order::Screen { least: self.units.len(), time: self.allowance.time };
        vec![Script::new(self.entries.approach(), cases.collect(), order)]
    }

    fn adopt(&mut self, _: usize, script: Script) -> Result<(), Error> {
        for (index, (unit, point)) in self.queue.iter().enumerate() {
            let Some(measurement) = script.track.measured.get(&index) else { break };
            let schedule = self.subject.space.schedule(point);
            record(self.subject, &schedule, self.units[*unit].open, measurement)?;
        }
        self.entries.learn(&script.approach, script.failure.as_ref())
    }
}
