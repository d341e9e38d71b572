//! How accesses move through memory as loops advance.

use acctune_source::Loop;

use super::access::Access;
use super::findings::Analysis;
use super::values::{self, bit};

/// How far an access moves when a loop advances by one iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// It stays on one element.
    Zero,
    /// It moves to the next or the previous element.
    Unit,
    /// It skips elements, or moves along a slower dimension.
    Wide,
    /// The subscript is looked up, or is not polynomial in the index.
    Irregular,
}

impl Analysis<'_> {
    pub fn stride(&self, access: &Access, id: usize) -> Stride {
        let facts = &self.loops[id];
        let step = facts.counted().and_then(Loop::constant_step).map(i64::abs);
        let mut stride = Stride::Zero;
        for (d, subscript) in access.subscripts.iter().enumerate() {
            let section = self.atoms.mask_of(subscript) & values::WILD != 0;
            if section || !access.loops.contains(&id) {
                continue;
            }
            if self.atoms.is_irregular(subscript, bit(facts.depth)) {
                return Stride::Irregular;
            }
            let follows = |inner: &usize| {
                let inner = &self.loops[*inner];
                inner
                    .range
                    .low
                    .as_ref()
                    .and_then(|low| low.coefficient(facts.atom))
                    .map(|by| (inner.atom, by))
            };
            // An inner loop that starts from this index moves with it.
            let inner = access.loops[facts.depth + 1..].iter().filter_map(follows);
            let moved = inner.fold(subscript.coefficient(facts.atom), |sum, (atom, by)| {
                Some(&sum? + &(&subscript.coefficient(atom)? * &by))
            });
            match moved.and_then(|slope| slope.as_constant()) {
                Some(0) => {}
                Some(1 | -1)
                    if access.fastest == Some(d) && step == Some(1) && stride == Stride::Zero =>
                {
                    stride = Stride::Unit;
                }
                _ => stride = Stride::Wide,
            }
        }
        stride
    }
}
