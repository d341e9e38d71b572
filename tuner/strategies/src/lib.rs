//! Search strategies behind one ask/tell interface, and recordings to score them on.

mod batch;
mod exhaustive;
mod guided;
mod moves;
mod random;
mod recording;
mod registry;
mod stepped;
mod strategy;

pub use recording::{Recording, RecordingError, Score, SpaceFile};
pub use registry::{DEFAULT_STRATEGY, STRATEGIES, UnknownStrategy, learns, strategy};
pub use strategy::{Observation, Request, Strategy};
