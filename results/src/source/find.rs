//! Finds a run of whole lines in a file, whatever their line ends.

use std::collections::HashMap;

use super::split_lines;

pub(crate) struct Finder<'a> {
    /// With their line ends.
    pub lines: Vec<&'a [u8]>,
    /// Where each distinct line stands, from 0.
    places: HashMap<&'a [u8], Vec<usize>>,
}

impl<'a> Finder<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        let lines = split_lines(file);
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        for (at, line) in lines.iter().enumerate() {
            places.entry(without_line_end(line)).or_default().push(at);
        }
        Self { lines, places }
    }

    /// The lines, from 0, at which `text` starts. Empty text is nowhere.
    pub fn starts(&self, text: &[u8]) -> Vec<usize> {
        let wanted: Vec<&[u8]> = split_lines(text).into_iter().map(without_line_end).collect();
        let places = wanted.iter().map(|line| self.places.get(line).map_or(&[][..], Vec::as_slice));
        let Some((offset, rarest)) = places.enumerate().min_by_key(|(_, places)| places.len())
        else {
            return Vec::new();
        };
        let matches = |&start: &usize| {
            let found = self.lines[start..].iter().take(wanted.len());
            found.map(|line| without_line_end(line)).eq(wanted.iter().copied())
        };
        rarest.iter().filter_map(|at| at.checked_sub(offset)).filter(matches).collect()
    }
}

pub(crate) fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
