//! The Fortran parameters of procedures with `kernels` whose arguments may lie in read-only memory.

use std::collections::HashSet;

use acctune_flow::{Callee, Procedure, Program, VariableId};
use acctune_source::Construct;

/// `is_alone` says that the program is one file, whose procedures without callers may get anything.
pub fn given_constants(program: &Program, is_alone: bool) -> Vec<(&Procedure, &str)> {
    let fortran = || program.procedures.iter().filter(|it| it.language.is_fortran());
    let (mut found, mut handed_on) = (Vec::new(), Vec::new());
    for procedure in fortran() {
        let is_open = is_alone && procedure.callers.is_empty();
        found.extend(procedure.parameters.iter().filter(|_| is_open));
        procedure.walk(&mut |step| {
            for call in step.calls() {
                let Callee::Procedure(callee) = call.callee else { continue };
                let parameters = &program.procedure(callee).parameters;
                for (&parameter, argument) in parameters.iter().zip(&call.arguments) {
                    match (argument.references.first(), &argument.value) {
                        (Some(given), _) => handed_on.push((given.place.variable, parameter)),
                        // An expression of variables is a temporary.
                        (None, Some(value)) if value.constant().is_none() => {}
                        (None, None) if program.variable(parameter).symbol.optional => {}
                        (None, _) => found.push(parameter),
                    }
                }
            }
        });
    }
    handed_on.sort_unstable();
    found
        .extend(handed_on.iter().map(|it| it.0).filter(|&it| program.variable(it).symbol.constant));
    let mut constants: HashSet<VariableId> = HashSet::new();
    while let Some(next) = found.pop() {
        let own = handed_on[handed_on.partition_point(|it| it.0 < next)..].iter();
        if constants.insert(next) {
            found.extend(own.take_while(|it| it.0 == next).map(|it| it.1));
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
        let own = procedure.names.iter().filter(|(id, _)| constants.contains(id));
        own.filter(|(id, _)| program.variable(*id).symbol.dummy)
            .map(move |(_, name)| (procedure, &**name))
    });
    named.collect()
}
