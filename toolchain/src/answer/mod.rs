//! What counts as a program's answer, and whether a variant still gives it.
//!
//! A [`Reference`] is learnt from runs of the program as written. Timers, rates and dates are left
//! out; all else that it prints or writes must come back.

mod binary;
mod digest;
mod line;
mod number;
mod reference;
mod role;
mod rounding;
mod suspect;
mod text;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use acctune_process::{Finished, Status};
use regex::RegexSet;
use serde::Deserialize;

pub use digest::Digest;
pub use reference::Reference;

use crate::project::spelling;
use crate::{Error, Result};

/// The `[answer]` table of `acctune.toml`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Spec {
    /// By default stdout is compared, unless there is a check command.
    pub stdout: Option<bool>,
    /// By default stderr is compared only if it is steady and holds more numbers than all else.
    pub stderr: Option<bool>,
    /// Patterns as in `.gitignore`. By default, the files that every run of the baseline wrote.
    #[serde(deserialize_with = "spelling::some_items")]
    pub files: Option<Vec<String>>,
    /// Regular expressions. If there are any, only lines that match one are compared, and in full.
    #[serde(deserialize_with = "spelling::items")]
    pub include: Vec<String>,
    /// Regular expressions for lines to leave out.
    #[serde(deserialize_with = "spelling::items")]
    pub ignore: Vec<String>,
    /// The relative difference allowed in a floating-point value.
    pub tolerance: Option<f64>,
    /// A shell command that exits with status 0 if the answer is right.
    pub check: Option<String>,
    /// The sources declare nothing in single precision, so rounding errors are small.
    #[serde(skip)]
    pub double_precision_only: bool,
    /// The run command starts MPI ranks, so a number at the start of a line may be a rank's.
    #[serde(skip)]
    pub has_ranks: bool,
}

impl Spec {
    pub fn validate(&self) -> Result<()> {
        if let Some(tolerance) = self.tolerance.filter(|t| !(0.0..1.0).contains(t)) {
            return Err(Error::input(format!(
                "the tolerance {tolerance} is not a relative difference from 0 up to 1; try 1e-6"
            )));
        }
        for (key, patterns) in [("include", &self.include), ("ignore", &self.ignore)] {
            RegexSet::new(patterns).map_err(|error| {
                Error::input(format!("`{key}` under [answer] needs regular expressions: {error}"))
            })?;
        }
        self.files.as_deref().map(crate::project::patterns).transpose().map(drop)
    }
}

/// All that one run of the program showed.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub status: Status,
    pub wall: Duration,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The middle of a stream was dropped for its length.
    pub truncated: bool,
    /// The files that it wrote, by their path from the root.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// Those too large to compare.
    pub unread_files: Vec<PathBuf>,
    pub check: Option<Check>,
}

impl From<Finished> for Run {
    fn from(Finished { status, stdout, stderr, wall, truncated, .. }: Finished) -> Self {
        let (files, unread_files) = Default::default();
        Self { status, wall, stdout, stderr, truncated, files, unread_files, check: None }
    }
}

/// What the user's check command said.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Check {
    Passed,
    /// Its status, and the end of its output.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    pub values_compared: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Identical,
    WithinRounding(Difference),
    Wrong(Mismatch),
}

/// The largest difference between two answers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Difference {
    pub relative: f64,
    /// In units of the last place of the value's likely type. Printing fewer digits than the type
    /// has makes this an upper bound.
    pub ulps: f64,
}

impl Difference {
    fn max(self, other: Self) -> Self {
        Self { relative: self.relative.max(other.relative), ulps: self.ulps.max(other.ulps) }
    }
}

/// The first place where two answers differ.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: expected `{expected}`, found `{found}`")]
pub struct Mismatch {
    /// Such as `line 3 of stdout`.
    pub place: String,
    pub expected: String,
    pub found: String,
}

/// The program as written gives different answers from run to run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the program's answer changes between runs by more than rounding: {} was `{}`, then `{}`. A \
     kernel may have a race (try `acctune lint`). If the change is expected, set `ignore`, \
     `tolerance` or `check` under [answer] in acctune.toml",
    .0.place, .0.expected, .0.found
)]
pub struct Unstable(pub Mismatch);
