//! Cuts a region into kernels, leaving to the host the scalar code and control flow between them.

use std::collections::BTreeSet;

use acctune_source::{
    Construct, DirectiveKind, Edit, Expr, ExprKind, Span, Stmt, StmtKind, TypeClass,
};

use super::arrays::ELEMENTAL;
use super::clauses::{may_reach_host, spelled};
use super::construct::KEEPERS;
use super::limits::{conditionals, is_spliced};
use crate::analysis::syntax::{are_apart, holds_loop, root_of, words};
use crate::analysis::{Access, Analysis, DATA_CLAUSES, Storage};
use crate::write::{Item, Piece, Style, Wording, edited, owns_lines, remove_directive};

/// Consecutive statements that run on the device.
pub(super) struct Unit<'a> {
    pub body: &'a [Stmt],
    pub lines: Span,
    /// It lies under an `if` or a loop of the host's.
    pub nested: bool,
    pub repeated: bool,
    /// It is a search that becomes two kernels.
    pub search: bool,
    /// The scalars whose values it must hand on.
    pub live: BTreeSet<String>,
}

pub(super) struct Layout<'a> {
    pub units: Vec<Unit<'a>>,
    /// Removes the directives of what now runs on the host.
    edits: Vec<Edit>,
    /// The sequential loops that now run on the host.
    pub host_loops: Vec<usize>,
    /// Some statement or condition now runs on the host.
    uses_host: bool,
}

struct Cutter<'a, 'b> {
    analysis: &'b Analysis<'a>,
    style: &'b Style,
    hoist_loops: bool,
    layout: Layout<'a>,
}

/// The region is one nest, with at most some temporaries and conditions around it that every gang
/// can work out for itself.
pub(super) fn is_one_nest(analysis: &Analysis) -> bool {
    let steady = |read: &Access| {
        !analysis.is_open_to_calls(read)
            && !analysis.accesses.iter().any(|a| a.writes() && analysis.may_overlap(read, a))
    };
    let harmless = |access: &Access| match access.storage {
        // One gang may finish, and change a result, before another has started.
        Storage::Scalar => !analysis.live.contains(&access.root),
        Storage::Private => {
            analysis.context.region.construct == Construct::Parallel
                || access.effect == crate::analysis::Effect::Declare
        }
        Storage::Shared => !access.writes() && steady(access),
    };
    analysis.loops.iter().filter(|facts| facts.depth == 0).count() == 1
        && analysis.calls.iter().all(|call| !call.loops.is_empty())
        && analysis.accesses.iter().filter(|access| access.loops.is_empty()).all(harmless)
}

/// With `hoist_loops`, sequential loops around parallel ones go to the host too.
pub(super) fn cut<'a>(
    analysis: &Analysis<'a>,
    style: &Style,
    hoist_loops: bool,
) -> Result<Layout<'a>, String> {
    if conditionals(analysis).next().is_some() || is_spliced(analysis) {
        return Err("an `#if` or a macro clause lies inside it".into());
    }
    let layout =
        Layout { units: Vec::new(), edits: Vec::new(), host_loops: Vec::new(), uses_host: false };
    let mut cutter = Cutter { analysis, style, hoist_loops, layout };
    cutter.list(analysis.body, false, false)?;
    let mut layout = cutter.layout;
    for unit in &mut layout.units {
        unit.live = handed_on(analysis, unit)?;
    }
    let directive = &analysis.context.region.directive;
    let several =
        layout.units.len() > 1 || layout.uses_host || layout.units.iter().any(|unit| unit.search);
    if several && directive.has("async") && layout.units.iter().any(|unit| !unit.live.is_empty()) {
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
        analysis.accesses.iter().any(|a| a.writes() && a.root.eq_ignore_ascii_case(word))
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
    matches!(expr.kind, ExprKind::Opaque { writes: true, .. })
        || expr.children().into_iter().any(has_effects)
}

/// The scalars that a unit sets for later code, or for its own next launch.
fn handed_on(analysis: &Analysis, unit: &Unit) -> Result<BTreeSet<String>, String> {
    let inside = |access: &Access| {
        unit.lines.contains(access.span)
            || unit.body.iter().any(|s| s.span.contains(access.statement))
    };
    let own: Vec<_> = analysis.accesses.iter().filter(|access| inside(access)).collect();
    let start = own.first().map_or(0, |first| {
        let around = first
            .loops
            .iter()
            .map(|&id| &analysis.loops[id])
            .find(|facts| unit.lines.contains(facts.stmt.span));
        around.map_or(first.position, |facts| facts.start)
    });
    let mut live = BTreeSet::new();
    for write in own.iter().filter(|access| access.writes() && access.storage != Storage::Shared) {
        let again = |read: &Access| unit.repeated && read.covered_from + 1 < start;
        let needed = analysis
            .uses(&write.root)
            .any(|read| (!inside(read) || again(read)) && analysis.reaches(write, read));
        if needed && (write.storage == Storage::Private || !may_reach_host(analysis, &write.root)) {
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

/// The host has the same values for the accesses in `spans`, and may keep what they set.
pub(super) fn suits_host(analysis: &Analysis, spans: &[Span]) -> bool {
    let within = |span: Span| spans.iter().any(|outer| outer.contains(span));
    let suits = |access: &Access| {
        let constant = analysis.context.symbol(&access.root).is_some_and(|symbol| symbol.constant);
        let own_input = !analysis.uses(&access.root).any(Access::writes)
            && !analysis
                .context
                .region
                .data_constructs
                .iter()
                .flat_map(|d| &d.clauses)
                .flat_map(|c| &c.variables)
                .any(|v| v.name == access.root)
            && ["copy", "copyin"].iter().any(|name| {
                analysis.context.region.directive.variables(name).any(|v| v.name == access.root)
            });
        let on_device = analysis.context.stated.mapped.contains(&access.root) && !own_input
            || analysis.is_resident(&access.root, &KEEPERS);
        let pointer = analysis.context.symbol(&access.root).is_some_and(|symbol| symbol.rank > 0);
        let hidden = analysis.context.stated.private_to_construct.contains(&access.root)
            && analysis.uses(&access.root).any(Access::writes);
        access.storage == Storage::Scalar
            && !access.atomic
            && !pointer
            && !may_be_array(analysis, access)
            && !hidden
            && (constant || !on_device)
            && (!access.writes() || may_reach_host(analysis, &access.root))
    };
    !analysis.calls.iter().any(|call| within(call.span))
        && analysis.accesses.iter().filter(|access| within(access.span)).all(suits)
}

/// A Fortran name that is declared out of sight, where a whole array could stand. The host's copy of
/// an array may be stale.
fn may_be_array(analysis: &Analysis, access: &Access) -> bool {
    let context = &analysis.context;
    if !context.fortran() || context.symbol(&access.root).is_some_and(|symbol| symbol.declared) {
        return false;
    }
    let text = context.file.text(access.statement).to_ascii_lowercase();
    let mut found = access.writes() && !access.is_index
        || text.starts_with("where")
        || text.starts_with("else") && text[4..].trim_start().starts_with("where");
    let mut visit = |expr: &Expr| {
        found |= expr.span.contains(access.span)
            && matches!(&expr.kind, ExprKind::Call { name, .. } if !ELEMENTAL.contains(&name.as_str()));
    };
    for stmt in analysis.body {
        stmt.walk(&mut |inner| inner.expressions().iter().for_each(|expr| expr.walk(&mut visit)));
    }
    found
}

impl<'a> Cutter<'a, '_> {
    fn is_search(&self, stmt: &Stmt) -> bool {
        let id = self.analysis.loops.iter().position(|facts| std::ptr::eq(facts.stmt, stmt));
        id.is_some_and(|id| super::rewrite::outermost::is_search(self.analysis, self.style, id))
    }

    fn has_parallel_loop(&self, stmt: &Stmt) -> bool {
        let analysis = self.analysis;
        let mut found = analysis
            .loops
            .iter()
            .any(|facts| facts.is_parallel() && stmt.span.contains(facts.stmt.span));
        if analysis.context.region.construct == Construct::Kernels {
            stmt.walk(&mut |inner| found = found || super::arrays::is_assignment(analysis, inner));
        }
        found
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
            let search = self.is_search(stmt);
            let serial = !self.has_parallel_loop(stmt) && !search;
            let first = run.filter(|_| serial).unwrap_or(n);
            if first < n {
                self.layout.units.pop();
            }
            run = serial.then_some(first);
            let lines = file.lines.whole_lines(body[first].full_span().to(stmt.full_span()));
            self.layout.units.push(Unit {
                body: &body[first..=n],
                lines,
                nested,
                repeated,
                search,
                live: BTreeSet::new(),
            });
        }
        Ok(())
    }

    /// Leaves an `if`, a block or a sequential loop to the host, if it can be.
    fn control(&mut self, stmt: &'a Stmt, repeated: bool) -> bool {
        let analysis = self.analysis;
        let marks =
            (self.layout.units.len(), self.layout.edits.len(), self.layout.host_loops.len());
        let done = match &stmt.kind {
            StmtKind::Block(body) => self.list(body, true, repeated).is_ok(),
            StmtKind::If { condition, then, otherwise } => {
                let mut spans = Vec::new();
                condition.walk(&mut |part| spans.push(part.span));
                suits_host(self.analysis, &spans)
                    && self.list(then, true, repeated).is_ok()
                    && self.list(otherwise, true, repeated).is_ok()
            }
            StmtKind::Loop(counted) if self.hoist_loops => {
                let id = analysis.loops.iter().position(|facts| std::ptr::eq(facts.stmt, stmt));
                let id = id.filter(|&id| {
                    !analysis.loops[id].is_parallel() && analysis.loops[id].runs_to_its_end()
                });
                let own = counted
                    .directive
                    .iter()
                    .chain(&counted.end_directive)
                    .filter(|d| !d.kind.is_combined());
                self.layout.edits.extend(
                    own.map(|directive| remove_directive(analysis.context.file, directive)),
                );
                self.layout.host_loops.extend(id);
                id.is_some()
                    && suits_host(self.analysis, &[counted.header])
                    && self.list(&counted.body, true, true).is_ok()
            }
            _ => false,
        };
        if !done {
            self.layout.units.truncate(marks.0);
            self.layout.edits.truncate(marks.1);
            self.layout.host_loops.truncate(marks.2);
        }
        done
    }
}

impl Layout<'_> {
    /// The `data` directive that keeps the transfers as they were, if the kernels need one.
    /// `uses` holds the shared variables of each kernel, twice for one that is launched repeatedly.
    pub fn wrapper(
        &self,
        analysis: &Analysis,
        style: &Style,
        uses: &[BTreeSet<String>],
    ) -> Result<Option<Wording>, String> {
        let (file, region) = (analysis.context.file, analysis.context.region);
        let directive = &region.directive;
        let moves = |name: &str| {
            DATA_CLAUSES.contains(&name) && !matches!(name, "present" | "deviceptr" | "no_create")
        };
        let (mut written, mut read) = (Vec::new(), Vec::new());
        let common: BTreeSet<&String> = uses
            .iter()
            .flatten()
            .filter(|root| uses.iter().filter(|set| set.contains(*root)).count() > 1)
            .collect();
        for root in common.into_iter().filter(|root| {
            !analysis.context.stated.mapped.contains(*root) && !directive.has("default")
        }) {
            let Some(symbol) = region.symbol(root) else { continue };
            let writes =
                analysis.accesses.iter().find(|access| access.root == *root).is_some_and(|own| {
                    analysis.accesses.iter().any(|write| {
                        write.writes() && (write.root == *root || analysis.may_overlap(write, own))
                    })
                });
            let declared_on_device = analysis.is_resident(root, &[DirectiveKind::Declare]);
            if symbol.constant
                || declared_on_device
                || !style.fortran() && (symbol.pointer || !symbol.declared)
            {
                continue;
            }
            if symbol.declared_inside
                || analysis.calls.iter().any(|call| call.name == *root)
                || symbol.rank == 0
                    && symbol.class != TypeClass::Derived
                    && symbol.declared
                    && symbol.aliased
            {
                return Err(format!("`{root}` might be copied once for each kernel"));
            }
            if writes { &mut written } else { &mut read }.push(root.clone());
        }
        let explicit = directive.clauses.iter().any(|clause| moves(&clause.name));
        if !explicit && written.is_empty() && read.is_empty() {
            return Ok(None);
        }
        if directive.has("async") {
            return Err(
                "it is `async`, and a `data` construct around its kernels would not wait for them"
                    .into(),
            );
        }
        if directive.has("wait") {
            return Err(
                "its transfers must wait for another queue, which a `data` construct cannot do"
                    .into(),
            );
        }
        let kept = directive.clauses.iter().filter(|c| {
            DATA_CLAUSES.contains(&c.name.as_str()) && c.name != "deviceptr" || c.name == "if"
        });
        let mut items: Vec<_> = kept
            .filter_map(|clause| Item::copy(file, style, (directive, clause), |_| true))
            .collect();
        items.iter_mut().take(1).for_each(|first| first.starts_line = false);
        for (name, roots) in
            [("copyin", read), ("copy", written)].iter().filter(|(_, roots)| !roots.is_empty())
        {
            items.push(style.clause(name, spelled(analysis, roots).join(style.comma)).into());
        }
        Ok(Some(Wording { name: "data", items }))
    }

    /// The region's text, in which each unit has become its `contents`.
    pub fn pieces(
        &self,
        analysis: &Analysis,
        style: &Style,
        wrapper: Option<&Wording>,
        contents: Vec<Vec<Piece>>,
    ) -> Vec<Piece> {
        let (file, region) = (analysis.context.file, analysis.context.region);
        let mut edits = self.edits.clone();
        edits.push(match wrapper {
            Some(data) => data.replace(file, style, &region.directive),
            None => remove_directive(file, &region.directive),
        });
        edits.extend(region.end_directive.iter().map(|end| remove_directive(file, end)));
        let text = |span: Span| {
            let own: Vec<_> =
                edits.iter().filter(|edit| span.contains(edit.span)).cloned().collect();
            Piece::Text(edited(file, span, &own))
        };
        let brace = |unit: &Unit, brace: &str| {
            Piece::Text(
                style.statement(file.indent_at(unit.body[0].span.start), brace).into_bytes(),
            )
        };
        let (mut pieces, mut done) = (Vec::new(), region.span.start);
        for (unit, content) in self.units.iter().zip(contents) {
            let enclosed = unit.nested
                || region.braces.is_none() && (wrapper.is_some() || region.sole_statement);
            let braced = !style.fortran() && content.len() > 1 && !unit.search && enclosed;
            pieces.push(text(Span::new(done, unit.lines.start)));
            pieces.extend(braced.then(|| brace(unit, "{")));
            pieces.extend(content);
            pieces.extend(braced.then(|| brace(unit, "}")));
            done = unit.lines.end;
        }
        pieces.push(text(Span::new(done, region.span.end)));
        if wrapper.is_some() && style.fortran() {
            let end = Wording { name: "end data", items: Vec::new() };
            pieces.push(Piece::Text(
                end.line(style, file.indent_at(region.directive.span.start)).into_bytes(),
            ));
        }
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
        pieces
    }
}

/// The shared variables that some statements use.
pub(super) fn shared_roots(analysis: &Analysis) -> BTreeSet<String> {
    let shared = analysis
        .accesses
        .iter()
        .filter(|access| access.storage == Storage::Shared && !access.path.is_empty());
    shared.map(|access| root_of(&access.path).to_owned()).collect()
}
