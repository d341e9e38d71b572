//! What a build of a contest holds, and what it cost.

use acctune_results::Cost;

/// For each entrant, which of its alternatives a build holds.
pub type Picks = Vec<Option<usize>>;

/// What a build that gave the right answer cost.
#[derive(Clone, Debug, Default)]
pub struct Costs {
    pub whole: Cost,
    /// One for each entrant.
    pub each: Vec<Cost>,
}

/// Each entrant that has a pick, with that pick.
pub fn picked(picks: &Picks) -> impl Iterator<Item = (usize, usize)> {
    picks.iter().enumerate().filter_map(|(entrant, pick)| Some((entrant, (*pick)?)))
}
