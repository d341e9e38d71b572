//! Finds consecutive host statements that hold nothing but edges and the conditions around them.

use std::ops::Range;

use acctune_flow::{HostStep, ProcedureId, StepKind};
use acctune_loops::analysis::Analysis;
use acctune_source::host::Standing;

use super::edge::{Edge, long_loop};
use crate::candidate::RegionId;
use crate::data::captures::regions_in;
use crate::data::facts::{Facts, span_of};
use crate::hindrance::Hindrance;
use crate::neighbours::unfit;

/// Each two regions of a run are compared, and each array costs the merged kernel registers.
const MOST_REGIONS: usize = 100;

pub struct Run<'p> {
    pub procedure: ProcedureId,
    /// At least two, and each holds a region.
    pub statements: &'p [HostStep],
    /// In order, each with its place among the file's regions.
    pub regions: Vec<(&'p HostStep, usize)>,
}

/// The runs whose regions can all be merged, and those that a reader might expect to be and that hold
/// none of the first kind. `analyses` are those of the procedure's file.
pub fn runs<'p>(facts: &Facts<'p>, id: ProcedureId, analyses: &[Analysis]) -> Vec<Run<'p>> {
    let file = facts.program.procedure(id).file;
    let is_tempting = |region: usize| {
        facts.revision.may_change(RegionId { file, region })
            && long_loop(&analyses[region]).is_some()
    };
    let mut tempting = runs_of(facts, id, &is_tempting);
    if tempting.is_empty() {
        return tempting;
    }
    let is_edge = |region| is_tempting(region) && edge(facts, id, analyses, region).is_ok();
    let fit = runs_of(facts, id, &is_edge);
    tempting.retain(|run| {
        fit.iter().all(|it| !span_of(it.statements).overlaps(span_of(run.statements)))
    });
    fit.into_iter().chain(tempting).collect()
}

fn edge<'a>(
    facts: &Facts,
    id: ProcedureId,
    analyses: &'a [Analysis<'a>],
    region: usize,
) -> Result<Edge<'a>, Hindrance> {
    unfit(facts.revision, facts.file(id), region).map_or(Ok(()), Err)?;
    Edge::of(&analyses[region], long_loop(&analyses[region]).expect("only edges are asked about"))
}

fn runs_of<'p>(
    facts: &Facts<'p>,
    id: ProcedureId,
    is_edge: &dyn Fn(usize) -> bool,
) -> Vec<Run<'p>> {
    let procedure = facts.program.procedure(id);
    let regions = |steps: &'p [HostStep]| -> Vec<_> {
        let steps = regions_in(facts, id, steps).into_iter();
        steps.filter_map(|(step, _)| Some((step, step.operation()?.region?))).collect()
    };
    let (mut found, mut lists) = (Vec::new(), vec![&procedure.body[..]]);
    while let Some(mut list) = lists.pop() {
        while let [first, rest @ ..] = list {
            let mut count = 0;
            let fits = |step: &&'p HostStep| {
                let own = regions(std::slice::from_ref(*step));
                count += own.len();
                step.standing == Standing::Listed
                    && only_chooses(step)
                    && !own.is_empty()
                    && own.iter().all(|it| is_edge(it.1))
                    && count <= MOST_REGIONS
            };
            let statements;
            (statements, list) = match list.iter().take_while(fits).count() {
                0 | 1 => (&[][..], rest),
                length => list.split_at(length),
            };
            if !statements.is_empty() {
                found.push(Run { procedure: id, statements, regions: regions(statements) });
            } else if !first.is_region() {
                lists.extend(first.lists());
            }
        }
    }
    found
}

fn only_chooses(step: &HostStep) -> bool {
    let is_frame = matches!(step.kind, StepKind::If { .. } | StepKind::Block(_));
    step.is_region() || is_frame && step.lists().into_iter().flatten().all(only_chooses)
}

impl Run<'_> {
    pub fn edges<'a>(
        &self,
        facts: &Facts,
        analyses: &'a [Analysis<'a>],
    ) -> Result<Vec<Edge<'a>>, Hindrance> {
        self.regions.iter().map(|it| edge(facts, self.procedure, analyses, it.1)).collect()
    }

    /// Cuts the statements into as many parts as can run side by side. Within a part, each loop
    /// ends before the next begins, so only arrays that two parts would share stand against a cut.
    pub fn parts(&self, edges: &[Edge]) -> Result<Vec<Range<usize>>, Hindrance> {
        let statement = |edge: usize| {
            self.statements.partition_point(|it| it.span.start <= self.regions[edge].0.span.start)
                - 1
        };
        let mut parts: Vec<Range<usize>> = Vec::new();
        for (later, edge) in edges.iter().enumerate() {
            let mut start = statement(later);
            for (earlier, other) in edges[..later].iter().enumerate() {
                if other.nest.must_precede(&edge.nest).map_err(Hindrance::Loops)? {
                    start = start.min(statement(earlier));
                }
            }
            while let Some(joined) = parts.pop_if(|part| part.end > start) {
                start = start.min(joined.start);
            }
            parts.push(start..statement(later) + 1);
        }
        Ok(parts)
    }
}
