//! The logs here were written for these tests, in the formats that the compilers print.

mod comparing;
mod names;
mod reading;

const PGI_OLD: &str = include_str!("logs/pgi11-old.log");
const PGI_PASTED: &str = include_str!("logs/pgi11-pasted.log");
const NVHPC: &str = include_str!("logs/nvhpc.log");
const GCC: &str = include_str!("logs/gcc.log");

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
