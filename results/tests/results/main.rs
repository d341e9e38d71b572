//! Tests of the results crate. Every time and counter in them is made up: none was measured.

mod apply;
mod compare;
mod export;
mod gain;
mod journal;
mod ledger;
mod made_up;
mod program;
mod report;
mod source;
mod statistics;
mod words;

use proptest::test_runner::{Config, RngSeed};

/// The same cases in every run. `PROPTEST_CASES` asks for more.
fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}
