//! One language-neutral picture of a source file.
//!
//! Every [`Span`] counts bytes of the file as it is on disk. Fortran names are lower-cased; use a
//! span to get their spelling. Only the live branch of each `#if` is modelled.

mod directive;
mod expr;
mod function;
mod guard;
mod language;
mod region;
mod span;
mod stmt;
mod symbol;

pub use directive::*;
pub use expr::*;
pub use function::*;
pub use guard::*;
pub use language::*;
pub use region::*;
pub use span::*;
pub use stmt::*;
pub use symbol::*;
