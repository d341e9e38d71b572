//! The journal, statistics, reports and their comparison.
//!
//! Nothing here knows how anything was run, and nothing prints.

pub mod apply;
mod blind;
mod breakdown;
mod ceiling;
pub mod compare;
mod error;
mod event;
mod events_file;
pub mod export;
mod gain;
mod inputs;
mod ledger;
mod model;
mod pareto;
mod patch;
mod query;
mod select;
mod source;
mod statistics;
mod store;
mod words;

pub use blind::{BLIND_OUTPUT, UNTESTED_CHECK};
pub use breakdown::*;
pub use ceiling::{Ceiling, ceiling};
pub use error::Error;
pub use event::*;
pub use events_file::*;
pub use gain::{Gain, TimedIn};
pub use inputs::{FAILED_INPUT, InputResult, ProjectRecord, Verification};
pub use ledger::Ledger;
pub use model::*;
pub use patch::Portion;
pub use select::UnknownKernel;
pub use source::*;
pub use statistics::*;
pub use store::*;
pub use words::*;
