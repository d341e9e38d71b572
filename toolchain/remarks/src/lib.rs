//! Reads what compilers say about kernels: their remarks, timings and names.

mod compare;
mod gcc;
mod log;
mod maps;
mod minfo;
mod name;
mod ptxas;
mod remark;
mod timing;

pub use compare::{Change, Difference, compare};
pub use log::{Format, Log, RemarkedKernel, RemarkedLoop, RemarkedRegion, Resources, Timing};
pub use maps::{MAPS_FLAG, Maps, maps};
pub use name::{KernelName, Naming, module_and_function};
pub use remark::{Kind, Remark};

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(crate) use pattern;
