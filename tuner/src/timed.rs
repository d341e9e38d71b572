//! What the quickest of some whole runs of one build took, on one input.

use std::collections::BTreeMap;

use acctune_results::{Cost, Program, Totals};

use crate::context::Context;
use crate::executor::Observed;
use crate::locate::{self, Origin};
use crate::sources::{RegionId, Rewrites, Sources};
use crate::survey;
use crate::timing::RegionTrace;

#[derive(Clone, Default)]
pub struct Timed {
    /// Of the run with the shortest span, but with the least wall time.
    pub program: Program,
    /// The same run's kernels; none on the host.
    pub regions: Option<BTreeMap<Origin, RegionTrace>>,
    /// How many runs it is the quickest of.
    pub count: usize,
}

impl Timed {
    /// One run of a build of these sources with these rewrites.
    pub fn of(context: &Context, run: &Observed, sources: &Sources, rewrites: &Rewrites) -> Self {
        let rank = context.options.rank;
        Self {
            program: survey::program(&run.seen, rank, run.run.wall),
            regions: context
                .machine()
                .map(|_| locate::by_origin(&run.seen, rank, sources, rewrites)),
            count: 1,
        }
    }

    /// Takes in more runs of the same build.
    pub fn absorb(&mut self, other: Self) {
        let timed = [&*self, &other].into_iter().filter(|it| it.count > 0);
        let wall_ns = timed.map(|it| it.program.wall_ns).min().unwrap_or(0);
        let count = self.count + other.count;
        if self.count == 0 || (other.count > 0 && other.program.span_ns < self.program.span_ns) {
            *self = other;
        }
        (self.program.wall_ns, self.count) = (wall_ns, count);
    }

    pub fn trace(&self, id: RegionId) -> Option<&RegionTrace> {
        self.regions.as_ref()?.get(&Origin::Region(id))
    }

    /// What some regions took. The host cannot tell them from the rest of the program.
    pub fn cost(&self, regions: &[RegionId]) -> Cost {
        match self.regions {
            Some(_) => regions.iter().filter_map(|&id| self.trace(id)).map(RegionTrace::cost).sum(),
            None => self.whole(),
        }
    }

    pub fn whole(&self) -> Cost {
        let Program { wall_ns, span_ns, kernel_ns, launches, transfers, .. } = self.program;
        let copied_bytes = transfers.to_device_bytes + transfers.to_host_bytes;
        let span_ns = if self.regions.is_some() { span_ns } else { wall_ns };
        Cost { span_ns, kernel_ns, launches, copied_bytes }
    }

    pub fn totals(&self) -> Totals {
        survey::totals(&self.program, self.regions.is_some())
    }
}

#[test]
fn the_shortest_span_and_the_least_wall_time_may_come_from_different_runs() {
    let run = |span_ns, kernel_ns, wall_ns| Timed {
        program: Program { span_ns, kernel_ns, wall_ns, ..Program::default() },
        regions: Some(BTreeMap::new()),
        count: 1,
    };
    let mut all = Timed::default();
    for one in [run(90, 9, 300), run(70, 7, 400), Timed::default(), run(80, 8, 200)] {
        all.absorb(one);
    }
    let Program { span_ns, kernel_ns, wall_ns, .. } = all.program;
    assert_eq!((span_ns, kernel_ns, wall_ns, all.count), (70, 7, 200, 3));
}
