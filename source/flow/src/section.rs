//! Parts of arrays.

use crate::value::Value;

/// One range for each subscript, in source order. Ranges that are left out are whole, so the empty
/// section is the whole array, or a scalar.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Section(pub Vec<Range>);

/// Both ends count. `None` is the array's own end, which also bounds a subscript that is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Range {
    pub first: Option<Value>,
    pub last: Option<Value>,
}

impl Range {
    pub fn point(at: Option<Value>) -> Self {
        Self { first: at.clone(), last: at }
    }

    pub fn is_point(&self) -> bool {
        self.first.is_some() && self.first == self.last
    }

    pub fn is_whole(&self) -> bool {
        self.first.is_none() && self.last.is_none()
    }

    pub fn length(&self) -> Option<Value> {
        self.last.as_ref()?.minus(self.first.as_ref()?)?.offset(1)
    }

    pub fn mapped(&self, change: &mut dyn FnMut(&Value) -> Option<Value>) -> Self {
        let first = self.first.as_ref().and_then(&mut *change);
        let last =
            if self.is_point() { first.clone() } else { self.last.as_ref().and_then(change) };
        Self { first, last }
    }
}

/// Says whether a value is known not to be negative.
pub type IsNatural<'a> = &'a dyn Fn(&Value) -> bool;

fn at_most(low: &Value, high: &Value, is_natural: IsNatural) -> bool {
    high.minus(low).is_some_and(|gap| is_natural(&gap))
}

impl Section {
    pub fn is_whole(&self) -> bool {
        self.0.iter().all(Range::is_whole)
    }

    pub fn range(&self, dimension: usize) -> Range {
        self.0.get(dimension).cloned().unwrap_or_default()
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().flat_map(|range| range.first.iter().chain(&range.last))
    }

    /// Changes each end. One for which `change` has no answer moves out to the array's end.
    pub fn mapped(&self, change: &mut dyn FnMut(&Value) -> Option<Value>) -> Self {
        Self(self.0.iter().map(|range| range.mapped(change)).collect())
    }

    /// It is proven to hold all of `other`.
    pub fn covers(&self, other: &Section, is_natural: IsNatural) -> bool {
        self.0.iter().enumerate().all(|(dimension, own)| {
            let other = other.range(dimension);
            let holds = |own: &Option<Value>, other: &Option<Value>, from_below: bool| {
                own.as_ref().is_none_or(|own| {
                    other.as_ref().is_some_and(|other| match from_below {
                        true => at_most(own, other, is_natural),
                        false => at_most(other, own, is_natural),
                    })
                })
            };
            holds(&own.first, &other.first, true) && holds(&own.last, &other.last, false)
        })
    }

    /// The smallest section that is proven to hold both.
    pub fn hull(&self, other: &Section, is_natural: IsNatural) -> Section {
        let ordered = |a: &Option<Value>, b: &Option<Value>| {
            let (a, b) = a.clone().zip(b.clone())?;
            match at_most(&a, &b, is_natural) {
                true => Some((a, b)),
                false => at_most(&b, &a, is_natural).then_some((b, a)),
            }
        };
        let both = |(a, b): (&Range, &Range)| Range {
            first: ordered(&a.first, &b.first).map(|(low, _)| low),
            last: ordered(&a.last, &b.last).map(|(_, high)| high),
        };
        Section(self.0.iter().zip(&other.0).map(both).collect())
    }
}
