//! The journal, statistics, reports and their comparison.

mod event;
mod model;

pub use event::*;
pub use model::*;
