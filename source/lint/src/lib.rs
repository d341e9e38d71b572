//! Finds wrong or wasteful directives, and migrates PGI Accelerator ones.
//!
//! An error is a fault that the source proves. What is only likely, or only slow, is a warning.

mod allow;
mod checks;
mod code;
mod constants;
mod coverage;
mod edits;
mod finding;
mod fix;
mod migrate;
mod program;
mod report;
mod syntax;

pub use checks::{Draft, lint, lint_in};
pub use code::{Code, Severity, reference};
pub use coverage::Coverage;
pub use finding::{Finding, Label};
pub use fix::{Fixed, fix};
pub use migrate::{Migration, Note, migrate};
pub use program::{ProgramFaults, ProgramReader};
