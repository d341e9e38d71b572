//! Finds the legal schedules of a region and writes them as source.
//!
//! [`analysis`] works out what each loop reads and writes. Each file in `transformations` says what
//! it can make of such code. [`plan`] puts those changes together into the region's structures and
//! placements, and its [`Plan`] writes any of them as edits of the author's own text. Nothing here
//! starts a process or touches the disk.

pub mod analysis;
mod dialect;
mod nest;
mod plan;
mod schedule;
mod transformation;
mod transformations;
pub mod write;

pub use acctune_steps::{LoopName, Partition, Step, Steps, sentences};
pub use analysis::{Conflict, Race, RaceKind};
pub use dialect::{Dialect, DialectRules};
pub use plan::{Assessment, Level, Plan, adds_in_any_order, assess, plan, plan_revised};
pub use schedule::*;
pub use transformation::Refusal;
