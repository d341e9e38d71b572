//! Schedules that waste the GPU.

use acctune_loops::Dialect;
use acctune_loops::analysis::{Access, Analysis, Grain, Storage, Stride};
use acctune_source::{Construct, Region};

use crate::code::{Code, Severity};
use crate::report::Findings;
use crate::syntax::directives_of;

const WARP: i64 = 32;
const BLOCK_THREADS: i64 = 1024;
/// A shorter loop would leave most of a warp idle, and its rows share cache lines anyway.
const FEWEST_LANES: u64 = 8;

pub fn check(findings: &mut Findings, region: &Region, analysis: &Analysis) {
    sizes(findings, region);
    // Where the schedule is wrong, its speed is beside the point.
    let mut own = findings.list.iter().rev().take_while(|found| region.span.contains(found.span));
    let has_lanes = region.construct != Construct::Kernels || findings.dialect != Dialect::Gcc;
    if has_lanes && !own.any(|found| found.severity == Severity::Error) {
        strides(findings, analysis);
    }
    if region.construct == Construct::Kernels
        && !region.directive.legacy
        && !analysis.loops.is_empty()
    {
        let message = "GCC parallelises few `kernels` regions, and is likely to run this one on a single thread";
        let help = "give each nest a `parallel loop`; tuning tries that";
        findings.add(Code::SerialKernels, region.directive.name_span, message, help);
    }
}

fn sizes(findings: &mut Findings, region: &Region) {
    let workers =
        region.directive.clause("num_workers").and_then(|clause| clause.constant()).unwrap_or(1);
    let clauses = directives_of(region).into_iter().flat_map(|directive| &directive.clauses);
    let lengths: Vec<_> = clauses
        .filter(|c| matches!(c.name.as_str(), "vector_length" | "vector"))
        .filter_map(|c| Some((c, c.constant()?)))
        .collect();
    // Several `vector(n)` in `kernels` are the sides of one block.
    let &[(clause, length)] = &lengths[..] else { return };
    if length > 1 && length % WARP != 0 {
        let rounded = (length / WARP + 1).min(BLOCK_THREADS / WARP) * WARP;
        let message =
            format!("a vector length of {length} is not a multiple of the warp size, {WARP}");
        findings.add(
            Code::LaunchSize,
            clause.span,
            message,
            format!("use {rounded}, or let tuning choose"),
        );
    } else if length.saturating_mul(workers) > BLOCK_THREADS {
        let message = format!("{workers} × {length} threads exceed a block's {BLOCK_THREADS}");
        findings.add(
            Code::LaunchSize,
            clause.span,
            message,
            "lower `num_workers` or the vector length",
        );
    }
}

fn strides(findings: &mut Findings, analysis: &Analysis) {
    let has_vector = |id: usize| analysis.loops[id].grains.contains(&Grain::Vector);
    // Of collapsed loops, the innermost decides which elements adjacent lanes get.
    let mut is_innermost: Vec<bool> = (0..analysis.loops.len()).map(has_vector).collect();
    for (id, facts) in analysis.loops.iter().enumerate() {
        if let Some(parent) = facts.parent.filter(|_| has_vector(id)) {
            is_innermost[parent] = false;
        }
    }
    for (id, facts) in analysis.loops.iter().enumerate().filter(|&(id, _)| is_innermost[id]) {
        let Some(counted) = facts.counted() else { continue };
        let shared = || {
            analysis
                .inside(id)
                .iter()
                .filter(|a| a.storage == Storage::Shared && a.loops.contains(&id))
        };
        let deepest = shared().map(|access| access.loops.len()).max();
        let hot = |stride| {
            shared()
                .filter(move |a| Some(a.loops.len()) == deepest && analysis.stride(a, id) == stride)
        };
        // An array that more loops move through is larger, and less likely to stay in a cache.
        let moves =
            |a: &Access| a.loops.iter().filter(|&&l| analysis.stride(a, l) != Stride::Zero).count();
        let weight = |stride| hot(stride).map(moves).sum::<usize>();
        let better = hot(Stride::Wide).find_map(|access| {
            let suits = |&&other: &&usize| {
                analysis.loops[other].is_parallel()
                    && analysis.loops[other].trip().is_none_or(|trip| trip >= FEWEST_LANES)
                    && analysis.stride(access, other) == Stride::Unit
            };
            Some((access, analysis.loops[*access.loops.iter().find(suits)?].index()?))
        });
        if let Some((access, other)) =
            better.filter(|_| weight(Stride::Wide) > weight(Stride::Unit))
        {
            let message = format!(
                "the `{}` loop has `vector`, but strides through `{}`",
                counted.index, access.path
            );
            let help = format!(
                "put `vector` on the `{other}` loop, which walks adjacent elements; tuning tries that"
            );
            findings
                .add(Code::StridedVector, counted.header, message, help)
                .label(access.span, "adjacent lanes are far apart here");
        }
    }
}
