//! The checks, one in each module.

mod cases;
mod compare;
mod faults;
mod gcc14;
mod guest;
mod memory;
mod ncu;
mod overhead;
mod peer;
mod planted;
mod programs;
mod record;
mod recording;
mod resume;
mod span;
mod toolchains;
mod variants;

pub use programs::names as program_names;

use crate::bench::Bench;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Check {
    /// Planted variants and data patches are judged rightly, also under a pooling runtime
    Planted,
    /// Bad variants cost only themselves, and a snapshot that does not fit falls back
    Faults,
    /// 2,000 variants of random programs give the right answer; needs g++
    Variants,
    /// A program that forks, has threads and calls CUDA itself is left alone
    Guest,
    /// Speed against Kernel Tuner on the same 96 schedules; needs it in python3
    Peer,
    /// Each case, tuned with the defaults, against its reference
    Cases,
    /// Programs of many small kernels, against references that are fused
    Fusion,
    /// Programs that copy on every step, against references with a data region
    Data,
    /// Times, registers and counters against Nsight Compute; needs ncu
    Ncu,
    /// CUDA versions and register caps on turbulence; needs three versions
    Toolchains,
    /// The planted variants, the cases and a kernel that calls exp, under GCC 14; needs gcc-14
    Gcc14,
    /// What profiling costs a program of many small launches
    Overhead,
    /// No false regression in 55 comparisons, and a 10% slowdown caught in each
    Compare,
    /// The span by directive, the trace, ending early, and the totals in `compare`
    Span,
    /// A killed run goes on where it was
    Resume,
    /// The default strategy on exhaustive recordings of the cases
    Record,
    /// A new recording for the tests of the search, which plays back as it ran
    Recording,
    /// acctune's own size at 100,000 variants
    Memory,
}

impl Check {
    pub fn name(self) -> &'static str {
        self.parts().0
    }

    pub fn run(self, bench: &mut Bench) -> anyhow::Result<()> {
        self.parts().1(bench)
    }

    fn parts(self) -> (&'static str, Run) {
        match self {
            Self::Planted => ("planted", planted::run),
            Self::Faults => ("faults", faults::run),
            Self::Variants => ("variants", variants::run),
            Self::Guest => ("guest", guest::run),
            Self::Peer => ("peer", peer::run),
            Self::Cases => ("cases", cases::run),
            Self::Fusion => ("fusion", programs::fusion),
            Self::Data => ("data", programs::data),
            Self::Ncu => ("ncu", ncu::run),
            Self::Toolchains => ("toolchains", toolchains::run),
            Self::Gcc14 => ("gcc14", gcc14::run),
            Self::Overhead => ("overhead", overhead::run),
            Self::Compare => ("compare", compare::run),
            Self::Span => ("span", span::run),
            Self::Resume => ("resume", resume::run),
            Self::Record => ("record", record::run),
            Self::Recording => ("recording", recording::run),
            Self::Memory => ("memory", memory::run),
        }
    }
}

type Run = fn(&mut Bench) -> anyhow::Result<()>;
