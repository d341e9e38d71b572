//! The registry. Each transformation is one file here, and one line in the list of its kind.
//!
//! The planner asks the lists from first to last, each about what the earlier ones made.

mod array_syntax;
mod collapse;
mod fission;
mod host_loops;
mod interchange;
mod lanes;
mod nests;
mod scalar_sum;
mod search_kernels;
mod tile;
mod to_parallel;
mod two_pass;

use crate::nest::changes::{Conversion, Fission, Kernels, Order};
use crate::nest::group::Group;
use crate::nest::inner::LaneLoop;
use crate::nest::layout::Layout;
use crate::nest::offer::Offer;
use crate::transformation::Transformation;

type Registry<Change> = &'static [&'static dyn Transformation<Change>];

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
    &[&lanes::Lanes, &two_pass::TwoPass, &scalar_sum::ScalarSum];
