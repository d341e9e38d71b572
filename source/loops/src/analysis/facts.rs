//! What is known about one loop.

use std::collections::BTreeMap;

use acctune_source::{Loop, Span, Stmt};

use super::bounds::Range;
use super::conflict::Conflict;
use super::poly::Atom;
use super::reduction::Operator;
use super::stated::{Grain, Promise};

/// What is known about one loop.
#[derive(Clone, Debug)]
pub struct LoopFacts<'a> {
    pub stmt: &'a Stmt,
    pub parent: Option<usize>,
    pub depth: usize,
    pub promise: Promise,
    /// The levels that it has as written, or that a compiler would give it.
    pub grains: Vec<Grain>,
    pub verdict: LoopVerdict,
    /// Each scalar and private array that the loop writes, apart from its own index.
    pub variables: BTreeMap<String, VariableClass>,
    pub(super) atom: Atom,
    pub(super) range: Range,
    pub(super) countable: bool,
    /// Why no directive may be put on it, whatever its body does.
    pub(super) unfit: Option<&'static str>,
    /// A jump skips part of its body.
    pub skips: bool,
    pub(super) left_at: Option<Span>,
    /// A loop inside it jumps to its next iteration.
    pub resumed_from_inside: bool,
    pub start: usize,
    pub end: usize,
}

impl<'a> LoopFacts<'a> {
    pub(super) fn new(
        stmt: &'a Stmt,
        parent: Option<usize>,
        depth: usize,
        atom: Atom,
        start: usize,
    ) -> Self {
        Self {
            stmt,
            parent,
            depth,
            promise: Promise::None,
            grains: Vec::new(),
            verdict: LoopVerdict::Proven,
            variables: BTreeMap::new(),
            atom,
            range: Range::default(),
            countable: false,
            unfit: None,
            skips: false,
            left_at: None,
            resumed_from_inside: false,
            start,
            end: start,
        }
    }

    /// `None` for a `while` loop.
    pub fn counted(&self) -> Option<&'a Loop> {
        self.stmt.as_loop()
    }

    pub fn index(&self) -> Option<&'a str> {
        self.counted().map(|counted| counted.index.as_str())
    }

    /// The number of iterations, where it is a constant, as in `do v = k, k + 1`.
    pub fn trip(&self) -> Option<u64> {
        let counted = self.counted()?;
        counted.trip().or_else(|| {
            let width = (self.range.high.as_ref()? - self.range.low.as_ref()?).as_constant()?;
            let step = i128::from(counted.constant_step()?).abs();
            u64::try_from((width.div_euclid(step) + 1).max(0)).ok()
        })
    }

    /// Its iterations are known when it starts, a directive on it would run just those, and nothing
    /// leaves it early.
    pub fn runs_to_its_end(&self) -> bool {
        self.countable && self.unfit.is_none() && self.left_at.is_none()
    }

    pub fn is_parallel(&self) -> bool {
        matches!(self.verdict, LoopVerdict::Proven | LoopVerdict::Promised)
    }
}

/// Whether a loop may run in parallel.
#[derive(Clone, Debug, PartialEq)]
pub enum LoopVerdict {
    /// No iteration depends on another.
    Proven,
    /// The author says so, and nothing refutes it.
    Promised,
    /// One iteration does depend on another.
    Forbidden(Conflict),
    Unknown(Conflict),
}

impl LoopVerdict {
    pub fn conflict(&self) -> Option<&Conflict> {
        match self {
            Self::Proven | Self::Promised => None,
            Self::Forbidden(conflict) | Self::Unknown(conflict) => Some(conflict),
        }
    }
}

/// How a loop uses a scalar or a private array that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableClass {
    /// Each iteration sets it before reading it, and nothing reads it afterwards.
    Private,
    Reduction(Operator),
    /// It is only ever set to one constant, so the order of the writes does not matter.
    Flag,
    /// A temporary by the author's promise, though a branch or a call hides where it is set.
    Unlisted,
    /// Each iteration sets it before reading it, but its last value is needed.
    LiveOut,
    /// A value may pass from one iteration to another. An array's subscripts decide.
    Carried,
}
