//! Tests that are written as the patch which they expect.

use std::path::Path;

use acctune_loops::Dialect;
use acctune_sites::Revision;
use acctune_source::{ParseOptions, parse};

use crate::running::printed;
use crate::support::offers_of;

/// The lines that do not start with `dropped`, without the mark of the others.
fn side(patch: &str, dropped: char) -> String {
    let lines = patch.lines().skip(1).filter(|line| !line.starts_with(dropped));
    lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
}

/// The text of each file after the first candidate of each offer.
pub fn patched(transformation: &str, files: &[(&str, String)]) -> Vec<String> {
    let parsed = |(name, text): &(&str, String)| {
        parse(Path::new(name), text.clone().into(), &ParseOptions::default())
    };
    let revision = Revision::new(files.iter().map(parsed).collect(), Dialect::Gcc);
    let offers = offers_of(transformation, &revision);
    let next = revision.revise(offers.iter().filter_map(|offer| offer.candidates.first())).unwrap();
    next.files.iter().map(|file| String::from_utf8(file.bytes.clone()).unwrap()).collect()
}

/// Each file's lines start with `+`, `-` or a blank, after a first line that is empty.
pub fn assert_patches(transformation: &str, files: &[(&str, &str)]) {
    let before: Vec<_> = files.iter().map(|&(name, patch)| (name, side(patch, '+'))).collect();
    for (actual, (_, patch)) in patched(transformation, &before).iter().zip(files) {
        assert!(*actual == side(patch, '-'), "the patched text is:\n{actual}");
    }
}

/// The same for a whole program, which must also build and print what it did before.
pub fn assert_patch(transformation: &str, name: &str, patch: &str) {
    assert_patches(transformation, &[(name, patch)]);
    assert_eq!(printed(name, &side(patch, '-')), printed(name, &side(patch, '+')));
}
