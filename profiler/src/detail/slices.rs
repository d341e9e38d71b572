//! Writes each event of a run to a file as it comes, for the timeline.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use acctune_wire::{Detail, Label, Slice, Track, send};
use tempfile::NamedTempFile;

/// Perfetto's web page opens about this many from JSON.
const MOST_SLICES: u64 = 2_000_000;
/// A program may make up a new name for every NVTX range.
const MOST_LABELS: usize = 50_000;

pub struct Slices {
    /// `None` once it could not be written, which costs only the timeline.
    file: Option<BufWriter<NamedTempFile>>,
    tracks: HashMap<Track, u32>,
    labels: HashMap<Label, u32>,
    written: u64,
    left_out: u64,
}

fn number<T: Hash + Eq>(table: &mut HashMap<T, u32>, item: T) -> u32 {
    let next = table.len() as u32;
    *table.entry(item).or_insert(next)
}

fn in_order<T>(table: HashMap<T, u32>) -> Vec<T> {
    let mut items: Vec<_> = table.into_iter().collect();
    items.sort_by_key(|(_, number)| *number);
    items.into_iter().map(|(item, _)| item).collect()
}

impl Slices {
    pub fn new(folder: &Path) -> Self {
        // The next run removes such files, should this one be killed.
        let file = NamedTempFile::with_prefix_in(".acctune-", folder).ok().map(BufWriter::new);
        Self { file, tracks: HashMap::new(), labels: HashMap::new(), written: 0, left_out: 0 }
    }

    pub fn add(&mut self, track: Track, label: Label, time: &Range<u64>, bytes: u64) {
        if self.written == MOST_SLICES || self.labels.len() == MOST_LABELS {
            self.left_out += 1;
            return;
        }
        self.written += 1;
        let (track, label) = (number(&mut self.tracks, track), number(&mut self.labels, label));
        let slice: Slice = (track, label, time.start, time.end.saturating_sub(time.start), bytes);
        self.file.take_if(|file| send(file, &slice).is_err());
    }

    pub fn finish(self) -> Detail {
        let keep = |mut file: BufWriter<NamedTempFile>| {
            file.flush().ok()?;
            Some(file.into_inner().ok()?.keep().ok()?.1)
        };
        Detail {
            slices: self.file.and_then(keep),
            tracks: in_order(self.tracks),
            labels: in_order(self.labels),
            slices_left_out: self.left_out,
            ..Detail::default()
        }
    }
}
