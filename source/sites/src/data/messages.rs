//! Messages that arrive while the program goes on, as those of `MPI_Irecv` do.

use acctune_flow::{Call, Callee, HostStep, Library, Location, Place, ProcedureId, StepKind};

use super::facts::Facts;
use super::stretch::Stretch;

/// A buffer that a library writes at some time between one call and later ones.
pub struct Arrival<'p> {
    pub procedure: ProcedureId,
    pub buffer: &'p Place,
    pub start: &'p HostStep,
    /// The steps of the procedure that may complete it. With none, it may go on for ever.
    pub ends: Vec<&'p HostStep>,
    pub at: Location,
}

impl Arrival<'_> {
    /// It may be on its way all the while that a stretch runs, having started before.
    pub fn surrounds(&self, facts: &Facts, stretch: &Stretch) -> bool {
        let procedure = facts.program.procedure(self.procedure);
        let is_repeated = self.ends.iter().any(|end| end.span.start < self.start.span.start);
        let last = self.ends.last().filter(|_| !is_repeated);
        let pending = last.map_or(procedure.function.span, |end| self.start.span.to(end.span));
        if self.procedure == stretch.procedure {
            return !stretch.at.span.contains(self.at.span) && pending.overlaps(stretch.at.span);
        }
        let mut called = Vec::new();
        procedure.walk(&mut |step| {
            called.extend(facts.program.callees(step).filter(|_| pending.contains(step.span)));
        });
        facts.program.with_callees(called).contains(&stretch.procedure)
    }
}

pub fn arrivals<'p>(facts: &Facts<'p>) -> Vec<Arrival<'p>> {
    let mut arrivals = Vec::new();
    for id in facts.program.ids() {
        let procedure = facts.program.procedure(id);
        let mut calls: Vec<(&HostStep, &Call)> = Vec::new();
        procedure.walk(&mut |step| calls.extend(step.calls().map(|call| (step, call))));
        let given = |call: &'p Call, at: usize| {
            call.arguments.get(at).into_iter().flat_map(|it| &it.references).map(|it| &it.place)
        };
        let all = |call: &'p Call| (0..call.arguments.len()).flat_map(move |at| given(call, at));
        for (position, &(start, call)) in calls.iter().enumerate() {
            let (buffers, ends): (Vec<_>, _) = match call.callee {
                Callee::Library(Library::Starts { buffer, request, writes: true }) => {
                    let completes = |(_, other): &&(&HostStep, &'p Call)| {
                        other.callee == Callee::Library(Library::Completes)
                            && all(other).any(|it| given(call, request).any(|own| own == it))
                    };
                    // A wait further up in the same loop comes in the next pass.
                    let around = procedure.steps_around(start.span);
                    let repeated =
                        around.iter().find(|it| matches!(it.kind, StepKind::Loop { .. }));
                    let first = repeated
                        .and_then(|own| calls.iter().position(|it| own.span.contains(it.0.span)));
                    let later = calls[first.unwrap_or(position)..].iter().filter(completes);
                    let is_followed = given(call, request).all(|it| stays(facts, id, it, &calls));
                    (
                        given(call, buffer).collect(),
                        later.filter(|_| is_followed).map(|it| it.0).collect(),
                    )
                }
                Callee::Library(Library::Keeps) => (all(call).collect(), Vec::new()),
                _ => continue,
            };
            let at = procedure.at(call.span);
            arrivals.extend(buffers.into_iter().map(|buffer| Arrival {
                procedure: id,
                buffer,
                start,
                ends: ends.clone(),
                at,
            }));
        }
    }
    arrivals
}

/// No other procedure can wait for the request. `calls` are those of the procedure `id`.
fn stays(facts: &Facts, id: ProcedureId, request: &Place, calls: &[(&HostStep, &Call)]) -> bool {
    let program = facts.program;
    let names = |other: ProcedureId| {
        other != id && program.procedure(other).names.iter().any(|it| it.0 == request.variable)
    };
    let is_handed_on = |(_, call): &(&HostStep, &Call)| {
        let mut given = call.arguments.iter().flat_map(|it| &it.references);
        !matches!(call.callee, Callee::Library(_)) && given.any(|it| it.place.overlaps(request))
    };
    // One that outlives the call may be awaited in a later one.
    !program.variable(request.variable).symbol.dummy
        && !program.variable(request.variable).is_static()
        && !program.ids().any(names)
        && !calls.iter().any(is_handed_on)
}
