//! What it takes to put the small regions at a grid's edges into one region.

mod arrays;
mod conditions;
mod edge;
mod expressions;
mod flags;
mod frame;
mod run;
mod text;

pub use run::{Run, runs};
pub use text::merged;
