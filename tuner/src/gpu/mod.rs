//! Running programs on a GPU under the agent, and replaying their regions.

mod execution;
mod lock;
mod process;
mod replay;
mod stops;
mod trial;

pub use execution::{Assembly, Execution, Launcher, Leaving, ProgramEvent, RunTrace};
pub use lock::GpuLock;
pub use process::{Arrival, TrialProcess};
pub use replay::{Replayer, Rounding, Unproven};
pub use stops::{StopHandler, handle_stops};
pub use trial::{TrialRegion, complete_file, fortran_declarations, in_block, knob};
