//! From the launches that the agent saw to the times of a region.

use acctune_profiler::{Gpu, Limit};
use acctune_results::{Cost, Limiter, Outcome, Transfers, Variant, median};
use acctune_wire::{Band, Copies, KernelTrace, Launch};

use crate::measurement::Measurement;

/// Launches whose times differ by less than this factor are taken to be of one problem size.
const SAME_SIZE: f64 = 1.6;
/// Sizes with a smaller share of a region's time are not worth a stop of their own.
const LEAST_SHARE: f64 = 0.05;
const MOST_SIZES: usize = 3;
/// The first entries often work on trivial data, and with cold caches.
const PREFERRED_ENTRY: usize = 2;

/// The kernels of one region in one run.
#[derive(Clone, Debug, Default)]
pub struct RegionTrace {
    pub kernels: Vec<KernelTrace>,
}

/// A region's entries at one problem size.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Size {
    /// Where to replay it: the first, or a later one should a check not be able to fail there.
    pub entries: Vec<u64>,
    pub count: u64,
    pub time_ns: u64,
}

impl RegionTrace {
    pub fn total_ns(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.total_ns).sum()
    }

    /// Its share of the device span.
    pub fn span_ns(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.span_ns).sum()
    }

    pub fn launches(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.count).sum()
    }

    pub fn cost(&self) -> Cost {
        let copies = self.copies();
        Cost {
            span_ns: self.span_ns(),
            kernel_ns: self.total_ns(),
            launches: self.launches(),
            copied_bytes: copies.to_device_bytes + copies.to_host_bytes,
        }
    }

    pub fn hottest(&self) -> Option<&KernelTrace> {
        self.kernels.iter().max_by_key(|kernel| kernel.total_ns)
    }

    /// Kernels that run equally often are the steps of each entry. Others are alternatives, such
    /// as the instances of a template, and the hottest stands for all.
    pub fn steps(&self) -> impl Iterator<Item = &KernelTrace> {
        let entries = self.hottest().map(|kernel| kernel.count);
        self.kernels.iter().filter(move |kernel| Some(kernel.count) == entries)
    }

    pub fn symbols(&self) -> Vec<String> {
        self.kernels.iter().map(|kernel| kernel.launch.symbol.clone()).collect()
    }

    pub fn copies(&self) -> Copies {
        let mut copies = Copies::default();
        self.kernels.iter().for_each(|kernel| copies += kernel.copies);
        copies
    }

    /// One sample for each of the entries whose times were kept.
    pub fn measurement(&self, outcome: Outcome) -> Measurement {
        let sample = |index: usize| -> Option<Vec<Launch>> {
            let launch = |step: &KernelTrace| {
                Some(Launch { time_ns: *step.samples_ns.get(index)?, ..step.launch.clone() })
            };
            self.steps()
                .map(launch)
                .collect::<Option<Vec<_>>>()
                .filter(|launches| !launches.is_empty())
        };
        Measurement {
            outcome,
            samples: (0..).map_while(sample).collect(),
            ..Measurement::default()
        }
    }

    pub fn histogram(&self) -> Vec<(u64, u64)> {
        match self.steps().collect::<Vec<_>>()[..] {
            [only] => only.histogram.clone(),
            _ => acctune_results::histogram(&self.measurement(Outcome::Identical).times_ns()),
        }
    }

    /// The problem sizes that matter, costliest first.
    pub fn sizes(&self) -> Vec<Size> {
        let Some(kernel) = self.hottest() else { return Vec::new() };
        let mean = |band: &Band| band.total_ns as f64 / band.count as f64;
        let total = |bands: &[Band]| bands.iter().map(|band| band.total_ns).sum::<u64>();
        let mut groups: Vec<&[Band]> =
            kernel.bands.chunk_by(|a, b| mean(b) < SAME_SIZE * mean(a)).collect();
        groups.sort_by_key(|bands| std::cmp::Reverse(total(bands)));
        let matters = |bands: &&[Band]| total(bands) as f64 >= LEAST_SHARE * kernel.total_ns as f64;
        let size = |bands: &[Band]| {
            let count: u64 = bands.iter().map(|band| band.count).sum();
            let mut entries: Vec<u64> =
                bands.iter().flat_map(|band| band.first.iter().copied()).collect();
            entries.sort_unstable();
            let mut entries = entries.split_off(PREFERRED_ENTRY.min(entries.len() - 1));
            entries.truncate(2);
            if count == kernel.count && entries.last().is_some_and(|&last| last + 1 < count) {
                entries.push(count - 1);
            }
            Size { entries, count, time_ns: total(bands) / count }
        };
        let (costliest, others) = groups.split_at(groups.len().min(1));
        costliest
            .iter()
            .copied()
            .chain(others.iter().copied().filter(matters))
            .take(MOST_SIZES)
            .map(size)
            .collect()
    }
}

pub fn transfers(copies: Copies) -> Transfers {
    let Copies { count, to_device_bytes, to_host_bytes, time_ns } = copies;
    Transfers { count, to_device_bytes, to_host_bytes, time_ns }
}

/// The measured side of a variant. On the host a "launch" is the whole program, and has no shape.
pub fn variant(measurement: &Measurement, gpu: Option<&Gpu>) -> Variant {
    let samples_ns = measurement.times_ns();
    let launch = |(index, launch): (usize, &Launch)| {
        let occupancy = gpu?.limits.occupancy(launch);
        let times =
            measurement.samples.iter().filter_map(|sample| Some(sample.get(index)?.time_ns));
        Some(acctune_results::Launch {
            time_ns: median(&times.collect::<Vec<_>>())?,
            gangs: launch.grid.iter().map(|&extent| u64::from(extent)).product(),
            workers: launch.block[1] * launch.block[2],
            vector_length: launch.block[0],
            registers: launch.registers,
            shared_bytes: launch.shared_bytes,
            local_bytes: launch.local_bytes,
            occupancy: occupancy.share,
            limited_by: match occupancy.limit {
                None => Limiter::Nothing,
                Some(Limit::Registers) => Limiter::Registers,
                Some(Limit::SharedMemory) => Limiter::SharedMemory,
                Some(Limit::BlockSize) => Limiter::GangSize,
            },
            spill_bytes: measurement.spill_bytes.get(&launch.symbol).copied(),
        })
    };
    let mut launches: Vec<_> =
        measurement.samples.iter().take(1).flatten().enumerate().filter_map(launch).collect();
    // A long search keeps a hundred thousand of these.
    launches.shrink_to_fit();
    Variant {
        outcome: measurement.outcome,
        time_ns: median(&samples_ns).filter(|_| measurement.outcome.is_correct()),
        registers: launches.iter().map(|launch| launch.registers).max(),
        occupancy: launches
            .iter()
            .max_by_key(|launch| launch.time_ns)
            .map(|launch| launch.occupancy),
        samples_ns: if measurement.outcome.is_correct() { samples_ns } else { Vec::new() },
        launches,
        difference: measurement.difference,
        detail: measurement.detail.clone(),
        ..Variant::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(bands: &[(u64, u64, &[u64])]) -> Vec<Size> {
        let band = |&(count, time_ns, first): &(u64, u64, &[u64])| Band {
            count,
            total_ns: count * time_ns,
            first: first.into(),
        };
        let bands: Vec<Band> = bands.iter().map(band).collect();
        let (count, total_ns) =
            (bands.iter().map(|it| it.count).sum(), bands.iter().map(|it| it.total_ns).sum());
        RegionTrace {
            kernels: vec![KernelTrace { count, total_ns, bands, ..KernelTrace::default() }],
        }
        .sizes()
    }

    #[test]
    fn a_kernel_of_one_size_is_replayed_after_its_first_entries() {
        let found = sizes(&[(9, 100, &[1, 2, 3, 4]), (1, 120, &[0])]);
        assert_eq!(found, [Size { entries: vec![2, 3, 9], count: 10, time_ns: 102 }]);
        assert_eq!(sizes(&[(1, 100, &[0])])[0].entries, [0]);
    }

    #[test]
    fn each_size_that_costs_time_gets_its_own_entry() {
        let found =
            sizes(&[(10, 1, &[2, 5, 8, 11]), (10, 300, &[1, 4, 7, 10]), (10, 1000, &[0, 3, 6, 9])]);
        assert_eq!(
            found.iter().map(|size| (size.entries[0], size.time_ns)).collect::<Vec<_>>(),
            [(6, 1000), (7, 300)]
        );
    }
}
