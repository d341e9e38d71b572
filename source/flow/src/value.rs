//! Whole numbers in terms of the program's variables, as polynomials.

use std::collections::BTreeMap;
use std::sync::Arc;

use acctune_source::{Symbol, TypeClass};

use crate::place::Place;

/// Larger polynomials count as unknown, which keeps substitution cheap.
const MOST_TERMS: usize = 24;
const HIGHEST_DEGREE: usize = 8;

/// A sum of terms, each a product of atoms and a factor. Equal values compare equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(Arc<[(Vec<Atom>, i64)]>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// Named constants and macros stay names, so that a patch holds when their values change.
    Variable(Place),
    /// Fortran's `size`, `lbound` or `ubound` of a dimension that counts from 1, or a vector's size.
    Inquiry(Inquiry, Place, Option<u8>),
    /// C's `sizeof` of a type, or of one element of an array of that type.
    Bytes(Arc<str>),
    Quotient(Value, Value),
    Remainder(Value, Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Inquiry {
    Size,
    Lower,
    Upper,
}

/// An integer that takes an `int`'s value without wrapping.
pub fn is_wide(symbol: &Symbol) -> bool {
    symbol.class == TypeClass::Integer && symbol.integer.is_none_or(|it| it.bits >= 32)
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self((number != 0).then_some((Vec::new(), number)).into_iter().collect())
    }
}

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        Self(Arc::new([(vec![atom], 1)]))
    }
}

impl Value {
    /// `None` on overflow, as in all arithmetic here.
    fn sum(terms: impl IntoIterator<Item = Option<(Vec<Atom>, i64)>>) -> Option<Self> {
        let mut sums: BTreeMap<Vec<Atom>, i64> = BTreeMap::new();
        for term in terms {
            let (mut atoms, factor) = term.filter(|(atoms, _)| atoms.len() <= HIGHEST_DEGREE)?;
            atoms.sort();
            let sum = sums.entry(atoms).or_default();
            *sum = sum.checked_add(factor)?;
        }
        sums.retain(|_, factor| *factor != 0);
        (sums.len() <= MOST_TERMS).then(|| Self(sums.into_iter().collect()))
    }

    pub fn terms(&self) -> &[(Vec<Atom>, i64)] {
        &self.0
    }

    pub fn constant(&self) -> Option<i64> {
        match self.terms() {
            [] => Some(0),
            [(atoms, factor)] if atoms.is_empty() => Some(*factor),
            _ => None,
        }
    }

    pub fn plus(&self, other: &Value) -> Option<Value> {
        match (self.constant(), other.constant()) {
            (Some(0), _) => Some(other.clone()),
            (_, Some(0)) => Some(self.clone()),
            _ => Self::sum(self.0.iter().chain(other.0.iter()).cloned().map(Some)),
        }
    }

    pub fn minus(&self, other: &Value) -> Option<Value> {
        let negated = other.0.iter().map(|(atoms, by)| Some((atoms.clone(), by.checked_neg()?)));
        Self::sum(self.0.iter().cloned().map(Some).chain(negated))
    }

    pub fn offset(&self, by: i64) -> Option<Value> {
        self.plus(&by.into())
    }

    pub fn times(&self, other: &Value) -> Option<Value> {
        if self.constant() == Some(1) {
            return Some(other.clone());
        }
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        Self::sum(pairs.map(|(left, right)| {
            Some(([&left.0[..], &right.0[..]].concat(), left.1.checked_mul(right.1)?))
        }))
    }

    pub fn quotient(&self, divisor: &Value) -> Option<Value> {
        match self.constant().zip(divisor.constant()) {
            Some((left, right)) => left.checked_div(right).map(Self::from),
            None => {
                // A number of bytes divides evenly by the size of its elements.
                let size = divisor.terms().first().and_then(|(atoms, _)| atoms.first());
                let size = size.filter(|it| {
                    matches!(it, Atom::Bytes(_)) && Value::from((*it).clone()) == *divisor
                });
                let exact = size
                    .and_then(|size| self.linear_in(size))
                    .filter(|(_, rest)| rest.constant() == Some(0));
                Some(exact.map_or_else(
                    || Atom::Quotient(self.clone(), divisor.clone()).into(),
                    |(count, _)| count,
                ))
            }
        }
    }

    pub fn remainder(&self, divisor: &Value) -> Option<Value> {
        match self.constant().zip(divisor.constant()) {
            Some((left, right)) => left.checked_rem(right).map(Self::from),
            None => Some(Atom::Remainder(self.clone(), divisor.clone()).into()),
        }
    }

    /// Working it out may divide by zero.
    pub fn may_fail(&self) -> bool {
        self.0.iter().flat_map(|(atoms, _)| atoms).any(|atom| match atom {
            Atom::Quotient(left, right) | Atom::Remainder(left, right) => {
                left.may_fail() || right.constant().is_none_or(|it| it == 0)
            }
            _ => false,
        })
    }

    /// Whether it depends on a place that `is_meant` accepts.
    pub fn mentions(&self, is_meant: &mut dyn FnMut(&Place) -> bool) -> bool {
        self.0.iter().flat_map(|(atoms, _)| atoms).any(|atom| match atom {
            Atom::Variable(place) | Atom::Inquiry(_, place, _) => is_meant(place),
            Atom::Bytes(_) => false,
            Atom::Quotient(left, right) | Atom::Remainder(left, right) => {
                left.mentions(is_meant) || right.mentions(is_meant)
            }
        })
    }

    /// Replaces each variable and inquiry. `None` from `replace` makes the whole unknown.
    pub fn substituted(&self, replace: &mut dyn FnMut(&Atom) -> Option<Value>) -> Option<Value> {
        let mut total = Self::from(0);
        for (atoms, factor) in self.terms() {
            let mut product = Self::from(*factor);
            for atom in atoms {
                product = product.times(&match atom {
                    Atom::Quotient(left, right) => {
                        left.substituted(replace)?.quotient(&right.substituted(replace)?)?
                    }
                    Atom::Remainder(left, right) => {
                        left.substituted(replace)?.remainder(&right.substituted(replace)?)?
                    }
                    Atom::Bytes(_) => atom.clone().into(),
                    _ => replace(atom)?,
                })?;
            }
            total = total.plus(&product)?;
        }
        Some(total)
    }

    /// The `slope` and `rest` for which this is `slope * atom + rest`, with `atom` in neither.
    pub fn linear_in(&self, atom: &Atom) -> Option<(Value, Value)> {
        let (with, without): (Vec<_>, Vec<_>) =
            self.0.iter().cloned().partition(|(atoms, _)| atoms.contains(atom));
        let slope = Self::sum(with.into_iter().map(|(mut atoms, factor)| {
            atoms.remove(atoms.iter().position(|other| other == atom)?);
            (!atoms.contains(atom)).then_some((atoms, factor))
        }))?;
        let rest = Self(without.into());
        let mut is_it = |place: &Place| matches!(atom, Atom::Variable(own) if own == place);
        (!slope.mentions(&mut is_it) && !rest.mentions(&mut is_it)).then_some((slope, rest))
    }

    /// It cannot be negative, given that the places which `is_size` accepts are not.
    pub fn is_natural(&self, is_size: &dyn Fn(&Place) -> bool) -> bool {
        let natural = |atom: &Atom| match atom {
            Atom::Variable(place) => is_size(place),
            Atom::Inquiry(inquiry, ..) => *inquiry == Inquiry::Size,
            Atom::Bytes(_) => true,
            Atom::Quotient(left, right) | Atom::Remainder(left, right) => {
                left.is_natural(is_size) && right.is_natural(is_size)
            }
        };
        self.0.iter().all(|(atoms, factor)| *factor > 0 && atoms.iter().all(natural))
    }
}
