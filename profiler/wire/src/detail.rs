//! Where the time of a detailed run went. Directives go by their numbers in the trace.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Cause, Variable};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    /// The device span, split up.
    pub charges: Vec<Charge>,
    /// (directive, how often it was entered).
    pub entries: Vec<(u32, u64)>,
    /// Of the whole run.
    pub copies: Vec<CopyTally>,
    /// The run from its first kernel or copy on, in steps of `step_ns`.
    pub steps: Vec<TimeSlice>,
    pub step_ns: u64,
    /// How long the agent held the program up to compare bytes.
    pub tracing_ns: u64,
    /// A file of [`Slice`]s, one a line, and the tables that they point into.
    pub slices: Option<PathBuf>,
    pub tracks: Vec<Track>,
    pub labels: Vec<Label>,
    /// Later slices, for which the file had no room.
    pub slices_left_out: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    pub directive: Option<u32>,
    pub cause: Cause,
    pub time_ns: u64,
}

/// One directive's copies of one variable in one direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CopyTally {
    pub directive: Option<u32>,
    pub variable: Option<Variable>,
    pub to_device: bool,
    pub count: u64,
    pub bytes: u64,
    pub time_ns: u64,
    /// How many were compared with the copy before, and how many of those had the same bytes.
    pub compared: u64,
    pub unchanged: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeSlice {
    pub times_ns: Vec<(Cause, u64)>,
    /// The directive of the longest single stretch.
    pub directive: Option<u32>,
}

/// (track, label, start, length, bytes).
pub type Slice = (u32, u32, u64, u64, u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Track {
    Stream { id: u32, queue: Option<i32> },
    Thread(u32),
    Ranges,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Label {
    Kernel { symbol: String, directive: Option<u32> },
    Copy { directive: Option<u32>, variable: Option<Variable>, to_device: bool, unchanged: bool },
    Entry(u32),
    Call(Cause),
    Range(String),
}
