//! Writes random OpenACC programs, and runs every variant that an `acctune` binary offers for them.
//!
//! It knows acctune only by its command line and reads variants only as text, so it shares no
//! mistake with the analysis. `README.md` says how to add a pattern.

pub mod apart;
mod batch;
mod campaign;
mod choices;
mod costs;
mod lines;
mod model;
mod nests;
mod offered;
mod program;
mod running;
mod shuffle;
mod tally;

pub use batch::Target;
pub use campaign::Campaign;
pub use program::{Language, Program};
pub use tally::{Count, Fault, Tally};
