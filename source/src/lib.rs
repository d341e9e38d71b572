//! Reads OpenACC regions out of C, C++ and Fortran into one model of a loop nest.

mod edit;
mod model;

pub use edit::{Edit, OverlappingEdits, apply_edits};
pub use model::*;
