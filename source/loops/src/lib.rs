//! Finds the legal schedules of a region and writes them as source.
//!
//! [`analysis`] works out what each loop reads and writes. [`plan`] derives the region's structures
//! and placements from that, and its [`Plan`] writes any of them as edits of the author's own text.
//! Nothing here starts a process or touches the disk.

pub mod analysis;
mod plan;
mod schedule;
mod write;

pub use analysis::{Conflict, Race, RaceKind};
pub use plan::{Assessment, Level, Plan, Refusal, assess, plan};
pub use schedule::*;
