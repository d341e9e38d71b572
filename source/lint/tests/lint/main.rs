//! Source text in, findings or migrated text out.

mod findings;
mod migration;

use std::path::Path;

use acctune_source::{ParseOptions, SourceFile, parse};

fn read(name: &str, text: impl AsRef<[u8]>) -> SourceFile {
    parse(Path::new(name), text.as_ref().to_vec(), &ParseOptions::default())
}

fn stored(path: &str) -> SourceFile {
    read(path, std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap())
}
