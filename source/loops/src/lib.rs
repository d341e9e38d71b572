//! Finds the legal schedules of a region and writes them as source.

mod schedule;

pub use schedule::*;
