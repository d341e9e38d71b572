//! A run's causes over time, in a bounded number of equal steps.

use std::collections::BTreeMap;

use acctune_wire::{Cause, TimeSlice};

const MOST_STEPS: usize = 512;
const FIRST_STEP_NS: u64 = 250;

pub struct Steps {
    pub step_ns: u64,
    elapsed_ns: u64,
    steps: Vec<Tally>,
}

#[derive(Default)]
struct Tally {
    times_ns: BTreeMap<Cause, u64>,
    /// The longest stretch that has a directive.
    longest: Option<(u64, u32)>,
}

impl Default for Steps {
    fn default() -> Self {
        Self { step_ns: FIRST_STEP_NS, elapsed_ns: 0, steps: Vec::new() }
    }
}

impl Steps {
    /// Adds the time that comes next.
    pub fn add(&mut self, cause: Cause, directive: Option<u32>, time_ns: u64) {
        let end = self.elapsed_ns + time_ns;
        while end > self.step_ns * MOST_STEPS as u64 {
            self.widen();
        }
        self.steps.resize_with(end.div_ceil(self.step_ns) as usize, Tally::default);
        while self.elapsed_ns < end {
            let index = self.elapsed_ns / self.step_ns;
            let part = end.min((index + 1) * self.step_ns) - self.elapsed_ns;
            let step = &mut self.steps[index as usize];
            *step.times_ns.entry(cause).or_default() += part;
            step.longest = step.longest.max(directive.map(|directive| (part, directive)));
            self.elapsed_ns += part;
        }
    }

    fn widen(&mut self) {
        self.step_ns *= 2;
        let mut narrow = std::mem::take(&mut self.steps).into_iter();
        while let Some(mut step) = narrow.next() {
            let next = narrow.next().unwrap_or_default();
            step.longest = step.longest.max(next.longest);
            for (cause, time_ns) in next.times_ns {
                *step.times_ns.entry(cause).or_default() += time_ns;
            }
            self.steps.push(step);
        }
    }

    pub fn finish(self) -> Vec<TimeSlice> {
        let step = |tally: Tally| TimeSlice {
            times_ns: tally.times_ns.into_iter().collect(),
            directive: tally.longest.map(|(_, directive)| directive),
        };
        self.steps.into_iter().map(step).collect()
    }
}

#[test]
fn a_long_run_keeps_its_totals_and_its_order_in_few_steps() {
    let mut steps = Steps::default();
    (0..100_000).for_each(|_| steps.add(Cause::Kernel, Some(1), 7_000));
    steps.add(Cause::Copy, Some(2), 300_000_000);
    let steps = steps.finish();
    let total = |cause| {
        let times = steps.iter().flat_map(|step| &step.times_ns);
        times.filter(|(own, _)| *own == cause).map(|(_, time)| time).sum::<u64>()
    };
    assert!((MOST_STEPS / 2..=MOST_STEPS).contains(&steps.len()));
    assert_eq!((total(Cause::Kernel), total(Cause::Copy)), (700_000_000, 300_000_000));
    assert_eq!((steps[0].directive, steps[steps.len() - 1].directive), (Some(1), Some(2)));
}
