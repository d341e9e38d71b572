//! Running programs on a GPU under the agent, and replaying their regions.

mod execution;
mod lock;
mod replay;
mod trial;
mod visit;

pub use execution::{Assembly, Execution, Launcher, RunTrace, Step};
pub use lock::GpuLock;
pub use replay::{Case, Proof, Replayer, Rounding, Unproven};
pub use trial::{TrialRegion, complete_file, knob};
pub use visit::{Visitor, visit_all};
