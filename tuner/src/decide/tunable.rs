//! A region that is searched: all about it that does not change meanwhile.

use std::sync::Arc;
use std::time::Duration;

use acctune_loops::{Part, Placement, Plan, Schedule};
use acctune_results::Variant;
use acctune_source::{Region, SourceFile};
use acctune_spaces::{KernelSpace, ToolchainAxes};

use super::knobs;
use crate::case::{Case, Layout};
use crate::sources::RegionId;
use crate::survey::Found;
use crate::timing::Size;
use crate::variants::VariantSource;

/// About what GCC takes for one copy of a region: for each kernel in it, and for each line.
const COMPILE_KERNEL: Duration = Duration::from_millis(10);
const COMPILE_LINE: Duration = Duration::from_millis(3);

/// Of one copy of a region with this many kernels.
pub fn compile_time(region: &Region, kernels: usize) -> Duration {
    COMPILE_KERNEL * kernels as u32 + COMPILE_LINE * (region.end_line - region.line + 1)
}

pub struct Tunable<'a> {
    pub id: RegionId,
    pub found: &'a Found,
    pub file: &'a SourceFile,
    pub plan: Plan,
    pub space: Arc<KernelSpace>,
    pub axes: ToolchainAxes,
    /// Costliest first; none on the host.
    pub sizes: Vec<Size>,
    /// The user asked for it by name.
    pub named: bool,
}

impl Tunable<'_> {
    pub fn region(&self) -> &Region {
        &self.file.regions[self.id.region]
    }

    pub fn entries(&self) -> u64 {
        self.found.trace.hottest().map_or(1, |kernel| kernel.count)
    }

    /// The time of one entry as written, at the costliest size.
    pub fn original_time(&self) -> Duration {
        Duration::from_nanos(self.sizes.first().map_or(0, |size| size.time_ns))
    }

    pub fn compile_time(&self, kernels: usize) -> Duration {
        compile_time(self.region(), kernels)
    }

    pub fn placements<'s>(&'s self, schedule: &'s Schedule) -> impl Iterator<Item = &'s Placement> {
        let parts = &self.plan.structures[schedule.structure].parts;
        parts.iter().zip(&schedule.parts).map(|(part, chosen)| &part.placements[chosen.placement])
    }

    pub fn layout(&self, schedule: &Schedule) -> Layout {
        let parts = &self.plan.structures[schedule.structure].parts;
        let first_alike = |(part, own): (&Part, &Placement)| {
            part.placements.iter().take_while(|other| !other.spreads_like(own)).count()
        };
        (schedule.structure, parts.iter().zip(self.placements(schedule)).map(first_alike).collect())
    }

    /// Whether the schedule may round differently. Any change of sizes reorders a reduction.
    fn reorders(&self, schedule: &Schedule) -> bool {
        self.placements(schedule).any(|placement| {
            let levels = [&placement.gang, &placement.worker, &placement.vector];
            placement.reorders || levels.into_iter().flatten().any(|spread| spread.reduces)
        })
    }

    pub fn source(&self, schedule: &Schedule) -> VariantSource {
        VariantSource {
            id: self.space.variant_id(schedule),
            parameters: self.space.parameters(schedule),
            steps: self.space.steps(schedule),
            text: self.plan.rewritten(self.file, schedule),
            reorders: self.reorders(schedule),
        }
    }

    /// `None` for the baseline, and for a variant with a toolchain of its own.
    pub fn schedule_of(&self, variant: &Variant) -> Option<Schedule> {
        self.space.schedule_named(&variant.schedule).filter(|_| variant.toolchain.is_default())
    }

    /// The case that runs a schedule in the copy with this number, which is `open` if it takes its
    /// sizes at run time.
    pub fn case(&self, number: u32, schedule: &Schedule, open: bool) -> Case {
        Case {
            name: self.space.variant_id(schedule),
            schedule: Some(schedule.clone()),
            number,
            knobs: if open { knobs::values(schedule, self.placements(schedule)) } else { vec![] },
            assembled: None,
            reorders: self.reorders(schedule),
            layout: self.layout(schedule),
        }
    }
}
