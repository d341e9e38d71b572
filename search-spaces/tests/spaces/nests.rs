//! Structures to build spaces from, and ways to look into those spaces.

use acctune_loops::{Dialect, Part, PartSchedule, Placement, Schedule, Spread, Structure};
use acctune_spaces::{Choice, DeviceLimits, EmptySpace, KernelSpace, Point, Space, Spec};

/// A placement on loops of 4,096 iterations, read from a name such as `i:gang j:vector`.
pub fn placement(name: &str, coalescing: f32) -> Placement {
    let spread = |level: &str| {
        let depth = name.split(' ').position(|part| part.contains(level))? as u32;
        Some(Spread { depth, trip: Some(4096), reduces: depth > 0 })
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

pub fn structure(name: &str, parts: Vec<Vec<Placement>>) -> Structure {
    let parts = parts.into_iter().map(|placements| Part { placements }).collect();
    Structure { name: name.to_owned(), steps: Vec::new(), parts }
}

/// The placements of a matrix times a vector, by rows.
pub fn rows() -> Vec<Placement> {
    vec![
        placement("i:gang,vector", 0.5),
        placement("i:gang,worker,vector", 0.5),
        placement("i:gang j:vector", 1.0),
        placement("i:gang,worker j:vector", 1.0),
        placement("i:gang j:worker,vector", 1.0),
    ]
}

pub fn spec(text: &str) -> Spec {
    Spec::parse(&format!("version = 1\n{text}"), "space.toml").unwrap()
}

pub fn try_space(structures: &[Structure], text: &str) -> Result<KernelSpace, EmptySpace> {
    KernelSpace::new(structures, &spec(text), &DeviceLimits::default(), Dialect::Gcc)
}

pub fn space(placements: Vec<Placement>, text: &str) -> KernelSpace {
    try_space(&[structure("as-written", vec![placements])], text).unwrap()
}

/// Every point of a space whose one structure has one part.
pub fn points(space: &KernelSpace) -> Vec<Point> {
    let factor = space.factor(0, 0);
    (0..factor.builds())
        .flat_map(|build| (0..factor.cells(build)).map(move |cell| Choice { build, cell }))
        .filter(|&choice| factor.contains(choice))
        .map(|choice| Point { structure: 0, parts: vec![choice] })
        .collect()
}

pub fn schedules(space: &KernelSpace) -> Vec<PartSchedule> {
    points(space).iter().map(|point| space.schedule(point).parts[0]).collect()
}

pub fn whole(part: PartSchedule) -> Schedule {
    Schedule { structure: 0, parts: vec![part] }
}
