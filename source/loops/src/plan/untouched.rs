//! The placement that keeps a region's loop directives and changes only its sizes.

use acctune_source::{Construct, Loop};

use crate::analysis::syntax::same;
use crate::analysis::{Analysis, Grain, Storage, VariableClass};
use crate::nest::group::{forced_vector_length, reorders, trip_of};
use crate::nest::limits::{conditionals, is_spliced, redundant_effect};
use crate::nest::offer::Offer;
use crate::nest::score::coalescing;
use crate::nest::work::thread_work;
use crate::write::{Form, Head, Item, Style, Wording};
use crate::{Placement, Spread};

/// The loops that share one directive, for each directive that partitions.
fn nests(analysis: &Analysis) -> Vec<Vec<usize>> {
    let mut nests: Vec<Vec<usize>> = Vec::new();
    for (id, facts) in
        analysis.loops.iter().enumerate().filter(|(_, facts)| !facts.grains.is_empty())
    {
        match nests.last_mut() {
            Some(nest) if facts.counted().is_some_and(|counted| counted.directive.is_none()) => {
                nest.push(id)
            }
            _ => nests.push(vec![id]),
        }
    }
    nests
}

/// No gang depends on another, however many there are and however their iterations are dealt.
fn gangs_are_unrelated(analysis: &Analysis, gang_nests: &[&Vec<usize>]) -> bool {
    let shared = |id: usize| analysis.inside(id).iter().filter(|a| a.storage == Storage::Shared);
    let related = |a: usize, b: usize| {
        shared(a)
            .any(|x| shared(b).any(|y| (x.writes() || y.writes()) && analysis.may_overlap(x, y)))
    };
    let apart = gang_nests.iter().enumerate().all(|(n, nest)| {
        analysis.loops[nest[0]].depth == 0
            && gang_nests[..n].iter().all(|other| !related(nest[0], other[0]))
    });
    // `static` deals equal loops out alike, so each thread meets its own data again.
    let dealt = |nest: &Vec<usize>| {
        let counted = analysis.loops[nest[0]].counted()?;
        let clause = counted
            .directive
            .as_ref()?
            .clause("gang")
            .filter(|c| c.modifier.as_deref() == Some("static"))?;
        Some((clause.argument.clone(), nest.len(), analysis.loops[nest[0]].grains.clone()))
    };
    let equal = |a: &Loop, b: &Loop| {
        same(&a.start, &b.start)
            && same(&a.limit, &b.limit)
            && a.constant_step() == b.constant_step()
    };
    let alike = |nest: &&Vec<usize>| {
        let pairs = nest
            .iter()
            .zip(gang_nests[0])
            .map(|(&a, &b)| analysis.loops[a].counted().zip(analysis.loops[b].counted()));
        dealt(nest).is_some()
            && dealt(nest) == dealt(gang_nests[0])
            && pairs.into_iter().all(|pair| pair.is_some_and(|(a, b)| equal(a, b)))
    };
    apart || gang_nests.iter().all(alike)
}

/// `Err` says why no size can safely change.
pub(super) fn offer(analysis: &Analysis, style: &Style) -> Result<Offer, String> {
    let (file, region) = (analysis.context.file, analysis.context.region);
    let directive = &region.directive;
    let nests = nests(analysis);
    let at = |grain: Grain| -> Vec<&Vec<usize>> {
        nests.iter().filter(|nest| analysis.loops[nest[0]].grains.contains(&grain)).collect()
    };
    let spread = |grain: Grain| {
        let first = *at(grain).first()?;
        let around =
            |nest: &&Vec<usize>| nest[0] != first[0] && analysis.encloses(nest[0], first[0]);
        let mut classes =
            at(grain).into_iter().flat_map(|nest| analysis.loops[nest[0]].variables.values());
        Some(Spread {
            depth: nests.iter().filter(around).count() as u32,
            trip: first
                .iter()
                .try_fold(1_u64, |total, &id| total.checked_mul(analysis.loops[id].trip()?)),
            reduces: classes.any(|class| matches!(class, VariableClass::Reduction(_))),
        })
    };
    let [mut gang, mut worker, mut vector] = Grain::ALL.map(spread);
    let loop_directives =
        || analysis.loops.iter().filter_map(|facts| facts.counted()?.directive.as_ref());
    if region.construct == Construct::Kernels {
        let sized = |d: &acctune_source::Directive| {
            Grain::ALL.iter().any(|g| d.clause(g.name()).is_some_and(|c| c.argument.is_some()))
        };
        if analysis.loops.is_empty() {
            return Err(
                "it holds no loop, and no array assignment that can be written as loops".into()
            );
        }
        if loop_directives().any(sized) {
            return Err("its loops state their own sizes".into());
        }
        // The compiler chooses the loops here, and GCC only ever uses gangs for them.
        let open = Some(Spread { depth: 0, trip: None, reduces: false });
        (gang, worker) = (open.clone(), None);
        vector = open.filter(|_| analysis.context.dialect.capabilities().vectorises_kernels);
    } else if Grain::Gang.is_single(directive) && !gangs_are_unrelated(analysis, &at(Grain::Gang))
        || redundant_effect(analysis).is_some()
    {
        gang = None;
    } else if !gangs_are_unrelated(analysis, &at(Grain::Gang)) {
        return Err("its gang loops may depend on how their iterations are dealt out".into());
    }
    // A size of one may be all that keeps a loop's iterations in order.
    for (grain, level) in Grain::ALL.into_iter().zip([&mut gang, &mut worker, &mut vector]) {
        let ordered = at(grain).into_iter().flatten().any(|&id| !analysis.loops[id].is_parallel());
        level.take_if(|_| ordered && grain.is_single(directive));
    }
    let levels = [&gang, &worker, &vector];
    let tuned = |name: &str| {
        Grain::ALL
            .into_iter()
            .zip(levels)
            .any(|(g, level)| level.is_some() && g.size_clause() == name)
    };
    let sized = directive.clauses.iter().any(|clause| tuned(&clause.name));
    if levels.iter().all(|level| level.is_none()) || sized && is_spliced(analysis) {
        return Err("it has no size that can safely change".into());
    }
    let kept = directive.clauses.iter().filter(|clause| !tuned(&clause.name));
    let items =
        kept.filter_map(|clause| Item::copy(file, style, (directive, clause), |_| true)).collect();
    let before = directive.clauses.iter().take_while(|clause| !tuned(&clause.name)).count();
    let tiled = loop_directives().any(|d| d.has("tile"));
    let trip = match (&at(Grain::Gang)[..], region.construct) {
        ([only], Construct::Parallel)
            if gang.is_some() && !tiled && conditionals(analysis).next().is_none() =>
        {
            trip_of(analysis, only)
        }
        _ => None,
    };
    let name = match (region.construct, directive.kind.is_combined()) {
        (Construct::Kernels, false) => "kernels",
        (Construct::Kernels, true) => "kernels loop",
        (_, false) => "parallel",
        (_, true) => "parallel loop",
    };
    let lanes: Vec<usize> =
        at(Grain::Vector).iter().filter_map(|nest| nest.last().copied()).collect();
    let placement = Placement {
        name: String::new(),
        steps: Vec::new(),
        gang,
        worker,
        vector,
        collapse: nests.iter().map(Vec::len).max().unwrap_or(1) as u32,
        tile: Vec::new(),
        coalescing: coalescing(analysis, &lanes),
        trip_expressible: trip.is_some(),
        reorders: reorders(analysis, |id| !analysis.loops[id].grains.is_empty()),
        mixes_reductions: false,
        forced_vector_length: forced_vector_length(analysis),
        work: thread_work(analysis, |id| !analysis.loops[id].grains.is_empty()),
    };
    let old = Box::new(directive.clone());
    let form = Form {
        lines: region.span,
        edits: Vec::new(),
        head: if sized { Head::Replaces(old) } else { Head::Extends(old) },
        wording: Wording { name, items },
        inner: None,
        sizes_at: if sized { before } else { 0 },
        trip,
        temporaries: Vec::new(),
    };
    Ok(Offer { placement, form, score: 0.0 })
}
