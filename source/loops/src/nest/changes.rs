//! The kinds of change that transformations hand to the planner, and the analysis of changed code.

use std::collections::BTreeSet;

use acctune_source::{Edit, Stmt};
use acctune_steps::Step;

use super::draft::Move;
use super::offer::Built;
use crate::Placement;
use crate::analysis::syntax::control_key;
use crate::analysis::{Analysis, Promise};
use crate::write::{Piece, Temporary};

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

/// Lines for the compiler above loops, each of use only where its loop runs sequentially.
pub(crate) struct Hints {
    pub step: Step,
    pub edits: Vec<(usize, Edit)>,
}

/// New text for a region, which is then analysed and planned as if the author had written it.
pub(crate) struct Rewrite {
    pub step: Step,
    pub edits: Vec<Edit>,
    /// What Fortran declares in the enclosing procedure.
    pub temporaries: Vec<Temporary>,
    /// Variables that were renamed in a macro's arguments. If the new text still uses one, the
    /// macro has it of its own, and the rewrite is dropped.
    pub gone: BTreeSet<String>,
    /// How many regions at the end of the text stay as they are, as the other branch of a test.
    pub kept: usize,
    /// Floating-point operations run in another order.
    pub reorders: bool,
    /// The kind of step that it makes possible, if it does not make more loops parallel.
    pub makes: Option<fn(&Step) -> bool>,
    /// The result is worth rewriting again.
    pub enables: bool,
    /// Which of a new kernel's placements it was made for, and how many of those are offered.
    pub suits: fn(&Placement) -> bool,
    pub most_placements: usize,
    /// It has laid out the outermost loops of its first kernel, which must be joined as they stand.
    pub laid_out: bool,
    /// It knows that those loops are few enough for a size clause to count.
    pub modest: bool,
    /// About how many iterations they have together, where it has seen to that.
    pub trip: Option<u64>,
    /// The only vector length that they are tried with.
    pub lanes: Option<u32>,
}

impl Rewrite {
    pub fn new(step: Step, edits: Vec<Edit>) -> Self {
        Self {
            step,
            edits,
            temporaries: Vec::new(),
            gone: BTreeSet::new(),
            kept: 0,
            reorders: false,
            makes: None,
            enables: false,
            suits: |_| true,
            most_placements: usize::MAX,
            laid_out: false,
            modest: false,
            trip: None,
            lanes: None,
        }
    }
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
