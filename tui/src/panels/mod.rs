//! One module for each box on the screen.

pub mod counters;
pub mod footer;
pub mod header;
pub mod heat;
pub mod histogram;
pub mod importance;
pub mod kernels;
pub mod notes;
pub mod overlay;
pub mod patch;
pub mod program;
pub mod scatter;
pub mod source;
pub mod span;
pub mod summary;
pub mod timeline;
pub mod toolchains;
pub mod variants;

mod figures;
