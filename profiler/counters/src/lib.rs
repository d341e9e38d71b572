//! Reads hardware counters through CUPTI's Range Profiler, from CUDA 12.6 on.
//!
//! This crate runs inside the user's process, so it neither prints nor panics.

#![allow(unsafe_code)]

mod error;
mod ffi;
mod metrics;
mod plan;
mod profiler;

pub use error::CounterError;
#[doc(hidden)]
pub use ffi::LAYOUTS;
pub use metrics::{METRICS, ONE_PASS, Reading, Values, is_instrumented};
pub use plan::CounterPlan;
pub use profiler::RangeProfiler;

/// Loads the library that plans counters, which takes a tenth of a second. What fails here fails again,
/// and is reported, when they are planned.
pub fn preload(cupti: &libloading::Library) {
    _ = ffi::Api::load(cupti);
}
