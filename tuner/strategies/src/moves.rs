//! Steps from one choice to others like it.

use acctune_spaces::{Choice, Factor, Random};
use rand::Rng;

/// An axis with more values than this is stepped along by ratios, not value by value.
const LONG_AXIS: u64 = 64;

/// Tries at a step before a choice counts as having no neighbour.
const TRIES: usize = 16;

/// A position on an axis: an adjacent one or any other, with equal odds.
fn step(position: u64, length: u64, random: &mut Random) -> u64 {
    let near = random.random_bool(0.5);
    let next = if length > LONG_AXIS {
        let ratio =
            |range: std::ops::Range<f64>, random: &mut Random| random.random_range(range).exp();
        let from_one = if near {
            (position + 1) as f64 * ratio(-0.7..0.7, random)
        } else {
            ratio(0.0..(length as f64).ln(), random)
        };
        (from_one.round() as u64).saturating_sub(1)
    } else if near {
        if random.random_bool(0.5) { position + 1 } else { position.saturating_sub(1) }
    } else {
        random.random_range(0..length)
    };
    next.min(length - 1)
}

/// Another choice that differs in `changes` parameters at most.
pub(crate) fn neighbour(
    factor: &dyn Factor,
    choice: Choice,
    changes: usize,
    random: &mut Random,
) -> Option<Choice> {
    let axes = factor.axes();
    if axes.is_empty() {
        return None;
    }
    let start = factor.coordinates(choice);
    (0..TRIES).find_map(|_| {
        let mut coordinates = start.clone();
        for _ in 0..changes {
            let axis = random.random_range(0..axes.len());
            coordinates[axis] = step(start[axis], axes[axis], random);
        }
        factor.at(&coordinates).filter(|&next| next != choice)
    })
}

/// The choices that differ in one parameter: all of them, but on a long axis a sample.
pub(crate) fn neighbours(factor: &dyn Factor, choice: Choice, random: &mut Random) -> Vec<Choice> {
    let mut coordinates = factor.coordinates(choice);
    let mut found = Vec::new();
    for (axis, &length) in factor.axes().iter().enumerate() {
        let own = coordinates[axis];
        for index in 0..length.min(LONG_AXIS) {
            coordinates[axis] = if length > LONG_AXIS { step(own, length, random) } else { index };
            found.extend(factor.at(&coordinates).filter(|&next| next != choice));
        }
        coordinates[axis] = own;
    }
    found
}
