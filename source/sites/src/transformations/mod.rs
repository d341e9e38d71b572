//! The registry.

mod constants;
mod copies;
mod fusion;
mod keep;
mod launches;
mod merge;
mod queues;
mod unnest;
mod updates;

use crate::offer::Transformation;

/// In the order in which they are tuned, from the outside in: where the data lives, which kernels
/// there are, and how they are launched.
pub static TRANSFORMATIONS: &[&dyn Transformation] = &[
    &keep::Keep,
    &updates::Updates,
    &copies::Copies,
    // It can take most launches away, which makes every later run quicker.
    &merge::Merge,
    &fusion::Fusion,
    &launches::Launches,
    // A `data` construct can hold the block that makes its launches cheap, so another must be held first.
    &unnest::Unnest,
    &queues::Queues,
    // Its scalars go when their construct ends, so it must see which regions are on a queue.
    &constants::Constants,
];
