//! Reads and writes the text around statements, which the model leaves out.

pub mod clauses;
pub mod hints;
pub mod lines;
pub mod ranges;
pub mod rename;
pub mod splice;
pub mod tokens;
