//! The procedures in which no directive may stand.

use std::collections::BTreeSet;
use std::sync::Arc;

use acctune_flow::{Procedure, ProcedureId, Program};
use acctune_loops::analysis::syntax::words;
use acctune_source::SourceFile;

/// In a heading, the words that promise a procedure to have no effects or to run on the device. With
/// Fortran's `module procedure`, the promise may stand elsewhere.
const PROMISES: [&str; 8] = [
    "pure",
    "elemental",
    "procedure",
    "constexpr",
    "consteval",
    "attributes",
    "__device__",
    "__attribute__",
];

pub const CLOSED: &str = "a procedure uses it that is pure or also runs on the device";

/// Those that make such a promise, and all that a region or a `routine` may call.
pub fn procedures(files: &[Arc<SourceFile>], program: &Program) -> BTreeSet<ProcedureId> {
    let mut pending = Vec::new();
    for id in program.ids() {
        let procedure = program.procedure(id);
        pending
            .extend(files.iter().find_map(|it| it.routine(&procedure.function.name)).map(|_| id));
        procedure.walk(&mut |step| {
            if step.is_region() {
                step.walk(&mut |inner| pending.extend(program.callees(inner)));
            }
        });
    }
    let mut found = program.with_callees(pending);
    let promises = |id: &ProcedureId| makes_promise(files, program.procedure(*id));
    found.extend(program.ids().filter(promises));
    found
}

/// One that has a directive already takes others.
fn makes_promise(files: &[Arc<SourceFile>], procedure: &Procedure) -> bool {
    let text = files[procedure.file].text(procedure.function.span).to_ascii_lowercase();
    let name = procedure.function.name.to_ascii_lowercase();
    let mut heading = words(&text).take_while(|word| *word != name);
    !procedure.has_directives
        && !procedure.function.is_program
        && heading.any(|word| PROMISES.contains(&word))
}
