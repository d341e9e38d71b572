//! Proves inequalities between polynomials from the ranges of loop indices.

use super::poly::{Atom, Poly};

/// The values that an index takes, both ends included.
#[derive(Clone, Debug, Default)]
pub(crate) struct Range {
    pub low: Option<Poly>,
    pub high: Option<Poly>,
}

/// Indices whose loops are known to be running. A range may name only the indices before it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bounds(Vec<(Atom, Range)>);

impl Bounds {
    pub fn push(&mut self, index: Atom, range: Range) {
        self.0.push((index, range));
    }

    pub fn is_never_zero(&self, poly: &Poly) -> bool {
        poly.has_no_root()
            || !poly.is_zero()
                && (self.is_nonnegative(&poly.plus(-1))
                    || self.is_nonnegative(&poly.times(-1).plus(-1)))
    }

    /// Moves each index, innermost first, to the end of its range that makes `poly` least.
    pub fn is_nonnegative(&self, poly: &Poly) -> bool {
        let mut least = poly.clone();
        for (index, range) in self.0.iter().rev() {
            if !least.has(*index) {
                continue;
            }
            let Some(slope) = least.coefficient(*index) else { return false };
            let end = if self.follows_from_trips(&slope) {
                &range.low
            } else if self.follows_from_trips(&slope.times(-1)) {
                &range.high
            } else {
                return false;
            };
            let Some(end) = end else { return false };
            least = least.with(*index, end);
            if !least.is_modest() {
                return false;
            }
        }
        self.follows_from_trips(&least)
    }

    /// `poly >= 0` given only that every loop runs at least once.
    fn follows_from_trips(&self, poly: &Poly) -> bool {
        if let Some(value) = poly.as_constant() {
            return value >= 0;
        }
        let widths: Vec<Poly> =
            self.0.iter().filter_map(|(_, r)| Some(r.high.as_ref()? - r.low.as_ref()?)).collect();
        if widths.iter().any(|width| (poly - width).as_constant().is_some_and(|rest| rest >= 0)) {
            return true;
        }
        let floor = |atom: Atom| {
            let floors =
                widths.iter().filter_map(|width| (width - &Poly::atom(atom)).as_constant());
            floors.map(|offset| -offset).max()
        };
        // Measured from its floor each atom is at least 0, so positive coefficients settle it.
        poly.atoms().all(|atom| floor(atom).is_some())
            && poly
                .substitute(|atom| Some(Poly::atom(atom).plus(floor(atom)?)))
                .terms()
                .all(|(_, coefficient)| coefficient > 0)
    }
}
