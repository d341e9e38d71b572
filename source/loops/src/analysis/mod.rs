//! What a region's loops read and write, and which of them may run in parallel.

mod aim;
mod barrier;
mod bounds;
mod collect;
mod conflict;
mod context;
mod counts;
mod coverage;
mod dependence;
mod neighbours;
mod nest;
mod outputs;
mod poly;
mod race;
mod reduction;
mod references;
mod stated;
pub mod syntax;
mod values;
mod variables;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use acctune_source::{Loop, RoutineLevel, SourceFile, Span, Stmt};

use crate::Dialect;
use aim::Aim;
use bounds::Range;
pub use conflict::{Conflict, Site};
pub(crate) use context::Context;
pub(crate) use counts::Ends;
pub(crate) use dependence::{Relation, common_depth};
pub use neighbours::{Alignment, Shift};
pub use nest::{Nest, Objection};
use poly::{Atom, Poly};
pub use race::{Race, RaceKind};
pub use reduction::Operator;
pub(crate) use reduction::{accumulation, chosen, flatten};
pub(crate) use stated::DATA_CLAUSES;
pub use stated::{Grain, Promise};
use values::{Atoms, Mask, bit};
pub use variables::VariableClass;
pub use verdict::Verdict;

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
    subscripts: Vec<Poly>,
    /// How many subscripts select a pointer rather than an element.
    lead: usize,
    /// The subscript whose neighbours are adjacent in memory.
    fastest: Option<usize>,
    rebased: bool,
    /// What a `rebased` pointer is known to point into.
    aim: Option<Aim>,
    /// It is the element that an `atomic` statement accumulates into.
    atomic_update: Option<Operator>,
    /// One more than the number of loops around its innermost condition; 0 under none.
    guard: usize,
    /// Its place in program order.
    pub(crate) position: usize,
    /// For a read, no write before this position supplies its value; 0 where the value on entry may.
    pub(crate) covered_from: usize,
    value_varies: Mask,
    literal: Option<i64>,
}

impl Access {
    pub fn writes(&self) -> bool {
        self.effect != Effect::Read
    }
}

/// A call to a procedure that is not intrinsic.
#[derive(Clone, Debug)]
pub struct Call {
    /// Empty for code that was not understood.
    pub name: String,
    pub level: Option<RoutineLevel>,
    pub span: Span,
    pub loops: Vec<usize>,
}

/// What is known about one loop.
#[derive(Clone, Debug)]
pub struct LoopFacts<'a> {
    pub stmt: &'a Stmt,
    pub parent: Option<usize>,
    pub depth: usize,
    pub promise: Promise,
    /// The levels that it has as written, or that a compiler would give it.
    pub grains: Vec<Grain>,
    pub verdict: Verdict,
    /// Each scalar and private array that the loop writes, apart from its own index.
    pub variables: BTreeMap<String, VariableClass>,
    atom: Atom,
    range: Range,
    countable: bool,
    /// A jump skips part of its body.
    pub(crate) skips: bool,
    left_at: Option<Span>,
    /// A loop inside it jumps to its next iteration.
    pub(crate) resumed_from_inside: bool,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl<'a> LoopFacts<'a> {
    fn new(stmt: &'a Stmt, parent: Option<usize>, depth: usize, atom: Atom, start: usize) -> Self {
        Self {
            stmt,
            parent,
            depth,
            promise: Promise::None,
            grains: Vec::new(),
            verdict: Verdict::Proven,
            variables: BTreeMap::new(),
            atom,
            range: Range::default(),
            countable: false,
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

    /// Its iterations are known when it starts, and nothing leaves it early.
    pub(crate) fn runs_to_its_end(&self) -> bool {
        self.countable && self.left_at.is_none()
    }

    pub fn is_parallel(&self) -> bool {
        matches!(self.verdict, Verdict::Proven | Verdict::Promised)
    }
}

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

/// The analysis of one region.
#[derive(Debug)]
pub struct Analysis<'a> {
    /// In source order.
    pub loops: Vec<LoopFacts<'a>>,
    /// In program order.
    pub accesses: Vec<Access>,
    pub calls: Vec<Call>,
    pub(crate) context: Context<'a>,
    pub(crate) body: &'a [Stmt],
    /// The scalars whose last value is needed afterwards.
    pub(crate) live: BTreeSet<String>,
    atoms: Atoms,
    /// The accesses to each scalar and private array.
    uses: BTreeMap<String, Vec<usize>>,
}

impl<'a> Analysis<'a> {
    /// Analyses `file.regions[region]` as it is written.
    pub fn of(file: &'a SourceFile, region: usize, dialect: Dialect) -> Self {
        let region = &file.regions[region];
        Self::new(Context::new(file, region, dialect), &region.body)
    }

    pub(crate) fn new(context: Context<'a>, body: &'a [Stmt]) -> Self {
        let collect::Collected { loops, accesses, calls, atoms } = collect::collect(&context, body);
        let mut uses = BTreeMap::<String, Vec<usize>>::new();
        for (id, access) in
            accesses.iter().enumerate().filter(|(_, a)| a.storage != Storage::Shared)
        {
            uses.entry(access.root.clone()).or_default().push(id);
        }
        let live = BTreeSet::new();
        let mut analysis = Self { loops, accesses, calls, context, body, live, atoms, uses };
        analysis.live = analysis.context.live.clone().unwrap_or_else(|| analysis.leaving());
        for id in 0..analysis.loops.len() {
            analysis.loops[id].variables = analysis.classify(id);
            analysis.loops[id].verdict = analysis.judge(id);
        }
        analysis
    }

    /// The accesses inside a loop, those of its header included.
    pub fn inside(&self, id: usize) -> &[Access] {
        let facts = &self.loops[id];
        let before = |position| self.accesses.partition_point(|access| access.position < position);
        &self.accesses[before(facts.start)..before(facts.end)]
    }

    /// The loop that a statement is.
    pub(crate) fn id_of(&self, stmt: &Stmt) -> Option<usize> {
        self.loops.iter().position(|facts| std::ptr::eq(facts.stmt, stmt))
    }

    /// `inner` is `outer` or lies inside it.
    pub fn encloses(&self, outer: usize, inner: usize) -> bool {
        (self.loops[outer].start..self.loops[outer].end).contains(&self.loops[inner].start)
    }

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

    /// It names one element, through no pointer that the region aims.
    pub(crate) fn is_element(&self, access: &Access) -> bool {
        !access.rebased
            && access.subscripts.iter().all(|s| self.atoms.mask_of(s) & values::WILD == 0)
    }

    /// A procedure that the code calls may change what `read` reads, without being handed it.
    pub(crate) fn is_open_to_calls(&self, read: &Access) -> bool {
        let context = &self.context;
        // An array that is declared out of sight looks like a function, but has a symbol.
        let real = |call: &Call| {
            !call.name.is_empty()
                && context.symbol(&call.name).is_none()
                && !context.is_pure(&call.name)
                && !context.is_self_contained(&call.name)
        };
        context.symbol(&read.root).is_none_or(|s| s.global && !s.constant && !s.read_only)
            && self.calls.iter().any(real)
    }

    /// The access goes through a pointer that a private variable holds, or to an element of a
    /// private object. What it touches cannot be followed.
    pub(crate) fn is_through_private(&self, access: &Access) -> bool {
        let context = &self.context;
        let Some(root) = context.symbol(&access.root).filter(|_| context.is_own(&access.root))
        else {
            return false;
        };
        let table = root.pointer
            && !context.fortran()
            && !root.array_parameter
            && root.extents.first().is_some_and(|extent| !extent.text.is_empty());
        let object = root.object && access.writes() && access.aim.is_none();
        let unseen = context.symbol(&access.path).is_none()
            && access.writes()
            && access.subscripts.len() > root.rank
            && self.uses(&access.root).any(|whole| whole.writes() && whole.path == whole.root);
        match access.storage {
            Storage::Shared => {
                table || object || !root.pointer && context.has_pointer(&access.path)
            }
            Storage::Private => unseen,
            Storage::Scalar => false,
        }
    }

    /// The accesses to a scalar or a private array.
    pub(crate) fn uses(&self, root: &str) -> impl Iterator<Item = &Access> + Clone {
        self.uses.get(root).into_iter().flatten().map(|&id| &self.accesses[id])
    }

    /// `read` may get the value that `write` stores.
    pub(crate) fn reaches(&self, write: &Access, read: &Access) -> bool {
        let repeats = |&id: &usize| self.loops[id].start > read.covered_from;
        write.writes()
            && !read.writes()
            && write.position >= read.covered_from
            && (write.position < read.position
                || read.loops[..common_depth(write, read)].iter().any(repeats))
    }

    /// It gives a pointer or reference the address of a scalar or private array, which may then be
    /// used without its name.
    pub(crate) fn keeps_address(&self, access: &Access) -> bool {
        access.effect == Effect::MayWrite
            && access.storage != Storage::Shared
            && !self.context.fortran()
            && !self.calls.iter().any(|call| call.span.contains(access.span))
    }

    /// The loop's body, or its own header, declares the variable.
    pub(crate) fn declares(&self, id: usize, root: &str) -> bool {
        self.uses(root).filter(|access| access.loops.contains(&id)).any(|access| {
            let own = access.loops.last().and_then(|&inner| self.loops[inner].counted());
            access.effect == Effect::Declare
                || access.is_index && own.is_some_and(|l| l.declares_index)
        })
    }

    pub(crate) fn line(&self, span: Span) -> u32 {
        self.context.file.line_of(span.start)
    }
}
