//! How large a gang is likely to get its registers, judged from the source alone.
//!
//! A gang has 65,536 registers and a thread at most 255, so only gangs of up to 256 threads always
//! launch. docs/search.md says how well the limits below hold.

use acctune_loops::{Placement, ThreadWork};

use super::rewrites::tile;

/// Threads with a tile of this many iterations need so many registers that a gang must be small.
const HEAVY_TILE: u32 = 8;

/// An array with run-time bounds takes about ten registers, so more than these may pass 128.
const MANY_ARRAYS: usize = 12;

/// With no more than these a thread stays within 64 registers, or within 80 if it runs a loop,
/// which the assembler unrolls.
const FEW_ARRAYS: usize = 3;
const FEW_ACCESSES: usize = 6;

/// The largest gang to offer. Only the heaviest tiles are limited unless registers are `spared`.
pub(super) fn most_threads(placement: &Placement, spared: bool) -> u32 {
    let ThreadWork { arrays, accesses, loops, calls } = placement.work;
    let is_light = arrays <= FEW_ARRAYS && accesses <= FEW_ACCESSES && !calls;
    if tile(placement) >= HEAVY_TILE || spared && arrays > MANY_ARRAYS {
        256
    } else if !spared || is_light && !loops {
        u32::MAX
    } else if is_light {
        768
    } else {
        512
    }
}
