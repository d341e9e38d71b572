//! What each compiler accepts and does, as data.

use serde::{Deserialize, Serialize};

/// The compiler whose rules a schedule must obey.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    Gcc,
    Nvhpc,
}

/// What a compiler accepts, and what it does where OpenACC leaves it a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DialectRules {
    /// One build serves every `num_gangs` and `num_workers`, which a trial then sets as it runs.
    pub run_time_sizes: bool,
    /// `tile` is right even where a tile is not full.
    pub tiles: bool,
    /// `collapse` runs no iteration where two of its loops' counts are negative.
    pub collapses_negative_counts: bool,
    /// A directive may go on a C loop that tests with `!=`.
    pub unequal_tests: bool,
    /// It finds reductions that no clause names.
    pub infers_reductions: bool,
    /// All gangs get one copy of a variable that only an inner loop reduces.
    pub shares_inner_reductions: bool,
    /// It gives loops in `kernels` vector lanes, and not only gangs.
    pub vectorises_kernels: bool,
    /// What asks it to unroll a loop, in C and in Fortran.
    pub unrolling_hints: Option<[&'static str; 2]>,
    /// The vector length where no clause gives one.
    pub default_lanes: u32,
    /// Gangs for each multiprocessor where no clause gives a count; `None` if that follows the loop.
    pub default_gangs_per_multiprocessor: Option<u32>,
    /// The largest `num_gangs` that may be a constant.
    pub most_constant_gangs: Option<u32>,
    /// The most workers whose vectors are wider than a warp.
    pub most_wide_workers: Option<u32>,
    /// Several workers with vectors wider than a warp can reduce variables of different sizes.
    pub aligns_mixed_reductions: bool,
    /// Threads combine a reduction one at a time, so it costs more the more there are.
    pub serial_reductions: bool,
    /// Each gang takes one block of consecutive iterations, unless `static` says otherwise.
    pub blocked_gangs: bool,
    /// Its runtime asks the driver for device memory at every launch, and frees it afterwards.
    pub allocates_at_launch: bool,
    /// A procedure's regions can map the variables that it shares with those it contains.
    pub maps_shared_locals: bool,
    /// It can launch a kernel that has no effect.
    pub launches_idle_kernels: bool,
    /// Its runtime can hold two Fortran arrays of no elements at once, and a component of none.
    pub maps_empty_arrays: bool,
    /// The host works out the bounds of the loops that Fortran's `parallel loop` applies to.
    pub counts_on_host: bool,
    /// A worker can hand its lanes an array of `int` that is declared with constants.
    pub broadcasts_tables: bool,
}

const GCC: DialectRules = DialectRules {
    run_time_sizes: true,
    // GCC 12 skips or overruns iterations. Sizes that divide today may not after the next edit.
    tiles: false,
    collapses_negative_counts: false,
    unequal_tests: false,
    infers_reductions: false,
    shares_inner_reductions: true,
    vectorises_kernels: false,
    unrolling_hints: Some(["#pragma GCC unroll", "!GCC$ unroll"]),
    default_lanes: 32,
    default_gangs_per_multiprocessor: Some(128),
    // It keeps 16 bits for the launch, yet divides the loop by all of it, and so skips iterations.
    most_constant_gangs: Some(u16::MAX as u32),
    // Each takes one of 16 barriers, and GCC keeps one itself.
    most_wide_workers: Some(15),
    // GCC 12 packs each worker's partial results, so a `long` and an `int` misalign the next `long`.
    aligns_mixed_reductions: false,
    serial_reductions: true,
    blocked_gangs: true,
    allocates_at_launch: true,
    // gfortran 12 keeps them in one structure, and maps that as well. Stores are then lost, or it stops.
    maps_shared_locals: false,
    // GCC 12 drops the arguments of such a launch as unused, and its runtime then maps rubbish.
    launches_idle_kernels: false,
    maps_empty_arrays: false,
    counts_on_host: true,
    // GCC 12 stores two such constants at once, and crashes where it must broadcast that register.
    broadcasts_tables: false,
};

/// From NVIDIA's manuals and public logs. None of it was tried with their compilers.
const NVHPC: DialectRules = DialectRules {
    run_time_sizes: false,
    tiles: true,
    collapses_negative_counts: true,
    unequal_tests: true,
    infers_reductions: true,
    shares_inner_reductions: false,
    vectorises_kernels: true,
    unrolling_hints: None,
    default_lanes: 128,
    default_gangs_per_multiprocessor: None,
    most_constant_gangs: None,
    most_wide_workers: None,
    aligns_mixed_reductions: true,
    serial_reductions: false,
    blocked_gangs: false,
    allocates_at_launch: false,
    maps_shared_locals: true,
    launches_idle_kernels: true,
    maps_empty_arrays: true,
    counts_on_host: false,
    broadcasts_tables: true,
};

impl Dialect {
    pub fn capabilities(self) -> &'static DialectRules {
        match self {
            Self::Gcc => &GCC,
            Self::Nvhpc => &NVHPC,
        }
    }

    pub fn most_constant_gangs(self) -> Option<u32> {
        self.capabilities().most_constant_gangs
    }
}
