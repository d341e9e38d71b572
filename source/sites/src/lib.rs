//! Finds the changes that reach beyond one region: where data lives, and which kernels there are.
//!
//! Each [`Transformation`] looks at a [`Revision`] of the program, and makes an [`Offer`] for each
//! [`OfferedSite`] where it applies. Applying the chosen [`Candidate`]s gives the next revision, which the
//! next transformation sees. Schedules are tuned on the last one.
//!
//! Nothing here starts a process, touches the disk or knows how a candidate is measured.

mod candidate;
mod data;
mod edges;
mod hindrance;
mod neighbours;
mod offer;
mod revision;
mod scratch;
mod shared;
mod step;
mod storage;
mod text;
mod transformations;

pub use candidate::{Candidate, FileEdit, RegionId};
pub use offer::{Offer, OfferedSite, SiteRefusal, Transformation};
pub use revision::{Revision, RevisionError};
pub use step::SiteStep;
pub use transformations::TRANSFORMATIONS;
