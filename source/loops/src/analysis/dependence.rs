//! Decides whether two accesses can touch the same element.
//!
//! Two tests face each other. [`Analysis::may_meet`] answers "no" only with a proof, and
//! [`Analysis::witness`] answers "yes" only with a pair of iterations that collide.

use super::access::{Access, Aim, common_depth};
use super::bounds::{Bounds, Range};
use super::facts::LoopFacts;
use super::findings::Analysis;
use super::poly::{Atom, Poly};
use super::values::{Mask, WILD, bit};

/// The search for two iterations that collide tries nine distances for each of this many loops.
const DEEPEST_WITNESS: usize = 7;

/// Which executions of two accesses are compared.
#[derive(Clone, Copy, Debug)]
pub struct Relation {
    /// The common loops, by depth, in which both are in the same iteration.
    pub same: Mask,
    /// The depth of a common loop in which the second access is in a later iteration.
    pub later: Option<usize>,
}

impl Relation {
    /// The dependences that the loop at `depth` carries.
    pub fn carried(depth: usize) -> Self {
        Self { same: bit(depth) - 1, later: Some(depth) }
    }
}

impl Analysis<'_> {
    /// The two name the same storage, or might.
    pub fn may_overlap(&self, a: &Access, b: &Access) -> bool {
        a.storage == b.storage && a.path == b.path || self.context.may_alias(a, b)
    }

    pub fn may_meet(&self, first: &Access, second: &Access, relation: Relation) -> bool {
        if first.path != second.path || first.storage != second.storage {
            return self.context.may_alias(first, second);
        }
        let unmoved = |aim: &Aim| {
            second.aim.as_ref() == Some(aim) && !relation.same & (bit(aim.depth) - 1) == 0
        };
        if first.rebased && !first.aim.as_ref().is_some_and(unmoved)
            || first.subscripts.len() != second.subscripts.len()
        {
            return true;
        }
        if differ_plainly(first, second) {
            return false;
        }
        if !self.spend_a_proof() {
            return true;
        }
        let common = common_depth(first, second);
        let mut same = relation.same & (bit(common) - 1);
        // In `a[i*n + j]` the indices are pinned one at a time, from the largest stride down.
        loop {
            if self.apart(first, second, Relation { same, ..relation }) {
                return false;
            }
            let pinned = (0..common).find(|&depth| {
                let later = Relation { same, later: Some(depth) };
                same & bit(depth) == 0
                    && Some(depth) != relation.later
                    && self.apart(first, second, later)
                    && self.apart(second, first, later)
            });
            match pinned {
                Some(depth) => same |= bit(depth),
                None => return true,
            }
        }
    }

    /// False once the region has had its share of them.
    fn spend_a_proof(&self) -> bool {
        self.proofs_left.replace(self.proofs_left.get().saturating_sub(1)) > 0
    }

    /// Some subscript differs in every pair of executions that `relation` allows.
    fn apart(&self, first: &Access, second: &Access, relation: Relation) -> bool {
        // An atom that may differ between the two executions gets a name of its own on each side.
        let name = |side: Atom| {
            move |atom: Atom| {
                2 * atom + if self.atoms.mask(atom) & !relation.same == 0 { 0 } else { side }
            }
        };
        let differences: Vec<Poly> = (first.subscripts.iter().zip(&second.subscripts))
            .map(|(a, b)| &a.rename(name(0)) - &b.rename(name(1)))
            .collect();
        let (leading, rest) =
            differences.split_at(first.lead.max(second.lead).min(differences.len()));
        // Different rows of pointers may still point to the same place.
        if !leading.iter().all(Poly::is_zero) || rest.iter().all(Poly::is_zero) {
            return false;
        }
        let mut bounds = Bounds::default();
        for depth in 0..first.loops.len().max(second.loops.len()) {
            for (side, access) in [(0, first), (1, second)] {
                let Some(facts) = access.loops.get(depth).map(|&id| &self.loops[id]) else {
                    continue;
                };
                if side == 1 && relation.same & bit(depth) != 0 {
                    continue;
                }
                let end = |end: &Option<Poly>| end.as_ref().map(|poly| poly.rename(name(side)));
                let mut range = Range { low: end(&facts.range.low), high: end(&facts.range.high) };
                if side == 1 && relation.later == Some(depth) {
                    let earlier = Poly::atom(2 * facts.atom);
                    let aligned = relation.same & (bit(depth) - 1) == bit(depth) - 1;
                    match facts.counted().and_then(|counted| counted.constant_step()) {
                        _ if !facts.countable => {}
                        Some(step) if step != 0 => {
                            let next =
                                earlier.plus(if aligned { step } else { step.signum() }.into());
                            *(if step > 0 { &mut range.low } else { &mut range.high }) = Some(next);
                        }
                        // Whatever the step, the index has changed.
                        _ if rest.iter().any(|d| is_multiple(d, 2 * facts.atom)) => return true,
                        _ => {}
                    }
                }
                bounds.push(name(side)(facts.atom), range);
            }
        }
        rest.iter().any(|difference| bounds.is_never_zero(difference))
    }

    /// The loops from `depth` inwards surely run `a` and `b` on one element, in iterations of the
    /// loop at `depth` that differ. Loops at one depth are paired even where they are siblings.
    pub fn witness(&self, a: &Access, b: &Access, depth: usize) -> bool {
        let index = self.loops[a.loops[depth]].atom;
        let pins = |(x, y): (&Poly, &Poly)| {
            x == y
                && x.has(index)
                && x.atoms().all(|atom| atom == index || self.atoms.mask(atom) == 0)
        };
        if differ_plainly(a, b) || a.subscripts.iter().zip(&b.subscripts).any(pins) {
            return false;
        }
        let inner: Mask = !(bit(depth) - 1);
        let certain = |access: &Access| {
            !access.rebased
                && access.guard <= depth + 1
                && !access.subscripts.iter().any(|s| self.atoms.is_irregular(s, inner | WILD))
                && access.loops[depth..].iter().map(|&id| &self.loops[id]).all(|facts| {
                    let ends = [&facts.range.low, &facts.range.high];
                    let steady = |end: &Option<Poly>| {
                        end.as_ref().is_some_and(|e| self.atoms.mask_of(e) & inner == 0)
                    };
                    !facts.skips && ends.into_iter().all(steady) && facts.trip() != Some(0)
                })
        };
        if a.path != b.path
            || a.subscripts.len() != b.subscripts.len()
            || !certain(a)
            || !certain(b)
            || !self.spend_a_proof()
        {
            return false;
        }
        let pairs: Vec<_> = (a.loops.iter().zip(&b.loops).skip(depth))
            .map(|(&x, &y)| (&self.loops[x], &self.loops[y]))
            .collect();
        let differences: Vec<Poly> = (a.subscripts.iter().zip(&b.subscripts))
            .map(|(x, y)| {
                let paired =
                    |atom| pairs.iter().find(|p| p.1.atom == atom).map_or(atom, |p| p.0.atom);
                x - &y.rename(paired)
            })
            .collect();
        // The distances, in values of the index, at which each pair of loops surely both run.
        let reach = |(x, y): &(&LoopFacts, &LoopFacts)| -> Vec<i128> {
            let step = |facts: &LoopFacts| facts.counted()?.constant_step();
            let ends = || {
                Some((
                    x.range.low.as_ref()?,
                    x.range.high.as_ref()?,
                    y.range.low.as_ref()?,
                    y.range.high.as_ref()?,
                ))
            };
            let (Some(size), Some((x_low, x_high, y_low, y_high))) = (step(x), ends()) else {
                return Vec::new();
            };
            let shift = (x_low - y_low).as_constant();
            let alike = shift.is_some() && (x_high - y_high).as_constant().is_some();
            if step(y) != Some(size)
                || !alike
                || size.abs() > 1 && (shift != Some(0) || x_high != y_high)
            {
                return Vec::new();
            }
            let fits = |distance: &i128| {
                let room = [(x_high - y_low).plus(-distance), (y_high - x_low).plus(*distance)];
                room.iter().all(|room| room.as_constant().is_none_or(|room| room >= 0))
            };
            [0, 1, -1, 2, -2, 3, -3, 4, -4]
                .map(|n| n * i128::from(size))
                .into_iter()
                .filter(fits)
                .collect()
        };
        let choices: Vec<_> = pairs.iter().map(|pair| (pair.0.atom, reach(pair))).collect();
        choices.len() <= DEEPEST_WITNESS && collide(&a.subscripts, differences, &choices, true)
    }
}

/// Two constant subscripts differ. Most pairs in unrolled code end here.
fn differ_plainly(a: &Access, b: &Access) -> bool {
    let constants =
        |(x, y): (&Poly, &Poly)| x.as_constant().zip(y.as_constant()).is_some_and(|(x, y)| x != y);
    a.lead == 0 && b.lead == 0 && a.subscripts.iter().zip(&b.subscripts).any(constants)
}

/// `difference` is a nonzero constant times the gap between an index's two names.
fn is_multiple(difference: &Poly, index: Atom) -> bool {
    let gap = &Poly::atom(index) - &Poly::atom(index + 1);
    let factor = difference.coefficient(index).and_then(|factor| factor.as_constant());
    factor.is_some_and(|factor| factor != 0 && gap.times(factor) == *difference)
}

/// Looks for distances that bring every difference to zero; the outermost must not be 0.
fn collide(
    subscripts: &[Poly],
    differences: Vec<Poly>,
    choices: &[(Atom, Vec<i128>)],
    outermost: bool,
) -> bool {
    let Some(((index, distances), inner)) = choices.split_first() else {
        return differences.iter().all(Poly::is_zero);
    };
    let slopes: Option<Vec<_>> = subscripts.iter().map(|s| s.coefficient(*index)).collect();
    let Some(slopes) = slopes else { return false };
    let moves_later = |slope: &Poly| inner.iter().any(|(atom, _)| slope.has(*atom));
    if slopes.iter().any(moves_later) {
        return false;
    }
    if !outermost && slopes.iter().all(Poly::is_zero) {
        return collide(subscripts, differences, inner, false);
    }
    distances.iter().filter(|&&distance| distance != 0 || !outermost).any(|&distance| {
        let moved: Vec<_> =
            differences.iter().zip(&slopes).map(|(d, s)| d + &s.times(distance)).collect();
        let hopeless = |(difference, subscript): (&Poly, &Poly)| {
            !difference.is_zero() && !inner.iter().any(|(atom, _)| subscript.has(*atom))
        };
        !moved.iter().zip(subscripts).any(hopeless) && collide(subscripts, moved, inner, false)
    })
}
