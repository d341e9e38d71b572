//! Launches the small regions at a grid's edges as one, together with the conditions around them.
//!
//! No loops are fused. One gang runs a stretch of them in turn, and its threads wait for one another
//! at the end of each, so a later loop may read anything that an earlier one wrote. Stretches that
//! share no written array get a gang each.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use acctune_flow::ProcedureId;
use acctune_loops::analysis::Analysis;
use acctune_source::host::HostCode;
use acctune_source::{Edit, SourceFile, Span};

use crate::candidate::{Candidate, FileEdit, RegionId};
use crate::data::facts::with_facts;
use crate::data::messages::arrivals;
use crate::data::obstacles::Obstacles;
use crate::data::stretch::Stretch;
use crate::edges::{Run, merged, runs};
use crate::hindrance::Hindrance;
use crate::offer::{Offer, OfferedSite, Transformation};
use crate::revision::Revision;
use crate::step::SiteStep;
use crate::text::tokens::{Kind, Token, code, spelling};

pub struct Merge;

impl Transformation for Merge {
    fn name(&self) -> &'static str {
        "merge"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        if revision.files.iter().all(|file| file.regions.len() < 2) {
            return Vec::new();
        }
        with_facts(revision, |facts| {
            let arrivals = arrivals(facts);
            let obstacles = Obstacles { facts, arrivals: &arrivals };
            let files = 0..revision.files.len();
            let mut offers: Vec<_> = files.flat_map(|file| offers_in(&obstacles, file)).collect();
            offers.sort_by_key(|offer| (offer.site.file, offer.site.line));
            offers
        })
    }
}

fn offers_in(obstacles: &Obstacles, number: usize) -> Vec<Offer> {
    let (facts, mut offers) = (obstacles.facts, Vec::new());
    let file = &facts.revision.files[number];
    let analysis = |region| Analysis::of(file, region, facts.revision.dialect);
    let analyses: Vec<_> = (0..file.regions.len()).map(analysis).collect();
    let host = LazyCell::new(|| file.host_code(&[]));
    let is_here = |id: &ProcedureId| facts.program.procedure(*id).file == number;
    for id in facts.program.ids().filter(is_here) {
        let mut taken = BTreeSet::new();
        for run in runs(facts, id, &analyses) {
            let line = |offset| facts.revision.line(number, offset);
            let regions: Vec<_> =
                run.regions.iter().map(|it| RegionId { file: number, region: it.1 }).collect();
            let site =
                OfferedSite { file: number, line: line(run.statements[0].span.start), regions };
            let step = SiteStep::Merge { regions: site.regions.len(), line: site.line };
            let (mut candidates, mut refusals) = (Vec::new(), Vec::new());
            match edits(obstacles, &run, &analyses, &host, &mut taken) {
                Ok(edits) => candidates.push(Candidate {
                    steps: vec![step],
                    edits: edits.into_iter().map(|edit| FileEdit { file: number, edit }).collect(),
                    merged: vec![site.regions.clone()],
                    reorders: false,
                }),
                Err(why) => refusals.push(why.refusal(facts.revision, number, step.to_string())),
            }
            offers.push(Offer { site, candidates, refusals });
        }
    }
    offers
}

fn edits<'p>(
    obstacles: &Obstacles<'_, 'p>,
    run: &Run<'p>,
    analyses: &[Analysis],
    host: &HostCode,
    taken: &mut BTreeSet<String>,
) -> Result<Vec<Edit>, Hindrance> {
    let (facts, id) = (obstacles.facts, run.procedure);
    let (edges, stretch) = (run.edges(facts, analyses)?, Stretch::new(facts, id, run.statements));
    let start = stretch.at.span.start;
    if let Some(obstacle) = obstacles.general(&stretch, &facts.effects(id, run.statements)) {
        return Err(Hindrance::at(start, obstacle.why));
    }
    let function = facts.program.procedure(id).function.span;
    if has_second_entry(facts.file(id), function) {
        return Err(Hindrance::at(
            start,
            "an `entry` may leave the procedure without some arguments",
        ));
    }
    let own = host.procedures.iter().find(|it| it.function.span == function);
    let own = own.ok_or_else(|| Hindrance::at(start, "their procedure cannot be followed"))?;
    merged(facts, run, &edges, &own.body, taken)
}

fn has_second_entry(file: &SourceFile, procedure: Span) -> bool {
    let is_entry =
        |pair: &[Token]| spelling(file, pair[0].span) == "entry" && pair[1].kind == Kind::Word;
    file.language.is_fortran() && code(file, procedure).windows(2).any(is_entry)
}
