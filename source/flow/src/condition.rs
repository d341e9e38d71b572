//! What an `if` asks, in a form that known values can answer.

use crate::place::Place;
use crate::value::{Atom, Value};

/// A Fortran `logical` counts as 1 or 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Condition {
    #[default]
    Unknown,
    Nonzero(Value),
    Positive(Value),
    /// Fortran's `present`.
    Given(Place),
    Not(Box<Condition>),
    Both(Box<[Condition; 2]>),
}

impl Condition {
    pub fn negated(self) -> Self {
        if self == Self::Unknown { self } else { Self::Not(self.into()) }
    }

    /// The variables and their numbers, if it says no more than `a == 1 .or. b == 2`.
    pub fn equalities(&self) -> Option<Vec<(&Place, i64)>> {
        let Self::Not(inner) = self else { return None };
        match &**inner {
            Self::Nonzero(gap) => {
                let (rest, own) = match gap.terms() {
                    [own] => (0, own),
                    [(none, rest), own] if none.is_empty() => (*rest, own),
                    _ => return None,
                };
                let ([Atom::Variable(place)], sign @ (1 | -1)) = (&own.0[..], own.1) else {
                    return None;
                };
                Some(vec![(place, rest.checked_mul(-sign)?)])
            }
            Self::Both(pair) => {
                let [Self::Not(one), Self::Not(other)] = &**pair else { return None };
                Some([one.equalities()?, other.equalities()?].concat())
            }
            _ => None,
        }
    }

    /// `None` where what `number` and `is_given` know does not decide it.
    pub fn holds(
        &self,
        number: &dyn Fn(&Value) -> Option<i64>,
        is_given: &dyn Fn(&Place) -> Option<bool>,
    ) -> Option<bool> {
        match self {
            Self::Unknown => None,
            Self::Nonzero(value) => Some(number(value)? != 0),
            Self::Positive(value) => Some(number(value)? > 0),
            Self::Given(place) => is_given(place),
            Self::Not(inner) => inner.holds(number, is_given).map(|holds| !holds),
            Self::Both(pair) => match pair.each_ref().map(|it| it.holds(number, is_given)) {
                [Some(false), _] | [_, Some(false)] => Some(false),
                [one, other] => one.and(other),
            },
        }
    }
}
