//! What a schedule does to a region, as data.
//!
//! Transformations make [`Step`]s, and reports keep them. Every name and sentence about a schedule
//! is printed from its steps.

mod names;
mod step;
mod words;

pub use names::{placement_name, structure_name};
pub use step::{LoopName, Partition, Step, Steps};
pub use words::{describe_loops, describe_steps, sentences};
