//! The data clauses of a merged region.
//!
//! It maps the arrays of all its regions at every launch, also of those that do not run. That is
//! only the same as before where each array is on the device already.

use std::collections::BTreeMap;

use acctune_flow::{Action, HostStep, Item, Role, StepKind};
use acctune_source::{Region, SourceFile};

use super::run::Run;
use crate::data::empty::suits_present;
use crate::data::facts::Facts;
use crate::data::resident::{Held, is_held};
use crate::hindrance::Hindrance;

/// One region's claim on an array.
struct Claim<'p> {
    step: &'p HostStep,
    region: &'p Region,
    item: &'p Item,
    /// As its clause lists it.
    entry: Option<&'p str>,
}

/// Each clause's name and one of its entries. `is_gated`: nothing is launched unless the condition
/// of one of the run's statements holds.
pub fn clauses<'p>(
    facts: &Facts<'p>,
    run: &Run<'p>,
    is_gated: bool,
) -> Result<Vec<(&'static str, &'p str)>, Hindrance> {
    let (file, mut clauses) = (facts.file(run.procedure), Vec::new());
    for (name, claims) in claims(facts, run)? {
        let refuse =
            |why: &str| Err(Hindrance::at(claims[0].step.span.start, format!("`{name}` {why}")));
        let entry = claims.iter().find_map(|it| it.entry);
        // In C, a pointer's name in a clause means the pointer.
        let is_whole = entry.is_none_or(|it| file.language.is_fortran() && !it.contains('('));
        let is_alike =
            |it: &Claim| it.entry.map(|it| spelt(file, it)) == entry.map(|it| spelt(file, it));
        if !(claims.iter().all(is_alike)
            || is_whole && claims.iter().all(|it| it.item.reference.section.is_whole()))
        {
            return refuse("is not named alike by all regions");
        }
        // Whenever the merged region is launched, one of these claims would have been made.
        let is_sure = |counts: fn(&Claim) -> bool| {
            let makes = |statement: &HostStep| {
                claims.iter().any(|it| counts(it) && surely_runs(statement, it.step))
            };
            match is_gated {
                true => run.statements.iter().all(|it| it.lists()[0].iter().any(makes)),
                false => run.statements.iter().any(makes),
            }
        };
        let is_expected = is_sure(|it| it.item.role == Role::Present);
        let Claim { region, item, .. } = claims[0];
        let held = match (is_sure(|_| true), entry) {
            // A C pointer without a clause is only looked up.
            _ if item.role == Role::Unmapped => Held::InPart,
            (true, None) => Held::InPart,
            (true, Some(_)) => Held::InFull,
            (false, _) => Held::AsNamed,
        };
        if !is_expected && !is_held(facts, run.procedure, region.span, item, held) {
            return refuse(
                "is not surely on the device; a `data` construct for all of it, in this procedure, would show that",
            );
        }
        let is_found =
            is_expected || suits_present(facts, file.language.is_fortran(), &item.reference);
        clauses.extend(entry.map(|entry| (if is_found { "present" } else { "copy" }, entry)));
    }
    Ok(clauses)
}

/// By the arrays' names.
fn claims<'p>(
    facts: &Facts<'p>,
    run: &Run<'p>,
) -> Result<BTreeMap<&'p str, Vec<Claim<'p>>>, Hindrance> {
    let (file, procedure) = (facts.file(run.procedure), facts.program.procedure(run.procedure));
    let mut claims = BTreeMap::<_, Vec<_>>::new();
    for &(step, at) in &run.regions {
        let (region, items) = (&file.regions[at], step.operation().map_or(&[][..], |it| &it.items));
        let refuse = |why: &str| Err(Hindrance::at(step.span.start, why));
        if !step.actions.iter().all(|it| matches!(it, Action::Read(_))) {
            return refuse("a clause does more than read variables");
        }
        for item in items.iter().filter(|it| it.role != Role::Private) {
            let place = &item.reference.place;
            let name = procedure.names.iter().find(|it| it.0 == place.variable);
            let Some((_, name)) = name.filter(|_| place.members.is_none() && facts.is_array(place))
            else {
                return refuse("a clause names something other than an array");
            };
            let entry = item
                .written
                .map(|(clause, at)| &*region.directive.clauses[clause].variables[at].text);
            claims.entry(name.as_str()).or_default().push(Claim { step, region, item, entry });
        }
        // An array is mapped even if the region only asks for its shape.
        let is_claimed = |name: &str| {
            claims
                .get(name)
                .and_then(|it| it.last())
                .is_some_and(|it: &Claim| std::ptr::eq(it.step, step))
        };
        if region.symbols.iter().any(|(name, symbol)| symbol.rank > 0 && !is_claimed(name)) {
            return refuse("a region names an array without using its elements");
        }
    }
    Ok(claims)
}

fn surely_runs(statement: &HostStep, region: &HostStep) -> bool {
    match &statement.kind {
        StepKind::Block(body) => body.iter().any(|it| surely_runs(it, region)),
        _ => std::ptr::eq(statement, region),
    }
}

fn spelt(file: &SourceFile, entry: &str) -> String {
    let text = entry.replace(' ', "");
    if file.language.is_fortran() { text.to_ascii_lowercase() } else { text }
}
