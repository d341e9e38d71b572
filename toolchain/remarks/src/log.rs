//! A build's or a run's log, sorted by kernel.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::name::scope_and_name;
use crate::remark::Remark;
use crate::{gcc, minfo, pattern, ptxas, timing};

/// Everything recognised in a log. One log may mix formats, and any other text.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Log {
    /// Empty if nothing was recognised.
    pub formats: BTreeSet<Format>,
    pub kernels: Vec<RemarkedKernel>,
    /// What belongs to no kernel, such as the copies of a data region.
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// `-Minfo=accel`
    Minfo,
    /// `NVCOMPILER_ACC_TIME=1` or `-ta=nvidia,time`
    Timing,
    /// `-gpu=ptxinfo` or `ptxas -v`
    Ptxas,
    /// `-fopt-info-optimized-omp`
    OptInfo,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RemarkedKernel {
    /// `l_` and the line, or the symbol where the log gives no line.
    pub id: String,
    pub file: Option<String>,
    /// Empty where the log does not name it.
    pub function: String,
    /// The line by which the compiler knows the kernel; 0 if it gives none.
    pub line: u32,
    pub loops: Vec<RemarkedLoop>,
    pub remarks: Vec<Remark>,
    /// One for each compute capability that it was compiled for.
    pub resources: Vec<Resources>,
    pub timing: Option<Timing>,
}

/// The schedule that a loop was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RemarkedLoop {
    pub line: u32,
    /// Such as `gang, vector(128)`, `seq` or `collapsed`.
    pub schedule: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Resources {
    /// Such as `9.0`.
    pub compute_capability: String,
    pub registers: Option<u32>,
    pub shared_bytes: Option<u32>,
    pub local_bytes: Option<u32>,
    pub spill_bytes: Option<u32>,
    /// From 0 to 1.
    pub occupancy: Option<f64>,
}

/// What NVIDIA's runtime measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Timing {
    pub launches: u64,
    pub grid: String,
    pub block: String,
    /// On the device, over all launches. Null where the runtime found no CUPTI.
    pub total_ns: Option<u64>,
    /// The same for the last step of its reductions.
    pub reduction_ns: Option<u64>,
    /// On the host's clock, over all launches.
    pub elapsed_ns: Option<u64>,
}

/// The compute region that holds a line of source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemarkedRegion {
    pub function: String,
    pub line: u32,
}

impl Log {
    /// Reads a log by itself. GCC's remarks name no kernel, so each gang loop is taken to start one.
    pub fn parse(text: &str) -> Self {
        Self::parse_with(text, &mut |_, _| None)
    }

    /// Reads a log, and asks `region_at` for the region at a file and line that GCC names.
    pub fn parse_with(
        text: &str,
        region_at: &mut dyn FnMut(&str, u32) -> Option<RemarkedRegion>,
    ) -> Self {
        // Terminals add colours, and web pages change quotes and spaces.
        let text = pattern!(r"\x1b\[[0-9;]*[mK]")
            .replace_all(text, "")
            .replace(['‘', '’'], "'")
            .replace(['“', '”'], "\"")
            .replace('\u{a0}', " ");
        let mut log = Self::default();
        minfo::read(&text, &mut log);
        gcc::read(&text, region_at, &mut log);
        timing::read(&text, &mut log);
        ptxas::read(&text, &mut log);
        log
    }

    /// The index of the kernel at this place, which is added if it is new.
    pub(crate) fn kernel_at(&mut self, file: Option<&str>, function: &str, line: u32) -> usize {
        let found = self.kernels.iter().rposition(|kernel| {
            kernel.line == line
                && same_file(kernel.file.as_deref(), file)
                && same_function(&kernel.function, function)
        });
        let index = found.unwrap_or_else(|| {
            let (id, function) = (format!("l_{line}"), function.to_owned());
            self.kernels.push(RemarkedKernel { id, function, line, ..RemarkedKernel::default() });
            self.kernels.len() - 1
        });
        let kernel = &mut self.kernels[index];
        kernel.file = kernel.file.take().or(file.map(str::to_owned));
        index
    }
}

/// Logs give a file by any path, or not at all.
pub(crate) fn same_file(a: Option<&str>, b: Option<&str>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a.rsplit('/').next() == b.rsplit('/').next())
}

/// Two signatures must agree in full, since overloads and templates share their name and lines.
pub(crate) fn same_function(a: &str, b: &str) -> bool {
    a == b
        || !(a.contains('(') && b.contains('('))
            && scope_and_name(a).1.eq_ignore_ascii_case(&scope_and_name(b).1)
}

pub(crate) fn is_source_file(text: &str) -> bool {
    pattern!(r"(?i)^[^(]+\.(c|cc|cpp|cxx|h|hpp|f|for|f77|f90|f95|f03|f08|cuf)$").is_match(text)
}
