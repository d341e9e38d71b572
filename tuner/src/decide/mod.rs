//! The search's decisions: observations in, requests out.
//!
//! Nothing here starts a process, reads a clock or touches a file. Times arrive as values, so the
//! same code decides for this machine, for a cluster's nodes and for a recording.

mod budget;
mod carry;
mod conditions;
mod deal;
mod field;
mod job;
mod knobs;
mod prospects;
mod race;
mod region;
mod registers;
mod screen;
mod search;
mod task;
#[cfg(test)]
mod tests;
mod ties;
mod trial;
mod trips;
mod tunable;

pub use conditions::Conditions;
pub use job::{Briefing, ReplayEvent, ReplayJob, ReplayTask};
pub use knobs::open_sizes;
pub use race::{affordable_samples, samples_for};
pub use region::{RegionSearch, SHORTEST_KERNEL_NS};
#[cfg(test)]
pub use screen::Allowance;
pub use screen::Screen;
pub use search::{Mix, Search, SearchRequest};
pub use task::Measured;
pub use trial::{Assignment, RegionCopy, Trial};
pub use tunable::{Tunable, compile_time};
