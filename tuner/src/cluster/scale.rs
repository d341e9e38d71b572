//! Brings times from another GPU or node to the scale of the first, by the original's time on both.

use std::collections::HashMap;
use std::time::Duration;

use super::job::{Played, Totals, WorkerRun};
use crate::decide::ReplayEvent;
use crate::executor::Place;
use crate::gpu::RunTrace;

#[derive(Clone, Copy)]
struct Factor(f64);

impl Factor {
    fn between(first_ns: u64, here_ns: u64) -> Self {
        Self(if first_ns == 0 || here_ns == 0 { 1.0 } else { first_ns as f64 / here_ns as f64 })
    }

    fn apply<'t>(self, times_ns: impl IntoIterator<Item = &'t mut u64>) {
        times_ns.into_iter().for_each(|time| *time = (*time as f64 * self.0).round() as u64);
    }
}

/// Says whether the run was made elsewhere, and so was scaled.
pub fn scale_run(ran: &mut WorkerRun, first: Totals) -> bool {
    let Some(here) = ran.original else { return false };
    scale_whole(&mut ran.wall, &mut ran.seen, first, here);
    true
}

fn scale_whole(wall: &mut Duration, seen: &mut RunTrace, first: Totals, here: Totals) {
    *wall = wall.mul_f64(Factor::between(first.wall_ns, here.wall_ns).0);
    let factor = Factor::between(first.kernel_ns, here.kernel_ns);
    for kernel in seen.traces.iter_mut().flat_map(|(_, trace)| &mut trace.kernels) {
        factor.apply([&mut kernel.total_ns, &mut kernel.launch.time_ns]);
        Factor::between(first.span_ns, here.span_ns).apply([&mut kernel.span_ns]);
        factor.apply(&mut kernel.samples_ns);
        factor.apply(kernel.histogram.iter_mut().map(|(time, _)| time));
        factor.apply(kernel.bands.iter_mut().map(|band| &mut band.total_ns));
    }
}

/// Where each region was first replayed at each problem size, and the original's time there.
#[derive(Default)]
pub struct Firsts(HashMap<(usize, usize), (Place, u64)>);

impl Firsts {
    /// Says whether any job was first done elsewhere, and so was scaled.
    pub fn scale(&mut self, Played { events, place }: &mut Played) -> bool {
        let mut factors = HashMap::new();
        for (job, event) in events {
            match event {
                ReplayEvent::Original(here_ns) => {
                    let (home, first_ns) = self.0.entry(*job).or_insert((place.clone(), *here_ns));
                    if home != place {
                        factors.insert(*job, Factor::between(*first_ns, *here_ns));
                        *here_ns = *first_ns;
                    }
                }
                ReplayEvent::Measured(measured) if factors.contains_key(job) => {
                    let launches = measured.measurement.samples.iter_mut().flatten();
                    factors[job].apply(launches.map(|launch| &mut launch.time_ns));
                }
                _ => {}
            }
        }
        !factors.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use acctune_results::Outcome;
    use acctune_wire::{KernelTrace, Trace};

    use super::*;
    use crate::case::Case;
    use crate::decide::Measured;
    use crate::measurement::Measurement;

    #[test]
    fn a_variant_keeps_its_ratio_to_the_original_of_its_own_gpu() {
        let mut firsts = Firsts::default();
        let mut replay = |region, place: &str, original, variant| {
            let times = [Duration::from_nanos(variant)];
            let measurement = Measurement::of_whole_runs(Outcome::Identical, times);
            let measured = Box::new(Measured { case: Case::default(), measurement });
            let events = [ReplayEvent::Original(original), ReplayEvent::Measured(measured)];
            let events = events.map(|event| ((region, 0), event)).into();
            let mut played = Played { events, place: place.into() };
            let scaled = firsts.scale(&mut played);
            let [(_, ReplayEvent::Original(original)), (_, ReplayEvent::Measured(measured))] =
                &played.events[..]
            else {
                panic!("the events keep their order");
            };
            (scaled, *original, measured.measurement.time_ns().unwrap())
        };
        assert_eq!(replay(0, "a", 1000, 900), (false, 1000, 900));
        assert_eq!(replay(0, "b", 2000, 1000), (true, 1000, 500));
        assert_eq!(replay(0, "a", 1010, 700), (false, 1010, 700));
        assert_eq!(replay(1, "b", 40, 30), (false, 40, 30));
    }

    #[test]
    fn kernels_and_wall_time_are_scaled_apart() {
        let kernel = KernelTrace { total_ns: 60, samples_ns: vec![20, 40], ..Default::default() };
        let trace = Trace { kernels: vec![kernel], ..Trace::default() };
        let mut seen = RunTrace { traces: vec![(None, trace)], ..RunTrace::default() };
        let mut wall = Duration::from_secs(2);
        let first = Totals { kernel_ns: 100, span_ns: 0, wall_ns: 3000 };
        scale_whole(
            &mut wall,
            &mut seen,
            first,
            Totals { kernel_ns: 200, span_ns: 0, wall_ns: 1000 },
        );
        let kernel = &seen.traces[0].1.kernels[0];
        assert_eq!(
            (wall.as_secs(), kernel.total_ns, &kernel.samples_ns[..]),
            (6, 30, &[10, 20][..])
        );
    }
}
