//! The steps themselves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Everything that a schedule does to a region, apart from its sizes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Steps {
    /// How the region is rewritten and cut into kernels.
    pub structure: Vec<Step>,
    /// What is done to the loops of each kernel.
    pub parts: Vec<Vec<Step>>,
}

/// One change to a region.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// `kernels` becomes `parallel`.
    ToParallel,
    /// The region is cut into this many nests, with its scalar code on the host.
    Nests { count: u32 },
    /// A sequential loop runs on the host.
    HostLoop { line: u32 },
    /// A search for a best value and its place becomes two kernels.
    SearchKernels { line: u32 },
    /// An inner loop gets its own copy of the loops around it.
    FreeLoop { line: u32 },
    /// So does every loop directly inside this one.
    FreeAll { index: String, line: u32 },
    /// A loop is distributed before this line.
    Split { index: String, line: u32 },
    /// The loops of a tight nest go in another order.
    Interchange { line: u32, order: Vec<String> },
    /// Loops get a directive.
    Partition(Partition),
    /// One thread runs the kernel.
    OneThread,
    /// A collapsed loop gets a bound that keeps its count from going negative.
    Clamp { index: String },
    /// A Fortran array assignment is written as loops.
    ArrayLoops { line: u32 },
    /// A loop accumulates into a scalar instead of an array element.
    ScalarSum { line: u32 },
    /// An inner search for a best value and its place becomes two reductions.
    TwoPass { best: String, line: u32 },
    /// The same, with the place sought only in the piece of the loop that holds the best value.
    Narrow { best: String, line: u32 },
    /// The kernel is one of the two that a search became.
    SearchPass,
    /// In an inner search, each lane keeps its own best.
    Lanes { best: String, line: u32, lanes: u32 },
    /// Each thread runs this many iterations of each of these loops side by side.
    Jam { loops: Vec<String>, sizes: Vec<u32> },
    /// Loops are cut into tiles, or one loop into strips, by loops of their own.
    Tiles { loops: Vec<String>, sizes: Vec<u32> },
    /// Long sequential loops are unrolled by this factor; without one, short loops are unrolled whole.
    Unroll { factor: Option<u32> },
    /// A reduction is cut into pieces, which a second kernel joins.
    Pieces { line: u32 },
    /// `atomic` updates become a reduction.
    Atomics { line: u32 },
    /// A loop works on a scalar in the place of an element or a member.
    KeepElement { line: u32 },
    /// The nest on this line reads its elements into scalars before it stores any.
    LoadFirst { line: u32 },
    /// The statements from this line on move into the loop after them.
    Sink { line: u32 },
    /// A nest is split before this line, and the scalars that cross go through arrays.
    Expand { line: u32 },
    /// A test at run time chooses between a form in which this loop is parallel and the original.
    RunTimeTest { line: u32 },
    /// The same for one run of an inner loop, tested on the device.
    OverlapTest { line: u32 },
    /// Array syntax, `where`, `do concurrent` or a reducing intrinsic is written as `do` loops.
    WriteLoops { line: u32 },
    /// Each iteration gets its own copy of a variable that all of them used as scratch.
    Privatise { variable: String },
    /// A flag that a loop may set becomes a reduction.
    Flag { line: u32 },
    /// A search with a condition, or over several loops, becomes a plain one.
    PlainSearch { line: u32 },
    /// Loops lose their construct names, so that they can be copied.
    Unname { line: u32 },
    /// A word in an old report that names no step of this release.
    Other { name: String },
}

/// Loops that share one directive. With no level, the loop runs sequentially.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Partition {
    /// Outermost first. Several are collapsed, or tiled.
    pub loops: Vec<LoopName>,
    pub gang: bool,
    pub worker: bool,
    pub vector: bool,
    /// Gangs take the iterations in turn, by `gang(static:1)`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub round_robin: bool,
    /// Tile sizes, innermost loop first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tile: Vec<u32>,
}

/// A loop, by its index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LoopName {
    pub index: String,
    /// Tells it from other loops with that index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Step {
    pub fn partition(&self) -> Option<&Partition> {
        match self {
            Self::Partition(partition) => Some(partition),
            _ => None,
        }
    }

    /// The lines that it speaks of.
    pub fn lines_mut(&mut self) -> Vec<&mut u32> {
        match self {
            Self::Partition(own) => {
                own.loops.iter_mut().filter_map(|it| it.line.as_mut()).collect()
            }
            Self::HostLoop { line }
            | Self::SearchKernels { line }
            | Self::FreeLoop { line }
            | Self::FreeAll { line, .. }
            | Self::Split { line, .. }
            | Self::Interchange { line, .. }
            | Self::ArrayLoops { line }
            | Self::ScalarSum { line }
            | Self::TwoPass { line, .. }
            | Self::Narrow { line, .. }
            | Self::Lanes { line, .. }
            | Self::Pieces { line }
            | Self::Atomics { line }
            | Self::KeepElement { line }
            | Self::LoadFirst { line }
            | Self::Sink { line }
            | Self::Expand { line }
            | Self::RunTimeTest { line }
            | Self::OverlapTest { line }
            | Self::WriteLoops { line }
            | Self::Flag { line }
            | Self::Unname { line }
            | Self::PlainSearch { line } => vec![line],
            Self::ToParallel
            | Self::Nests { .. }
            | Self::OneThread
            | Self::Clamp { .. }
            | Self::SearchPass
            | Self::Jam { .. }
            | Self::Tiles { .. }
            | Self::Unroll { .. }
            | Self::Privatise { .. }
            | Self::Other { .. } => Vec::new(),
        }
    }
}
