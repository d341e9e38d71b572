//! What a report holds of sites: their candidates, and how the winners left each region.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, Verdict};

/// A region in the program with every site's winner in it, before its schedule is tuned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Revised {
    /// Indices of the sites that changed its own text. Its variants need them.
    pub sites: Vec<usize>,
    /// The index of the kernel that it was fused into, which holds their cost and their variants.
    pub fused_into: Option<usize>,
    pub cost: Cost,
}

/// What some regions take of one whole run. On the host, `span_ns` is the run's wall time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    /// Their share of the device span: their kernels, and the gaps before them.
    pub span_ns: u64,
    pub kernel_ns: u64,
    pub launches: u64,
    /// In both directions.
    pub copied_bytes: u64,
}

/// What is tuned together: a run of neighbouring regions, or host code with the regions it reaches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Site {
    /// The transformation, `_` and the line. Two files can hold the same id.
    pub id: String,
    /// Such as `fusion`.
    pub transformation: String,
    /// The sites of one layer change the same text: that with the winners of all lower layers in it.
    pub layer: u32,
    pub file: String,
    pub line: u32,
    pub function: String,
    /// Indices into the report's kernels.
    pub kernels: Vec<usize>,
    pub verdict: Verdict,
    /// Why `best` wins or the site was left alone, in plain words.
    pub reason: String,
    /// With the winners of the transformations before this one.
    pub before: Cost,
    /// The id of the candidate that is in the patch.
    pub best: Option<String>,
    pub candidates: Vec<Candidate>,
    /// The changes that were not offered, each with its reason.
    pub refusals: Vec<String>,
    /// Indices of the earlier sites whose winners its candidates build on.
    pub needs: Vec<usize>,
    /// Where the proof of its candidates rests on code outside their hunks: a digest of each file,
    /// without its blank and comment lines.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rests_on: BTreeMap<String, String>,
}

/// One way to change a site, and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    /// The site's id, `:` and the steps' names. It is the same in every run for the same steps.
    pub id: String,
    /// In words.
    pub steps: Vec<String>,
    /// Null unless it was tried.
    pub outcome: Option<Outcome>,
    /// The site's cost in each whole run that held this candidate and gave the right output.
    pub costs: Vec<Cost>,
    /// For a failure: the end of the log, or the mismatch.
    pub detail: Option<String>,
    pub hunks: Vec<Hunk>,
}

/// Whole lines of a file and what replaces them. All lines keep their line ends.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hunk {
    pub file: String,
    /// Where `old` starts, with the winners of the transformations before this one in the file.
    pub line: u32,
    /// Each `char` stands for one byte, because the source is not UTF-8.
    pub latin1: bool,
    /// Enough of the lines on each side to find the place again.
    pub above: String,
    pub old: String,
    pub new: String,
    pub below: String,
}
