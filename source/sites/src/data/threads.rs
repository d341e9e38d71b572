//! The host code that several threads may run at once.

use std::collections::BTreeSet;

use acctune_flow::{Location, Procedure, ProcedureId, Program};
use acctune_source::Span;
use acctune_source::host::Team;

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
        for &(at, team) in
            program.doubts.teams.iter().filter(|it| !matches!(it.1, Team::End | Team::Same))
        {
            let holds = |it: &&Procedure| it.file == at.file && it.function.span.contains(at.span);
            for procedure in program.procedures.iter().filter(holds) {
                let span = extent(program, procedure, at.span, team);
                procedure.walk(&mut |step| {
                    pending.extend(program.callees(step).filter(|_| span.contains(step.span)))
                });
                inside.push(procedure.at(span));
            }
        }
        // A procedure whose directives lie in none of its own teams is meant for its callers' threads.
        for (at, _) in program.doubts.teams.iter().filter(|it| it.1 == Team::Same) {
            let holds = |own: Location| {
                own.file == at.file
                    && own.span.end > at.span.start
                    && own.span.start <= at.span.start
            };
            let whole = |id: &ProcedureId| {
                let procedure = program.procedure(*id);
                procedure.at(procedure.function.span)
            };
            if !inside.iter().copied().any(holds) {
                pending.extend(program.ids().filter(|id| holds(whole(id))));
            }
        }
        Self { inside, procedures: program.with_callees(pending) }
    }

    /// The same holds for a line that is put beside the statements at `at`.
    pub fn may_run(&self, id: ProcedureId, at: Location) -> bool {
        let holds = |it: &Location| {
            let is_inside = |edge| it.span.start < edge && edge < it.span.end;
            it.file == at.file && (is_inside(at.span.start) || is_inside(at.span.end))
        };
        self.procedures.contains(&id) || self.inside.iter().any(holds)
    }
}

/// GCC refuses a `data` construct around these lines.
pub fn holds_openmp(program: &Program, at: Location) -> bool {
    program.doubts.teams.iter().any(|(own, _)| own.file == at.file && at.span.contains(own.span))
}

/// The statements that a directive applies to. `#if` can hide which `end parallel` closes a Fortran
/// block, so the procedure's last one counts.
fn extent(program: &Program, procedure: &Procedure, directive: Span, team: Team) -> Span {
    let rest = Span::new(directive.start, procedure.function.span.end);
    if team == Team::ForLoop || !procedure.language.is_fortran() {
        let mut next = None;
        procedure.walk(&mut |step| {
            next = next.or(Some(step.span).filter(|it| it.start >= rest.start && !it.is_empty()))
        });
        return next.unwrap_or(rest);
    }
    let closes = |(at, other): &&(Location, Team)| {
        (team, *other, at.file) == (Team::ForBlock, Team::End, procedure.file)
            && rest.contains(at.span)
    };
    program.doubts.teams.iter().rfind(closes).map_or(rest, |(end, _)| directive.to(end.span))
}
