//! What GCC's runtime does with a section that has no elements.
//!
//! The clauses of constructs take one. In C, `update` and `enter data` stop the program. In Fortran,
//! `update` and `present` do, if it lies at either end of a longer array that is on the device.

use acctune_flow::{Place, Reference, Section, Target, Value};

use super::facts::Facts;

/// The lengths of a section that may be 0.
pub fn doubtful_lengths(facts: &Facts, section: &Section) -> Vec<Value> {
    let program = facts.program;
    let is_positive = |length: &Value| {
        let less = program.folded(length).and_then(|it| it.offset(-1));
        less.is_some_and(|it| it.constant().map_or_else(|| program.is_natural(&it), |it| it >= 0))
    };
    section.0.iter().filter_map(|range| range.length()).filter(|it| !is_positive(it)).collect()
}

/// A length may even be negative, where the program never gets to the clause that it comes from.
pub fn may_be_negative(facts: &Facts, section: &Section) -> bool {
    doubtful_lengths(facts, section).iter().any(|length| !facts.program.is_natural(length))
}

/// A Fortran section may be empty by a bound that it does not state, while its array is not.
pub fn may_be_empty_part(facts: &Facts, place: &Place, section: &Section) -> bool {
    let is_part = |it: &Place| {
        facts.symbol(it).is_some_and(|own| {
            let is_sized = own.extents.iter().all(|it| it.size.is_some_and(|size| size > 0));
            let takes_shape = own.extents.iter().all(|it| it.text.ends_with(':'));
            let is_within =
                facts.aliases.bindings(it).iter().any(|it| matches!(it.target, Target::Within(_)));
            !is_sized && (is_within || own.dummy && it.members.is_none() && !takes_shape)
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
