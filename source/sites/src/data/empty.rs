//! What GCC's runtime does with a section that has no elements.
//!
//! The clauses of constructs take one. In C, `update` and `enter data` stop the program. In Fortran,
//! `update` and `present` do, if it lies at either end of a longer array that is on the device.

use std::collections::BTreeSet;

use acctune_flow::{Place, Reference, Section, Target, Value};
use acctune_source::{Directive, Region, Symbol};

use super::facts::Facts;

pub fn is_positive(facts: &Facts, length: &Value) -> bool {
    let less = facts.program.folded(length).and_then(|it| it.offset(-1));
    less.is_some_and(|it| it.constant().map_or_else(|| facts.program.is_natural(&it), |it| it >= 0))
}

/// The lengths of a section that may be 0.
pub fn doubtful_lengths(facts: &Facts, section: &Section) -> Vec<Value> {
    let lengths = section.0.iter().filter_map(|range| range.length());
    lengths.filter(|it| !is_positive(facts, it)).collect()
}

/// A length may even be negative, where the program never gets to the clause that it comes from.
pub fn may_be_negative(facts: &Facts, section: &Section) -> bool {
    doubtful_lengths(facts, section).iter().any(|length| !facts.program.is_natural(length))
}

/// A Fortran section may be empty by a bound that it does not state, while its array is not.
pub fn may_be_empty_part(facts: &Facts, place: &Place, section: &Section) -> bool {
    let is_part = |it: &Place| {
        facts.symbol(it).is_some_and(|own| {
            let takes_shape = own.extents.iter().all(|it| it.text.ends_with(':'));
            let is_within =
                facts.aliases.bindings(it).iter().any(|it| matches!(it.target, Target::Within(_)));
            !own.surely_has_elements()
                && (is_within || own.dummy && it.members.is_none() && !takes_shape)
        })
    };
    let rank = facts.symbol(place).map_or(0, |it| it.rank);
    let ranges = || (0..rank).map(|dimension| section.range(dimension));
    ranges().any(|it| it.first.is_some() != it.last.is_some())
        || ranges().any(|it| it.is_whole()) && facts.aliases.origins(place).iter().any(is_part)
}

/// `present` finds the section wherever another data clause would.
pub fn suits_present(facts: &Facts, fortran: bool, reference: &Reference) -> bool {
    let Reference { place, section, exact, .. } = reference;
    !fortran
        || *exact
            && doubtful_lengths(facts, section).is_empty()
            && !may_be_empty_part(facts, place, section)
}

/// Each Fortran region maps at most one array that may be empty, and together they map several.
/// They then run at size 0, where one region with all of those would not.
pub fn joins_empty_arrays(regions: &[Region]) -> bool {
    let each: Vec<_> = regions.iter().map(doubtful_arrays).collect();
    each.iter().all(|own| own.len() < 2) && each.iter().flatten().collect::<BTreeSet<_>>().len() > 1
}

/// Those that the region itself may have to map.
fn doubtful_arrays(region: &Region) -> Vec<&str> {
    let holds = |data: &Directive, name: &str| {
        data.clauses.iter().flat_map(|it| &it.variables).any(|it| it.name == name)
            && !data.has("if")
    };
    let is_doubtful = |(name, symbol): &(&String, &Symbol)| {
        symbol.extents.iter().any(|it| it.size.is_none_or(|size| size < 1))
            && !region.data_constructs.iter().any(|data| holds(data, name))
            && !region.directive.variables("present").any(|it| it.name == **name)
            && !region.directive.has("default")
    };
    region.symbols.iter().filter(is_doubtful).map(|(name, _)| name.as_str()).collect()
}
