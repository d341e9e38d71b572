//! Running a region's variants from one state.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Launch, Passes, Reading};

/// Where the program waits for orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub region: u32,
    /// Counted from 0 among the entries that launch a kernel.
    pub entry: u64,
    /// Every scalar that leaves the region is watched, so other small copies hold nothing.
    pub scalars_complete: bool,
}

/// An order to run one case, each time from the state on entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub case: u32,
    pub knobs: Vec<i64>,
    pub samples: u32,
    /// Compare the last sample's output with the reference.
    pub check: Option<Tolerance>,
    /// Make the last sample's output the reference, after any check.
    pub adopt: bool,
    /// Fill the arrays that the region only writes with 0xFF first.
    pub poison: bool,
    /// Move the values in its other floating-point arrays by about 1% first.
    pub jitter: bool,
    /// Restore all memory and not only what was written, as for a kernel that runs once.
    pub cold: bool,
    /// Launch the kernels of the same names in these relocatable cubins instead.
    pub cubins: Vec<PathBuf>,
    /// Read hardware counters. The times of such a run mean nothing.
    pub counters: Option<Passes>,
}

/// How far floating-point values may move, as a share of their size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub single: f64,
    pub double: f64,
    /// Elements that still hold the poison pass, since the reference was made without it.
    pub spare_poison: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ran {
    /// Each sample's launches.
    pub samples: Vec<Vec<Launch>>,
    /// Why a launch was skipped.
    pub unlaunchable: Option<String>,
    pub check: Check,
    /// One for each launch.
    pub counters: Vec<Result<Reading, String>>,
    /// The region copied data to host memory that belongs to no watched output.
    pub copies_unwatched: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// Some bit differs from the reference.
    pub differs: bool,
    /// The largest accepted difference, as a share of its array's largest magnitude.
    pub relative: f64,
    /// The same in units of the last place.
    pub ulps: f64,
    pub mismatch: Option<Mismatch>,
}

/// The first element that is wrong.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    /// Which of the region's outputs, if it is one.
    pub output: Option<u32>,
    pub index: u64,
    /// How many elements of the same array are wrong.
    pub count: u64,
    pub expected: String,
    pub found: String,
}
