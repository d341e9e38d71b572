//! The quantities that an axis shows or the table sorts by.

use acctune_results::{Objective, format_bytes, format_percent, format_time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Time,
    Registers,
    Occupancy,
    LocalMemory,
    Difference,
    /// When in the run the variant was first measured.
    Found,
}

impl Measure {
    pub const ALL: [Self; 6] = [
        Self::Time,
        Self::Registers,
        Self::Occupancy,
        Self::LocalMemory,
        Self::Difference,
        Self::Found,
    ];

    pub fn objective(self) -> Option<Objective> {
        match self {
            Self::Time => Some(Objective::Time),
            Self::Registers => Some(Objective::Registers),
            Self::Occupancy => Some(Objective::Occupancy),
            Self::LocalMemory => Some(Objective::LocalMemory),
            Self::Difference => Some(Objective::Difference),
            Self::Found => None,
        }
    }

    /// `time` is what this kernel's time is called.
    pub fn name(self, time: &'static str) -> &'static str {
        match self {
            Self::Time => time,
            _ => self.objective().map_or("when tried", Objective::describe),
        }
    }

    pub fn format(self, value: f64) -> String {
        match self {
            Self::Time | Self::Found => format_time(value.round() as u64),
            Self::Registers => format!("{value:.0}"),
            Self::Occupancy => format_percent(value),
            Self::LocalMemory => format_bytes(value.round() as u64),
            Self::Difference if value == 0.0 => "0".to_owned(),
            Self::Difference => format!("{value:.1e}"),
        }
    }

    /// The value, signed so that less is better.
    pub fn cost(self, value: f64) -> f64 {
        if self == Self::Occupancy { -value } else { value }
    }

    /// The others in turn, starting after this one.
    pub fn following(self) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().cycle().skip(self as usize + 1).take(Self::ALL.len() - 1)
    }
}
