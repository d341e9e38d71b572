//! Explains what is not offered for a region's loops.

use super::placements::{band, is_rectangular, tight_inner};
use super::{Refusal, interchange};
use crate::analysis::{Analysis, Verdict};

/// Why each loop that is not parallel is not, and why tight loops do not collapse or swap.
pub(super) fn of_loops(analysis: &Analysis) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    let name = |id: usize| {
        let (facts, line) = (&analysis.loops[id], analysis.line(analysis.loops[id].stmt.span));
        facts.index().map_or(format!("the loop on line {line}"), |index| {
            format!("the `{index}` loop on line {line}")
        })
    };
    for (id, facts) in analysis.loops.iter().enumerate() {
        if let Some(conflict) = facts.verdict.conflict() {
            let proven = matches!(facts.verdict, Verdict::Forbidden(_));
            refusals.push(Refusal {
                what: format!("run {} in parallel", name(id)),
                proven,
                conflict: conflict.clone(),
            });
        }
        let Some(parent) =
            facts.parent.filter(|&p| facts.is_parallel() && analysis.loops[p].is_parallel())
        else {
            continue;
        };
        let beside = analysis.loops[parent]
            .counted()
            .and_then(|outer| outer.body.iter().find(|stmt| stmt.span != facts.stmt.span));
        let conflict = match beside {
            Some(other) if tight_inner(analysis, parent).is_none() => {
                analysis.obstacle("the two do not nest tightly", other.span)
            }
            _ if !is_rectangular(analysis, &[parent], id) => {
                analysis.obstacle("its bounds change with the outer index", facts.stmt.span)
            }
            _ => continue,
        };
        if !band(analysis, parent).contains(&id) {
            refusals.push(Refusal {
                what: format!("collapse {} into {}", name(id), name(parent)),
                proven: true,
                conflict,
            });
        }
    }
    for (id, conflict) in interchange::refusals(analysis) {
        refusals.push(Refusal {
            what: format!("move {} outwards", name(id)),
            proven: false,
            conflict,
        });
    }
    refusals
}
