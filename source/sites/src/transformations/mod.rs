//! The registry.

mod fusion;
mod keep;
mod launches;

use crate::offer::Transformation;

/// In the order in which they are tuned, from the outside in: where the data lives, which kernels
/// there are, and how they are launched.
pub static TRANSFORMATIONS: &[&dyn Transformation] =
    &[&keep::Keep, &fusion::Fusion, &launches::Launches];
