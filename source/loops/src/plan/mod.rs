//! Puts transformations together into the legal schedules of a region.

mod arrangements;
mod kernels;
mod level;
mod offered;
mod part;
mod planner;
mod recipe;
mod untouched;

pub use level::{Assessment, Level};
pub use offered::{Plan, assess, plan};
