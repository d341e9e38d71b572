//! Kernel spaces with times from a formula, which is unlike the spaces' own priors.

use std::sync::Arc;

use acctune_loops::{Dialect, Gangs, Part, PartSchedule, Placement, Spread, Structure};
use acctune_spaces::{DeviceLimits, KernelSpace, Point, Spec};
use acctune_strategies::{Observation, Request, Strategy};

pub const SMALL: &str =
    "num_gangs = [132, 528, 4096]\nnum_workers = [2, 8]\nvector_length = [32, 128]";

fn placement(name: &str, coalescing: f32) -> Placement {
    let spread = |level: &str| {
        let depth = name.split(' ').position(|part| part.contains(level))? as u32;
        Some(Spread { depth, trip: Some(8192), reduces: false })
    };
    Placement {
        name: name.to_owned(),
        gang: spread("gang"),
        worker: spread("worker"),
        vector: spread("vector"),
        collapse: 1,
        tile: Vec::new(),
        coalescing,
        trip_expressible: true,
        ..Placement::default()
    }
}

/// A structure of one part and one of two. The first placement of each part uses one gang only.
pub fn space(text: &str) -> Arc<KernelSpace> {
    let names = [
        ("i:vector", 0.2),
        ("i:gang,vector", 0.2),
        ("i:gang j:vector", 1.0),
        ("i:gang,worker j:vector", 1.0),
    ];
    let part =
        Part { placements: names.map(|(name, coalescing)| placement(name, coalescing)).into() };
    let structures = [("as-written", 1), ("split", 2)].map(|(name, parts)| Structure {
        name: name.into(),
        steps: Vec::new(),
        parts: vec![part.clone(); parts],
    });
    let spec = Spec::parse(&format!("version = 1\n{text}"), "test").unwrap();
    Arc::new(KernelSpace::new(&structures, &spec, &DeviceLimits::default(), Dialect::Gcc).unwrap())
}

/// 1 at the given numbers of gangs, workers and lanes, and more with the distance from them.
fn bowl(part: &PartSchedule, lowest: [f64; 3]) -> f64 {
    let gangs = match part.sizes.gangs {
        Gangs::Fixed(count) => count,
        Gangs::PerTrip(each) => 9000 / each,
        Gangs::Auto => 17000,
    };
    let sizes = [gangs, part.sizes.workers.unwrap_or(1), part.sizes.vector.unwrap_or(1)];
    let distance: f64 =
        sizes.iter().zip(lowest).map(|(&size, best)| (f64::from(size) / best).ln().powi(2)).sum();
    [200.0, 4.0, 1.0, 1.0][part.placement] * (1.0 + 0.15 * distance)
}

/// The least time of any point of the default space: the split, with both parts at their best.
pub const OPTIMUM: f64 = 80.0;

pub fn observe(space: &KernelSpace, point: &Point) -> Observation {
    let part_times = match &space.schedule(point).parts[..] {
        [whole] => vec![100.0 * bowl(whole, [2048.0, 4.0, 64.0])],
        [first, second] => {
            vec![50.0 * bowl(first, [528.0, 8.0, 128.0]), 30.0 * bowl(second, [4096.0, 1.0, 256.0])]
        }
        _ => unreachable!(),
    };
    Observation { time: Some(part_times.iter().sum()), part_times, ..Observation::default() }
}

/// Asks, tells what `observe` gives, and returns the points with their times.
pub fn round(
    strategy: &mut dyn Strategy,
    space: &KernelSpace,
    request: &Request,
) -> Vec<(Point, f64)> {
    (strategy.ask(request).into_iter())
        .map(|point| {
            let observation = observe(space, &point);
            strategy.tell(&point, &observation);
            (point, observation.time.unwrap())
        })
        .collect()
}
