//! Search spaces: which points there are, and what is known about each before it is measured.
//!
//! A [`KernelSpace`] holds the schedules of one region that a [`Spec`] allows. A [`Table`] holds
//! the rows of a recording. Strategies see both as a [`Space`].

mod kernel;
mod space;
mod spec;
mod table;

pub use kernel::{DeviceLimits, EmptySpace, KernelSpace};
pub use space::{BuildKey, Choice, Factor, Point, Random, Space};
pub use spec::{CudaVersions, PRESETS, Spec, SpecError, ToolchainAxes};
pub use table::{Cell, Table};
