//! The time columns of a table of one kernel's variants.

use super::or_dash;
use crate::format_time;
use crate::model::{Kernel, Variant};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TimeColumns {
    Host,
    One,
    /// Times from replay and from the whole program never share a column.
    Two,
}

impl TimeColumns {
    pub fn of(kernel: &Kernel, host: bool) -> Self {
        match (host, kernel.has_both_times()) {
            (true, _) => Self::Host,
            (false, false) => Self::One,
            (false, true) => Self::Two,
        }
    }

    /// The name of the time that variants are ranked by.
    pub fn ranking_name(self) -> &'static str {
        match self {
            Self::Host => "host time",
            Self::One => "time",
            Self::Two => "replay time",
        }
    }

    pub fn titles(self) -> &'static [&'static str] {
        match self {
            Self::Host => &[">Host time"],
            Self::One => &[">Time"],
            Self::Two => &[">Replay", ">Program"],
        }
    }

    /// A failure stands in the first.
    pub fn cells(self, variant: &Variant) -> Vec<String> {
        let times = match self {
            Self::Two => vec![variant.replay_ns(), variant.program_ns()],
            Self::Host | Self::One => vec![variant.time_ns],
        };
        let correct = variant.outcome.is_correct();
        let cell = |time: Option<u64>| or_dash(time.filter(|_| correct), format_time);
        let mut cells: Vec<String> = times.into_iter().map(cell).collect();
        if !correct {
            variant.outcome.describe().clone_into(&mut cells[0]);
        }
        cells
    }
}
