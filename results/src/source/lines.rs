//! Stores each distinct line of a kernel's variants once.

use std::collections::HashMap;

use super::encoding::{decode, encode};
use super::{Finder, split_lines};
use crate::model::{Kernel, Text, Variant};

/// Turns source into the runs of a [`Variant`] and the lines of a [`Text`].
#[derive(Clone, Debug, Default)]
pub struct LineTable {
    text: Text,
    indices: HashMap<String, u32>,
    /// Kept until the baseline is interned, to find its copies in.
    file: Option<Vec<u8>>,
}

/// One variant's source, interned.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interned {
    /// For `Variant::source`.
    pub runs: Vec<(u32, u32)>,
    /// For an `Event::Lines`, which must come before the variant. Often empty.
    pub new_lines: Vec<String>,
}

impl LineTable {
    /// An empty table for a region whose text starts at `first_line` (from 1) of `file`. The whole
    /// file decides the encoding, since a variant may quote any part of it.
    pub fn new(file: &[u8], first_line: u32) -> Self {
        let text = Text { first_line, latin1: str::from_utf8(file).is_err(), ..Text::default() };
        Self { text, indices: HashMap::new(), file: Some(file.to_vec()) }
    }

    /// The table that made `text`, to go on with after a resume.
    pub fn from_text(text: &Text) -> Self {
        let indices = text.lines.iter().cloned().zip(0..).collect();
        Self { text: text.clone(), indices, file: None }
    }

    /// Everything interned so far. With just the baseline in it, this is a found kernel's `text`.
    pub fn text(&self) -> &Text {
        &self.text
    }

    /// `source` is whole lines, in the encoding of the file. The baseline's comes first.
    pub fn intern(&mut self, source: &[u8]) -> Interned {
        if let Some(file) = self.file.take() {
            let starts = Finder::new(&file).starts(source).into_iter().map(|at| at as u32 + 1);
            let (own, copies) = starts.partition(|&line| line == self.text.first_line);
            self.text.copies = if Vec::is_empty(&own) { Vec::new() } else { copies };
        }
        let known = self.text.lines.len();
        let mut runs: Vec<(u32, u32)> = Vec::new();
        for line in split_lines(source) {
            let line = decode(line, self.text.latin1);
            let index = self.indices.get(&*line).copied().unwrap_or_else(|| {
                let index = self.text.lines.len() as u32;
                self.indices.insert(line.to_string(), index);
                self.text.lines.push(line.to_string());
                index
            });
            match runs.last_mut() {
                Some((first, count)) if *first + *count == index => *count += 1,
                _ => runs.push((index, 1)),
            }
        }
        Interned { runs, new_lines: self.text.lines[known..].to_vec() }
    }
}

impl Kernel {
    /// The bytes that stand in the file for this variant, from `text.first_line` on. A variant with
    /// no source of its own has the baseline's; that is empty where the report holds no source.
    pub fn source_of(&self, variant: &Variant) -> Vec<u8> {
        let runs = if variant.source.is_empty() { &self.baseline.source } else { &variant.source };
        let mut bytes = Vec::new();
        for &(first, count) in runs {
            for line in self.text.lines.iter().skip(first as usize).take(count as usize) {
                bytes.extend(encode(line, self.text.latin1));
            }
        }
        bytes
    }

    /// The hunks of a unified diff from the baseline to `variant`, numbered as in the file, for
    /// display: pass each line through [`sanitize`](crate::sanitize). Empty where they are the same.
    pub fn diff(&self, variant: &Variant) -> String {
        let (old, new) = (self.source_of(&self.baseline), self.source_of(variant));
        let hunks = super::patch::hunks(&old, &new, self.text.first_line.max(1) as usize);
        decode(&hunks, str::from_utf8(&hunks).is_err()).replace("\r\n", "\n")
    }
}
