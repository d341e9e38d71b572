//! The state of the walk through a region.

use std::collections::{BTreeMap, BTreeSet};

use acctune_source::Span;

use super::access::{Access, Aim, Call};
use super::bounds::Bounds;
use super::context::Context;
use super::coverage::{Coverage, Definition};
use super::facts::LoopFacts;
use super::reduction::Operator;
use super::values::Values;

pub(super) struct Collector<'a, 'c> {
    pub context: &'c Context<'a>,
    pub values: Values<'a>,
    pub coverage: Coverage,
    pub loops: Vec<LoopFacts<'a>>,
    pub accesses: Vec<Access>,
    pub calls: Vec<Call>,
    /// The loops around the present statement, outermost first.
    pub stack: Vec<usize>,
    /// The depth of the loops that a condition lies inside, plus one; 0 under no condition.
    pub guard: usize,
    pub position: usize,
    pub statement: Span,
    pub reduction: Option<(&'a str, Operator)>,
    pub atomic: bool,
    /// The scalars and pointers that the code assigns.
    pub assigned: BTreeSet<String>,
    /// The paths that the region assigns to, which are therefore no functions.
    pub arrays: BTreeSet<String>,
    /// The names that may get a value other than by their declaration.
    pub reassigned: BTreeSet<String>,
    pub aims: BTreeMap<String, Aim>,
}

impl Collector<'_, '_> {
    pub fn tick(&mut self) -> usize {
        self.position += 1;
        self.position
    }

    pub fn bounds(&self) -> Bounds {
        let mut bounds = Bounds::default();
        for facts in self.stack.iter().map(|&id| &self.loops[id]) {
            bounds.push(facts.atom, facts.range.clone());
        }
        bounds
    }

    /// A new copy of a variable begins here, so no earlier value can be read from it.
    pub fn renew(&mut self, name: &str) {
        let position = self.tick();
        self.coverage.0.push(Definition { name: name.to_owned(), block: None, position });
    }
}
