//! Unified diffs, byte for byte.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::split_lines;

const CONTEXT_LINES: usize = 3;

/// After this the diff is still right, but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// A file's bytes before and after.
#[derive(Clone, Copy, Debug)]
pub struct FileChange<'a> {
    /// Relative to the project's root.
    pub path: &'a str,
    pub old: &'a [u8],
    pub new: &'a [u8],
}

/// The text for `patch -p1` in the project's root. Files that do not change are left out.
pub fn patch<'a>(changes: impl IntoIterator<Item = FileChange<'a>>) -> Vec<u8> {
    let mut text = Vec::new();
    for FileChange { path, old, new } in changes.into_iter().filter(|c| c.old != c.new) {
        let (from, to) = (quoted(&format!("a/{path}")), quoted(&format!("b/{path}")));
        text.extend(format!("--- {from}\n+++ {to}\n").bytes());
        text.extend(hunks(old, new, 1));
    }
    text
}

/// `first_line` is the number, from 1, of the first line of both texts.
pub(super) fn hunks(old: &[u8], new: &[u8], first_line: usize) -> Vec<u8> {
    let (old, new) = (split_lines(old), split_lines(new));
    let mut text = Vec::new();
    // Lines added less lines removed, by the hunks so far.
    let mut shift = 0isize;
    for group in similar::group_diff_ops(operations(&old, &new), CONTEXT_LINES) {
        let old_start = group.first().map_or(0, |operation| operation.old_range().start);
        let new_start = old_start.saturating_add_signed(shift);
        let old_count: usize = group.iter().map(|operation| operation.old_range().len()).sum();
        let new_count: usize = group.iter().map(|operation| operation.new_range().len()).sum();
        shift += new_count as isize - old_count as isize;
        let from = span(old_start..old_start + old_count, first_line);
        let to = span(new_start..new_start + new_count, first_line);
        text.extend(format!("@@ -{from} +{to} @@\n").bytes());
        for (tag, removed, added) in group.iter().map(similar::DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                push_lines(&mut text, b' ', &old[removed]);
            } else {
                push_lines(&mut text, b'-', &old[removed]);
                push_lines(&mut text, b'+', &new[added]);
            }
        }
    }
    text
}

/// The runs of lines that differ, in the old text and in the new.
pub(crate) fn changes(old: &[&[u8]], new: &[&[u8]]) -> Vec<(Range<usize>, Range<usize>)> {
    let differing = operations(old, new).into_iter().filter(|it| it.tag() != DiffTag::Equal);
    differing.map(|operation| (operation.old_range(), operation.new_range())).collect()
}

/// `similar` slides insertions and deletions about, and can leave their position in the other text
/// stale. Counting the lines again sets it right.
fn operations(old: &[&[u8]], new: &[&[u8]]) -> Vec<similar::DiffOp> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline);
    let (mut old_index, mut new_index) = (0, 0);
    let recount = |operation: similar::DiffOp| {
        let (old_len, new_len) = (operation.old_range().len(), operation.new_range().len());
        let counted = match operation.tag() {
            DiffTag::Equal => similar::DiffOp::Equal { old_index, new_index, len: old_len },
            _ => similar::DiffOp::Replace { old_index, old_len, new_index, new_len },
        };
        old_index += old_len;
        new_index += new_len;
        counted
    };
    operations.into_iter().map(recount).collect()
}

/// An empty range is named by the line before it.
fn span(lines: Range<usize>, first_line: usize) -> String {
    format!("{},{}", lines.start + first_line - usize::from(lines.is_empty()), lines.len())
}

fn push_lines(text: &mut Vec<u8>, mark: u8, lines: &[&[u8]]) {
    for line in lines {
        text.push(mark);
        text.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            text.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
}

/// Quotes a name as GNU diff does, which `patch` and `git apply` both read.
fn quoted(name: &str) -> String {
    if name.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\')) {
        return name.to_owned();
    }
    let escaped = name.bytes().map(|byte| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
