//! What the views work out from a kernel's variants. Each pass is linear, over compact columns.

mod facts;
mod filter;
mod heat;
mod importance;
mod measure;
mod toolchains;

pub use facts::{Parameter, Point, VariantFacts};
pub use filter::{Filter, Subset, short_size};
pub use heat::{Cell, HeatMap};
pub use importance::{Importance, importance};
pub use measure::Measure;
pub use toolchains::toolchain_rows;
