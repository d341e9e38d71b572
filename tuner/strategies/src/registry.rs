//! The strategies by name.

use std::sync::Arc;

use acctune_spaces::{Random, Space};
use rand::SeedableRng;

use crate::strategy::Strategy;
use crate::{exhaustive, guided, random, stepped};

/// The names that [`strategy`] knows.
pub const STRATEGIES: [&str; 5] = ["guided", "exhaustive", "random", "annealing", "swarm"];

pub const DEFAULT_STRATEGY: &str = STRATEGIES[0];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown strategy `{0}`; use one of {known}", known = STRATEGIES.join(", "))]
pub struct UnknownStrategy(pub String);

/// Whether the strategy of that name proposes better points once it has been told of earlier ones.
pub fn learns(name: &str) -> bool {
    !["exhaustive", "random"].contains(&name)
}

/// The strategy of that name, or of the name `default`. The same seed and the same calls give the
/// same points.
pub fn strategy(
    name: &str,
    space: Arc<dyn Space>,
    seed: u64,
) -> Result<Box<dyn Strategy>, UnknownStrategy> {
    let random = Random::seed_from_u64(seed);
    Ok(match name {
        "guided" | "default" => Box::new(guided::Guided::new(space, random)),
        "exhaustive" => Box::new(exhaustive::Exhaustive::new(space)),
        "random" => Box::new(random::Sampling::new(space, random)),
        "annealing" => Box::new(stepped::Stepped::<stepped::Chain>::new(space, random)),
        "swarm" => Box::new(stepped::Stepped::<stepped::Swarm>::new(space, random)),
        _ => return Err(UnknownStrategy(name.to_owned())),
    })
}
