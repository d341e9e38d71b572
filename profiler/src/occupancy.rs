//! Theoretical occupancy: the share of a multiprocessor's warp slots that a kernel can fill.

use acctune_wire::Launch;
use serde::{Deserialize, Serialize};

const WARP: u32 = 32;
/// Since Volta, a warp's registers come in units of this many, from one of four register files.
const REGISTER_UNIT: u32 = 256;
const REGISTER_FILES: u32 = 4;
const SHARED_UNIT: u32 = 128;

/// What one multiprocessor holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub threads_per_block: u32,
    pub threads: u32,
    pub blocks: u32,
    pub registers: u32,
    pub shared_bytes: u32,
    /// What the driver adds to every block.
    pub reserved_shared_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Registers,
    SharedMemory,
    BlockSize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub share: f64,
    /// `None` at full occupancy.
    pub limit: Option<Limit>,
}

impl Limits {
    pub fn occupancy(&self, launch: &Launch) -> Occupancy {
        let warps = launch.block.iter().product::<u32>().div_ceil(WARP).max(1);
        let slots = self.threads / WARP;
        let warp_registers = (launch.registers.max(1) * WARP).next_multiple_of(REGISTER_UNIT);
        let warps_by_registers = self.registers / REGISTER_FILES / warp_registers * REGISTER_FILES;
        let shared =
            (launch.shared_bytes + self.reserved_shared_bytes).next_multiple_of(SHARED_UNIT);
        let mut fit = (self.blocks.min(slots / warps), Limit::BlockSize);
        for other in [
            (warps_by_registers / warps, Limit::Registers),
            (self.shared_bytes / shared.max(1), Limit::SharedMemory),
        ] {
            if other.0 < fit.0 {
                fit = other;
            }
        }
        let filled = fit.0 * warps;
        Occupancy {
            share: f64::from(filled) / f64::from(slots),
            limit: (filled < slots).then_some(fit.1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_h100(threads: u32, registers: u32, shared_bytes: u32) -> (f64, Option<Limit>) {
        let limits = Limits {
            threads_per_block: 1024,
            threads: 2048,
            blocks: 32,
            registers: 65_536,
            shared_bytes: 233_472,
            reserved_shared_bytes: 1024,
        };
        let launch =
            Launch { block: [threads, 1, 1], registers, shared_bytes, ..Launch::default() };
        let occupancy = limits.occupancy(&launch);
        (occupancy.share, occupancy.limit)
    }

    #[test]
    fn each_resource_can_be_the_limit() {
        assert_eq!(on_h100(128, 32, 0), (1.0, None));
        assert_eq!(on_h100(32, 24, 0), (0.5, Some(Limit::BlockSize)));
        assert_eq!(on_h100(96, 84, 0), (18.0 / 64.0, Some(Limit::Registers)));
        assert_eq!(on_h100(128, 32, 49_152), (0.25, Some(Limit::SharedMemory)));
    }
}
