//! What may be chosen for a region, and one such choice.
//!
//! The choices nest: a [`Structure`] cuts the region into [`Part`]s, each of which becomes one GPU
//! kernel. Every part then takes one of its [`Placement`]s and its [`Sizes`], independently of the
//! other parts.

use serde::{Deserialize, Serialize};

/// The compiler whose rules a schedule must obey.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    Gcc,
    Nvhpc,
}

impl Dialect {
    /// The largest `num_gangs` that may be a constant. GCC keeps 16 bits of it for the launch, yet
    /// divides the loop by all of it, so a larger one silently skips iterations.
    pub fn most_constant_gangs(self) -> Option<u32> {
        (self == Self::Gcc).then_some(u16::MAX.into())
    }
}

/// One legal way to arrange the region's loops.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Structure {
    /// Short, stable and unique within the region, such as `as-written` or `split-39+swap-i-k`.
    pub name: String,
    /// The transformations in words, in the order that they are applied.
    pub steps: Vec<String>,
    pub parts: Vec<Part>,
}

/// The loops of a structure that become one GPU kernel.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Part {
    /// Never empty.
    pub placements: Vec<Placement>,
}

/// Which of a part's loops get gang, worker and vector, and which are collapsed or tiled.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Placement {
    /// Stable and unique within the part, such as `k*i:gang,vector` or `i:gang j:vector`.
    pub name: String,
    pub gang: Option<Spread>,
    pub worker: Option<Spread>,
    pub vector: Option<Spread>,
    /// The largest number of loops that one directive collapses; 1 for none.
    pub collapse: u32,
    /// Tile sizes, innermost loop first; empty for none.
    pub tile: Vec<u32>,
    /// The share of the part's array accesses, weighted by nesting depth, that adjacent vector
    /// lanes make to the same or adjacent elements, from 0 to 1.
    pub coalescing: f32,
    /// The trip count of the gang loop can be written before the region, so [`Gangs::PerTrip`] works.
    pub trip_expressible: bool,
    /// Floating-point operations may run in another order than in the original.
    pub reorders: bool,
    /// The only vector length that works, as when the loop calls a vector routine.
    pub forced_vector_length: Option<u32>,
}

/// What one level of parallelism is spread over.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spread {
    /// Which partitioned loop of the nest this is, from 0 outermost. Collapsed loops count as one,
    /// so two levels with the same depth share a loop.
    pub depth: u32,
    /// The number of iterations, where the source states it.
    pub trip: Option<u64>,
    /// A reduction combines values across this level.
    pub reduces: bool,
}

/// How `num_gangs` is chosen.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Gangs {
    /// No clause: the runtime decides.
    #[default]
    Auto,
    Fixed(u32),
    /// As many as give each thread this many iterations of the gang loop, counting the workers and
    /// vector lanes that share that loop.
    PerTrip(u32),
}

/// The launch sizes of one part. `None` leaves the clause out.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Sizes {
    pub gangs: Gangs,
    pub workers: Option<u32>,
    pub vector: Option<u32>,
}

/// The choices for one part.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct PartSchedule {
    /// An index into [`Part::placements`].
    pub placement: usize,
    pub sizes: Sizes,
}

/// Everything that is chosen for a region's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Schedule {
    /// An index into the region's structures.
    pub structure: usize,
    /// One for each of the structure's parts.
    pub parts: Vec<PartSchedule>,
}

/// Expressions that stand in for one part's sizes in a trial build, which sets them at run time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenSizes {
    /// The argument of `num_gangs`. Each `{trip}` in it becomes the gang loop's trip count, as a
    /// parenthesised integer expression of at least 1 (just 1 where it is not expressible).
    pub gangs: String,
    /// The argument of `num_workers`, for a placement that has workers; `None` keeps the schedule's.
    pub workers: Option<String>,
}

/// Something that a region writes and that outlives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// An expression that is valid on the host just before the region. In Fortran it is the whole
    /// variable (`a`, `p%q`); in C and C++ it is the scalar or the array's first element (`a[0][0]`).
    pub expression: String,
    pub is_array: bool,
    /// The region never reads a value that this held on entry.
    pub overwritten: bool,
}

/// What replay must compare after running a region.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outputs {
    pub outputs: Vec<Output>,
    /// Every scalar whose value leaves the region is listed.
    pub scalars_complete: bool,
    /// Why running the region twice from one state cannot work, if so.
    pub not_replayable: Option<String>,
}
