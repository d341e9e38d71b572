//! The source text of variants, and patches.

mod encoding;
mod find;
mod hunk;
mod lines;
mod patch;

pub(crate) use find::{Finder, without_line_end};
pub(crate) use hunk::Side;
pub use hunk::{code_digest, lines_changed};
pub use lines::{Interned, LineTable};
pub(crate) use patch::changes;
pub use patch::{FileChange, patch};

/// The lines of `bytes`, with their line ends. Only a line feed ends a line, as for `patch`.
pub(crate) fn split_lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}
