//! Prints the author's statements anew, with the printer's renames, wherever a rewrite puts them.

use acctune_source::{Construct, Edit, Expr, Loop, Span, Stmt, StmtKind};

use super::clauses::Needs;
use super::printer::Printer;
use crate::analysis::syntax::{are_apart, bounds, words};
use crate::analysis::{Storage, VariableClass};
use crate::write::{Item, Wording};

/// What a rewrite prints differently.
pub(crate) trait Reprint {
    /// Prints something in the statement's place, if it returns true.
    fn instead(&self, _out: &mut Printer, _stmt: &Stmt) -> bool {
        false
    }

    /// Changes what the directive of the parallel loop `id` says about variables.
    fn amend(&self, _out: &Printer, _id: usize, _needs: &mut Needs) {}
}

/// Nothing.
impl Reprint for () {}

impl Printer<'_> {
    pub fn statements<'s>(&mut self, body: impl IntoIterator<Item = &'s Stmt>, how: &dyn Reprint) {
        let body: Vec<_> = body.into_iter().collect();
        self.require(are_apart(body.iter().copied()));
        for stmt in body {
            if !how.instead(self, stmt) {
                self.statement(stmt, how);
            }
        }
    }

    /// The statement itself; `how` is asked only about those inside it.
    pub fn statement(&mut self, stmt: &Stmt, how: &dyn Reprint) {
        let (file, fortran) = (self.analysis.context.file, self.style.fortran());
        match &stmt.kind {
            StmtKind::Loop(_) => {
                let id = self.need(self.analysis.id_of(stmt));
                self.whole_loop(id, how);
            }
            StmtKind::If { condition, then, otherwise } => {
                self.begin_authors_if(stmt, condition);
                self.statements(then, how);
                if !otherwise.is_empty() {
                    self.otherwise();
                    self.statements(otherwise, how);
                }
                self.close();
            }
            StmtKind::Block(body) if !fortran && file.slice(stmt.span).starts_with(b"{") => {
                self.begin_scope();
                self.statements(body, how);
                self.close();
            }
            StmtKind::Atomic { directive, body } if body.len() == 1 && !directive.generated => {
                let clause =
                    |own: &acctune_source::Clause| Item::from(file.text(own.span).into_owned());
                self.require(
                    !directive.has("capture")
                        && directive.clauses.iter().all(|own| own.argument.is_none()),
                );
                self.comments_before(file.lines.whole_lines(stmt.span).end);
                self.directive(&Wording {
                    name: "atomic",
                    items: directive.clauses.iter().map(clause).collect(),
                });
                self.statements(body, how);
            }
            StmtKind::Assign { .. } | StmtKind::Call { .. } | StmtKind::Declaration(_) => {
                let text = self.plain(stmt);
                self.line(&text);
            }
            _ => self.require(false),
        }
    }

    /// The text of a statement that holds no other, after printing the comments up to its end.
    fn plain(&mut self, stmt: &Stmt) -> String {
        let (file, fortran) = (self.analysis.context.file, self.style.fortran());
        self.comments_before(file.lines.whole_lines(stmt.span).end);
        let (mut span, mut edits) = (stmt.span, Vec::new());
        match &stmt.kind {
            // That leaves a label behind. No jump is ever printed.
            StmtKind::Assign { target, value, .. } if fortran => {
                self.require(
                    target.span.end < value.span.start
                        && !is_masked(&file.text(span), target.span.start - span.start),
                );
                span.start = target.span.start;
            }
            StmtKind::Declaration(list) => {
                let is_static = |name| self.analysis.context.symbol(name).is_some_and(|s| s.saved);
                self.require(!fortran && !list.iter().any(|own| is_static(&own.name)));
                for own in list {
                    let Some(new) = self.renames.get(&own.name).cloned() else { continue };
                    let text = file.text(own.span);
                    let name = words(&text).find(|word| *word == own.name);
                    let at = own.span.start
                        + self.need(name.map(|name| name.as_ptr().addr() - text.as_ptr().addr()));
                    edits.push(Edit::replace(Span::new(at, at + own.name.len()), new));
                }
            }
            _ => self.require(!file.slice(span).first().is_some_and(u8::is_ascii_digit)),
        }
        let text = self.source(span, &stmt.expressions(), edits);
        self.require(fortran || text.ends_with(';'));
        text
    }

    /// Starts an `if` like this one. A `switch`, a `where` or a macro only looks like one.
    pub fn begin_authors_if(&mut self, stmt: &Stmt, condition: &Expr) {
        let file = self.analysis.context.file;
        self.comments_before(file.lines.whole_lines(condition.span).end);
        let lead = file.text(Span::new(stmt.span.start, condition.span.start)).to_ascii_lowercase();
        let lead: String = lead.split_whitespace().collect();
        let text = self.expression(condition);
        match lead.strip_prefix("else").unwrap_or(&lead) {
            "if(" => self.begin_if(&text),
            "if" if text.starts_with('(') && text.ends_with(')') => {
                self.begin_if(&text[1..text.len() - 1])
            }
            _ => {
                self.require(false);
                self.begin_if(&text);
            }
        }
    }

    /// The loop with its body, under a bare `loop` directive if it is parallel.
    pub fn whole_loop(&mut self, id: usize, how: &dyn Reprint) {
        let facts = &self.analysis.loops[id];
        let Some(counted) = facts.counted() else { return self.require(false) };
        if facts.is_parallel() {
            let mut needs = self.needs_of(id);
            how.amend(self, id, &mut needs);
            self.comments_before(counted.header.end);
            self.loop_directive(&needs);
        } else if let Some(header) = self.analysis.context.stated.header(counted) {
            // Its directive is dropped, so a parallel loop around it must have taken its lists over.
            let is_covered = self.analysis.loops[..id].iter().any(|outer| {
                outer.is_parallel()
                    && outer.stmt.span.contains(facts.stmt.span)
                    && self.replaces(outer.stmt.span)
            });
            self.require(is_covered || header.private.is_empty() && header.reductions.is_empty());
        }
        self.begin_authors_loop(counted);
        self.statements(&counted.body, how);
        self.close();
    }

    /// Starts a loop with this one's index and bounds, and without its label.
    pub fn begin_authors_loop(&mut self, counted: &Loop) {
        let file = self.analysis.context.file;
        self.comments_before(file.lines.whole_lines(counted.header).end);
        let text = file.text(counted.header).to_ascii_lowercase();
        let spans: Vec<_> = bounds(counted).map(|bound| bound.span).collect();
        self.require(spans[0].end < spans[1].start && !self.renames.contains_key(&counted.index));
        let header = if self.style.fortran() {
            self.require(!text.split('=').next().is_some_and(|before| before.contains('(')));
            let ends: Vec<_> = bounds(counted).map(|bound| self.expression(bound)).collect();
            format!("{} {} = {}", self.style.keyword("do"), self.index(counted), ends.join(", "))
        } else {
            self.require(text.starts_with("for"));
            // The step of `i++` has no text of its own.
            let own: Vec<_> = bounds(counted).filter(|bound| bound.constant().is_none()).collect();
            self.source(counted.header, &own, Vec::new())
        };
        self.begin(&header, "do");
    }

    /// The loop's index, in the author's case.
    pub fn index(&self, counted: &Loop) -> String {
        let header = self.analysis.context.file.text(counted.header);
        let spelt = words(&header).find(|word| word.eq_ignore_ascii_case(&counted.index));
        spelt.filter(|_| self.style.fortran()).unwrap_or(&counted.index).to_owned()
    }

    /// What a directive on the parallel loop `id` must say about the variables that it sets.
    pub fn needs_of(&mut self, id: usize) -> Needs {
        let (analysis, mut needs) = (self.analysis, Needs::default());
        for (root, class) in &analysis.loops[id].variables {
            let within = || analysis.uses(root).filter(|access| access.loops.contains(&id));
            let name = self.renames.get(root).unwrap_or(root).clone();
            match class {
                VariableClass::Private
                    if analysis.is_counter(within()) || analysis.declares(id, root) => {}
                VariableClass::Private => needs.private.push(name),
                VariableClass::Reduction(operator) => {
                    needs.reductions.entry(*operator).or_default().push(name)
                }
                VariableClass::Flag => {}
                // The lanes of an inner loop share an array of the loop around it.
                VariableClass::Carried | VariableClass::LiveOut => {
                    self.require(
                        id > 0 && within().all(|access| access.storage == Storage::Private),
                    );
                }
                VariableClass::Unlisted => self.require(false),
            }
        }
        needs
    }

    /// A `loop` directive that promises a parallel loop, and leaves the level open.
    pub fn loop_directive(&mut self, needs: &Needs) {
        let is_kernels = self.analysis.context.region.construct == Construct::Kernels;
        let promise = is_kernels.then(|| self.style.keyword("independent").into());
        let items = promise.into_iter().chain(needs.items(self.analysis, self.style)).collect();
        self.directive(&Wording { name: "loop", items });
    }
}

/// More than a label stands before the target of a Fortran assignment, as in a `where` statement.
fn is_masked(statement: &str, target: usize) -> bool {
    !statement
        .get(..target)
        .is_some_and(|lead| lead.chars().all(|c| c.is_ascii_digit() || c.is_whitespace()))
}
