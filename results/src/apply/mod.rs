//! Writes variants and sites' candidates into a project's sources.
//!
//! [`project_root`] says where, [`choose`] says what, a [`Plan`] works out every change without
//! making any, and [`Plan::commit`] makes them.

mod annotate;
mod choose;
mod commit;
mod error;
mod finisher;
mod layers;
mod locate;
mod parser;
mod plan;
mod root;
mod wanted;

pub use annotate::Annotations;
pub use choose::{Choice, choose, choose_left_out};
pub use error::ApplyError;
pub use parser::Parser;
pub use plan::{Change, Manner, Plan};
pub use root::{Links, project_root};

/// The code of the note on a file whose kernels are on record as they are after migration.
pub const MIGRATED: &str = "migrated";
