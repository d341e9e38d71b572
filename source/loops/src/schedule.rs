//! What may be chosen for a region, and one such choice.
//!
//! The choices nest: a [`Structure`] cuts the region into [`Part`]s, each of which becomes one GPU
//! kernel. Every part then takes one of its [`Placement`]s and its [`Sizes`], independently of the
//! other parts.

use std::collections::BTreeSet;

use acctune_source::{Edit, Region};
use acctune_steps::{Partition, Step, Steps};
use serde::{Deserialize, Serialize};

/// One legal way to arrange the region's loops.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Structure {
    /// Short, stable and unique within the region, such as `as-written` or `host-12+split-39`. It is
    /// printed from the steps.
    pub name: String,
    pub steps: Vec<Step>,
    pub parts: Vec<Part>,
}

impl Structure {
    /// Its own steps, and those of the placements that `schedule` chooses.
    pub fn steps_of(&self, schedule: &Schedule) -> Steps {
        let parts = self.parts.iter().zip(&schedule.parts);
        let parts = parts.map(|(part, chosen)| part.placements[chosen.placement].steps.clone());
        Steps { structure: self.steps.clone(), parts: parts.collect() }
    }
}

/// The loops of a structure that become one GPU kernel.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Part {
    /// Never empty.
    pub placements: Vec<Placement>,
}

/// Which of a part's loops get gang, worker and vector, and which are collapsed or tiled.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Placement {
    /// Stable and unique within the part, such as `k*i:gang,vector` or `i:gang j:vector`. It is
    /// printed from the steps.
    pub name: String,
    pub steps: Vec<Step>,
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
    /// Its lanes may reduce variables of more than one type.
    pub mixes_reductions: bool,
    /// The only vector length that works, as when the loop calls a vector routine.
    pub forced_vector_length: Option<u32>,
    pub work: ThreadWork,
}

/// What one thread does in an iteration, which decides how many registers it needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ThreadWork {
    /// How many arrays, structures and members it names.
    pub arrays: usize,
    /// Their reads and writes in the text.
    pub accesses: usize,
    /// It runs a loop by itself.
    pub loops: bool,
    /// It calls a procedure that is not built into the language.
    pub calls: bool,
}

impl Placement {
    /// Its gangs take the iterations of their loop in turn.
    pub fn is_round_robin(&self) -> bool {
        self.steps.iter().filter_map(Step::partition).any(|partition| partition.round_robin)
    }

    /// The two differ at most in how a gang's threads are grouped, and in which gang takes which iteration.
    pub fn spreads_like(&self, other: &Self) -> bool {
        let threads = |it: &Partition| it.worker || it.vector;
        let alike = |(own, other): (&Step, &Step)| match own.partition().zip(other.partition()) {
            Some((a, b)) => {
                (&a.loops, &a.tile, a.gang, threads(a)) == (&b.loops, &b.tile, b.gang, threads(b))
            }
            None => own == other,
        };
        self.steps.len() == other.steps.len() && self.steps.iter().zip(&other.steps).all(alike)
    }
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

/// A region's new source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rewritten {
    /// Replaces the region's span.
    pub text: Vec<u8>,
    /// Fortran declarations that the enclosing procedure needs, each in whole lines. Within a
    /// procedure one name always has the same declaration, so the sets of any variants can be joined.
    pub declarations: BTreeSet<String>,
}

impl Rewritten {
    /// The edits of the file that holds `region`.
    pub fn edits(&self, region: &Region) -> Vec<Edit> {
        let lines: String = self.declarations.iter().map(String::as_str).collect();
        let point = region.declaration_point.filter(|_| !lines.is_empty());
        let declared = point.map(|point| Edit::insert(point, lines));
        declared.into_iter().chain([Edit::replace(region.span, self.text.clone())]).collect()
    }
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// An expression that is valid on the host just before the region. In Fortran it is the whole
    /// variable (`a`, `p%q`); in C and C++ it is the scalar or the array's first element (`a[0][0]`).
    pub expression: String,
    pub is_array: bool,
    /// The region never reads a value that this held on entry.
    pub overwritten: bool,
    /// In Fortran, the test that it exists, such as `allocated(a)`, if it may not.
    pub guard: Option<String>,
    /// Its Fortran type is known to be no number, so its precision cannot be asked.
    pub not_numeric: bool,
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
