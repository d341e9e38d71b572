//! Puts the program as written on record: its totals, its kernels, and advice on its transfers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use acctune_profiler::Gpu;
use acctune_remarks::KernelName;
use acctune_results::{
    BASELINE, Event, Evidence, Kernel, LineTable, Outcome, Program, Rank, Severity, Variant,
    format_bytes, format_percent, format_time,
};
use acctune_wire::{Copies, Trace};

use crate::Error;
use crate::gpu::RunTrace;
use crate::locate::Origin;
use crate::measurement::Measurement;
use crate::record::{Recorder, nanoseconds};
use crate::sources::Sources;
use crate::timing::{self, RegionTrace};

/// Below this share of the wall time, repeated copies are not worth a change.
const WORTH_SAVING: f64 = 0.02;
/// Two sets of copies may be no more than a warm-up and the real thing.
const REPEATED: u64 = 3;

/// A kernel of the program as written.
pub struct Found {
    pub origin: Origin,
    /// Its place in the report.
    pub index: usize,
    pub trace: RegionTrace,
}

pub fn program(seen: &RunTrace, rank: u32, wall: Duration) -> Program {
    let totals = |rank: u32| {
        let mut copies = Copies::default();
        seen.of_rank(rank).for_each(|trace| copies += trace.copies);
        let kernels = || seen.of_rank(rank).flat_map(|trace| &trace.kernels);
        Rank {
            rank,
            kernel_ns: kernels().map(|kernel| kernel.total_ns).sum(),
            span_ns: seen.of_rank(rank).map(Trace::span_ns).sum(),
            launches: kernels().map(|kernel| kernel.count).sum(),
            transfers: timing::transfers(copies),
        }
    };
    let ranks: BTreeSet<u32> = seen.traces.iter().filter_map(|(rank, _)| *rank).collect();
    let Rank { kernel_ns, span_ns, launches, transfers, .. } = totals(rank);
    let peaks = seen.of_rank(rank).map(|trace| trace.peak_device_bytes);
    Program {
        wall_ns: nanoseconds(wall),
        startup_ns: seen.of_rank(rank).map(|trace| trace.startup_ns).sum(),
        kernel_ns,
        span_ns,
        launches,
        peak_device_bytes: peaks.max().unwrap_or(0),
        transfers,
        breakdown: None,
        answer: None,
        partial: seen.is_cut(),
        ranks: if ranks.len() > 1 { ranks.into_iter().map(totals).collect() } else { Vec::new() },
    }
}

pub fn totals(program: &Program, on_gpu: bool) -> acctune_results::Totals {
    acctune_results::Totals {
        kernel_ns: on_gpu.then_some(program.kernel_ns),
        span_ns: on_gpu.then_some(program.span_ns),
        wall_ns: program.wall_ns,
    }
}

/// Records the kernels hottest first, unless a resumed run has them already. On the host, where
/// they have no times of their own, `whole` stands for each.
pub fn record_kernels(
    recorder: &Recorder,
    sources: &Sources,
    traces: BTreeMap<Origin, RegionTrace>,
    gpu: Option<&Gpu>,
    whole: &Measurement,
) -> Result<Vec<Found>, Error> {
    let mut traces: Vec<_> = traces.into_iter().collect();
    // On the host no launch shows which regions are in the program.
    traces.retain(|(origin, _)| {
        gpu.is_some() || matches!(origin, Origin::Region(id) if may_be_built(sources, id.file))
    });
    traces.sort_by_key(|(_, trace)| std::cmp::Reverse(trace.total_ns()));
    let mut found = Vec::new();
    for (origin, trace) in traces {
        let measured = gpu.map(|_| trace.measurement(Outcome::Identical));
        let baseline = timing::variant(measured.as_ref().unwrap_or(whole), gpu);
        let kernel = describe(&origin, &trace, sources, baseline);
        let same = |old: &Kernel| {
            (&old.file, &old.id, &old.symbols) == (&kernel.file, &kernel.id, &kernel.symbols)
        };
        let (known, next) = recorder.read(|ledger| {
            let kernels = &ledger.report().kernels;
            (kernels.iter().position(same), kernels.len())
        });
        if known.is_none() {
            recorder.emit([Event::Found(Box::new(kernel))])?;
        }
        found.push(Found { origin, index: known.unwrap_or(next), trace });
    }
    Ok(found)
}

/// It is a header, or the build compiled the file, or another includes it, or the build's commands
/// were not seen.
fn may_be_built(sources: &Sources, file: usize) -> bool {
    let path = &sources.files[file].path;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let includes = |other: &acctune_source::SourceFile| {
        let text = String::from_utf8_lossy(&other.bytes);
        text.lines().any(|line| line.contains(&*name) && line.to_lowercase().contains("include"))
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_header = extension.starts_with('h') || acctune_source::Language::of_path(path).is_none();
    is_header
        || !sources.uncompiled.contains(&file)
        || sources.uncompiled.len() == sources.files.len()
        || sources.each_file().any(includes)
}

fn describe(origin: &Origin, trace: &RegionTrace, sources: &Sources, baseline: Variant) -> Kernel {
    let mut kernel = Kernel {
        symbols: trace.symbols(),
        entries: trace.hottest().map_or(0, |hottest| hottest.count),
        total_ns: trace.total_ns(),
        span_ns: trace.span_ns(),
        launches: trace.launches(),
        histogram: trace.histogram(),
        transfers: timing::transfers(trace.copies()),
        baseline: Variant { id: BASELINE.into(), evidence: Evidence::Program, ..baseline },
        ..Kernel::default()
    };
    match origin {
        Origin::Region(id) => {
            let (file, region) = sources.get(*id);
            let mut lines = LineTable::new(&file.bytes, file.line_of(region.span.start));
            kernel.baseline.source = lines.intern(file.slice(region.span)).runs;
            kernel.text = lines.text().clone();
            (kernel.id, kernel.file) = (region.id(), file.path.to_string_lossy().into());
            (kernel.line, kernel.end_line) = (region.line, region.end_line);
            kernel.function =
                region.function.as_ref().map(|function| function.name.clone()).unwrap_or_default();
        }
        Origin::Unknown { symbol, file, line } => {
            let name = KernelName::parse(symbol).unwrap_or_default();
            kernel.line = name.line.unwrap_or(*line);
            kernel.id = if kernel.line > 0 { format!("l_{}", kernel.line) } else { symbol.clone() };
            (kernel.file, kernel.end_line, kernel.function) =
                (file.clone(), kernel.line, name.function);
        }
    }
    kernel
}

/// Names each region that copies arrays on most of its entries, and what that costs.
pub fn advise_on_transfers(
    recorder: &Recorder,
    found: &[Found],
    wall: Duration,
) -> Result<(), Error> {
    for Found { index, trace, .. } in found {
        let Some(entries) = trace.hottest().map(|hottest| hottest.count) else { continue };
        let copying =
            trace.kernels.iter().map(|kernel| kernel.launches_with_copies).max().unwrap_or(0);
        if copying < REPEATED || 2 * copying < entries {
            continue;
        }
        let copies = trace.copies();
        let saving_ns = copies.time_ns - copies.time_ns / copying;
        let share = saving_ns as f64 / nanoseconds(wall).max(1) as f64;
        let (severity, verdict) = if share < WORTH_SAVING {
            (Severity::Note, "so it would hardly matter")
        } else {
            (Severity::Warning, "unless the host needs the data in between")
        };
        let message = format!(
            "{} are copied around {copying} of this region's {entries} entries. A data region around \
             its calls would save up to {} ({} of the run), {verdict}",
            format_bytes(copies.to_device_bytes + copies.to_host_bytes),
            format_time(saving_ns),
            format_percent(share),
        );
        let (file, line) = recorder.read(|ledger| {
            let kernel = &ledger.report().kernels[*index];
            (kernel.file.clone(), kernel.line)
        });
        recorder.note("repeated-copies", severity, Some((file.as_ref(), line)), message)?;
    }
    Ok(())
}

pub fn note_busy(recorder: &Recorder) -> Result<(), Error> {
    let message = "another process is using the GPU, so times may be too long and may vary; choose \
                   a free one with CUDA_VISIBLE_DEVICES";
    recorder.note("gpu-busy", Severity::Warning, None, message)
}
