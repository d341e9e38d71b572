//! How much may be done to a region.

use std::fmt;

use serde::Serialize;

/// How much may be done to a region. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// It can be measured, but not changed.
    Profile,
    /// Its numbers of gangs, workers and lanes can change.
    Sizes,
    /// Gang, worker and vector can move between its loops.
    Remap,
    /// Its loops can be split, swapped or rewritten.
    Restructure,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["profile", "sizes", "remap", "restructure"][self as usize]
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A region's level, without its schedules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assessment {
    pub level: Level,
    /// What keeps it from a higher level.
    pub held_back: Vec<String>,
}
