//! What follows from the call graph: recursion, and who leads to directives.

use crate::place::ProcedureId;
use crate::program::{Procedure, Program};
use crate::step::HostStep;

/// Analyses follow calls by recursion, so chains of calls are cut at this length.
const DEEPEST_CALL: usize = 48;

pub fn complete(program: &mut Program) {
    spread(program, |step| step.operation().is_some(), |it| &mut it.has_directives);
    spread(program, HostStep::is_region, |it| &mut it.has_regions);
    let callees: Vec<Vec<ProcedureId>> = program.ids().map(|id| callees(program, id)).collect();
    // `None` while a procedure's calls are being followed.
    let mut heights: Vec<Option<Option<usize>>> = vec![None; callees.len()];
    for root in program.ids() {
        let mut path = vec![(root, 0)];
        while let Some((id, next)) = path.pop() {
            if next == 0 && heights[id.0].is_some() {
                continue;
            }
            heights[id.0] = Some(None);
            let procedure = &mut program.procedures[id.0];
            let Some(&callee) = callees[id.0].get(next) else {
                let below =
                    callees[id.0].iter().filter_map(|callee| heights[callee.0].flatten()).max();
                let height = below.map_or(1, |below| below + 1);
                if height > DEEPEST_CALL {
                    procedure
                        .obscure
                        .get_or_insert((procedure.function.span, "its calls nest too deeply"));
                }
                heights[id.0] = Some(Some(if procedure.obscure.is_some() { 0 } else { height }));
                continue;
            };
            path.extend([(id, next + 1), (callee, 0)]);
            if heights[callee.0] == Some(None) {
                let callee = &mut program.procedures[callee.0];
                callee.obscure.get_or_insert((callee.function.span, "it is recursive"));
            }
        }
    }
}

fn callees(program: &Program, id: ProcedureId) -> Vec<ProcedureId> {
    let mut callees = Vec::new();
    program.procedure(id).walk(&mut |step| callees.extend(program.callees(step)));
    callees.sort_unstable();
    callees.dedup();
    callees
}

/// Sets a flag on each procedure that holds such a step, and on all that lead to one.
fn spread(
    program: &mut Program,
    is_it: fn(&HostStep) -> bool,
    flag: fn(&mut Procedure) -> &mut bool,
) {
    let holds = |id: &ProcedureId| {
        let mut found = false;
        program.procedure(*id).walk(&mut |step| found |= is_it(step));
        found
    };
    let mut pending: Vec<ProcedureId> = program.ids().filter(holds).collect();
    while let Some(id) = pending.pop() {
        let procedure = &mut program.procedures[id.0];
        if !std::mem::replace(flag(procedure), true) {
            pending.extend(procedure.callers.iter().map(|&(caller, _)| caller));
        }
    }
}
