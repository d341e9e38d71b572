//! Where the device span of a run went, directive by directive.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// From a run in which every directive and driver call was timed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Breakdown {
    /// Costliest first. Their times add up to that run's device span.
    pub directives: Vec<DirectiveTime>,
    /// Of the whole run, costliest first.
    pub copies: Vec<VariableCopies>,
    pub timeline: Timeline,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DirectiveTime {
    /// Such as `parallel loop` or `update`; empty for what the program does outside any directive.
    pub name: String,
    /// Empty, with line 0, where the program holds no line information.
    pub file: String,
    pub line: u32,
    pub function: String,
    pub entries: u64,
    pub times: Causes,
}

/// Time by what it was spent on. A moment counts once, for the first of these that goes on in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Causes {
    pub kernel_ns: u64,
    /// On the device, and in the driver's calls for them.
    pub copy_ns: u64,
    /// Allocating and freeing.
    pub allocation_ns: u64,
    pub launch_ns: u64,
    /// Waiting for a device that has nothing to run.
    pub wait_ns: u64,
    /// The OpenACC runtime's own work.
    pub runtime_ns: u64,
    /// The program's own code, which counts towards the directive that follows it.
    pub host_ns: u64,
}

/// One directive's copies of one variable in one direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct VariableCopies {
    /// An index into `directives`.
    pub directive: usize,
    /// `#` and a number where its name is not known. Empty for the runtime's own copies, which
    /// hold a kernel's arguments and small variables.
    pub variable: String,
    pub to_device: bool,
    pub count: u64,
    pub bytes: u64,
    pub time_ns: u64,
    /// How many were compared with the last copy of the same memory, in either direction.
    pub compared: u64,
    /// How many of those moved the same bytes again.
    pub unchanged: u64,
}

/// The run from its first kernel or copy on, in equal steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Timeline {
    pub step_ns: u64,
    pub steps: Vec<TimelineStep>,
    /// Tells this run's file of events from another's.
    pub events_id: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TimelineStep {
    /// In the order of a directive's `times`.
    pub times_ns: [u64; 7],
    /// The directive of its longest single stretch, as an index into `directives`.
    pub directive: Option<usize>,
}

impl Causes {
    pub const NAMES: [&str; 7] =
        ["kernels", "copies", "allocation", "launch", "wait", "runtime", "host"];

    /// In the order of [`NAMES`](Self::NAMES).
    pub fn times_ns(self) -> [u64; 7] {
        let Self { kernel_ns, copy_ns, allocation_ns, launch_ns, wait_ns, runtime_ns, host_ns } =
            self;
        [kernel_ns, copy_ns, allocation_ns, launch_ns, wait_ns, runtime_ns, host_ns]
    }

    pub fn total_ns(self) -> u64 {
        self.times_ns().into_iter().fold(0, u64::saturating_add)
    }
}

impl From<[u64; 7]> for Causes {
    fn from(times: [u64; 7]) -> Self {
        let [kernel_ns, copy_ns, allocation_ns, launch_ns, wait_ns, runtime_ns, host_ns] = times;
        Self { kernel_ns, copy_ns, allocation_ns, launch_ns, wait_ns, runtime_ns, host_ns }
    }
}

impl std::iter::Sum for Causes {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let add = |sum: [u64; 7], more: [u64; 7]| {
            std::array::from_fn(|cause| sum[cause].saturating_add(more[cause]))
        };
        all.map(Self::times_ns).fold([0; 7], add).into()
    }
}

impl Breakdown {
    pub fn span(&self) -> Causes {
        self.directives.iter().map(|directive| directive.times).sum()
    }

    /// The share of the span that is charged to a line of the source.
    pub fn named_share(&self) -> f64 {
        let named = self.directives.iter().filter(|directive| directive.line > 0);
        let named: Causes = named.map(|directive| directive.times).sum();
        named.total_ns() as f64 / self.span().total_ns().max(1) as f64
    }
}

impl DirectiveTime {
    /// Such as `update heat.c:16`.
    pub fn label(&self) -> String {
        let Self { name, file, line, function, .. } = self;
        match (name.as_str(), line, function.as_str()) {
            ("", ..) => "outside any directive".to_owned(),
            (_, 0, "") => name.clone(),
            (_, 0, _) => format!("{name} in {function}"),
            _ => format!("{name} {file}:{line}"),
        }
    }
}

impl VariableCopies {
    pub fn label(&self) -> &str {
        if self.variable.is_empty() { "(small)" } else { &self.variable }
    }
}
