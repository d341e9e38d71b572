//! Ways in which the bound of a section may change, though no statement assigns to it by its name.

use std::collections::BTreeSet;

use acctune_flow::{Effect, Effects, Location, Mode, Place, Procedure, Side};
use acctune_source::{Span, Symbol, TypeClass};

use super::facts::{Facts, Obstacle, is_object};
use super::stretch::Stretch;
use crate::text::tokens::assigned;

pub fn obstacle(facts: &Facts, stretch: &Stretch, effects: &Effects) -> Option<Obstacle> {
    let mut implicit = facts.implicit.iter().map(|&id| facts.program.procedure(id));
    if let Some(own) = implicit.find(|it| sets_operand(facts, it)) {
        let why = format!("`{}` may change a number that is its operand", own.function.name);
        return Some(Obstacle::new(own.at(own.function.span), why));
    }
    let mut bounds = BTreeSet::new();
    let clauses = effects.list.iter().filter(|it| matches!(it.mode, Mode::Clause(_)));
    for value in clauses.flat_map(|it| it.section.values()) {
        value.mentions(&mut |place| {
            bounds
                .extend(facts.symbol(place).is_none_or(is_variable_number).then(|| place.clone()));
            false
        });
    }
    let mut writes = effects.on(Side::Host, Mode::Write);
    if let Some(write) = writes.find(|write| bounds.iter().any(|it| holds(facts, write, it))) {
        return Some(Obstacle::new(write.at, "a bound may change under another name"));
    }
    let at = dormant_change(facts, stretch, &bounds)?;
    Some(Obstacle::new(at, "code that another build would compile may change a bound"))
}

fn is_variable_number(symbol: &Symbol) -> bool {
    symbol.rank == 0 && !symbol.constant
}

/// A C++ operator that takes a number by a reference which is not `const`. Operands count as only read.
fn sets_operand(facts: &Facts, procedure: &Procedure) -> bool {
    let is_set = |it: &Symbol| {
        let is_number = matches!(it.class, TypeClass::Integer | TypeClass::Real);
        it.reference && !it.read_only && (is_number || it.type_spelling == "auto")
    };
    procedure.function.name.starts_with("operator")
        && procedure.parameters.iter().any(|&id| is_set(&facts.program.variable(id).symbol))
}

/// What is written may be the structure that holds the bound, or the array in which it is an element.
fn holds(facts: &Facts, write: &Effect, bound: &Place) -> bool {
    let (written, objects) = (facts.symbol(&write.place), facts.objects(&write.place));
    let is_untyped = |it: &Symbol| it.pointer && it.type_spelling == "void";
    let may_be_structure = written.is_none_or(|it| is_object(it) || is_untyped(it));
    let shares = |it: &Place| {
        !facts.objects(it).is_disjoint(&objects) || may_be_structure && facts.overlaps(it, &objects)
    };
    let is_real = written.is_some_and(|it| it.class == TypeClass::Real);
    let is_reference = facts.symbol(bound).is_some_and(|it| it.reference);
    !is_real && (bound.structures().iter().any(shares) || is_reference && shares(bound))
}

fn dormant_change(facts: &Facts, stretch: &Stretch, bounds: &BTreeSet<Place>) -> Option<Location> {
    let name = |it: &Place| {
        it.last_member().unwrap_or(&facts.program.variable(it.variable).name).to_owned()
    };
    let names: BTreeSet<String> = bounds.iter().map(name).collect();
    stretch.reached.iter().chain([&stretch.procedure]).find_map(|&id| {
        let procedure = facts.program.procedure(id);
        let mut inside = (procedure.dormant.iter().map(|it| it.0))
            .filter(|&span| id != stretch.procedure || stretch.at.span.overlaps(span));
        let changes =
            |&span: &Span| assigned(facts.file(id), span).iter().any(|it| names.contains(it));
        inside.find(changes).map(|span| procedure.at(span))
    })
}
