//! Tracks the elements that are certainly written by now, to tell where a read's value comes from.

use super::bounds::Bounds;
use super::poly::{Atom, Poly};
use super::values::{Atoms, bit};

/// How many definitions of its array a read is compared with, latest first.
const MOST_TRIED: usize = 48;

/// The first and last subscript in each dimension; empty for a scalar.
pub(crate) type Block = Vec<(Poly, Poly)>;

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    /// A variable's path; for a new copy, its root.
    pub name: String,
    /// `None` where a declaration or a `private` clause makes a new copy of all of it.
    pub block: Option<Block>,
    /// No write before this position can supply these elements.
    pub position: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Coverage(pub Vec<Definition>);

impl Coverage {
    pub fn define(&mut self, mut new: Definition) {
        let earlier = self.0.iter().rev().find(|old| old.name == new.name);
        let joined =
            earlier.and_then(|old| Some((join(old.block.as_ref()?, new.block.as_ref()?)?, old)));
        if let Some((block, old)) = joined {
            new = Definition { block: Some(block), position: old.position, ..new };
        }
        self.0.push(new);
    }

    /// The position of the latest definition that holds all of `read`, or else all of `whole`.
    pub fn find(
        &self,
        (path, root): (&str, &str),
        read: &Block,
        whole: &Block,
        bounds: &Bounds,
    ) -> Option<usize> {
        let ordered = |low: &Poly, high: &Poly| match low.as_constant().zip(high.as_constant()) {
            Some((low, high)) => low <= high,
            None => low == high || bounds.is_nonnegative(&(high - low)),
        };
        let mut tried = 0;
        let within = |outer: &(Poly, Poly), inner: &(Poly, Poly)| {
            ordered(&outer.0, &inner.0) && ordered(&inner.1, &outer.1)
        };
        let covers = |definition: &&Definition| match &definition.block {
            None => definition.name == root,
            Some(block) if block.is_empty() => [path, root].contains(&definition.name.as_str()),
            Some(block) => {
                tried += usize::from(definition.name == path);
                definition.name == path
                    && tried <= MOST_TRIED
                    && block.len() == read.len()
                    && block.iter().enumerate().all(|(d, side)| {
                        within(side, &read[d]) || whole.get(d).is_some_and(|all| within(side, all))
                    })
            }
        };
        self.0.iter().rev().find(covers).map(|definition| definition.position)
    }

    /// Keeps what both branches of an `if` at `position` define.
    pub fn merge(&mut self, then: Vec<Definition>, otherwise: &[Definition], position: usize) {
        for definition in then.into_iter().filter(|definition| definition.block.is_some()) {
            if otherwise.iter().any(|o| o.name == definition.name && o.block == definition.block) {
                self.define(Definition { position, ..definition });
            }
        }
    }
}

/// The union of two blocks that abut along one dimension.
fn join(old: &Block, new: &Block) -> Option<Block> {
    let differing: Vec<_> = (0..old.len()).filter(|&d| new.get(d) != Some(&old[d])).collect();
    let ([d], true) = (&differing[..], old.len() == new.len()) else { return None };
    let (first, second) = if old[*d].1.plus(1) == new[*d].0 { (old, new) } else { (new, old) };
    // The union of an empty block and its neighbour would claim less than the neighbour, not more.
    (first[*d].1.plus(1) == second[*d].0).then(|| {
        let mut block = first.clone();
        block[*d].1 = second[*d].1.clone();
        block
    })
}

/// A loop that runs to its end with a step of 1 or -1.
pub(crate) struct Sweep<'a> {
    pub index: Atom,
    pub depth: usize,
    pub low: &'a Poly,
    pub high: &'a Poly,
}

impl Sweep<'_> {
    /// What all iterations define together, if each defines `block`.
    pub(super) fn widen(&self, block: &Block, atoms: &Atoms) -> Option<Block> {
        let varies = |poly: &Poly| atoms.mask_of(poly) & bit(self.depth) != 0;
        let moving: Vec<_> =
            (0..block.len()).filter(|&d| varies(&block[d].0) || varies(&block[d].1)).collect();
        match moving[..] {
            [] => ((self.high - self.low).as_constant()? >= 0).then(|| block.clone()),
            [d] => {
                let (first, last) = &block[d];
                let offset = first - &Poly::atom(self.index);
                (first == last && !varies(&offset)).then(|| {
                    let mut block = block.clone();
                    block[d] = (self.low + &offset, self.high + &offset);
                    block
                })
            }
            _ => None,
        }
    }
}
