//! Joins tightly nested parallel loops into one.

use crate::analysis::Analysis;
use crate::nest::band::band;
use crate::nest::draft::Draft;
use crate::nest::group::{Group, describe_loop, is_rectangular, tight_inner};
use crate::transformation::{Findings, Transformation};

pub(super) struct Collapse;

impl Transformation<Group> for Collapse {
    fn find(&self, analysis: &Analysis, _: &Draft, found: &mut Findings<Group>) {
        for (id, facts) in analysis.loops.iter().enumerate().filter(|(_, l)| l.is_parallel()) {
            let loops = band(analysis, id);
            (2..=loops.len()).for_each(|count| found.proven(Group::new(&loops[..count], &[])));
            let Some(parent) = facts.parent.filter(|&p| analysis.loops[p].is_parallel()) else {
                continue;
            };
            let beside = analysis.loops[parent]
                .counted()
                .and_then(|outer| outer.body.iter().find(|stmt| stmt.span != facts.stmt.span));
            let [inner, outer] = [id, parent].map(|id| describe_loop(analysis, id));
            let what = format!("collapse {inner} into {outer}");
            let conflict = match beside {
                Some(other) if tight_inner(analysis, parent).is_none() => {
                    analysis.obstacle("the two do not nest tightly", other.span)
                }
                _ if !is_rectangular(analysis, &[parent], id) => {
                    analysis.obstacle("its bounds change with the outer index", facts.stmt.span)
                }
                _ => {
                    if let Some(reason) = doubt(analysis, parent, id) {
                        found.unknown(what, analysis.obstacle(reason, facts.stmt.span));
                    }
                    continue;
                }
            };
            found.forbidden(what, conflict);
        }
    }
}

/// What the account of counts has against joining two loops.
fn doubt(analysis: &Analysis, outer: usize, inner: usize) -> Option<&'static str> {
    if !analysis.may_hoist_bounds(&[outer], inner) {
        Some("its bounds would be evaluated even where the outer loop is empty, and may fault")
    } else if !analysis.may_count_together(&[outer, inner]) {
        Some("together they may have more iterations than a 32-bit index counts")
    } else {
        None
    }
}
