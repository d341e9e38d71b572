//! The kinds of change that transformations hand to the planner, and the analysis of changed code.

use std::collections::BTreeSet;

use acctune_source::{Edit, Stmt};
use acctune_steps::Step;

use super::draft::Move;
use super::offer::Built;
use crate::analysis::syntax::control_key;
use crate::analysis::{Analysis, Promise};
use crate::write::Piece;

/// A region's construct becomes `parallel`.
pub(crate) struct Conversion {
    pub step: Step,
    /// The scalars that must still be read from the device's copy.
    pub resident: BTreeSet<String>,
}

/// A nest becomes several copies of its loops, each with some of its statements.
pub(crate) struct Fission {
    pub step: Step,
    /// It makes an inner loop nest tightly, which usually pays in every nest of a region at once.
    pub frees_loop: bool,
    pub copies: Vec<NestCopy>,
}

pub(crate) struct NestCopy {
    pub body: Vec<Stmt>,
    pub edits: Vec<Edit>,
}

/// A loop becomes several kernels, with the host's statements around them.
pub(crate) struct Kernels {
    pub step: Step,
    pub pieces: Vec<Piece>,
    pub parts: Vec<Built>,
}

/// A nest with its loops in another order.
pub(crate) struct Order {
    pub step: Step,
    pub body: Vec<Stmt>,
    pub moves: Vec<Move>,
}

/// Analyses statements that were derived from `parent`'s, whose parallel loops stay parallel.
pub(crate) fn derive<'a: 'b, 'b>(
    parent: &Analysis<'a>,
    body: &'b [Stmt],
    live: BTreeSet<String>,
) -> Analysis<'b> {
    let mut context = parent.context.clone();
    let parallel = parent.loops.iter().filter(|facts| facts.is_parallel());
    context.stated.promises = parallel
        .filter_map(|facts| Some((control_key(facts.counted()?), Promise::Independent)))
        .collect();
    context.live = Some(live);
    context.derived = true;
    Analysis::new(context, body)
}
