//! The lines that a kernel is made from, and what has been done to them so far.

use std::collections::BTreeSet;

use acctune_source::{Edit, Span};
use acctune_steps::Step;

use crate::write::Style;

/// How much of the original construct a part stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    /// All of it, in its own place.
    Whole,
    /// One of several, each of which repeats the data clauses that it needs.
    Bare,
    /// One of several inside a `data` construct that has taken the data clauses over.
    Wrapped,
}

/// The text that says which values an index takes goes into another loop's header.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub from: Span,
    pub to: Span,
}

/// What is settled for a whole region before it is cut.
#[derive(Default)]
pub(crate) struct Settled {
    /// The scalars that the construct as written reads from the device's copy.
    pub resident: BTreeSet<String>,
    /// The statements without a parallel loop of which some transformation makes one kernel.
    pub one_kernel: Vec<Span>,
    /// Those of which one makes several.
    pub several_kernels: Vec<Span>,
}

#[derive(Clone)]
pub(crate) struct Draft<'s> {
    pub style: &'s Style,
    pub settled: &'s Settled,
    pub frame: Frame,
    pub lines: Span,
    pub edits: Vec<Edit>,
    /// The headers that an interchange has moved.
    pub moves: Vec<Move>,
    pub steps: Vec<Step>,
    /// Lines that the edits replace whole, directives included.
    pub replaced: Option<Span>,
}

impl<'s> Draft<'s> {
    /// A whole region, as written.
    pub fn new(style: &'s Style, settled: &'s Settled, lines: Span) -> Self {
        let (edits, moves, steps) = (Vec::new(), Vec::new(), Vec::new());
        Self { style, settled, frame: Frame::Whole, lines, edits, moves, steps, replaced: None }
    }

    /// Some lines of the same region, as one of several kernels.
    pub fn part(&self, frame: Frame, lines: Span, edits: Vec<Edit>) -> Self {
        Self { frame, edits, ..Self::new(self.style, self.settled, lines) }
    }
}
