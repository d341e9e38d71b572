//! Whether two sections share elements at the sizes that programs really run with.

use crate::section::{Range, Section};
use crate::value::{Atom, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    Apart,
    Unknown,
    Meets,
}

/// The elements that a use touches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Part {
    pub section: Section,
    /// An open end of `section` is the array's own, and not one that is unknown.
    pub exact: bool,
}

/// Whether a value is above zero once all its variables are large.
pub fn is_positive(value: &Value) -> Option<bool> {
    let divides = |small: &[Atom], large: &[Atom]| {
        small.len() < large.len() && small.iter().all(|atom| large.contains(atom))
    };
    let terms = value.terms();
    let is_plain = |atom: &Atom| !matches!(atom, Atom::Remainder(..));
    terms.iter().flat_map(|(atoms, _)| atoms).all(is_plain).then_some(())?;
    let leading = terms.iter().filter(|(own, _)| !terms.iter().any(|(all, _)| divides(own, all)));
    let mut signs = leading.map(|(_, factor)| *factor > 0);
    let first = signs.next().unwrap_or(false);
    signs.all(|sign| sign == first).then_some(first)
}

/// `high` is above `low`.
fn exceeds(high: &Option<Value>, low: &Option<Value>) -> Option<bool> {
    is_positive(&high.as_ref()?.minus(low.as_ref()?)?)
}

impl Part {
    pub fn overlap(&self, other: &Part) -> Overlap {
        let is_open = |end: &Option<Value>, part: &Part| end.is_none() && part.exact;
        let reaches =
            |(low, of_low): (&Range, &Part), (high, of_high): (&Range, &Part)| match exceeds(
                &high.first,
                &low.last,
            ) {
                Some(true) => Overlap::Apart,
                Some(false) => Overlap::Meets,
                None if is_open(&low.last, of_low) || is_open(&high.first, of_high) => {
                    Overlap::Meets
                }
                None => Overlap::Unknown,
            };
        let along = |dimension| {
            let (own, others) = (self.section.range(dimension), other.section.range(dimension));
            if own == others && own.length().is_some() {
                return Overlap::Meets;
            }
            reaches((&own, self), (&others, other)).min(reaches((&others, other), (&own, self)))
        };
        let rank = self.section.0.len().max(other.section.0.len());
        let whole = if self.exact && other.exact { Overlap::Meets } else { Overlap::Unknown };
        (0..rank).map(along).min().unwrap_or(whole)
    }
}

/// A block of `whole` that is known to lie outside `taken`.
pub fn without(whole: &Section, taken: &Section) -> Option<Section> {
    whole.0.iter().zip(&taken.0).enumerate().find_map(|(dimension, (own, gone))| {
        let rest =
            if is_beyond(&own.last, &gone.last) && exceeds(&own.first, &gone.last) == Some(false) {
                Range { first: gone.last.as_ref()?.offset(1), last: own.last.clone() }
            } else if is_beyond(&gone.first, &own.first)
                && exceeds(&gone.first, &own.last) == Some(false)
            {
                Range { first: own.first.clone(), last: gone.first.as_ref()?.offset(-1) }
            } else {
                return None;
            };
        let mut section = whole.clone();
        section.0[dimension] = rest;
        Some(section)
    })
}

/// The same as [`exceeds`], but a variable may well stay below a constant.
pub fn is_beyond(high: &Option<Value>, low: &Option<Value>) -> bool {
    let is_fixed = |end: &Option<Value>| end.as_ref().and_then(Value::constant).is_some();
    exceeds(high, low) == Some(true) && (is_fixed(high) || !is_fixed(low))
}
