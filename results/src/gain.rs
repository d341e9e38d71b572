//! Which times of two variants may be compared.
//!
//! Replay starts from other caches than the whole program does, so one variant's two times can
//! differ by more than two variants do.

use crate::format_speedup;
use crate::model::{Evidence, Kernel, Variant};

impl Variant {
    /// Its latest time in replay, which a confirmed variant keeps beside its time in the program.
    pub fn replay_ns(&self) -> Option<u64> {
        let latest = self.time_ns?;
        match self.evidence {
            Evidence::Program => self.earlier_ns.values().next_back().copied(),
            Evidence::Screened | Evidence::Replayed => Some(latest),
        }
    }

    /// Its time in a plain build of the whole program.
    pub fn program_ns(&self) -> Option<u64> {
        self.time_ns.filter(|_| self.evidence == Evidence::Program)
    }

    /// The time to rank it by: that in replay where it has one, since most variants have no other.
    pub fn ranking_ns(&self) -> Option<u64> {
        self.replay_ns().or(self.time_ns)
    }
}

impl Kernel {
    /// Whether it was timed both in replay and in the program, so that a view must say which.
    pub fn has_both_times(&self) -> bool {
        self.baseline.program_ns().is_some()
            && self.variants.iter().any(|variant| variant.replay_ns().is_some())
    }
}

/// Where the two times of a [`Gain`] were taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimedIn {
    Program,
    Replay,
    /// One in each, for want of two alike.
    Each,
}

/// The times of a reference and of a correct variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gain {
    pub before_ns: u64,
    pub after_ns: u64,
    pub timed_in: TimedIn,
}

impl Gain {
    /// The nearest to what a user would see: from the program where both were timed there.
    pub fn expected(reference: &Variant, variant: &Variant) -> Option<Self> {
        Self::first_of([TimedIn::Program, TimedIn::Replay, TimedIn::Each], reference, variant)
    }

    /// The one to set beside other variants' gains: from replay where both were timed there.
    pub fn ranking(reference: &Variant, variant: &Variant) -> Option<Self> {
        Self::first_of([TimedIn::Replay, TimedIn::Program, TimedIn::Each], reference, variant)
    }

    fn first_of(order: [TimedIn; 3], reference: &Variant, variant: &Variant) -> Option<Self> {
        reference.correct_time_ns().and(variant.correct_time_ns())?;
        order.into_iter().find_map(|timed_in| {
            let time = |variant: &Variant| match timed_in {
                TimedIn::Program => variant.program_ns(),
                TimedIn::Replay => variant.replay_ns(),
                TimedIn::Each => variant.time_ns,
            };
            Some(Self { before_ns: time(reference)?, after_ns: time(variant)?, timed_in })
        })
    }

    pub fn is_alike(&self) -> bool {
        self.timed_in != TimedIn::Each
    }

    /// Such as `3.42×`, or `~3.42×` where the times are not alike.
    pub fn describe(self) -> String {
        let about = if self.is_alike() { "" } else { "~" };
        format!("{about}{}", format_speedup(self.before_ns, self.after_ns))
    }
}
