//! Places in a file.

use std::ops::Range;

/// The bytes from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn len(self) -> usize {
        self.end.saturating_sub(self.start)
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// Where each line starts. Lines count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineIndex {
    starts: Vec<usize>,
    len: usize,
}

impl LineIndex {
    /// A byte-order mark belongs to no line.
    pub fn new(bytes: &[u8]) -> Self {
        let mut starts = vec![if bytes.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 }];
        let ends = bytes.iter().enumerate().filter(|&(_, &byte)| byte == b'\n');
        starts.extend(ends.map(|(at, _)| at + 1).filter(|&start| start < bytes.len()));
        Self { starts, len: bytes.len() }
    }

    pub fn count(&self) -> u32 {
        self.starts.len() as u32
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.starts.partition_point(|&start| start <= offset).max(1) as u32
    }

    /// The whole line with its line end; empty at the end of the file for a line past the last.
    pub fn span_of(&self, line: u32) -> Span {
        let start = |index: usize| self.starts.get(index).copied().unwrap_or(self.len);
        let line = line.max(1) as usize;
        Span::new(start(line - 1), start(line))
    }

    /// Widens a span to whole lines, the last line end included.
    pub fn whole_lines(&self, span: Span) -> Span {
        let last = span.end.saturating_sub(1).max(span.start);
        self.span_of(self.line_of(span.start)).to(self.span_of(self.line_of(last)))
    }
}
