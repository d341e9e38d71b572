//! Measures how fast the device can move bytes and multiply-add.

use std::ptr::null_mut;

use acctune_wire::Ceilings;

use crate::compare::Element;
use crate::cuda::{Cuda, Result};
use crate::tools;

/// Several times any L2 cache.
const COPY_BYTES: u64 = 512 << 20;
const ROUNDS: u64 = 2048;
/// Sixteen multiply-adds.
const FLOPS_PER_ROUND: u64 = 32;
const TRIES: usize = 3;

pub fn measure(cuda: Cuda) -> Result<Ceilings> {
    let buffer = cuda.allocate(2 * COPY_BYTES)?;
    let chains = |element| {
        let name = &tools::typed("chains", element);
        best_rate(cuda, || {
            let threads = tools::launch(cuda, name, u64::MAX, &[ROUNDS, buffer.start])?;
            Ok(threads * ROUNDS * FLOPS_PER_ROUND)
        })
    };
    Ok(Ceilings {
        bytes_per_second: best_rate(cuda, || {
            cuda.copy(buffer.start, buffer.start + COPY_BYTES, COPY_BYTES).map(|()| 2 * COPY_BYTES)
        })?,
        flops_f32: chains(Element::Single)?,
        flops_f64: chains(Element::Double)?,
    })
}

/// Units per second of the fastest try. `work` queues some on the device and says how many.
fn best_rate(cuda: Cuda, work: impl Fn() -> Result<u64>) -> Result<f64> {
    let (driver, mut events, mut best) = (cuda.0, [null_mut(); 2], 0.0f64);
    // SAFETY: the events are made here, used on the default stream, and destroyed once.
    unsafe {
        for event in &mut events {
            cuda.check((driver.cuEventCreate)(event, 0))?;
        }
        for _ in 0..TRIES {
            // The first round keeps the device busy while the timed one is queued.
            work()?;
            cuda.check((driver.cuEventRecord)(events[0], null_mut()))?;
            let units = work()?;
            cuda.check((driver.cuEventRecord)(events[1], null_mut()))?;
            cuda.synchronize()?;
            let mut milliseconds = 0.0;
            cuda.check((driver.cuEventElapsedTime)(&mut milliseconds, events[0], events[1]))?;
            best = best.max(units as f64 * 1e3 / f64::from(milliseconds));
        }
        for event in events {
            (driver.cuEventDestroy_v2)(event);
        }
    }
    Ok(best)
}
