//! The measured figures that differ between a baseline and a faster variant, each as a phrase.

use acctune_steps::{LoopName, Step, describe_loops};

use super::{counted, format_decimal};
use crate::model::{Counters, Device, Launch, Limiter, Variant};
use crate::{ceiling, format_bytes, format_count, format_percent};

/// A figure must change by this factor to be given as a reason.
const MARKED: f64 = 1.25;

/// What a full warp needs to read adjacent doubles that do not start on a sector.
pub const COALESCED_SECTORS: f64 = 9.0;

/// With fewer of a warp's 32 lanes at work, few sectors do not show that lanes are adjacent.
const NEARLY_ALL_LANES: f64 = 24.0;

/// Traffic or arithmetic that took less of the baseline's time cannot account for a gain.
const TELLING_SHARE: f64 = 0.1;

/// Occupancy that stays below this share of its limit is not held back by that limit.
const NEAR_LIMIT: f64 = 0.5;

/// What one multiprocessor of a data-centre GPU can hold.
const THREADS_PER_MULTIPROCESSOR: u64 = 2048;

pub struct Pair<'a> {
    pub old: &'a Variant,
    pub new: &'a Variant,
    pub device: &'a Device,
}

impl Pair<'_> {
    pub fn both<T>(&self, read: impl Fn(&Variant) -> Option<T>) -> Option<(T, T)> {
        read(self.old).zip(read(self.new))
    }

    fn counter(&self, read: fn(&Counters) -> Option<f64>) -> Option<(f64, f64)> {
        self.both(|variant| read(variant.counters.as_ref()?))
    }

    /// More threads help only a launch that left the device part empty.
    pub fn threads(&self) -> Option<String> {
        let (old, new) = (longest(self.old)?, longest(self.new)?);
        let multiprocessors = self.device.multiprocessors.map(u64::from);
        let room = multiprocessors? * THREADS_PER_MULTIPROCESSOR;
        let (before, after) = (threads(old), threads(new));
        let idle = multiprocessors.filter(|&count| old.gangs < count && new.gangs / 2 >= old.gangs);
        if let Some(count) = idle {
            return Some(format!(
                "the baseline's {} left {} of {count} multiprocessors idle; now there are {}",
                counted(old.gangs, "gang", "gangs"),
                count - old.gangs,
                format_count(new.gangs),
            ));
        }
        (before <= room / 2 && after / 2 >= before).then(|| {
            let (before, after) = (format_count(before), format_count(after));
            format!("the launch grew from {before} to {after} threads")
        })
    }

    fn sectors(&self, accesses: &str, read: fn(&Counters) -> Option<f64>) -> Option<String> {
        let (old, new) = self.counter(read).filter(fell)?;
        // A warp that runs fewer lanes needs fewer sectors, and is no better for it.
        let lanes = self.counter(|counters| counters.active_threads_per_warp);
        if lanes.is_some_and(|(before, after)| !fell(&(old / before, new / after))) {
            return None;
        }
        let adjacent =
            new <= COALESCED_SECTORS && lanes.is_some_and(|(_, after)| after >= NEARLY_ALL_LANES);
        let cause = self.vector_change(adjacent).unwrap_or_default();
        let (old, new) = (format_decimal(old), format_decimal(new));
        Some(format!("{accesses} went from {old} to {new} sectors a request{cause}"))
    }

    /// A clause on where `vector` went. It is given as the cause only where it is known to have
    /// moved, or the counters show that lanes have become `adjacent` in memory.
    fn vector_change(&self, adjacent: bool) -> Option<String> {
        let (old, new) = (vector_loops(self.old), vector_loops(self.new));
        // Lanes run along the last of several collapsed loops.
        let innermost = |loops: &[Vec<LoopName>]| -> Vec<LoopName> {
            loops.iter().filter_map(|names| names.last().cloned()).collect()
        };
        let words = |loops: &[Vec<LoopName>]| {
            loops.iter().map(|name| describe_loops(name)).collect::<Vec<_>>().join(" and ")
        };
        if new.is_empty() || innermost(&old) == innermost(&new) {
            return None;
        }
        let effect = if adjacent { ", where adjacent lanes touch adjacent memory" } else { "" };
        let (from, to) = (words(&old), words(&new));
        Some(match (old.is_empty(), adjacent) {
            (false, _) => format!(", because vector moved from {from} to {to}{effect}"),
            (true, true) => format!(", because vector is on {to}{effect}"),
            (true, false) => format!(", with vector on {to}"),
        })
    }

    pub fn coalescing(&self) -> Option<String> {
        let loads = self.sectors("loads", |counters| counters.load_sectors_per_request);
        loads.or_else(|| self.sectors("stores", |counters| counters.store_sectors_per_request))
    }

    /// What was loaded and stored, nearest to the threads first.
    pub fn cache_traffic(&self) -> Option<String> {
        let dram = || self.traffic("DRAM reads", |counters| counters.dram_read_bytes);
        self.traffic("L2 traffic", |counters| counters.l2_bytes).or_else(dram)
    }

    pub fn achieved(&self) -> Option<String> {
        let (old, new) = self.counter(|counters| counters.achieved_occupancy).filter(rose)?;
        Some(format!(
            "achieved occupancy went from {} to {}",
            format_percent(old),
            format_percent(new)
        ))
    }

    /// It is always known, unlike the counters.
    pub fn shape(&self) -> Option<String> {
        let (old, new) = (longest(self.old)?, longest(self.new)?);
        let shape = |launch: &Launch| {
            format!("{} of {} threads", counted(launch.gangs, "gang", "gangs"), gang_size(launch))
        };
        (shape(old) != shape(new))
            .then(|| format!("the launch went from {} to {}", shape(old), shape(new)))
    }

    pub fn lanes(&self) -> Option<String> {
        let (old, new) = self.counter(|counters| counters.active_threads_per_warp).filter(rose)?;
        let (old, new) = (format_decimal(old), format_decimal(new));
        Some(format!("busy lanes went from {old} to {new} of a warp's 32"))
    }

    pub fn local_memory(&self) -> Option<String> {
        let bytes = self.both(|variant| variant.local_bytes().map(f64::from));
        let (old, new) = bytes.filter(fell)?;
        if self.counter(|counters| counters.local_sectors).is_some_and(|traffic| !fell(&traffic)) {
            return None;
        }
        let (old, new) = (format_bytes(old as u64), format_bytes(new as u64));
        Some(format!("local memory went from {old} to {new} a thread"))
    }

    /// What was achieved overrules what was possible.
    pub fn occupancy(&self) -> Option<String> {
        match self.counter(|counters| counters.achieved_occupancy) {
            Some(achieved) => rose(&achieved).then(|| self.occupancy_rise("achieved", achieved)),
            None => self.theoretical_occupancy(),
        }
    }

    pub fn theoretical_occupancy(&self) -> Option<String> {
        let shares = self.both(|variant| variant.occupancy).filter(rose)?;
        Some(self.occupancy_rise("theoretical", shares))
    }

    fn occupancy_rise(&self, kind: &str, (old, new): (f64, f64)) -> String {
        let cause = match self.old.occupancy {
            Some(limit) if old < limit * NEAR_LIMIT => Some(format!(
                "; the baseline kept too few threads at work to reach its limit of {}",
                format_percent(limit)
            )),
            _ => self.lifted_limit().map(|cause| format!(", because {cause}")),
        };
        let (old, new) = (format_percent(old), format_percent(new));
        format!("{kind} occupancy went from {old} to {new}{}", cause.unwrap_or_default())
    }

    /// How the limit on the baseline's theoretical occupancy was eased.
    fn lifted_limit(&self) -> Option<String> {
        let (old, new) = (longest(self.old)?, longest(self.new)?);
        if !rose(&(old.occupancy, new.occupancy)) {
            return None;
        }
        // A few registers fewer do not account for a large rise.
        let eased = f64::from(old.registers) / f64::from(new.registers.max(1));
        match old.limited_by {
            Limiter::Registers if eased >= (new.occupancy / old.occupancy).sqrt() => {
                Some(format!("registers fell from {} to {}", old.registers, new.registers))
            }
            Limiter::SharedMemory if new.shared_bytes < old.shared_bytes => Some(format!(
                "shared memory fell from {} to {} a gang",
                format_bytes(old.shared_bytes.into()),
                format_bytes(new.shared_bytes.into())
            )),
            Limiter::GangSize | Limiter::Registers if gang_size(new) != gang_size(old) => {
                Some(format!("a gang has {} threads, not {}", gang_size(new), gang_size(old)))
            }
            _ => None,
        }
    }

    fn traffic(&self, name: &str, read: fn(&Counters) -> Option<f64>) -> Option<String> {
        let (old, new) = self.counter(read).filter(fell)?;
        let seconds = self.old.time_ns? as f64 * 1e-9;
        if self
            .device
            .peak_bytes_per_second
            .is_some_and(|peak| old / peak < seconds * TELLING_SHARE)
        {
            return None;
        }
        let (old, new) = (format_bytes(old as u64), format_bytes(new as u64));
        Some(format!("{name} went from {old} to {new}"))
    }

    pub fn arithmetic(&self) -> Option<String> {
        let total = |c: &Counters| [c.flops_f32, c.flops_f64].into_iter().sum::<Option<f64>>();
        let (old, new) = self.counter(total).filter(fell)?;
        ceiling(self.old, self.device).arithmetic.filter(|&share| share > TELLING_SHARE)?;
        Some(format!("it does {} fewer floating-point operations", format_percent(1.0 - new / old)))
    }

    pub fn launch_count(&self) -> Option<String> {
        let (old, new) = (self.old.launches.len() as u64, self.new.launches.len() as u64);
        let launches = counted(new, "kernel", "kernels");
        (0 < new && new < old).then(|| format!("it launches {launches}, not {old}"))
    }

    /// The baseline's main stall.
    pub fn stall(&self) -> Option<String> {
        let (old, new) = (&self.old.counters.as_ref()?.stalls, &self.new.counters.as_ref()?.stalls);
        let (name, &before) = old.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        let after = *new.get(name)?;
        fell(&(before, after)).then(|| {
            let (before, after) = (format_decimal(before), format_decimal(after));
            let cause = describe_stall(name);
            format!("warps stalled on {cause} went from {before} to {after} an instruction")
        })
    }
}

/// Plain words for one of CUPTI's stall reasons.
pub fn describe_stall(name: &str) -> String {
    match name {
        "long_scoreboard" => "memory latency".to_owned(),
        "short_scoreboard" => "shared memory or special functions".to_owned(),
        "barrier" => "barriers".to_owned(),
        "lg_throttle" => "a full load and store queue".to_owned(),
        "math_pipe_throttle" => "busy arithmetic units".to_owned(),
        "wait" => "dependent instructions".to_owned(),
        other => other.replace('_', " "),
    }
}

fn fell(&(old, new): &(f64, f64)) -> bool {
    new * MARKED <= old && new < old
}

fn rose(&(old, new): &(f64, f64)) -> bool {
    fell(&(new, old))
}

pub fn longest(variant: &Variant) -> Option<&Launch> {
    variant.launches.iter().max_by_key(|launch| launch.time_ns)
}

fn gang_size(launch: &Launch) -> u64 {
    u64::from(launch.workers.max(1)) * u64::from(launch.vector_length.max(1))
}

pub fn threads(launch: &Launch) -> u64 {
    launch.gangs.saturating_mul(gang_size(launch))
}

/// Each set of collapsed loops that carries `vector`.
fn vector_loops(variant: &Variant) -> Vec<Vec<LoopName>> {
    let mut found = Vec::new();
    for partition in variant.typed_steps().parts.iter().flatten().filter_map(Step::partition) {
        if partition.vector && !found.contains(&partition.loops) {
            found.push(partition.loops.clone());
        }
    }
    found
}
