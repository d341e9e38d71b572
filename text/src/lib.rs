//! Reads settings and logs as people save them, and suggests what a misspelt name meant.
//!
//! Sources are not read here, since a patch must keep their bytes.

mod read;
mod suggest;

pub use read::{LOG_BYTES, SETTINGS_BYTES, read, read_from};
pub use suggest::suggest;
