//! Cuts a long reduction into pieces, whose results a second kernel joins.
//!
//! A few long reductions cannot fill a GPU, since only one gang can work on each. One over the whole
//! region can, but some compilers then let the gangs queue to add their shares.

use std::collections::BTreeMap;

use acctune_source::Stmt;
use acctune_steps::Step;

use crate::analysis::{Analysis, DATA_CLAUSES, Operator, VariableClass, flatten};
use crate::nest::band::band;
use crate::nest::changes::Rewrite;
use crate::nest::clauses::Needs;
use crate::nest::draft::{Draft, Frame};
use crate::nest::kernel::Kernel;
use crate::nest::printer::Printer;
use crate::nest::run::Run;
use crate::nest::scratch::{Owners, begin_data, repeated_clauses, slot};
use crate::nest::temporaries::{is_repeatable, needed};
use crate::transformation::{Findings, Transformation};

/// The most pieces of all the reductions together: a warp for each fills the largest GPUs.
const PIECES: u32 = 8192;

/// With more reductions than this, a warp or a gang for each does as well.
const MOST_REDUCTIONS: u32 = 1024;

/// A reduction with fewer terms is over before a second kernel could start.
const SHORTEST: u64 = 4096;

/// The pieces of the innermost loop are whole multiples of this, so that lanes stay aligned.
const WARP: u32 = 32;

pub(super) struct Pieces;

impl Transformation<Rewrite> for Pieces {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let Some(kernel) = Kernel::of(analysis, draft) else { return };
        let Some(cut) = Reduction::of(&kernel) else { return };
        let total = |loops: &[usize]| {
            loops.iter().try_fold(1, |all: u64, &id| all.checked_mul(analysis.loops[id].trip()?))
        };
        if total(&cut.loops).is_some_and(|terms| terms < SHORTEST)
            || total(cut.outer).is_some_and(|count| count > MOST_REDUCTIONS.into())
        {
            return;
        }
        if let Some(stmt) = cut.before.iter().find(|stmt| !is_repeatable(analysis, stmt)) {
            let what =
                format!("cut the reduction on line {} into pieces", kernel.line(cut.loops[0]));
            return found.unknown(
                what,
                analysis.obstacle("each piece would have to repeat this", stmt.span),
            );
        }
        cut.rewrite().into_iter().for_each(|rewrite| found.proven(rewrite));
    }
}

struct Reduction<'r> {
    kernel: &'r Kernel<'r>,
    /// The loops of which each iteration has a reduction of its own.
    outer: &'r [usize],
    /// The loops that reduce.
    loops: Vec<usize>,
    /// The statements beside those.
    before: Vec<&'r Stmt>,
    after: Vec<&'r Stmt>,
    variables: BTreeMap<&'r str, Operator>,
}

fn reduced<'a>(analysis: &'a Analysis, id: usize) -> BTreeMap<&'a str, Operator> {
    let operator = |(root, class): (&'a String, &VariableClass)| match class {
        VariableClass::Reduction(operator) => Some((root.as_str(), *operator)),
        _ => None,
    };
    analysis.loops[id].variables.iter().filter_map(operator).collect()
}

/// The value that a piece starts from, where starting from the variable's own would count it twice.
fn identity(operator: Operator) -> Option<&'static str> {
    match operator {
        Operator::Add | Operator::BitXor => Some("0"),
        Operator::Mul => Some("1"),
        _ => None,
    }
}

impl<'r> Reduction<'r> {
    fn of(kernel: &'r Kernel<'r>) -> Option<Self> {
        let analysis = kernel.analysis;
        let is_simple = |class: &VariableClass| {
            matches!(class, VariableClass::Private | VariableClass::Reduction(_))
        };
        analysis.loops[0].variables.values().all(is_simple).then_some(())?;
        let variables = reduced(analysis, 0);
        if !variables.is_empty() {
            let pays = analysis.context.dialect.capabilities().serial_reductions;
            let (loops, before, after) = (kernel.band.clone(), Vec::new(), Vec::new());
            let leave = variables.keys().all(|root| analysis.live.contains(*root));
            return (pays && leave).then_some(Self {
                kernel,
                outer: &[],
                loops,
                before,
                after,
                variables,
            });
        }
        let mut before = kernel.body();
        let (at, id) = before.iter().enumerate().find_map(|(at, stmt)| {
            let id = analysis.id_of(stmt).filter(|&id| analysis.loops[id].is_parallel())?;
            (!reduced(analysis, id).is_empty()).then_some((at, id))
        })?;
        let after = before.split_off(at).split_off(1);
        let (loops, variables) = (band(analysis, id), reduced(analysis, id));
        Some(Self { kernel, outer: &kernel.band, loops, before, after, variables })
    }

    fn rewrite(&self) -> Option<Rewrite> {
        let kernel = self.kernel;
        let mut out = kernel.printer();
        let owners = Owners::begin(kernel, &mut out, self.outer, MOST_REDUCTIONS)?;
        let mut budget = match self.outer {
            [] => PIECES.to_string(),
            [_] => format!("{PIECES}/{}", owners.count()),
            _ => format!("{PIECES}/({})", owners.count()),
        };
        let mut cuts = Vec::new();
        for &id in &self.loops {
            kernel.host_knows_bounds(id).then_some(())?;
            let cut = Cut::new(&mut out, id, &budget, self.loops.last() == Some(&id))?;
            budget += &format!("/{}", cut.pieces);
            cuts.push(cut);
        }
        let mut arrays = Vec::new();
        for root in self.variables.keys() {
            let spelling = out.type_of(root);
            arrays.push(out.name(&format!("{root}_pieces"), &spelling, Some(PIECES)));
        }
        let frame = begin_data(kernel, &mut out, &arrays)?;
        let pieces = cuts.iter().map(|cut| cut.pieces.as_str()).collect::<Vec<_>>().join("*");
        let base = owners.place().map(|place| format!("{place}*{pieces} + ")).unwrap_or_default();
        self.print_pieces(&mut out, frame, &cuts, &arrays, &base);
        self.print_join(&mut out, frame, &pieces, &arrays, &base);
        let kept = owners.end(&mut out);
        let step = Step::Pieces { line: kernel.line(self.loops[0]) };
        Some(Rewrite {
            kept,
            reorders: true,
            laid_out: true,
            modest: true,
            trip: Some(PIECES.into()),
            most_placements: 4,
            ..out.finish(step)?
        })
    }

    /// The first kernel, in which each piece leaves its results in the `arrays`.
    fn print_pieces(
        &self,
        out: &mut Printer,
        frame: Frame,
        cuts: &[Cut],
        arrays: &[String],
        base: &str,
    ) {
        let (kernel, depth) = (self.kernel, out.depth());
        let mut needs = out.needs_of(self.outer.last().copied().unwrap_or(0));
        let mut clauses = repeated_clauses(kernel, frame, &needs);
        needs.reductions.clear();
        // A variable of the whole region keeps its value for the second kernel.
        for (&root, &operator) in self.variables.iter().filter(|_| self.outer.is_empty()) {
            let spelling = out.type_of(root);
            let share = out.name(&format!("{root}_piece"), &spelling, None);
            needs.private.extend(out.private([share.clone()]));
            out.renames.insert(root.to_owned(), share);
            let name = out.need(kernel.analysis.spelling(root));
            let own = &kernel.analysis.context.region.directive;
            let mut listed = DATA_CLAUSES.iter().flat_map(|clause| own.variables(clause));
            let is_repeated = listed.any(|it| it.name == root) && frame == Frame::Bare;
            let is_read = identity(operator).is_none() && !is_repeated;
            clauses.extend(is_read.then(|| out.style.clause("copyin", name).into()));
        }
        needs
            .private
            .extend(out.private(cuts.iter().flat_map(|cut| [cut.first.clone(), cut.end.clone()])));
        kernel.directive_with(out, self.outer.len() + cuts.len(), &needs, clauses);
        self.outer.iter().for_each(|&id| out.begin_authors_loop(kernel.counted(id)));
        cuts.iter().for_each(|cut| out.begin_range(&cut.piece, "0", &cut.pieces));
        cuts.iter().for_each(|cut| cut.define_ends(out));
        let stmt = kernel.analysis.loops[self.loops[0]].stmt;
        out.statements(needed(kernel.analysis, &self.before, &[stmt]), &());
        let mut shares = Vec::new();
        for (&root, &operator) in &self.variables {
            let name = out.need(kernel.analysis.spelling(root));
            match (out.renames.get(root).cloned(), identity(operator)) {
                (Some(share), start) => out.declare(&share, Some(start.unwrap_or(&name))),
                (None, Some(start)) => out.assign(&name, start),
                (None, None) => {}
            }
            shares.push(out.renames.get(root).cloned().unwrap_or(name));
        }
        let inside = out.depth();
        for (cut, &id) in cuts.iter().zip(&self.loops) {
            let needs = out.needs_of(id);
            out.loop_directive(&needs);
            cut.run.begin_part(out, &cut.first, &cut.end);
        }
        out.statements(flatten(&kernel.counted(self.loops[self.loops.len() - 1]).body), &());
        out.close_to(inside);
        let piece = cuts[1..].iter().fold(cuts[0].piece.clone(), |before, cut| {
            format!("({before}*{} + {})", cut.pieces, cut.piece)
        });
        for (array, share) in arrays.iter().zip(shares) {
            out.assign(&slot(out, array, &format!("{base}{piece}")), &share);
        }
        out.renames.clear();
        out.close_to(depth);
    }

    /// The second kernel, which is the original with the pieces' results for its terms.
    fn print_join(
        &self,
        out: &mut Printer,
        frame: Frame,
        pieces: &str,
        arrays: &[String],
        base: &str,
    ) {
        let (kernel, depth) = (self.kernel, out.depth());
        let mut joined = Needs::default();
        for (&root, &operator) in &self.variables {
            joined.reductions.entry(operator).or_default().push(root.to_owned());
        }
        if let Some(&last) = self.outer.last() {
            let needs = out.needs_of(last);
            kernel.directive_with(
                out,
                self.outer.len(),
                &needs,
                repeated_clauses(kernel, frame, &needs),
            );
            self.outer.iter().for_each(|&id| out.begin_authors_loop(kernel.counted(id)));
            let users = [&self.after[..], &[kernel.analysis.loops[self.loops[0]].stmt]].concat();
            out.statements(needed(kernel.analysis, &self.before, &users), &());
            out.loop_directive(&joined);
        } else {
            kernel.directive_with(out, 1, &joined, repeated_clauses(kernel, frame, &joined));
        }
        let piece = out.name("piece", &out.int(), None);
        out.begin_range(&piece, "0", pieces);
        for ((root, &operator), array) in self.variables.iter().zip(arrays) {
            let name = out.need(kernel.analysis.spelling(root));
            out.accumulate(&name, operator, &slot(out, array, &format!("{base}{piece}")));
        }
        out.close();
        out.statements(self.after.iter().copied(), &());
        out.close_to(depth);
    }
}

/// The variables that cut one loop.
struct Cut {
    run: Run,
    /// The loop's iterations, those of a full piece, and the number of pieces.
    count: String,
    length: String,
    pieces: String,
    /// Which piece this is, its first index, and the index after its last.
    piece: String,
    first: String,
    end: String,
}

impl Cut {
    /// Works out on the host how to make from 1 to `budget` pieces. The last may be empty.
    fn new(out: &mut Printer, id: usize, budget: &str, innermost: bool) -> Option<Self> {
        let (run, long, int) = (Run::of(out, id)?, out.long(), out.int());
        let stem = |word: &str| format!("{}_{word}", run.index);
        let count = out.define(&stem("count"), &long, &run.count);
        let share = if budget.contains('/') {
            format!("{count}/({budget})")
        } else {
            format!("{count}/{budget}")
        };
        let length =
            if innermost { format!("({share}/{WARP} + 1)*{WARP}") } else { format!("{share} + 1") };
        let length = out.define(&stem("length"), &long, &length);
        let pieces = out.define(&stem("pieces"), &int, &format!("{count}/{length} + 1"));
        let piece = out.name(&stem("piece"), &int, None);
        let [first, end] = ["first", "end"].map(|word| out.name(&stem(word), &run.spelling, None));
        Some(Self { run, count, length, pieces, piece, first, end })
    }

    fn define_ends(&self, out: &mut Printer) {
        let Self { run, count, length, piece, .. } = self;
        out.declare(&self.first, Some(&run.after(&format!("{piece}*{length}"))));
        let done = out.smaller(&format!("({piece} + 1)*{length}"), count);
        out.declare(&self.end, Some(&run.after(&done)));
    }
}
