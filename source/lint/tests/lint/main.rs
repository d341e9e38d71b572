//! Source text in, findings or migrated text out.

mod cures;
mod data;
mod findings;
mod migration;
mod regions;
mod reported;

use std::path::Path;

use acctune_source::{ParseOptions, SourceFile, parse};

fn read(name: &str, text: impl AsRef<[u8]>) -> SourceFile {
    parse(Path::new(name), text.as_ref().to_vec(), &ParseOptions::default())
}

fn stored(path: &str) -> SourceFile {
    read(path, std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap())
}

/// The line and code of each finding under GCC's rules.
fn found_in(name: &str, text: &str) -> Vec<(u32, &'static str)> {
    let findings = acctune_lint::lint(&read(name, text), acctune_loops::Dialect::Gcc);
    findings.iter().map(|finding| (finding.line, finding.code.name())).collect()
}

fn codes_in(name: &str, text: &str) -> Vec<&'static str> {
    found_in(name, text).into_iter().map(|(_, code)| code).collect()
}

const NONE: [&str; 0] = [];
