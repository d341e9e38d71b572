//! Hardware counters and the device's ceilings, from the agent into the report.

use acctune_counters::METRICS;
use acctune_results::{Counters, Device, Event, Severity};
use acctune_wire::{Ceilings, Reading};

use crate::Error;
use crate::record::Recorder;

/// Counting runs a kernel a dozen times, some of them slowly, so longer kernels get fewer.
pub const SLOWEST_NS: u64 = 200_000_000;

/// The launches of one entry to a region, taken together.
pub fn of_launches(readings: &[Reading]) -> Counters {
    let values = |reading: &Reading| {
        METRICS.iter().filter_map(|&metric| Some((metric, *reading.get(metric)?))).collect()
    };
    let reading =
        acctune_counters::Reading::of_launches(&readings.iter().map(values).collect::<Vec<_>>());
    Counters {
        achieved_occupancy: reading.achieved_occupancy,
        dram_read_bytes: reading.dram_read_bytes,
        dram_write_bytes: reading.dram_write_bytes,
        l2_bytes: reading.l2_bytes,
        l2_hit_rate: reading.l2_hit_rate,
        load_sectors_per_request: reading.load_sectors_per_request,
        store_sectors_per_request: reading.store_sectors_per_request,
        local_sectors: reading.local_sectors,
        active_threads_per_warp: reading.active_threads_per_warp,
        flops_f32: reading.flops_f32,
        flops_f64: reading.flops_f64,
        stalls: reading.stalls,
    }
}

pub fn record(
    recorder: &Recorder,
    kernel: usize,
    id: &str,
    counters: Counters,
) -> Result<(), Error> {
    let Some(mut variant) = recorder.read(|ledger| ledger.variant(kernel, id).cloned()) else {
        return Ok(());
    };
    variant.counters = Some(Box::new(counters));
    recorder.emit([Event::Measured { kernel, variant: Box::new(variant) }])
}

pub fn record_ceilings(recorder: &Recorder, ceilings: Option<Ceilings>) -> Result<(), Error> {
    let Some(ceilings) = ceilings else { return Ok(()) };
    recorder.emit([Event::Device(Device {
        peak_bytes_per_second: Some(ceilings.bytes_per_second),
        peak_flops_f32: Some(ceilings.flops_f32),
        peak_flops_f64: Some(ceilings.flops_f64),
        ..recorder.read(|ledger| ledger.report().run.device.clone())
    })])
}

pub fn unavailable(recorder: &Recorder, why: &str) -> Result<(), Error> {
    recorder.note(
        "no-counters",
        Severity::Warning,
        None,
        format!("went on without hardware counters: {why}"),
    )
}
