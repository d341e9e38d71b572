//! What `apply` asks of a parser, which this crate does not have.

use std::ops::Range;
use std::path::Path;

use crate::Kernel;

/// What only a parser of the sources can tell.
pub trait Parser {
    /// The file with its PGI Accelerator directives turned into OpenACC, if any is left.
    fn migrate(&self, path: &Path, text: &[u8]) -> Option<Vec<u8>>;

    /// Why the kernel's text, found on these lines (from 1), is not the code that was tuned, as a
    /// phrase such as `in a comment`.
    fn misplaced(
        &self,
        path: &Path,
        text: &[u8],
        kernel: &Kernel,
        lines: Range<u32>,
    ) -> Option<String>;

    /// The line (from 1) before which the region on these lines can have variables declared.
    fn declaration_line(&self, _path: &Path, _text: &[u8], _lines: Range<u32>) -> Option<u32> {
        None
    }
}

/// Goes by the text alone.
pub(super) struct NoParser;

impl Parser for NoParser {
    fn migrate(&self, _: &Path, _: &[u8]) -> Option<Vec<u8>> {
        None
    }

    fn misplaced(&self, _: &Path, _: &[u8], _: &Kernel, _: Range<u32>) -> Option<String> {
        None
    }
}
