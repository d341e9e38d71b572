//! Finds wrong or wasteful directives, and migrates PGI Accelerator ones.
//!
//! An error is a fault that the source proves. What is only likely, or only slow, is a warning.

mod checks;
mod code;
mod finding;
mod migrate;

pub use checks::lint;
pub use code::{Code, reference};
pub use finding::{Finding, Label, Severity};
pub use migrate::{Migration, Note, migrate};
