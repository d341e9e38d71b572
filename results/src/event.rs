//! What the journal holds. A report is these events folded in order.

use serde::{Deserialize, Serialize};

use crate::model::{
    Confirmation, Device, Kernel, Method, Note, Phase, Program, Revised, Run, Site, Status, Text,
    Variant, Verdict,
};

/// One line of the journal. `kernel` counts the `Found` events before it, from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Always first.
    Started {
        schema_version: u32,
        run: Box<Run>,
    },
    /// The same run goes on after an interruption: its status, notes and confirmation start afresh.
    Resumed,
    /// More is known about the device.
    Device(Device),
    Profiled(Program),
    /// A kernel with its baseline, hottest first. `best`, `pareto` and `variants` are left empty.
    Found(Box<Kernel>),
    /// The next site, or a newer state of an earlier one. `index` counts the sites from 0.
    Site {
        index: usize,
        site: Box<Site>,
    },
    /// The sites are decided, and this is what they left of a kernel. With a new `text`, it loses
    /// the variants that it had.
    Revised {
        kernel: usize,
        revised: Revised,
        text: Option<Text>,
        baseline: Box<Variant>,
    },
    /// The search of a kernel starts, or changes its method.
    Planned {
        kernel: usize,
        method: Method,
        space_size: u64,
    },
    /// More entries for the kernel's `text.lines`.
    Lines {
        kernel: usize,
        lines: Vec<String>,
    },
    /// A new variant, or a newer measurement that replaces the one with the same id.
    Measured {
        kernel: usize,
        variant: Box<Variant>,
    },
    /// The search of a kernel is over. Until then, `best` is the fastest correct variant so far
    /// that needs no toolchain settings.
    Decided {
        kernel: usize,
        verdict: Verdict,
        best: String,
        reason: String,
    },
    Confirmed(Confirmation),
    Noted(Note),
    Progress(Progress),
    Finished {
        status: Status,
        phases: Vec<Phase>,
        elapsed_ns: u64,
    },
}

/// What the run is doing now. It is not part of the report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// In words, such as `building 48 variants`.
    pub activity: String,
    /// The share of the run that is done, from 0 to 1.
    pub done: f64,
    pub elapsed_ns: u64,
    pub remaining_ns: Option<u64>,
}
