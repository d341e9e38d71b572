//! What limits a kernel, how far it is from that limit, and what tuning would try.

use super::causes::Directives;
use super::figures::{COALESCED_SECTORS, describe_stall, longest, threads};
use super::{counted, format_decimal};
use crate::model::{Kernel, Limiter, Report, Variant};
use crate::{ceiling, format_bytes, format_count, format_percent, format_speedup, format_time};

/// Beyond this share of a ceiling, little is left to gain.
const NEAR_CEILING: f64 = 0.6;
/// No launch costs less than this, under any runtime.
const CHEAPEST_LAUNCH_NS: u64 = 5_000;
const THREADS_PER_MULTIPROCESSOR: u64 = 2048;
/// What one gang's atomic update of a reduction costs at the least, when all gangs contend.
const UPDATE_NS: u64 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// In two or three words, such as `memory bandwidth`.
    pub limit: &'static str,
    /// The figures that show it.
    pub evidence: String,
    /// How far the kernel is from what the device can do. Empty without counters.
    pub distance: String,
    pub remedy: &'static str,
}

/// Of the region as written. `None` on the host, and for a kernel that was not timed.
pub fn diagnose(report: &Report, kernel: &Kernel) -> Option<Diagnosis> {
    let own = diagnose_variant(report, kernel, &kernel.baseline)?;
    let (limit, evidence, remedy) = match around(report, kernel) {
        Some(outside) => outside,
        None => return Some(own),
    };
    Some(Diagnosis { limit, evidence, remedy, ..own })
}

/// What the region pays outside its kernels, where that is more than they take.
fn around(report: &Report, kernel: &Kernel) -> Option<(&'static str, String, &'static str)> {
    let directives =
        report.program.iter().flat_map(|it| &it.breakdown).flat_map(|it| &it.directives);
    let mut own = directives.filter(|it| it.line == kernel.line && it.file == kernel.file);
    let launching = own.next().map(|it| it.times).map(|it| {
        [it.launch_ns, it.allocation_ns, it.wait_ns, it.runtime_ns]
            .into_iter()
            .fold(0, u64::saturating_add)
    });
    let launches = kernel.launches.max(kernel.entries).max(1);
    let copies = kernel.transfers;
    let bytes = copies.to_device_bytes.saturating_add(copies.to_host_bytes);
    // The arguments of each launch are a small copy too.
    if copies.time_ns > kernel.total_ns && bytes / launches > 16_384 {
        let times = format_speedup(copies.time_ns, kernel.total_ns);
        let evidence = format!(
            "it copies {} on each entry, which takes {times} as long as its kernels",
            format_bytes(bytes / kernel.entries.max(1))
        );
        return Some(("copies", evidence, "keeping its arrays on the device"));
    }
    let (each, work) =
        (launching.map_or(CHEAPEST_LAUNCH_NS, |it| it / launches), kernel.total_ns / launches);
    let cost = if launching.is_some() {
        format_time(each)
    } else {
        format!("at least {}", format_time(each))
    };
    (each > work && launches >= 10).then(|| {
        let evidence = format!(
            "each of its {} launches costs {cost}, for {} of work",
            format_count(launches),
            format_time(work)
        );
        ("launches", evidence, "fusing it with its neighbours, and cheaper launches")
    })
}

/// Of the kernel itself, under one variant.
pub fn diagnose_variant(report: &Report, kernel: &Kernel, variant: &Variant) -> Option<Diagnosis> {
    let (launch, time_ns) = longest(variant).zip(variant.time_ns).filter(|_| !report.is_host())?;
    let (device, directives) = (&report.run.device, Directives::of(kernel, variant));
    let (shares, counters) = (ceiling(variant, device), variant.counters.as_deref());
    let nearest = shares.bandwidth.into_iter().chain(shares.arithmetic).reduce(f64::max);
    let distance = shares.describe().zip(nearest).map_or(String::new(), |(share, nearest)| {
        let least = format_time((time_ns as f64 * nearest) as u64);
        match nearest {
            0.01..0.95 => format!(
                "it uses {share}, at which it would take {least}, not {}",
                format_time(time_ns)
            ),
            _ => format!("it uses {share}"),
        }
    });
    let multiprocessors = u64::from(device.multiprocessors.unwrap_or(0));
    let sectors = counters.and_then(|it| {
        it.load_sectors_per_request.into_iter().chain(it.store_sectors_per_request).reduce(f64::max)
    });
    let lanes = counters.and_then(|it| it.active_threads_per_warp);
    let achieved = counters.and_then(|it| it.achieved_occupancy);
    let stall = counters.and_then(|it| it.stalls.iter().max_by(|a, b| a.1.total_cmp(b.1)));
    let gangs = counted(launch.gangs, "gang", "gangs");
    let more_threads = "collapsing, splitting or interchanging loops, to give more threads work";
    let (limit, evidence, remedy) = if launch.gangs == 1
        && launch.workers <= 1
        && directives.have("kernels")
    {
        (
            "one thread",
            "the compiler did not parallelise this `kernels` region".into(),
            "turning it into `parallel`",
        )
    } else if shares.bandwidth.is_some_and(|share| share >= NEAR_CEILING) {
        ("memory bandwidth", String::new(), "fusing it with its neighbours, so that less is read")
    } else if shares.arithmetic.is_some_and(|share| share >= NEAR_CEILING) {
        ("arithmetic", String::new(), "other sizes and toolchains, for a small gain")
    } else if directives.have("atomic") {
        (
            "atomic updates",
            format!("{} threads contend for them", format_count(threads(launch))),
            "a reduction in their place",
        )
    } else if directives.reduce_across_gangs()
        && launch.gangs > 8 * multiprocessors.max(128)
        && time_ns > launch.gangs.saturating_mul(UPDATE_NS)
    {
        (
            "its reduction",
            format!("{gangs} each add their share to one variable"),
            "fewer, larger gangs",
        )
    } else if launch.gangs < multiprocessors {
        ("too few gangs", format!("{gangs} for {multiprocessors} multiprocessors"), more_threads)
    } else if let Some(sectors) = sectors.filter(|&sectors| sectors > 1.5 * COALESCED_SECTORS) {
        let evidence = format!(
            "a warp's request touches {} sectors, where adjacent doubles need 8",
            format_decimal(sectors)
        );
        ("scattered accesses", evidence, "moving `vector` to the loop that runs along memory")
    } else if let Some(lanes) = lanes.filter(|&lanes| lanes < 16.0) {
        (
            "idle lanes",
            format!("{} of a warp's 32 are at work", format_decimal(lanes)),
            "giving `vector` a longer loop",
        )
    } else if let Some(share) = achieved.filter(|&share| share < launch.occupancy / 2.0) {
        let evidence = format!(
            "occupancy is {} of a possible {}",
            format_percent(share),
            format_percent(launch.occupancy)
        );
        ("too few threads", evidence, more_threads)
    } else if launch.limited_by == Limiter::Registers && launch.occupancy < 0.4 {
        let evidence = format!(
            "{} a thread allow {} occupancy",
            launch.registers,
            format_percent(launch.occupancy)
        );
        ("registers", evidence, "splitting the nest, and capping registers")
    } else if launch.limited_by == Limiter::GangSize && launch.occupancy <= 0.5 {
        let evidence = format!(
            "gangs of {} threads allow {} occupancy",
            threads(launch) / launch.gangs.max(1),
            format_percent(launch.occupancy)
        );
        ("small gangs", evidence, "more workers or longer vectors")
    } else if threads(launch) < multiprocessors * THREADS_PER_MULTIPROCESSOR / 4 {
        let evidence = format!(
            "it has {}, and the device holds {}",
            format_count(threads(launch)),
            format_count(multiprocessors * THREADS_PER_MULTIPROCESSOR)
        );
        ("too few threads", evidence, more_threads)
    } else if let Some((name, _)) = stall {
        (
            "latency",
            format!("its warps mostly wait for {}", describe_stall(name)),
            "unrolling, tiles in registers and other sizes",
        )
    } else {
        (
            "something that needs counters to see",
            "its launch fills the device".into(),
            "other placements and sizes",
        )
    };
    Some(Diagnosis { limit, evidence, distance, remedy })
}

impl Diagnosis {
    /// As (label, text).
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let colon = if self.evidence.is_empty() { "" } else { ": " };
        let all = [
            ("Limit", format!("{}{colon}{}", self.limit, self.evidence)),
            ("Ceiling", self.distance.clone()),
            ("Would try", self.remedy.to_owned()),
        ];
        all.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}

/// The kernels that take at least a twentieth of the span or of kernel time, and always the first.
pub(crate) fn hot_kernels(report: &Report) -> Vec<(&Kernel, Diagnosis)> {
    const MOST: usize = 8;
    let span = report.program.as_ref().map_or(0, |program| program.span_ns);
    let is_hot = |(rank, kernel): &(usize, &Kernel)| {
        *rank == 0
            || report.share(kernel).is_some_and(|share| share >= 0.05)
            || span > 0 && kernel.span_ns >= span / 20
    };
    let hot = report.kernels.iter().enumerate().filter(is_hot);
    hot.filter_map(|(_, kernel)| Some((kernel, diagnose(report, kernel)?))).take(MOST).collect()
}
