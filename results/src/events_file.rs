//! The file beside a report that holds every kernel, copy and call of a detailed run.
//!
//! It has one JSON value a line: a [`Process`], then that process's slices, then the next process.

use serde::{Deserialize, Serialize};

pub const EVENTS_FILE: &str = "acctune-events.jsonl";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum EventsLine {
    /// (track, label, start, length, bytes), of which the first two are indices.
    Slice((usize, usize, u64, u64, u64)),
    Process(Process),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Process {
    /// As in the report's timeline.
    pub events_id: String,
    pub name: String,
    pub tracks: Vec<String>,
    pub labels: Vec<SliceLabel>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SliceLabel {
    pub name: String,
    /// `kernel`, `copy`, `directive`, `driver`, or [`Self::RANGE`].
    pub category: String,
    pub details: std::collections::BTreeMap<String, String>,
}

impl SliceLabel {
    /// Of the program's own NVTX ranges, which may overlap without nesting.
    pub const RANGE: &str = "nvtx";
}
