//! What the agent saw of a whole run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Detail, Directive, LaunchReads};

/// One kernel launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub symbol: String,
    pub time_ns: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub registers: u32,
    pub shared_bytes: u32,
    pub local_bytes: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// In the order first launched.
    pub kernels: Vec<KernelTrace>,
    pub copies: Copies,
    pub startup_ns: u64,
    /// Records without a time, as a fault leaves them.
    pub lost: u64,
    /// By symbol, where the OpenACC runtime tells.
    pub sites: BTreeMap<String, RegionLine>,
    /// The most device memory that the process held at once.
    pub peak_device_bytes: u64,
    /// acctune ended the trace before the program's end.
    pub cut: bool,
    /// By their numbers, where the agent followed them.
    pub directives: BTreeMap<u32, Directive>,
    pub detail: Option<Detail>,
    /// In the order of the launches.
    pub reads: Vec<Result<LaunchReads, String>>,
}

impl Trace {
    /// The device span: from the first kernel's start to the last one's end.
    pub fn span_ns(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.span_ns).sum()
    }
}

/// The source line of a kernel's region.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RegionLine {
    pub file: String,
    pub line: u32,
}

/// All launches of one symbol. Its size does not grow with their number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelTrace {
    /// The longest launch.
    pub launch: Launch,
    pub count: u64,
    pub total_ns: u64,
    /// Its share of the device span: each launch's time, and the gap since the last kernel ended.
    /// Time in which two kernels overlap goes to the one that started first.
    pub span_ns: u64,
    /// (time, count) in rising order.
    pub histogram: Vec<(u64, u64)>,
    /// Times at even steps through the run.
    pub samples_ns: Vec<u64>,
    /// The launches in bands of similar time, in rising order.
    pub bands: Vec<Band>,
    /// Its directive's copies in a detailed run. In any other, those to the device just before its
    /// launches, and to the host just after.
    pub copies: Copies,
    /// How many of its launches have a large copy next to them.
    pub launches_with_copies: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Band {
    pub count: u64,
    pub total_ns: u64,
    /// The band's first few launches, counted among the symbol's from 0.
    pub first: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Copies {
    pub count: u64,
    pub to_device_bytes: u64,
    pub to_host_bytes: u64,
    pub time_ns: u64,
}

impl std::ops::AddAssign for Copies {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.to_device_bytes += other.to_device_bytes;
        self.to_host_bytes += other.to_host_bytes;
        self.time_ns += other.time_ns;
    }
}

/// Which counters to read, by how often that runs the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Passes {
    /// Those that depend on the state in which the program leaves the caches and the scheduler.
    /// Saving and restoring memory between passes would change it.
    One,
    /// All but those that patch the kernel's code and slow it down.
    Few,
    All,
}

/// One launch's hardware counters, by CUPTI's metric names.
pub type Reading = BTreeMap<String, f64>;

/// The best rates that the device reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ceilings {
    pub bytes_per_second: f64,
    pub flops_f32: f64,
    pub flops_f64: f64,
}
