//! Procedures that run where no statement calls them: constructors, destructors, operators and
//! Fortran's final procedures.

use std::collections::BTreeSet;
use std::sync::Arc;

use acctune_flow::{ProcedureId, Program};
use acctune_source::SourceFile;

pub fn procedures(files: &[Arc<SourceFile>], program: &Program) -> Vec<ProcedureId> {
    let fortran = files.iter().map(Arc::as_ref).filter(|file| file.language.is_fortran());
    let named: BTreeSet<String> = fortran.flat_map(behind_operators).collect();
    let is_implicit = |id: &ProcedureId| {
        let procedure = program.procedure(*id);
        let name = &procedure.function.name;
        match procedure.language.is_fortran() {
            true => named.contains(name),
            false => {
                procedure.function.module.as_ref() == Some(name) || name.starts_with("operator")
            }
        }
    };
    program.ids().filter(is_implicit).collect()
}

/// The words of the statements that define operators, assignments, I/O and final procedures, and of
/// the bindings that those name.
fn behind_operators(file: &SourceFile) -> BTreeSet<String> {
    let text = String::from_utf8_lossy(&file.bytes).to_lowercase();
    let (mut named, mut bindings) = (BTreeSet::new(), Vec::new());
    let (mut in_interface, mut goes_on) = (false, false);
    for line in text
        .lines()
        .filter_map(|line| line.split('!').next())
        .map(str::trim)
        .filter(|it| !it.is_empty())
    {
        let words: Vec<&str> = acctune_source::words(line).collect();
        let defines = match words[..] {
            ["interface", ..] => {
                in_interface = line.contains('(');
                false
            }
            ["end", "interface", ..] | ["endinterface", ..] => {
                in_interface = false;
                false
            }
            ["final", ..] => !line.contains('='),
            ["generic", ..] => line.contains('('),
            _ => in_interface || goes_on,
        };
        goes_on = defines && line.ends_with('&');
        if defines {
            named.extend(words.iter().map(ToString::to_string));
        } else if words.first() == Some(&"procedure") && line.contains("=>") {
            bindings.push(words);
        }
    }
    let bound = bindings
        .iter()
        .flat_map(|words| words.windows(2))
        .filter(|pair| named.contains(pair[0]) && pair[0] != "procedure");
    let bound: Vec<String> = bound.map(|pair| pair[1].into()).collect();
    named.into_iter().chain(bound).collect()
}
