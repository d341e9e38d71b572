//! Calls in a region to procedures that are not compiled for the device.

use acctune_loops::Dialect;
use acctune_source::Region;

use crate::code::Code;
use crate::report::Findings;
use crate::syntax::calls;

pub fn check(findings: &mut Findings, region: &Region) {
    let file = findings.file;
    let mut sites = Vec::new();
    region.walk(&mut |stmt| sites.extend(calls(stmt)));
    for name in &region.host_callees {
        let Some(&(_, span)) = sites.iter().find(|(called, _)| called == name) else { continue };
        let fortran = file.language.is_fortran();
        // NVIDIA's compilers add the directive to a procedure of the same file, and GCC needs none
        // for a C function that it inlines.
        let is_implied = findings.dialect == Dialect::Nvhpc || !fortran;
        if is_implied && file.functions.iter().any(|function| function.name == *name) {
            continue;
        }
        let help = if fortran {
            format!("put `!$acc routine seq` in `{name}`, and in any interface to it")
        } else {
            format!(
                "put `#pragma acc routine seq` above the declaration and definition of `{name}`"
            )
        };
        let message = format!("the region calls `{name}`, which has no `routine` directive");
        findings.add(Code::MissingRoutine, span, message, help);
    }
}
