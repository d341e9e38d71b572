use std::path::Path;

use acctune_flow::{Atom, Place, ProcedureId, Program, Section, Summaries, Value, read};
use acctune_source::{ParseOptions, parse};

pub fn program(files: &[(&str, &str)]) -> Program {
    let parsed = |&(name, text): &(&str, &str)| {
        parse(Path::new(name), text.into(), &ParseOptions::default())
    };
    read(&files.iter().map(parsed).collect::<Vec<_>>())
}

pub fn procedure(program: &Program, name: &str) -> ProcedureId {
    program.ids().find(|&id| program.procedure(id).function.name == name).expect("it is defined")
}

pub fn variable(program: &Program, owner: &str, name: &str) -> Place {
    let names = &program.procedure(procedure(program, owner)).names;
    names.iter().find(|(_, own)| own == name).expect("it is named").0.into()
}

fn value(program: &Program, value: &Value) -> String {
    let atom = |atom: &Atom| match atom {
        Atom::Variable(place) => program.variable(place.variable).name.clone(),
        other => format!("{other:?}"),
    };
    let term = |(atoms, factor): &(Vec<Atom>, i64)| {
        let factor = (*factor != 1 || atoms.is_empty()).then(|| factor.to_string());
        factor.into_iter().chain(atoms.iter().map(atom)).collect::<Vec<_>>().join("*")
    };
    let terms: Vec<String> = value.terms().iter().rev().map(term).collect();
    if terms.is_empty() { "0".into() } else { terms.join("+").replace("+-", "-") }
}

fn section(program: &Program, section: &Section) -> String {
    let end = |end: &Option<Value>| end.as_ref().map(|it| value(program, it)).unwrap_or_default();
    section.0.iter().map(|range| format!("[{}:{}]", end(&range.first), end(&range.last))).collect()
}

/// What a procedure's body does to arrays. `!` marks what is sure, and `=` what is also filled.
pub fn effects(program: &Program, name: &str) -> Vec<String> {
    let id = procedure(program, name);
    let own = program.procedure(id);
    let effects = Summaries::new(program).of_steps(id, &own.body);
    let arrays =
        effects.list.iter().filter(|it| program.symbol(&it.place).is_some_and(|it| it.rank > 0));
    let listed = arrays.map(|it| {
        let mark = if it.fills {
            "="
        } else if it.sure {
            "!"
        } else {
            "?"
        };
        let name = program.name(&it.place, own.language);
        format!("{:?} {:?} {name}{}{mark}", it.side, it.mode, section(program, &it.section))
    });
    listed.chain(effects.unseen.map(|_| "unseen".into())).collect()
}
