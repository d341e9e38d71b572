//! Sums up a run's launches and copies in memory that does not grow with their number.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use acctune_wire::{Band, Copies, KernelTrace, Launch, Trace, Transfer};
use hdrhistogram::Histogram;

/// Between this many raw times and half as many are kept for a kernel.
const SAMPLES: usize = 128;
/// Enough to pass over the first entries, whose data is often still trivial.
const FIRST_PER_BAND: usize = 4;
const BANDS_PER_DOUBLING: f64 = 4.0;
/// Smaller copies are arguments and scalars, which no data region removes.
pub const LARGE_COPY_BYTES: u64 = 16 * 1024;

#[derive(Default)]
pub struct Summary {
    kernels: Vec<Kernel>,
    by_symbol: HashMap<String, usize>,
    copies: Copies,
    /// Copies to the device since the last launch.
    uploads: Copies,
    /// The last kernel, and whether that launch already had a large copy.
    last: Option<(usize, bool)>,
    /// From the earliest start of a kernel to the latest end.
    span: Option<Range<u64>>,
}

struct Kernel {
    trace: KernelTrace,
    times: Histogram<u64>,
    bands: BTreeMap<u32, Band>,
    sample_step: u64,
}

impl Summary {
    pub fn add_launch(&mut self, start: u64, launch: Launch) {
        let index = self.by_symbol.get(&launch.symbol).copied().unwrap_or_else(|| {
            self.by_symbol.insert(launch.symbol.clone(), self.kernels.len());
            self.kernels.push(Kernel::new());
            self.kernels.len() - 1
        });
        let uploads = std::mem::take(&mut self.uploads);
        let large = uploads.to_device_bytes >= LARGE_COPY_BYTES;
        let before = self.span.take().unwrap_or(start..start);
        let span = before.start.min(start)..before.end.max(start + launch.time_ns);
        let kernel = &mut self.kernels[index];
        kernel.trace.span_ns += (span.end - span.start) - (before.end - before.start);
        self.span = Some(span);
        kernel.trace.copies += uploads;
        kernel.trace.launches_with_copies += u64::from(large);
        kernel.add(launch);
        self.last = Some((index, large));
    }

    pub fn add_copy(&mut self, copy: Transfer) {
        let copy = copies(copy);
        self.copies += copy;
        if copy.to_device_bytes > 0 {
            self.uploads += copy;
        } else if let Some((index, had_large)) = &mut self.last {
            let trace = &mut self.kernels[*index].trace;
            trace.copies += copy;
            if copy.to_host_bytes >= LARGE_COPY_BYTES && !std::mem::replace(had_large, true) {
                trace.launches_with_copies += 1;
            }
        }
    }

    pub fn trace(&self) -> Trace {
        let kernels = self.kernels.iter().map(Kernel::trace).collect();
        Trace { kernels, copies: self.copies, ..Trace::default() }
    }
}

pub fn copies(Transfer { time_ns, bytes, to_device }: Transfer) -> Copies {
    let (to_device_bytes, to_host_bytes) = if to_device { (bytes, 0) } else { (0, bytes) };
    Copies { count: 1, to_device_bytes, to_host_bytes, time_ns }
}

impl Kernel {
    fn new() -> Self {
        let times = Histogram::new(2).expect("two significant figures are within the limit");
        Self { trace: KernelTrace::default(), times, bands: BTreeMap::new(), sample_step: 1 }
    }

    fn add(&mut self, launch: Launch) {
        let (time, index) = (launch.time_ns, self.trace.count);
        // The histogram resizes itself, and fails only on times of centuries.
        let _ = self.times.record(time);
        let band =
            self.bands.entry(((time as f64).log2() * BANDS_PER_DOUBLING) as u32).or_default();
        band.count += 1;
        band.total_ns += time;
        if band.first.len() < FIRST_PER_BAND {
            band.first.push(index);
        }
        let samples = &mut self.trace.samples_ns;
        if samples.len() == SAMPLES {
            *samples = samples.iter().copied().step_by(2).collect();
            self.sample_step *= 2;
        }
        if index.is_multiple_of(self.sample_step) {
            samples.push(time);
        }
        self.trace.count += 1;
        self.trace.total_ns += time;
        if time > self.trace.launch.time_ns {
            self.trace.launch = launch;
        }
    }

    fn trace(&self) -> KernelTrace {
        let bins = self.times.iter_recorded();
        KernelTrace {
            histogram: bins
                .map(|bin| {
                    (self.times.median_equivalent(bin.value_iterated_to()), bin.count_at_value())
                })
                .collect(),
            bands: self.bands.values().cloned().collect(),
            ..self.trace.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(symbol: &str, time_ns: u64) -> Launch {
        Launch { symbol: symbol.into(), time_ns, ..Launch::default() }
    }

    #[test]
    fn many_launches_keep_exact_totals_and_few_samples_from_the_whole_run() {
        let mut summary = Summary::default();
        (0..100_000).for_each(|index| summary.add_launch(0, launch("k", 1000 + index)));
        let kernel = &summary.trace().kernels[0];
        assert_eq!((kernel.count, kernel.total_ns), (100_000, 5_099_950_000));
        assert_eq!(kernel.histogram.iter().map(|bin| bin.1).sum::<u64>(), 100_000);
        assert!((SAMPLES / 2..=SAMPLES).contains(&kernel.samples_ns.len()));
        assert!(*kernel.samples_ns.last().unwrap() > 99_000);
    }

    #[test]
    fn the_shares_add_up_to_the_span_also_when_kernels_overlap_or_come_late() {
        let mut summary = Summary::default();
        let launches =
            [(100, "a", 10), (150, "b", 30), (160, "a", 5), (170, "a", 20), (90, "c", 4)];
        for (start, symbol, time_ns) in launches {
            summary.add_launch(start, launch(symbol, time_ns));
        }
        let trace = summary.trace();
        let shares: Vec<u64> = trace.kernels.iter().map(|kernel| kernel.span_ns).collect();
        assert_eq!((shares, trace.span_ns()), (vec![20, 70, 10], 100));
    }

    #[test]
    fn uploads_go_to_the_next_kernel_and_downloads_to_the_last() {
        let mut summary = Summary::default();
        let copy = |to_device, bytes| Transfer { time_ns: 5, bytes, to_device };
        summary.add_launch(0, launch("a", 9));
        summary.add_copy(copy(false, 8));
        summary.add_copy(copy(true, 1 << 20));
        summary.add_launch(20, launch("b", 9));
        summary.add_copy(copy(false, 1 << 20));
        let kernels = summary.trace().kernels;
        assert_eq!((kernels[0].copies.to_host_bytes, kernels[0].launches_with_copies), (8, 0));
        assert_eq!((kernels[1].copies.count, kernels[1].launches_with_copies), (2, 1));
    }
}
