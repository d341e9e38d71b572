//! How close a variant comes to what the device can do.

use serde::Serialize;

use crate::format_percent;
use crate::model::{Device, Variant};

/// Shares of the device's measured ceilings. One can pass 1 a little, since the ceilings are
/// measurements too, and DRAM writes include lines that earlier kernels left in the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Ceiling {
    /// DRAM bytes read and written.
    pub bandwidth: Option<f64>,
    /// Of single and double precision, the one nearer its ceiling.
    pub arithmetic: Option<f64>,
}

/// A share is `None` without the variant's counters and time, or the device's ceiling.
pub fn ceiling(variant: &Variant, device: &Device) -> Ceiling {
    let (Some(counters), Some(time_ns @ 1..)) = (&variant.counters, variant.time_ns) else {
        return Ceiling::default();
    };
    let share = |amount: Option<f64>, peak: Option<f64>| {
        Some(amount? / (time_ns as f64 * 1e-9) / peak.filter(|&peak| peak > 0.0)?)
    };
    let written = counters.dram_write_bytes.unwrap_or(0.0);
    let precisions = [
        share(counters.flops_f32, device.peak_flops_f32),
        share(counters.flops_f64, device.peak_flops_f64),
    ];
    Ceiling {
        bandwidth: share(
            counters.dram_read_bytes.map(|read| read + written),
            device.peak_bytes_per_second,
        ),
        arithmetic: precisions.into_iter().flatten().reduce(f64::max),
    }
}

impl Ceiling {
    /// Such as `81% of the measured memory bandwidth`: the nearer of the two ceilings.
    pub fn describe(self) -> Option<String> {
        let (share, name) = match (self.bandwidth, self.arithmetic) {
            (Some(bandwidth), _) if self.bandwidth >= self.arithmetic => {
                (bandwidth, "memory bandwidth")
            }
            (_, arithmetic) => (arithmetic?, "arithmetic rate"),
        };
        let share = if share > 1.0 { "all".to_owned() } else { format_percent(share) };
        Some(format!("{share} of the measured {name}"))
    }
}
