//! What rewriting a kernel's statements is expected to gain.

use acctune_loops::{Placement, Step};

/// The gang that suits threads with a tile of iterations best: a few warps, which share their loads in the cache.
const BEST_HEAVY_THREADS: f64 = 128.0;

/// How many iterations each thread runs side by side.
pub(super) fn tile(placement: &Placement) -> u32 {
    let jammed = |step: &Step| match step {
        Step::Jam { sizes, .. } => sizes.iter().product(),
        _ => 1,
    };
    placement.steps.iter().map(jammed).product()
}

/// The logarithm of the slowdown that the placement's rewrites add; below 0 for a gain.
pub(super) fn slowdown(placement: &Placement, threads: f64) -> f64 {
    let of_step = |step: &Step| match step {
        Step::Jam { sizes, .. } => match sizes[..] {
            // A product's loads fall from two for each iteration to one for each row and column.
            [rows, columns] => {
                let saved = f64::from(2 * rows * columns) / f64::from(rows + columns);
                0.1 * (threads / BEST_HEAVY_THREADS).log2().abs() - 0.6 * saved.ln()
            }
            // Half the loads remain, and there are fewer threads to hide them.
            _ => 0.05,
        },
        Step::Atomics { .. } => -1.5,
        Step::KeepElement { .. } => -0.2,
        Step::LoadFirst { .. } => -0.03,
        // Loops within loops cost GCC more registers than one collapsed loop does.
        Step::Tiles { .. } => 0.35,
        // The assembler unrolls most long loops by itself.
        Step::Unroll { factor: Some(_) } => 0.1,
        Step::OverlapTest { .. } => 0.03,
        _ => 0.0,
    };
    placement.steps.iter().map(of_step).sum()
}
