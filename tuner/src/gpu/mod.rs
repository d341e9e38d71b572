//! Running programs on a GPU under the agent, and replaying their regions.

mod execution;
mod replay;
mod station;
mod trial;
mod visit;

pub use execution::{Assembly, Execution, Launcher, Sightings, Step};
pub use replay::{Case, Proof, Replayer, Rounding, Unproven};
pub use station::Station;
pub use trial::{TrialRegion, complete_file, knob};
pub use visit::{Visitor, visit_all};
