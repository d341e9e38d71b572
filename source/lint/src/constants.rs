//! The Fortran parameters of procedures with `kernels` whose arguments may lie in read-only memory.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use acctune_flow::{Callee, Location, Procedure, Program, VariableId};
use acctune_source::Construct;

/// Each with the call that gives it a constant. `is_alone` says that the program is one file, whose
/// procedures without callers may get anything.
pub fn given_constants(
    program: &Program,
    is_alone: bool,
) -> Vec<(&Procedure, &str, Option<Location>)> {
    let fortran = || program.procedures.iter().filter(|it| it.language.is_fortran());
    let (mut found, mut handed_on) = (Vec::new(), Vec::new());
    for procedure in fortran() {
        let is_open = is_alone && procedure.callers.is_empty();
        found.extend(procedure.parameters.iter().filter(|_| is_open).map(|&it| (it, None)));
        procedure.walk(&mut |step| {
            for call in step.calls() {
                let Callee::Procedure(callee) = call.callee else { continue };
                let parameters = &program.procedure(callee).parameters;
                for (&parameter, argument) in parameters.iter().zip(&call.arguments) {
                    let given = argument.references.first().map(|it| it.place.variable);
                    if argument.literal
                        || given.is_some_and(|it| program.variable(it).symbol.constant)
                    {
                        found.push((parameter, Some(procedure.at(call.span))));
                    } else {
                        handed_on.extend(given.map(|given| (given, parameter)));
                    }
                }
            }
        });
    }
    handed_on.sort_unstable();
    found.reverse();
    let mut constants: HashMap<VariableId, Option<Location>> = HashMap::new();
    while let Some((next, call)) = found.pop() {
        if let Entry::Vacant(entry) = constants.entry(next) {
            entry.insert(call);
            let own = handed_on[handed_on.partition_point(|it| it.0 < next)..].iter();
            found.extend(own.take_while(|it| it.0 == next).map(|it| (it.1, call)));
        }
    }
    let has_kernels = |procedure: &&Procedure| {
        let mut found = false;
        procedure.walk(&mut |step| {
            found |=
                step.operation().and_then(|it| it.kind.construct()) == Some(Construct::Kernels);
        });
        found
    };
    let named = fortran().filter(has_kernels).flat_map(|procedure| {
        let own = procedure.names.iter().filter(|(id, _)| program.variable(*id).symbol.dummy);
        own.filter_map(|(id, name)| Some((procedure, &**name, *constants.get(id)?)))
            .collect::<Vec<_>>()
    });
    named.collect()
}
