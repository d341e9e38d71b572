use std::path::Path;

use acctune_loops::Dialect;
use acctune_sites::Revision;
use acctune_source::{ParseOptions, parse};

/// A program of one file.
pub fn program(name: &str, text: &str) -> Revision {
    let file = parse(Path::new(name), text.into(), &ParseOptions::default());
    Revision::new(vec![file], Dialect::Gcc)
}

/// What the registered transformation of this name offers.
pub fn offers_of(name: &str, revision: &Revision) -> Vec<acctune_sites::Offer> {
    let mut all = acctune_sites::TRANSFORMATIONS.iter();
    all.find(|transformation| transformation.name() == name).unwrap().offers(revision)
}

/// The first file's text after these candidates.
pub fn text_after<'a>(
    revision: &Revision,
    candidates: impl IntoIterator<Item = &'a acctune_sites::Candidate>,
) -> String {
    String::from_utf8(revision.revise(candidates).unwrap().files[0].bytes.clone()).unwrap()
}
