//! Attaches the agent to a program and reads what it measures.

mod detail;
mod fold;
mod gpu;
mod inbox;
mod occupancy;
mod summary;
mod unpack;

pub use gpu::{Gpu, GpuError, find_gpus, other_users};
pub use inbox::{Inbox, Incoming, Injection, Peer};
pub use occupancy::{Limit, Limits, Occupancy};
pub use unpack::unpack_agent;
