//! A model of whole procedures, which is made only when asked for: see
//! [`SourceFile::host_code`](crate::SourceFile::host_code).

mod account;
mod dormant;
mod model;
mod namer;
mod opaque;
pub(crate) mod openmp;

pub(crate) use dormant::Dormant;
pub use model::*;
pub(crate) use namer::{Homes, Namer, Residency};
