//! What the loop analysis and the device's limits say about a launch before it is measured.
//!
//! The factors here only order the first measurements; the strategy corrects them from then on.

use acctune_loops::{DialectRules, Gangs, Placement, Sizes};

use super::limits::{DeviceLimits, WARP};
use super::rewrites;

/// Trip counts that stand in for run-time ones: of an outermost loop, and of one inside it.
type Shape = (f64, f64);

/// A grid, columns, and a long list of short items. A prior must allow for each.
const SHAPES: [Shape; 3] = [(512.0, 512.0), (16384.0, 128.0), (4194304.0, 8.0)];

/// Features assume long loops, so that no two launches look the same for want of iterations.
const ROOMY: Shape = (1048576.0, 1024.0);

/// A placement with its sizes, and where it is to run.
#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub placement: &'a Placement,
    pub sizes: Sizes,
    pub device: &'a DeviceLimits,
    pub compiler: &'a DialectRules,
}

impl Launch<'_> {
    /// The logarithm of the slowdown against an ideal launch. Where trip counts are open, it lies
    /// between the average shape's and the kindest one's, so that whatever could win is tried.
    pub fn prior(self) -> f32 {
        let Placement { gang, worker, vector, .. } = self.placement;
        let known =
            [gang, worker, vector].into_iter().flatten().all(|spread| spread.trip.is_some());
        if known {
            return Estimate::new(self, ROOMY).slowdown() as f32;
        }
        let slowdowns = SHAPES.map(|shape| Estimate::new(self, shape).slowdown());
        let mean = slowdowns.iter().sum::<f64>() / SHAPES.len() as f64;
        slowdowns.into_iter().fold(mean, f64::min).midpoint(mean) as f32
    }

    pub fn features(self) -> impl Iterator<Item = f32> {
        // Such a count cannot be compared with a fixed one.
        let open = matches!(self.sizes.gangs, Gangs::PerTrip(_))
            && gang_count(self.placement, self.sizes).is_none();
        Estimate::new(self, ROOMY).features().into_iter().chain([f32::from(u8::from(open))])
    }
}

/// How a launch would occupy the device.
struct Estimate<'a> {
    placement: &'a Placement,
    compiler: &'a DialectRules,
    multiprocessors: f64,
    gangs: f64,
    workers: f64,
    lanes: f64,
    vector_trip: f64,
    /// The gangs that get an iteration.
    busy_gangs: f64,
    /// The threads of such a gang that get one.
    busy_threads: f64,
    /// How many gangs the device holds at once.
    slots: f64,
    /// Iterations of the partitioned loops for each busy thread.
    iterations: f64,
    /// Iterations of the gang loop for each busy thread.
    gang_rounds: f64,
}

/// How many of a gang's threads share the gang loop.
fn sharing(placement: &Placement, sizes: Sizes) -> u64 {
    let depth = placement.gang.as_ref().map(|gang| gang.depth);
    [(&placement.worker, sizes.workers), (&placement.vector, sizes.vector)]
        .into_iter()
        .filter(|(spread, _)| spread.as_ref().map(|spread| spread.depth) == depth)
        .map(|(_, size)| u64::from(size.unwrap_or(1)))
        .product()
}

/// The number of gangs, where the source settles it.
pub(super) fn gang_count(placement: &Placement, sizes: Sizes) -> Option<u64> {
    let Some(gang) = &placement.gang else { return Some(1) };
    match sizes.gangs {
        Gangs::Auto => None,
        Gangs::Fixed(count) => Some(count.into()),
        Gangs::PerTrip(each) => {
            Some(gang.trip?.div_ceil(sharing(placement, sizes) * u64::from(each)).max(1))
        }
    }
}

impl<'a> Estimate<'a> {
    fn new(
        Launch { placement, sizes, device, compiler }: Launch<'a>,
        (outer, inner): Shape,
    ) -> Self {
        let multiprocessors = f64::from(device.multiprocessors.max(1));
        let workers = f64::from(sizes.workers.unwrap_or(1));
        let lanes = f64::from(sizes.vector.unwrap_or(1));
        let levels = [&placement.gang, &placement.worker, &placement.vector];
        let trips = levels.map(|spread| {
            spread.as_ref().map_or(1.0, |spread| match (spread.trip, spread.depth) {
                (Some(trip), _) => trip.max(1) as f64,
                (None, 0) => outer * inner.powi(placement.collapse.clamp(1, 3) as i32 - 1),
                (None, _) if !placement.tile.is_empty() => {
                    placement.tile.iter().map(|&size| f64::from(size.max(1))).product()
                }
                (None, _) => inner,
            })
        });
        let shared = sharing(placement, sizes) as f64;
        let gangs = match (sizes.gangs, compiler.default_gangs_per_multiprocessor) {
            _ if placement.gang.is_none() => 1.0,
            (Gangs::Fixed(count), _) => f64::from(count),
            (Gangs::PerTrip(each), _) => (trips[0] / shared / f64::from(each)).ceil(),
            (Gangs::Auto, Some(each)) => f64::from(each) * multiprocessors,
            (Gangs::Auto, None) => (trips[0] / shared).ceil(),
        };

        // From the lanes outwards, each level takes its share of what is left of its loop.
        let mut busy = [gangs, workers, lanes];
        let (mut depth, mut left, mut iterations) = (None, 1.0, 1.0);
        for level in (0..3).rev() {
            let Some(spread) = levels[level] else { continue };
            if depth.replace(spread.depth) != Some(spread.depth) {
                iterations *= left;
                left = trips[level];
            }
            let rounds = (left / busy[level]).ceil();
            busy[level] = left / rounds;
            left = rounds;
        }
        let threads = workers * lanes.max(WARP.into());
        let resident = (f64::from(device.max_threads_per_multiprocessor) / threads).floor();
        Self {
            placement,
            compiler,
            multiprocessors,
            gangs,
            workers,
            lanes,
            vector_trip: trips[2],
            busy_gangs: busy[0],
            busy_threads: busy[1] * busy[2],
            slots: multiprocessors
                * resident.min(device.max_gangs_per_multiprocessor.into()).max(1.0),
            iterations: iterations * left,
            gang_rounds: if placement.gang.is_some() { left } else { 1.0 },
        }
    }

    fn reduces(spread: &Option<acctune_loops::Spread>) -> bool {
        spread.as_ref().is_some_and(|spread| spread.reduces)
    }

    /// How much longer the busiest multiprocessor works than the average one.
    fn imbalance(&self) -> f64 {
        let each = self.busy_gangs / self.multiprocessors;
        each.ceil() / each
    }

    /// How much longer the gangs take for running in whole waves, of which the last is not full.
    fn tail(&self) -> f64 {
        let known = self.placement.gang.as_ref().is_some_and(|gang| gang.trip.is_some());
        let waves = (self.busy_gangs / self.slots).max(1.0);
        if known { waves.ceil() / waves } else { 1.0 }
    }

    /// Whether the vector loop is started anew for each iteration of a loop around it.
    fn nested(&self) -> bool {
        self.placement.vector.as_ref().is_some_and(|vector| vector.depth > 0)
    }

    /// How many workers of a gang run neighbouring iterations of the loop around the vector loop.
    /// Where lanes stride, those use the rest of each cache line.
    fn neighbours(&self) -> f64 {
        match (&self.placement.worker, &self.placement.vector) {
            (Some(worker), Some(vector)) if worker.depth < vector.depth => self.workers.min(4.0),
            _ => 1.0,
        }
    }

    /// The logarithm of what it costs to combine a reduction within a gang.
    fn combining(&self) -> f64 {
        let Placement { worker, vector, .. } = self.placement;
        // A warp reduces by shuffles; anything wider goes through shared memory.
        let wide = Self::reduces(vector) && self.lanes > WARP.into();
        if !self.compiler.serial_reductions || !self.nested() {
            let lanes = if wide { 0.04 * self.lanes.log2() } else { 0.0 };
            return lanes + if Self::reduces(worker) { 0.05 } else { 0.0 };
        }
        // Under GCC that cost grows as the square of the number of threads, and is paid each
        // time that the inner loop ends. Only a long loop makes up for it.
        let sharing = if self.neighbours() > 1.0 { 1.0 } else { self.workers };
        let lanes = if wide { 0.5 * self.lanes.powi(2) * sharing } else { 0.0 };
        let workers = if Self::reduces(worker) { 4.0 * sharing.powi(2) } else { 0.0 };
        ((lanes + workers) / self.vector_trip).ln_1p()
    }

    /// As a logarithm.
    fn slowdown(&self) -> f64 {
        let placement = self.placement;
        let DialectRules { serial_reductions, blocked_gangs, .. } = *self.compiler;
        let when = |condition: bool, cost: f64| if condition { cost } else { 0.0 };

        // Hiding memory latency takes some hundreds of running threads on each multiprocessor.
        let running = self.busy_gangs.min(self.slots) * self.busy_threads / self.multiprocessors;
        let starved = (0.5 * (768.0 / running).powi(2).ln_1p()).max(self.imbalance().ln());
        let strided = f64::from(1.0 - placement.coalescing.clamp(0.0, 1.0));
        let scattered = (2.0 * strided / self.neighbours()).ln_1p();
        // Under GCC each gang adds its share in a compare-and-swap loop on one address.
        let crowd = self.gangs / self.multiprocessors / if serial_reductions { 8.0 } else { 512.0 };
        let atomics = when(Self::reduces(&placement.gang), 0.7 * crowd.ln_1p());
        let barriers = self.combining();
        let restarts = when(self.nested(), (self.lanes / self.vector_trip).min(1.0).ln_1p())
            + when(placement.worker.as_ref().is_some_and(|worker| worker.depth > 0), 0.05)
            + when(self.nested(), 0.01 * self.gang_rounds.ln());
        let idle = 0.03 * (self.gangs / self.busy_gangs).ln()
            + 0.02 * (self.gangs / self.slots / 4.0).ln_1p();
        let indexing = when(placement.collapse > 1, 0.03) + when(!placement.tile.is_empty(), 0.3);
        // Lengths in between rarely win, and each costs a compile.
        let odd = when(!(self.lanes as u32).is_power_of_two(), 0.05);
        // Gangs that take turns along a loop stay close in memory, which GCC's blocks do not.
        let blocked = when(blocked_gangs && !placement.is_round_robin(), 0.03);
        let unfilled = 0.8 * starved + 0.5 * self.tail().ln();
        let rewritten = rewrites::slowdown(placement, self.workers * self.lanes);
        rewritten
            + unfilled
            + scattered
            + atomics
            + barriers
            + restarts
            + idle
            + indexing
            + odd
            + blocked
    }

    fn features(&self) -> [f32; 12] {
        let placement = self.placement;
        let threads = self.workers * self.lanes;
        [
            self.gangs.log2() / 8.0,
            self.workers.log2() / 5.0,
            self.lanes.log2() / 5.0,
            threads.log2() / 5.0,
            (self.busy_gangs * self.busy_threads).log2() / 8.0,
            self.iterations.log2() / 8.0,
            (self.busy_gangs / self.slots).min(1.0),
            self.imbalance().min(2.0).log2(),
            f64::from(placement.coalescing),
            f64::from(placement.collapse) / 2.0,
            f64::from(u8::from(self.nested())),
            f64::from(u8::from(!placement.tile.is_empty())),
        ]
        .map(|feature| feature as f32)
    }
}
