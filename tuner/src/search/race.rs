//! Measures the best schedules exactly as the patch would write them, until their order is settled.
//!
//! Constant sizes let the compiler drop divisions and whole loops, which can make a schedule 40%
//! faster than it was when screened. Only this stage picks a winner.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use acctune_loops::Schedule;
use acctune_results::{Evidence, TIE, Toolchain, ratio_interval};
use acctune_wire::Stop;
use serde::{Deserialize, Serialize};

use super::Subject;
use super::batch::Assignment;
use super::entry::{Entries, Entry, case};
use super::extras::Extras;
use super::script::{Order, Script, Scripted};
use crate::Error;
use crate::baseline::Baseline;
use crate::gpu::{Case, Replayer, Visitor};
use crate::measurement::Measurement;

/// Each heat gives a contender this much device time, within these numbers of samples.
const HEAT_NS: u64 = 4_000_000;
const SAMPLES: (u64, u64) = (1, 7);
/// One to weed out, one with warm caches, and two for close contenders.
const HEATS: usize = 4;
/// After this long, a race takes no more than one sample of each variant.
const LONGEST: Duration = Duration::from_secs(3);
/// After its first sample, a variant this much slower than the leader is out.
const OUT_AT_ONCE: f64 = 1.5;
/// An original slower than this is not run again for its time alone.
const SLOW_NS: u64 = 20_000_000;
/// Among times this close, the simpler schedule wins.
const SAME: f64 = 0.01;

/// The race at one problem size.
#[derive(Default, Serialize, Deserialize)]
pub struct Track {
    pub original: Option<u64>,
    /// By unit.
    pub measured: HashMap<usize, Measurement>,
    heats: usize,
}

pub struct Race<'a> {
    subject: &'a Subject<'a>,
    schedules: Vec<Schedule>,
    /// Both by problem size.
    entries: Vec<Entries<'a>>,
    tracks: Vec<Track>,
    /// Only the last race has these. It alone runs at every size, and names the winners.
    extras: Option<Extras<'a>>,
}

impl<'a> Race<'a> {
    pub fn new(
        Assignment { subject, units }: Assignment<'a>,
        baseline: &'a Baseline,
        last: bool,
    ) -> Self {
        let sizes = 0..if last { subject.sizes.len() } else { 1 };
        Self {
            subject,
            schedules: units.into_iter().map(|unit| unit.schedule).collect(),
            entries: sizes.clone().map(|size| Entries::new(subject, baseline, size)).collect(),
            tracks: sizes.map(|_| Track::default()).collect(),
            extras: last.then(|| Extras::new(subject, baseline)),
        }
    }

    fn cases(&self) -> Vec<Case> {
        let case = |(unit, schedule)| case(self.subject, unit, schedule, false);
        self.schedules.iter().enumerate().map(case).collect()
    }

    /// The units that beat the original over the sizes raced so far, best first.
    fn winners(&self) -> Vec<usize> {
        let raced =
            || (self.tracks.iter().zip(&self.subject.sizes)).filter(|(track, _)| track.is_over());
        let total = |time: &dyn Fn(&Track) -> Option<u64>| -> Option<f64> {
            raced().map(|(track, size)| Some((time(track)? * size.count) as f64)).sum()
        };
        let original = total(&|track| track.original).unwrap_or_default();
        let score =
            |unit: usize| Some((unit, total(&|track| track.measured.get(&unit)?.time_ns())?));
        let mut scores: Vec<_> = (0..self.schedules.len()).filter_map(score).collect();
        scores.retain(|(_, time)| *time < original * (1.0 - TIE));
        let best = scores.iter().map(|(_, time)| *time).fold(f64::INFINITY, f64::min);
        scores.sort_by_key(|&(unit, time)| {
            let steps = self.subject.plan.structures[self.schedules[unit].structure].steps.len();
            (if time <= best * (1.0 + SAME) { steps } else { usize::MAX }, time as u64)
        });
        scores.into_iter().map(|(unit, _)| unit).collect()
    }

    /// The units that have failed at any size, which a success at another must not hide.
    fn failed(&self) -> HashSet<usize> {
        let measured = self.tracks.iter().flat_map(|track| &track.measured);
        measured.filter(|(_, it)| !it.outcome.is_correct()).map(|(&unit, _)| unit).collect()
    }

    /// Call when the last race is over at one size.
    fn publish(&self, size: usize) -> Result<(), Error> {
        let winners = self.winners().into_iter().map(|unit| self.schedules[unit].clone()).collect();
        self.subject.state().winners = winners;
        let original = self.tracks[size].original.filter(|_| size == 0);
        original.map_or(Ok(()), |time_ns| self.subject.record_original(time_ns))
    }
}

/// The report holds the times of the costliest size, and the failures at any.
fn record(
    subject: &Subject,
    schedule: &Schedule,
    size: usize,
    measurement: &Measurement,
) -> Result<(), Error> {
    if size > 0 && measurement.outcome.is_correct() {
        return Ok(());
    }
    subject.record(Some(schedule), &Toolchain::default(), measurement, Evidence::Replayed)
}

fn samples(time_ns: u64) -> u32 {
    (HEAT_NS / time_ns.max(1)).clamp(SAMPLES.0, SAMPLES.1) as u32
}

impl Track {
    pub fn time_original(&mut self, entry: &Entry, replayer: &mut Replayer) -> Result<(), Error> {
        if self.original.is_none() {
            self.original = entry.original.time_ns();
            if let Some(time) = self.original.filter(|&time| time < SLOW_NS) {
                let again =
                    replayer.measure(&Case::original(), samples(time), false, entry.patience)?;
                self.original = again.time_ns().or(self.original);
            }
        }
        Ok(())
    }

    /// Tells of a unit whenever it has new samples. Returns early if the replayer breaks.
    pub fn run(
        &mut self,
        cases: &[Case],
        entry: &Entry,
        replayer: &mut Replayer,
        tell: impl Fn(usize, &Measurement) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.time_original(entry, replayer)?;
        let began = Instant::now();
        while !self.is_over() {
            for (unit, case) in cases.iter().enumerate() {
                if replayer.is_broken() {
                    return Ok(());
                }
                let count = match self.measured.get(&unit) {
                    None => 1,
                    Some(so_far) if began.elapsed() < LONGEST && self.contends(so_far) => {
                        so_far.time_ns().map_or(1, samples)
                    }
                    Some(_) => continue,
                };
                let more = replayer.measure(case, count, true, entry.patience)?;
                let measurement = self.measured.entry(unit).or_default();
                if self.heats == 1 && count > 1 {
                    // The first sample ran with cold caches.
                    measurement.samples.clear();
                }
                measurement.spill_bytes.clone_from(&more.spill_bytes);
                measurement.absorb(more);
                tell(unit, measurement)?;
            }
            self.heats += 1;
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.heats == HEATS
    }

    /// Whether more samples could still put this variant first.
    fn contends(&self, variant: &Measurement) -> bool {
        let leader = self
            .measured
            .values()
            .filter(|it| it.time_ns().is_some())
            .min_by_key(|it| it.time_ns());
        let (Some(leader), Some(time)) = (leader, variant.time_ns()) else { return false };
        let ratio = time as f64 / leader.time_ns().unwrap_or(time) as f64;
        if self.heats <= 1 {
            return ratio < OUT_AT_ONCE;
        }
        let unsettled = ratio_interval(&leader.times_ns(), &variant.times_ns())
            .is_none_or(|it| it.low <= 1.0 + SAME);
        ratio < 1.0 + 2.0 * TIE && unsettled
    }
}

impl Visitor for Race<'_> {
    fn stops(&self) -> Vec<Stop> {
        self.entries.iter().flat_map(Entries::stops).collect()
    }

    fn visit(&mut self, stop: Stop, replayer: &mut Replayer) -> Result<(), Error> {
        let size = self.entries.iter().position(|entries| entries.stops().any(|own| own == stop));
        let Some(size) = size else { return Ok(()) };
        let Some(entry) = self.entries[size].enter(stop, replayer)? else { return Ok(()) };
        let (subject, cases) = (self.subject, self.cases());
        let failed = self.failed();
        self.tracks[size].run(&cases, &entry, replayer, |unit, measurement| {
            if !failed.contains(&unit) {
                record(subject, &self.schedules[unit], size, measurement)?;
            }
            subject.context.controls.proceed().map(drop)
        })?;
        if !self.tracks[size].is_over() {
            return Ok(());
        }
        let winners = self.winners();
        if self.extras.is_some() {
            self.publish(size)?;
        }
        if let (0, Some(extras), false) = (size, &mut self.extras, replayer.is_broken()) {
            extras.gather(&self.schedules, winners.first().copied(), &entry, replayer)?;
        }
        self.entries[size].close();
        Ok(())
    }

    fn give_up(&mut self, why: &str) -> Result<(), Error> {
        let open = self.entries.iter_mut().filter(|entries| entries.stops().next().is_some());
        open.into_iter().try_for_each(|entries| entries.give_up(why))
    }
}

impl Scripted for Race<'_> {
    fn scripts(&self) -> Vec<Script> {
        let script = |entries: &Entries| Script::new(entries.approach(), self.cases(), Order::Race);
        self.entries.iter().map(script).collect()
    }

    fn adopt(&mut self, size: usize, script: Script) -> Result<(), Error> {
        let failed = self.failed();
        for (unit, schedule) in self.schedules.iter().enumerate() {
            let Some(measurement) = script.track.measured.get(&unit) else { break };
            if !failed.contains(&unit) {
                record(self.subject, schedule, size, measurement)?;
            }
        }
        self.tracks[size] = script.track;
        if self.extras.is_some() {
            self.publish(size)?;
        }
        self.entries[size].learn(&script.approach, script.failure.as_ref())
    }
}
