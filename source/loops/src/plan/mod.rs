//! Puts transformations together into the legal schedules of a region.

mod arrangements;
mod kernel_rewrites;
mod kernels;
mod level;
mod offered;
mod part;
mod planner;
mod recipe;
mod region_rewrites;
mod renumber;
mod revised;
mod rewriter;
mod untouched;

pub use level::{Assessment, Level};
pub use offered::{Plan, adds_in_any_order, assess, plan, plan_revised};
