//! Changes to a file as hunks that can be found again after other lines have moved.

use std::ops::Range;

use super::encoding::{decode, encode};
use super::{Finder, split_lines, without_line_end};
use crate::model::Hunk;

/// Which text of a hunk a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Old,
    New,
}

/// Lines that differ, in the old text and in the new.
type Change = (Range<usize>, Range<usize>);

impl Hunk {
    /// The hunks that turn one text of `file` into another. None lies in another's context.
    pub fn between(file: &str, old: &[u8], new: &[u8]) -> Vec<Self> {
        let (finder, new_lines) = (Finder::new(old), split_lines(new));
        let old_lines = &finder.lines;
        let mut changes: Vec<(Change, Range<usize>)> = Vec::new();
        for change in super::patch::changes(old_lines, &new_lines) {
            let reach = with_context(&finder, &change.0);
            match changes.last_mut() {
                Some((last, last_reach))
                    if last_reach.end > change.0.start || reach.start < last.0.end =>
                {
                    (last.0.end, last.1.end, last_reach.end) =
                        (change.0.end, change.1.end, reach.end);
                }
                _ => changes.push((change, reach)),
            }
        }
        let latin1 = str::from_utf8(old).is_err() || str::from_utf8(new).is_err();
        let text = |lines: &[&[u8]]| decode(&lines.concat(), latin1).into_owned();
        let hunk = |((from, to), reach): (Change, Range<usize>)| Self {
            file: file.into(),
            line: from.start as u32 + 1,
            latin1,
            above: text(&old_lines[reach.start..from.start]),
            below: text(&old_lines[from.end..reach.end]),
            old: text(&old_lines[from]),
            new: text(&new_lines[to]),
        };
        changes.into_iter().map(hunk).collect()
    }

    /// Lines removed or added, whichever are more.
    pub fn lines_changed(&self) -> u32 {
        lines_changed(self.old.as_bytes(), self.new.as_bytes())
    }

    /// The hunk as a unified diff, for display: pass each line through [`sanitize`](crate::sanitize).
    pub fn diff(&self) -> String {
        let whole = |middle: &str| [&self.above, middle, &self.below].concat().into_bytes();
        let first = (self.line as usize).saturating_sub(self.above.lines().count()).max(1);
        let hunks = super::patch::hunks(&whole(&self.old), &whole(&self.new), first);
        String::from_utf8_lossy(&hunks).replace("\r\n", "\n")
    }

    fn bytes(&self, side: Side) -> Vec<u8> {
        encode(if side == Side::Old { &self.old } else { &self.new }, self.latin1)
    }

    /// The lines, from 0, that hold this side. With `loosely`, the context on one side is enough,
    /// since a neighbouring change may have taken the other's place.
    pub(crate) fn find(&self, finder: &Finder, side: Side, loosely: bool) -> Option<Range<usize>> {
        let (above, middle, below) =
            (encode(&self.above, self.latin1), self.bytes(side), encode(&self.below, self.latin1));
        let between = |above: &[u8], below: &[u8]| {
            let [start] = finder.starts(&[above, &middle, below].concat())[..] else { return None };
            let start = start + split_lines(above).len();
            Some(start..start + split_lines(&middle).len())
        };
        let one_sided = || between(&above, b"").or_else(|| between(b"", &below));
        between(&above, &below).or_else(|| loosely.then(one_sided).flatten())
    }

    /// Which side the file holds. One may lie within the other, and then the longer counts.
    pub(crate) fn side_in(&self, finder: &Finder) -> Option<Side> {
        [false, true].into_iter().find_map(|loosely| {
            let found = |side| Some((self.find(finder, side, loosely)?.len(), side));
            let longest =
                [Side::Old, Side::New].into_iter().filter_map(found).max_by_key(|it| it.0);
            // Context on one side does not show that lines were removed.
            longest.filter(|&it| !(loosely && it == (0, Side::New))).map(|(_, side)| side)
        })
    }

    /// A side's text, to stand in place of `lines`. Where the file's line ends have been converted
    /// since it was tuned, the hunk's are converted too.
    pub(crate) fn text_for(&self, finder: &Finder, lines: &Range<usize>, side: Side) -> Vec<u8> {
        let (then, now) = match lines.start {
            0 => (
                self.old.split_inclusive('\n').next().or(self.below.split_inclusive('\n').next()),
                finder.lines.first(),
            ),
            start => (self.above.split_inclusive('\n').next_back(), finder.lines.get(start - 1)),
        };
        let text = self.bytes(side);
        let (Some(then), Some(now)) = (then, now) else { return text };
        if then.ends_with("\r\n") == now.ends_with(b"\r\n") {
            return text;
        }
        let end = &now[without_line_end(now).len()..];
        split_lines(&text)
            .into_iter()
            .flat_map(|line| [without_line_end(line), end].concat())
            .collect()
    }
}

/// Widens a range until the lines on each side stand only once in the file, or reach its end.
fn with_context(finder: &Finder, range: &Range<usize>) -> Range<usize> {
    let lines = &finder.lines;
    let enough = |most: usize, side: &dyn Fn(usize) -> Range<usize>| {
        let unique = |&count: &usize| finder.starts(&lines[side(count)].concat()).len() == 1;
        let mut counts = std::iter::successors(Some(1), |count| Some(count + 1 + count / 4));
        counts.find(|count| *count >= most || unique(count)).map_or(most, |count| count.min(most))
    };
    let above = enough(range.start, &|count| range.start - count..range.start);
    let below = enough(lines.len() - range.end, &|count| range.end..range.end + count);
    range.start - above..range.end + below
}

/// Lines removed or added, whichever are more.
pub fn lines_changed(old: &[u8], new: &[u8]) -> u32 {
    let changes = super::patch::changes(&split_lines(old), &split_lines(new));
    changes.into_iter().map(|(from, to)| from.len().max(to.len()) as u32).sum()
}

/// A digest of a source file that stays the same when blank lines, whole-line comments or line
/// ends change.
pub fn code_digest(file: &[u8]) -> String {
    let mut hasher = blake3::Hasher::new();
    for line in split_lines(file) {
        let comment = match line.trim_ascii() {
            [] | [b'!'] => true,
            [b'/', b'/', .., last] => *last != b'\\',
            [b'!', b' ' | b'\t', ..] => !line.contains(&b';') && !line.starts_with(b"     !"),
            _ => false,
        };
        if !comment {
            hasher.update(without_line_end(line)).update(b"\n");
        }
    }
    hasher.finalize().to_hex()[..32].to_owned()
}
