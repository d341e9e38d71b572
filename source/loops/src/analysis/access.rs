//! One reference to a variable, and one call.

use acctune_source::{RoutineLevel, Span};

use super::poly::Poly;
use super::reduction::Operator;
use super::values::Mask;

/// Who sees a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Storage {
    /// A plain scalar or a C pointer itself, of which each thread can have a copy.
    Scalar,
    /// An array or structure that is declared in the region or named in a `private` clause.
    Private,
    /// Memory that all threads share.
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// It is handed to code that cannot be seen.
    MayWrite,
    Declare,
}

/// One reference to a variable.
#[derive(Clone, Debug)]
pub struct Access {
    /// The reference without subscripts; empty for a computed address.
    pub path: String,
    pub root: String,
    pub storage: Storage,
    pub effect: Effect,
    pub span: Span,
    pub statement: Span,
    /// Indices into [`Analysis::loops`], outermost first.
    pub loops: Vec<usize>,
    /// It is part of a statement that accumulates into this variable.
    pub reduction: Option<Operator>,
    pub atomic: bool,
    /// A loop sets its index here.
    pub is_index: bool,
    /// The text does not show it: the call at `span` may make it, on any element.
    pub hidden: bool,
    pub(super) subscripts: Vec<Poly>,
    /// How many subscripts select a pointer rather than an element.
    pub(super) lead: usize,
    /// The subscript whose neighbours are adjacent in memory.
    pub(super) fastest: Option<usize>,
    pub(super) rebased: bool,
    /// What a `rebased` pointer is known to point into.
    pub(super) aim: Option<Aim>,
    /// It is the element that an `atomic` statement accumulates into.
    pub(super) atomic_update: Option<Operator>,
    /// One more than the number of loops around its innermost condition; 0 under none.
    pub(super) guard: usize,
    /// Its place in program order.
    pub position: usize,
    /// For a read, no write before this position supplies its value; 0 where the value on entry may.
    pub covered_from: usize,
    pub(super) value_varies: Mask,
    pub(super) literal: Option<i64>,
}

impl Access {
    pub fn writes(&self) -> bool {
        self.effect != Effect::Read
    }
}

/// What a call may touch besides the values of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Nothing,
    /// It may read whatever has a way to it, and writes nothing.
    Reads,
    /// It may read and write whatever has a way to it, named in the region or not.
    Anything,
}

/// A call to a procedure that is not intrinsic.
#[derive(Clone, Debug)]
pub struct Call {
    /// Empty for code that was not understood.
    pub name: String,
    pub level: Option<RoutineLevel>,
    pub reach: Reach,
    pub span: Span,
    pub loops: Vec<usize>,
}

/// Where a C pointer points, by its declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Aim {
    /// The array, or the pointer that the region does not change.
    pub base: String,
    /// The number of loops around the declaration, within one iteration of which it keeps its value.
    pub depth: usize,
    /// Where the declaration starts.
    pub declaration: usize,
}

impl Access {
    /// The access as one to the array that its pointer points into.
    pub(super) fn to_base(&self) -> Option<Self> {
        let base = &self.aim.as_ref()?.base;
        Some(Self {
            path: base.clone(),
            root: base.clone(),
            rebased: false,
            aim: None,
            ..self.clone()
        })
    }
}

/// How many loops lie around both.
pub fn common_depth(a: &Access, b: &Access) -> usize {
    a.loops.iter().zip(&b.loops).take_while(|(a, b)| a == b).count()
}
