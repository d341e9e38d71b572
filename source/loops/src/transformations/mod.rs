//! The registry. Each transformation is one file here, and one line in the list of its kind.
//!
//! The planner asks the lists from first to last, each about what the earlier ones made.

mod array_loops;
mod array_syntax;
mod atomics;
mod collapse;
mod concurrent;
mod expand;
mod fission;
mod flag;
mod host_loops;
mod interchange;
mod jam;
mod lanes;
mod load_first;
mod narrow;
mod nests;
mod overlap_test;
mod pieces;
mod plain_search;
mod privatise;
mod reuse;
mod run_time_test;
mod scalar_sum;
mod search_kernels;
mod sink;
mod tile;
mod tiles;
mod to_parallel;
mod two_pass;
mod unname;
mod unroll;

use crate::nest::changes::{Conversion, Fission, Hints, Kernels, Order, Rewrite};
use crate::nest::group::Group;
use crate::nest::inner::LaneLoop;
use crate::nest::layout::Layout;
use crate::nest::offer::Offer;
use crate::transformation::Transformation;

type Registry<Change> = &'static [&'static dyn Transformation<Change>];

/// Rewrite statements so that more loops can be parallel. The result is planned from the start.
pub(crate) const REGION_REWRITES: Registry<Rewrite> = &[
    &concurrent::Concurrent,
    &array_loops::ArrayLoops,
    &privatise::Privatise,
    &flag::Flag,
    &reuse::ReuseOutermost,
    &plain_search::PlainSearch,
    &run_time_test::RunTimeTest,
    &unname::Unname,
];

/// Make the construct one whose schedule can be chosen.
pub(crate) const CONSTRUCTS: Registry<Conversion> = &[&to_parallel::ToParallel];

/// Cut a region into nests, with host code between them.
pub(crate) const LAYOUTS: Registry<Layout> = &[&nests::Nests, &host_loops::HostLoops];

/// Deal a nest's statements out to copies of its loops.
pub(crate) const FISSIONS: Registry<Fission> = &[&fission::Distribute];

/// Make several kernels of a loop that is not parallel.
pub(crate) const KERNELS: Registry<Kernels> = &[&search_kernels::SearchKernels];

/// Make one kernel of a statement that is no loop.
pub(crate) const STATEMENTS: Registry<Offer> = &[&array_syntax::ArraySyntax];

/// Reorder a kernel's loops.
pub(crate) const ORDERS: Registry<Order> = &[&interchange::Interchange];

/// Let several loops share one directive.
pub(crate) const GROUPS: Registry<Group> = &[&collapse::Collapse, &tile::Tile];

/// Rewrite a sequential inner loop so that vector lanes can share it.
pub(crate) const LANE_LOOPS: Registry<LaneLoop> =
    &[&narrow::Narrow, &lanes::Lanes, &two_pass::TwoPass, &scalar_sum::ScalarSum];

/// Tell the compiler how to treat the loops that a placement leaves sequential.
pub(crate) const HINTS: Registry<Hints> = &[&unroll::Unroll];

/// Write a kernel anew, as one kernel or as several.
pub(crate) const KERNEL_REWRITES: Registry<Rewrite> = &[
    &atomics::Atomics,
    &reuse::Reuse,
    &overlap_test::OverlapTest,
    &sink::Sink,
    &load_first::LoadFirst,
    &jam::Jam,
    &tiles::Tiles,
    &pieces::Pieces,
    &expand::Expand,
];
