//! Reads OpenACC regions out of C, C++ and Fortran into one model of a loop nest.
//!
//! A scanner for each language follows the preprocessor and finds directives, blocks and
//! declarations, keeping every token's place in the file. tree-sitter parses the expressions.
//! Only [`SourceTree`] touches the disk.

mod c;
mod clauses;
mod cpp;
mod edit;
mod expression;
mod file;
mod fortran;
mod gather;
mod guard;
pub mod host;
mod library;
pub mod limits;
mod liveness;
mod model;
mod names;
mod options;
mod parse;
mod project;
mod select;
mod setup;
mod text;
mod tree;

pub use clauses::is_known_clause;
pub use edit::{Edit, OverlappingEdits, apply_edits};
pub use file::{Diagnostic, SourceFile};
pub use library::Library;
pub use model::*;
pub use options::ParseOptions;
pub use parse::parse;
pub use project::{Origin, Project};
pub use select::{Candidate, SelectError, select, select_among};
pub use text::words;
pub use tree::{LoadError, SourceTree, load};
