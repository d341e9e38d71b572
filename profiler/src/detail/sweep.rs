//! Gives each moment of a run one cause and one directive.

use std::collections::BTreeMap;
use std::ops::Range;

use acctune_wire::{Calls, Cause, Charge};

use super::steps::Steps;

/// Something that went on for a while.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub time: Range<u64>,
    pub cause: Cause,
    pub directive: Option<u32>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    OnDevice,
    Call,
    Entry(Calls),
}

type Tally = BTreeMap<(Option<u32>, Cause), u64>;

/// Takes stretches in the order of their starts.
#[derive(Default)]
pub struct Sweep {
    now: u64,
    going_on: Vec<Stretch>,
    /// Up to the end of the latest kernel; empty before the first.
    span: Tally,
    /// Since then. It becomes part of the span if another kernel follows.
    gap: Tally,
    /// Time in the program's own code, which goes to the directive that ends it.
    host_ns: u64,
    /// The agent's own time within the gap, and in all.
    gap_tracing_ns: u64,
    pub tracing_ns: u64,
    /// By directive: where the sampled entries' time went while the device was idle.
    samples: BTreeMap<Option<u32>, BTreeMap<Cause, u64>>,
    /// From the first kernel or copy on.
    pub steps: Option<Steps>,
}

impl Sweep {
    /// For a kernel, returns how much of the gap before it was the agent's own time.
    pub fn add(&mut self, stretch: Stretch) -> u64 {
        self.advance(stretch.time.start);
        if stretch.cause <= Cause::Copy {
            self.steps.get_or_insert_default();
        }
        let is_kernel = stretch.cause == Cause::Kernel;
        let tracing_ns = if is_kernel { std::mem::take(&mut self.gap_tracing_ns) } else { 0 };
        if stretch.time.end > self.now {
            self.going_on.push(stretch);
        }
        if self.span.is_empty() { 0 } else { tracing_ns }
    }

    fn advance(&mut self, to: u64) {
        while self.now < to {
            let end = self.going_on.iter().map(|it| it.time.end).fold(to, u64::min);
            let top = self.going_on.iter().min_by_key(|stretch| stretch.cause);
            let (cause, directive) = top.map_or((Cause::Host, None), |it| (it.cause, it.directive));
            let any = |kind| self.going_on.iter().any(|stretch| stretch.kind == kind);
            let (time_ns, is_idle) = (end - self.now, !any(Kind::OnDevice));
            if cause == Cause::Runtime && any(Kind::Entry(Calls::Untimed)) {
                self.charge_as_sampled(directive, time_ns);
            } else {
                if is_idle && any(Kind::Entry(Calls::Sample)) {
                    *self.samples.entry(directive).or_default().entry(cause).or_default() +=
                        time_ns;
                }
                self.charge(cause, directive, time_ns);
            }
            self.now = end;
            self.going_on.retain(|stretch| stretch.time.end > end);
        }
    }

    /// Shares out time in an entry whose calls were not timed, in the proportions of those that were.
    fn charge_as_sampled(&mut self, directive: Option<u32>, time_ns: u64) {
        let sampled = self.samples.get(&directive).cloned().unwrap_or_default();
        let (total, mut left) = (sampled.values().sum::<u64>(), time_ns);
        for (cause, part) in sampled.into_iter().filter(|(cause, _)| *cause != Cause::Runtime) {
            let share = (u128::from(time_ns) * u128::from(part) / u128::from(total)) as u64;
            self.charge(cause, directive, share);
            left -= share;
        }
        self.charge(Cause::Runtime, directive, left);
    }

    fn charge(&mut self, cause: Cause, directive: Option<u32>, time_ns: u64) {
        if cause == Cause::Tracing {
            self.gap_tracing_ns += time_ns;
            self.tracing_ns += time_ns;
            return;
        }
        if let Some(steps) = &mut self.steps {
            steps.add(cause, directive, time_ns);
        }
        if cause == Cause::Host {
            self.host_ns += time_ns;
            return;
        }
        if self.host_ns > 0 {
            *self.gap.entry((directive, Cause::Host)).or_default() +=
                std::mem::take(&mut self.host_ns);
        }
        if cause != Cause::Kernel {
            *self.gap.entry((directive, cause)).or_default() += time_ns;
            return;
        }
        let gap = std::mem::take(&mut self.gap);
        let gap = if self.span.is_empty() { Tally::new() } else { gap };
        for (key, time_ns) in gap.into_iter().chain([((directive, cause), time_ns)]) {
            *self.span.entry(key).or_default() += time_ns;
        }
    }

    /// The span, split up.
    pub fn finish(&mut self) -> Vec<Charge> {
        self.advance(self.going_on.iter().map(|it| it.time.end).max().unwrap_or(0));
        let charge = |(&(directive, cause), &time_ns)| Charge { directive, cause, time_ns };
        self.span.iter().map(charge).collect()
    }
}
