//! A model of whole procedures, which is made only when asked for: see
//! [`SourceFile::host_code`](crate::SourceFile::host_code).

mod dormant;
mod model;
mod namer;

pub(crate) use dormant::Dormant;
pub use model::*;
pub(crate) use namer::{Homes, Namer, Residency};
