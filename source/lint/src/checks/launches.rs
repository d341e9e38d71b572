//! Launches that leave most of the GPU idle. These are advice: tuning measures the cure.

use acctune_loops::analysis::{Analysis, Grain};
use acctune_source::{Construct, Region, SourceFile, Span};

use crate::code::Code;
use crate::report::Findings;

/// A large GPU has over a hundred multiprocessors, and a gang runs on one.
const FEW_GANGS: u64 = 32;
/// With less work than this for each gang, more gangs would not pay.
const WORTH_SPREADING: u64 = 1024;
/// A kernel of at most this many iterations takes less time than its launch.
const TINY: u64 = 4096;
/// So many tiny kernels in a row are worth a word.
const SHORTEST_RUN: usize = 3;

/// The command that tunes these regions together.
pub fn command(file: &SourceFile, regions: &[Region]) -> String {
    let kernels: String =
        regions.iter().map(|region| format!(" --kernel {}", region.id())).collect();
    format!("`acctune {}{kernels}`", file.path.display())
}

pub fn few_gangs(findings: &mut Findings, region: &Region, analysis: &Analysis) {
    let loops = &analysis.loops;
    let has_gangs = |id: usize| loops[id].grains.contains(&Grain::Gang);
    let tuning = command(findings.file, std::slice::from_ref(region));
    let outermost = |&id: &usize| has_gangs(id) && !loops[id].parent.is_some_and(has_gangs);
    for first in
        (0..loops.len()).filter(outermost).filter(|_| region.construct == Construct::Parallel)
    {
        let inside = || (first..loops.len()).take_while(|&id| analysis.encloses(first, id));
        let trips = |id: usize| loops[id].trip();
        let gangs = inside().filter(|&id| has_gangs(id)).map(trips).try_fold(1_u64, product);
        let parallel = inside().filter(|&id| !has_gangs(id) && loops[id].is_parallel());
        let each = parallel.map(trips).try_fold(1_u64, product);
        let stated = region.directive.clause("num_gangs");
        let count = stated.and_then(|clause| u64::try_from(clause.constant()?).ok());
        let Some(counted) = loops[first].counted() else { continue };
        if let Some(gangs) = gangs.filter(|&gangs| gangs < FEW_GANGS) {
            if each.is_none_or(|each| each >= WORTH_SPREADING) {
                let message =
                    format!("the gang loop has {gangs} iterations, so most of the GPU is idle");
                let help = format!("collapse it with the loop inside; {tuning} tries that");
                findings.add(Code::FewGangs, counted.header, message, help);
            }
        } else if let Some((clause, count)) =
            stated.zip(count.filter(|n| (2..FEW_GANGS).contains(n)))
            && gangs.is_none_or(|gangs| gangs >= WORTH_SPREADING)
        {
            let message = format!("{count} gangs leave most of the GPU idle");
            findings.add(
                Code::FewGangs,
                clause.span,
                message,
                format!("remove it; {tuning} tries others"),
            );
        }
    }
}

fn product(total: u64, trip: Option<u64>) -> Option<u64> {
    Some(total.saturating_mul(trip?))
}

/// The region waits for its kernel, which does a small and constant amount of work.
pub fn is_tiny(region: &Region, analysis: &Analysis) -> bool {
    let iterations = |id: usize| {
        let nest = std::iter::successors(Some(id), |&id| analysis.loops[id].parent);
        nest.map(|id| analysis.loops[id].trip()).try_fold(1, product)
    };
    // An array assignment is a loop too, over all of its array at most.
    let is_small = |access: &acctune_loops::analysis::Access| {
        let Some(symbol) = region.symbol(&access.path) else { return false };
        let mut sizes = symbol.extents.iter().map(|extent| u64::try_from(extent.size?).ok());
        !access.loops.is_empty() || sizes.try_fold(1, product).is_some_and(|size| size <= TINY)
    };
    !region.directive.has("async")
        && analysis.calls.is_empty()
        && (0..analysis.loops.len()).all(|id| iterations(id).is_some_and(|count| count <= TINY))
        && (region.construct == Construct::Serial
            || analysis.accesses.iter().filter(|access| access.loops.is_empty()).all(is_small))
}

/// `tiny` holds the indices of the tiny regions, in order.
pub fn tiny_runs(findings: &mut Findings, tiny: &[usize]) {
    let file = findings.file;
    let follows = |&a: &usize, &b: &usize| {
        let gap = file.text(Span::new(file.regions[a].span.end, file.regions[b].span.start));
        let is_idle = |line: &str| {
            let is_comment = ["!", "//", "/*", "*"].iter().any(|mark| line.starts_with(mark));
            line.is_empty() || is_comment && !line.to_ascii_lowercase().contains("$acc")
        };
        b == a + 1 && gap.lines().map(str::trim).all(is_idle)
    };
    for run in tiny.chunk_by(follows).filter(|run| run.len() >= SHORTEST_RUN) {
        let regions = &file.regions[run[0]..=run[run.len() - 1]];
        let message =
            format!("{} kernels in a row each do less work than their launch costs", regions.len());
        let help =
            format!("fuse them, or queue them with `async`; {} tries that", command(file, regions));
        findings.add(Code::TinyKernels, regions[0].directive.name_span, message, help);
    }
}
