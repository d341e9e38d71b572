//! The host code that several threads may run at once.

use std::collections::BTreeSet;

use acctune_flow::{Location, Procedure, ProcedureId, Program};
use acctune_source::Span;

pub struct Threads {
    /// What OpenMP's threads run, within the procedures that start them.
    inside: Vec<Location>,
    procedures: BTreeSet<ProcedureId>,
}

impl Threads {
    pub fn of(program: &Program) -> Self {
        let is_c = |id: &&ProcedureId| !program.procedure(**id).language.is_fortran();
        let mut pending: Vec<ProcedureId> =
            program.doubts.taken.iter().filter(is_c).copied().collect();
        let mut inside = Vec::new();
        for &(at, is_for_loop) in &program.doubts.teams {
            let holds = |it: &&Procedure| it.file == at.file && it.function.span.contains(at.span);
            for procedure in program.procedures.iter().filter(holds) {
                let span = extent(procedure, at.span, is_for_loop);
                procedure.walk(&mut |step| {
                    pending.extend(program.callees(step).filter(|_| span.contains(step.span)))
                });
                inside.push(procedure.at(span));
            }
        }
        let mut procedures = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if procedures.insert(id) {
                program.procedure(id).walk(&mut |step| pending.extend(program.callees(step)));
            }
        }
        Self { inside, procedures }
    }

    /// The same holds for a line that is put beside the statements at `at`.
    pub fn may_run(&self, id: ProcedureId, at: Location) -> bool {
        let holds =
            |it: &Location| it.file == at.file && it.span.contains(at.span) && it.span != at.span;
        self.procedures.contains(&id) || self.inside.iter().any(holds)
    }
}

/// The statement that a directive applies to. Fortran's `parallel` is taken to run to the end.
fn extent(procedure: &Procedure, directive: Span, is_for_loop: bool) -> Span {
    let mut next = None;
    procedure.walk(&mut |step| {
        next = next.or(Some(step.span).filter(|it| it.start >= directive.start && !it.is_empty()))
    });
    let rest = Span::new(directive.start, procedure.function.span.end);
    next.filter(|_| is_for_loop || !procedure.language.is_fortran()).unwrap_or(rest)
}
