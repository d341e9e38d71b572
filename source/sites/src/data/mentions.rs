//! A check on the facts from the text itself: host code that names an array, and is not known to do
//! anything with it, was not understood.

use acctune_flow::{Effects, Location, Place, ProcedureId, Step, Target};

use super::facts::{Facts, span_of};
use crate::text::tokens::{Kind, code};

/// They ask about an array, and touch none of it.
const INQUIRIES: &[&str] = &[
    "size",
    "sizeof",
    "empty",
    "lbound",
    "ubound",
    "shape",
    "allocated",
    "associated",
    "present",
    "kind",
];

/// The arrays that the steps name, and that neither their effects nor their calls account for.
pub fn unexplained(
    facts: &Facts,
    id: ProcedureId,
    steps: &[Step],
    effects: &Effects,
) -> Vec<(Place, Location)> {
    let (procedure, file) = (facts.program.procedure(id), facts.file(id));
    let mut explained: Vec<&Place> = effects.list.iter().map(|it| &it.place).collect();
    for binding in &effects.bindings {
        explained.push(&binding.pointer);
        if let Target::Same(target) | Target::Within(target) = &binding.target {
            explained.push(target);
        }
    }
    for step in steps {
        step.walk(&mut |it| {
            let arguments = it.calls().flat_map(|call| &call.arguments);
            explained.extend(arguments.flat_map(|it| &it.references).map(|it| &it.place));
        });
    }
    let tokens = code(file, span_of(steps));
    let word = |at: usize| {
        let text = tokens.get(at).map(|it| file.text(it.span).into_owned()).unwrap_or_default();
        if file.language.is_fortran() { text.to_lowercase() } else { text }
    };
    let mut found = Vec::new();
    for at in (0..tokens.len()).filter(|&at| tokens[at].kind == Kind::Word) {
        let (name, before) = (word(at), word(at.wrapping_sub(1)));
        let is_member = before == if file.language.is_fortran() { "%" } else { "." }
            || before == ">" && word(at.wrapping_sub(2)) == "-";
        let is_asked = [at.wrapping_sub(3), at.wrapping_sub(2), at.wrapping_sub(1), at + 2]
            .into_iter()
            .any(|it| INQUIRIES.contains(&word(it).as_str()));
        let namesakes = || {
            procedure.names.iter().filter(|(_, own)| *own == name).map(|&(variable, _)| variable)
        };
        if !is_member
            && !is_asked
            && !namesakes().any(|variable| explained.iter().any(|it| it.variable == variable))
        {
            let arrays = namesakes().map(Place::from).filter(|it| facts.is_array(it));
            found.extend(arrays.map(|array| (array, procedure.at(tokens[at].span))));
        }
    }
    found
}
