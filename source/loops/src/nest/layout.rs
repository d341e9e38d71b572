//! Cuts a region into kernels, leaving to the host the scalar code and control flow between them.

use std::collections::BTreeSet;

use acctune_source::{Construct, Edit, Expr, ExprKind, Span, Stmt, StmtKind};

use super::draft::{Draft, Settled};
use super::host::{may_reach_host, suits_host};
use super::limits::{conditionals, is_held_together, is_spliced};
use crate::analysis::syntax::{are_apart, holds_loop, words};
use crate::analysis::{Access, Analysis, List, Storage};
use crate::write::{owns_lines, remove_directive};

/// Consecutive statements that run on the device.
pub(crate) struct Stretch {
    pub body: Vec<Stmt>,
    pub lines: Span,
    /// It lies under an `if` or a loop of the host's.
    pub nested: bool,
    pub repeated: bool,
    /// It becomes several kernels, with the host's statements around them.
    pub several: bool,
    /// The scalars whose values it must hand on.
    pub live: BTreeSet<String>,
}

pub(crate) struct Layout {
    pub stretches: Vec<Stretch>,
    /// Removes the directives of what now runs on the host.
    pub edits: Vec<Edit>,
    /// The sequential loops that now run on the host.
    pub host_loops: Vec<usize>,
    /// Some statement or condition now runs on the host.
    uses_host: bool,
}

struct Cutter<'a, 'b> {
    analysis: &'b Analysis<'a>,
    settled: &'b Settled,
    hoists: &'b dyn Fn(usize) -> bool,
    layout: Layout,
}

/// The region is one nest, with at most some temporaries and conditions around it that every gang
/// can work out for itself.
pub(crate) fn is_one_nest(analysis: &Analysis) -> bool {
    let harmless = |access: &Access| match access.storage {
        // One gang may finish, and change a result, before another has started.
        Storage::Scalar => !analysis.live.contains(&access.root),
        Storage::Private => {
            analysis.context.region.construct == Construct::Parallel
                || access.effect == crate::analysis::Effect::Declare
        }
        Storage::Shared => !access.writes() && analysis.is_steady(access),
    };
    analysis.loops.iter().filter(|facts| facts.depth == 0).count() == 1
        && analysis.calls.iter().all(|call| !call.loops.is_empty())
        && analysis.accesses.iter().filter(|access| access.loops.is_empty()).all(harmless)
}

/// The loops that `hoists` accepts go to the host too, where they lie around parallel ones.
pub(crate) fn cut(
    analysis: &Analysis,
    draft: &Draft,
    hoists: &dyn Fn(usize) -> bool,
) -> Result<Layout, String> {
    if conditionals(analysis).next().is_some() || is_spliced(analysis) || is_held_together(analysis)
    {
        return Err("an `#if` or a macro clause lies inside it".into());
    }
    let layout = Layout {
        stretches: Vec::new(),
        edits: Vec::new(),
        host_loops: Vec::new(),
        uses_host: false,
    };
    let mut cutter = Cutter { analysis, settled: draft.settled, hoists, layout };
    cutter.list(analysis.body, false, false)?;
    let mut layout = cutter.layout;
    for stretch in &mut layout.stretches {
        stretch.live = handed_on(analysis, stretch)?;
    }
    let directive = &analysis.context.region.directive;
    let several = layout.stretches.len() > 1
        || layout.uses_host
        || layout.stretches.iter().any(|stretch| stretch.several);
    if several
        && directive.has("async")
        && layout.stretches.iter().any(|stretch| !stretch.live.is_empty())
    {
        return Err(
            "it is `async`, so the host could not wait for the scalars that its kernels set".into(),
        );
    }
    if layout.uses_host && directive.has("wait") {
        return Err("what would run on the host could not wait for the other queue".into());
    }
    let mut values = directive.clauses.iter().flat_map(|clause| &clause.values);
    if values.any(has_effects) {
        return Err("a clause may have side effects, which each kernel would repeat".into());
    }
    // Each kernel evaluates the clauses again, so nothing that they use may change in between.
    let changes = |word: &str| {
        analysis
            .accesses
            .iter()
            .any(|a| a.writes() && !a.hidden && a.root.eq_ignore_ascii_case(word))
    };
    for clause in directive
        .clauses
        .iter()
        .filter(|clause| several && !super::limits::LOOP_CLAUSES.contains(&clause.name.as_str()))
    {
        let sections =
            clause.variables.iter().map(|v| v.text.find(['(', '[']).map_or("", |at| &v.text[at..]));
        let argument = clause
            .argument
            .as_deref()
            .filter(|_| clause.variables.is_empty() && clause.name != "default");
        if let Some(word) = sections.chain(argument).flat_map(words).find(|word| changes(word)) {
            return Err(format!("it changes `{word}`, which its `{}` clause uses", clause.name));
        }
    }
    Ok(layout)
}

fn has_effects(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Opaque { writes: true, .. } | ExprKind::Call { intrinsic: false, .. }
    ) || expr.children().into_iter().any(has_effects)
}

/// The scalars that a stretch sets for later code, or for its own next launch.
fn handed_on(analysis: &Analysis, stretch: &Stretch) -> Result<BTreeSet<String>, String> {
    let inside = |access: &Access| {
        stretch.lines.contains(access.span)
            || stretch.body.iter().any(|s| s.span.contains(access.statement))
    };
    let own: Vec<_> = analysis.accesses.iter().filter(|access| inside(access)).collect();
    let start = own.first().map_or(0, |first| {
        let around = first
            .loops
            .iter()
            .map(|&id| &analysis.loops[id])
            .find(|facts| stretch.lines.contains(facts.stmt.span));
        around.map_or(first.position, |facts| facts.start)
    });
    let mut live = BTreeSet::new();
    for write in own.iter().filter(|access| access.writes() && access.storage != Storage::Shared) {
        let again = |read: &Access| stretch.repeated && read.covered_from + 1 < start;
        let needed = analysis
            .uses(&write.root)
            .any(|read| (!inside(read) || again(read)) && analysis.reaches(write, read));
        let passes = || {
            write.storage == Storage::Scalar
                && may_reach_host(analysis, &write.root)
                && analysis.name_in(List::Data, &write.root).is_some()
        };
        if needed && !passes() {
            return Err(format!(
                "`{}`, set on line {}, would have to pass from one kernel to the next",
                write.root,
                analysis.line(write.span)
            ));
        }
        if needed || analysis.live.contains(&write.root) && !analysis.is_private_copy(write) {
            live.insert(write.root.clone());
        }
    }
    Ok(live)
}

impl<'a> Cutter<'a, '_> {
    fn has_parallel_loop(&self, stmt: &Stmt) -> bool {
        let parallel = self.analysis.loops.iter().filter(|facts| facts.is_parallel());
        let mut spans = parallel.map(|facts| &facts.stmt.span).chain(&self.settled.one_kernel);
        spans.any(|span| stmt.span.contains(*span))
    }

    fn list(&mut self, body: &'a [Stmt], nested: bool, repeated: bool) -> Result<(), String> {
        let file = self.analysis.context.file;
        if !are_apart(body) {
            return Err("several statements come from one macro".into());
        }
        let mut run: Option<usize> = None;
        for (n, stmt) in body.iter().enumerate() {
            let jumps = self.analysis.loops.iter().any(|facts| {
                facts.skips && facts.stmt.span.contains(stmt.span) && facts.stmt.span != stmt.span
            });
            if jumps {
                return Err(format!("control jumps around line {}", self.analysis.line(stmt.span)));
            }
            let plain = !holds_loop(stmt)
                && !matches!(stmt.kind, StmtKind::Directive(_) | StmtKind::Atomic { .. });
            if plain && suits_host(self.analysis, &[stmt.span])
                || self.has_parallel_loop(stmt) && self.control(stmt, repeated)
            {
                self.layout.uses_host = true;
                run = None;
                continue;
            }
            if matches!(stmt.kind, StmtKind::Declaration(_) | StmtKind::Directive(_))
                || !owns_lines(file, stmt.full_span())
            {
                return Err(format!(
                    "line {} cannot be made a kernel of its own",
                    self.analysis.line(stmt.span)
                ));
            }
            // Neighbours that have no parallel loop share one kernel.
            let several = self.settled.several_kernels.contains(&stmt.span);
            let serial = !self.has_parallel_loop(stmt) && !several;
            let first = run.filter(|_| serial).unwrap_or(n);
            if first < n {
                self.layout.stretches.pop();
            }
            run = serial.then_some(first);
            let lines = file.lines.whole_lines(body[first].full_span().to(stmt.full_span()));
            self.layout.stretches.push(Stretch {
                body: body[first..=n].to_vec(),
                lines,
                nested,
                repeated,
                several,
                live: BTreeSet::new(),
            });
        }
        Ok(())
    }

    /// Leaves an `if`, a block or a sequential loop to the host, if it can be.
    fn control(&mut self, stmt: &'a Stmt, repeated: bool) -> bool {
        let analysis = self.analysis;
        let marks =
            (self.layout.stretches.len(), self.layout.edits.len(), self.layout.host_loops.len());
        let done = match &stmt.kind {
            StmtKind::Block(body) => self.list(body, true, repeated).is_ok(),
            StmtKind::If { condition, then, otherwise } => {
                let mut spans = Vec::new();
                condition.walk(&mut |part| spans.push(part.span));
                suits_host(self.analysis, &spans)
                    && self.list(then, true, repeated).is_ok()
                    && self.list(otherwise, true, repeated).is_ok()
            }
            StmtKind::Loop(counted) => {
                let id = analysis.id_of(stmt).filter(|&id| (self.hoists)(id));
                let own = counted
                    .directive
                    .iter()
                    .chain(&counted.end_directive)
                    .filter(|d| !d.kind.is_combined());
                self.layout.edits.extend(
                    own.map(|directive| remove_directive(analysis.context.file, directive)),
                );
                self.layout.host_loops.extend(id);
                id.is_some() && self.list(&counted.body, true, true).is_ok()
            }
            _ => false,
        };
        if !done {
            self.layout.stretches.truncate(marks.0);
            self.layout.edits.truncate(marks.1);
            self.layout.host_loops.truncate(marks.2);
        }
        done
    }
}
