use std::path::Path;

use acctune_loops::Dialect;
use acctune_sites::Revision;
use acctune_source::{ParseOptions, parse};

/// A program of one file.
pub fn program(name: &str, text: &str) -> Revision {
    let file = parse(Path::new(name), text.into(), &ParseOptions::default());
    Revision::new(vec![file], Dialect::Gcc)
}
