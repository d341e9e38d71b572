//! Finds a tuned region in its file as the file is now.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use super::ApplyError;
use crate::model::{Kernel, Variant};
use crate::source::{Finder, split_lines, without_line_end};

/// The lines, from 0, that hold the region as it was tuned or as one of its variants.
pub(super) fn locate(finder: &Finder, kernel: &Kernel) -> Result<Range<usize>, ApplyError> {
    let found = occurrences(finder, kernel);
    let Kernel { text, id, file, .. } = kernel;
    // Regions with the same text are told apart by their order, which holds only while all are there.
    let expected = text.copies.len() + 1;
    if found.len() == expected {
        return Ok(
            found[text.copies.iter().filter(|&&line| line < text.first_line).count()].clone()
        );
    }
    let at = |line: u32| found.iter().find(|lines| lines.start + 1 == line as usize);
    // Where a copy is missing, it may have been this one, and another may have slid into its place.
    let earlier_stayed =
        text.copies.iter().all(|&line| line > text.first_line || at(line).is_some());
    if let Some(lines) = at(text.first_line).filter(|_| found.len() > expected && earlier_stayed) {
        return Ok(lines.clone());
    }
    Err(ApplyError::Changed(match found.len() {
        0 => format!(
            "{id} in {file} has changed since it was tuned, so nothing was applied; tune it again, \
             or name the other kernels with --kernel"
        ),
        count => format!(
            "the text of {id} stood in {expected} of the places in {file} and now stands in \
             {count}, so it is unclear which was tuned and nothing was applied; tune it again"
        ),
    }))
}

/// In order. A variant can hold another's text within its own, and then the longer counts.
fn occurrences(finder: &Finder, kernel: &Kernel) -> Vec<Range<usize>> {
    let mut seen = BTreeSet::new();
    let mut found = Vec::new();
    for variant in [&kernel.baseline, &kernel.best].into_iter().chain(&kernel.variants) {
        if seen.insert(&variant.source) {
            let source = kernel.source_of(variant);
            let length = split_lines(&source).len();
            found.extend(finder.starts(&source).into_iter().map(|start| start..start + length));
        }
    }
    found.sort_by_key(|lines| (lines.start, Reverse(lines.end)));
    found.dedup_by(|inner, outer| inner.end <= outer.end);
    found
}

/// The variant that these lines are, whatever their line ends.
pub(super) fn variant_of<'r>(present: &[&[u8]], kernel: &'r Kernel) -> Option<&'r Variant> {
    [&kernel.baseline, &kernel.best].into_iter().chain(&kernel.variants).find(|variant| {
        let source = kernel.source_of(variant);
        let own = split_lines(&source).into_iter().map(without_line_end);
        own.eq(present.iter().map(|line| without_line_end(line)))
    })
}

/// The variant's source, to stand in place of `present`. Where the file's line ends have been
/// converted since it was tuned, the variant's are converted too.
pub(super) fn with_line_ends_of(present: &[&[u8]], kernel: &Kernel, variant: &Variant) -> Vec<u8> {
    let (tuned, source) = (kernel.source_of(&kernel.baseline), kernel.source_of(variant));
    // Line ends may be mixed, so only text that is on record shows that none was converted.
    let (known, whole) = ([&kernel.best].into_iter().chain(&kernel.variants), present.concat());
    if tuned == whole || known.into_iter().any(|other| kernel.source_of(other) == whole) {
        return source;
    }
    let crlf = present.iter().filter(|line| line_end(line) == b"\r\n").count();
    let lf = present.iter().filter(|line| line_end(line) == b"\n").count();
    let converted: &[u8] = if crlf > lf { b"\r\n" } else { b"\n" };
    let lines = split_lines(&source);
    let mut text = Vec::with_capacity(source.len());
    for (index, line) in lines.iter().enumerate() {
        text.extend(without_line_end(line));
        text.extend(match present.last() {
            Some(last) if index + 1 == lines.len() => line_end(last),
            _ => converted,
        });
    }
    text
}

fn line_end(line: &[u8]) -> &[u8] {
    &line[without_line_end(line).len()..]
}
