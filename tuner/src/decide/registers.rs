//! Predicts which variants cannot be launched, because their gangs need more registers than a
//! multiprocessor has.

use std::collections::HashMap;

use acctune_loops::{PartSchedule, Schedule};
use acctune_profiler::Limits;
use acctune_results::{Outcome, Variant};

const WARP: u32 = 32;
/// A variant that cannot be launched spoils a whole run, so a guess there allows for this many
/// more registers.
const WHOLE_RUN_MARGIN: u32 = 16;

/// A structure, one of its parts, and a placement of that.
type Place = (usize, usize, usize);

pub struct Registers {
    limits: Option<Limits>,
    /// Per thread, of the region as written.
    original: u32,
    /// The fewest seen.
    seen: HashMap<Place, u32>,
    /// The smallest gang that was refused.
    refused: HashMap<Place, u32>,
}

fn threads(part: &PartSchedule) -> u32 {
    part.sizes.workers.unwrap_or(1) * part.sizes.vector.unwrap_or(WARP)
}

fn launch(threads: u32, registers: u32) -> acctune_wire::Launch {
    acctune_wire::Launch { block: [threads, 1, 1], registers, ..Default::default() }
}

fn places(schedule: &Schedule) -> impl Iterator<Item = (Place, u32)> {
    let parts = schedule.parts.iter().enumerate();
    parts.map(|(at, part)| ((schedule.structure, at, part.placement), threads(part)))
}

impl Registers {
    /// Without `limits`, as on the host, everything can be launched.
    pub fn new(limits: Option<Limits>, baseline: &Variant) -> Self {
        let (seen, refused) = Default::default();
        Self { limits, original: baseline.registers.unwrap_or(0), seen, refused }
    }

    /// `in_order` says that the variant launched one kernel for each part.
    pub fn learn(&mut self, schedule: &Schedule, variant: &Variant, in_order: bool) {
        let lower = |known: &mut HashMap<Place, u32>, place, new: u32| {
            known.entry(place).and_modify(|old| *old = new.min(*old)).or_insert(new);
        };
        for ((place, threads), at) in places(schedule).zip(0..) {
            if in_order {
                lower(&mut self.seen, place, variant.launches[at].registers);
            } else if variant.outcome == Outcome::Unlaunchable && schedule.parts.len() == 1 {
                lower(&mut self.refused, place, threads);
            }
        }
    }

    /// The largest gang that the region's registers as written allow, if that is a limit.
    pub fn most_threads(&self) -> Option<u32> {
        let limits = self.limits?;
        let mut sizes = (WARP..=limits.threads_per_block).step_by(WARP as usize);
        let refused =
            |&threads: &u32| limits.occupancy(&launch(threads, self.original)).share == 0.0;
        sizes.find(refused).map(|threads| threads - WARP)
    }

    /// How many gangs of a schedule's only kernel one multiprocessor holds at once, if it has run.
    pub fn resident_gangs(&self, schedule: &Schedule) -> Option<u32> {
        let (limits, (place, threads)) = (self.limits?, places(schedule).next()?);
        let registers = *self.seen.get(&place).filter(|_| schedule.parts.len() == 1)?;
        let share = limits.occupancy(&launch(threads, registers)).share;
        Some((share * f64::from(limits.threads) / f64::from(threads)).round() as u32)
    }

    /// A placement that has not run is judged by its part's others, or by the region as written.
    pub fn allow(&self, schedule: &Schedule, in_whole_run: bool) -> bool {
        let Some(limits) = self.limits else { return true };
        places(schedule).all(|(place, threads)| {
            let guess = || {
                let part = self.seen.iter().filter(|(own, _)| (own.0, own.1) == (place.0, place.1));
                let registers =
                    part.map(|(_, registers)| *registers).min().unwrap_or(self.original);
                registers + if in_whole_run { WHOLE_RUN_MARGIN } else { 0 }
            };
            let registers = self.seen.get(&place).copied().unwrap_or_else(guess);
            limits.occupancy(&launch(threads, registers)).share > 0.0
                && self.refused.get(&place).is_none_or(|refused| threads < *refused)
        })
    }
}
