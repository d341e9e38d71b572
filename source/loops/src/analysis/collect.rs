//! Walks statements once, recording their loops, accesses and calls.

use std::collections::{BTreeMap, BTreeSet};

use acctune_source::{Directive, Expr, ExprKind, Loop, Span, Stmt, StmtKind};

use super::access::{Access, Call, Effect, Reach, Storage};
use super::bounds::Range;
use super::collector::Collector;
use super::context::Context;
use super::coverage::{Coverage, Definition, Sweep};
use super::facts::LoopFacts;
use super::poly::Poly;
use super::stated::Promise;
use super::syntax::{bounds, control_key, same};
use super::values::{Atoms, Values, bit};
use super::{aim, reduction};

pub(super) struct Collected<'a> {
    pub loops: Vec<LoopFacts<'a>>,
    pub accesses: Vec<Access>,
    pub calls: Vec<Call>,
    pub atoms: Atoms,
}

pub(super) fn collect<'a>(context: &Context<'a>, body: &'a [Stmt]) -> Collected<'a> {
    let (assigned, changing) = changes(context, body);
    let mut arrays = BTreeSet::new();
    context.region.walk(&mut |stmt| {
        if let StmtKind::Assign { target, .. } = &stmt.kind {
            arrays.extend(target.path());
        }
    });
    let mut collector = Collector {
        context,
        values: Values {
            region: context.region,
            fortran: context.fortran(),
            atoms: Atoms::default(),
            scalars: Default::default(),
            changing,
            depth: 0,
        },
        coverage: Coverage::default(),
        loops: Vec::new(),
        accesses: Vec::new(),
        calls: Vec::new(),
        stack: Vec::new(),
        guard: 0,
        position: 0,
        statement: Span::default(),
        reduction: None,
        atomic: false,
        assigned,
        arrays,
        reassigned: aim::reassigned(context, body),
        aims: BTreeMap::new(),
    };
    collector.statements(body);
    let Collector { loops, accesses, calls, values, .. } = collector;
    Collected { loops, accesses, calls, atoms: values.atoms }
}

/// The scalars, and then the other paths, that `body` may change.
fn changes(context: &Context, body: &[Stmt]) -> (BTreeSet<String>, BTreeSet<String>) {
    let (mut scalars, mut others) = (BTreeSet::new(), BTreeSet::new());
    let mut note = |path: String, bare: bool, passed: bool| {
        if bare && context.storage(&path, true) == Storage::Scalar {
            if passed && context.symbol(&path).is_some_and(|symbol| symbol.rank > 0) {
                others.insert(path);
            } else {
                scalars.insert(path);
            }
        } else {
            others.insert(path);
        }
    };
    let mut visit = |stmt: &Stmt| {
        let mut calls: Vec<(&String, &Vec<Expr>)> = Vec::new();
        let mut names: Vec<&String> = Vec::new();
        match &stmt.kind {
            StmtKind::Assign { target, .. } => {
                target.path().into_iter().for_each(|p| note(p, target.as_name().is_some(), false));
            }
            StmtKind::Loop(counted) => note(counted.index.clone(), true, false),
            StmtKind::Declaration(list) => {
                list.iter().for_each(|d| note(d.name.clone(), true, false))
            }
            StmtKind::Call { name, arguments } => calls.push((name, arguments)),
            StmtKind::Opaque { names: mentioned } => names.extend(mentioned),
            _ => {}
        }
        let mut addressed = Vec::new();
        for expr in stmt.expressions() {
            expr.walk(&mut |inner| match &inner.kind {
                ExprKind::Call { name, arguments, intrinsic: false } => {
                    calls.push((name, arguments))
                }
                ExprKind::AddressOf(operand) => addressed.push(&**operand),
                ExprKind::Opaque { names: mentioned, writes: true } => names.extend(mentioned),
                _ => {}
            });
        }
        for (callee, _) in calls.iter().filter(|(name, _)| context.reach(name) == Reach::Anything) {
            for (path, symbol) in &context.region.symbols {
                if context.effect_on_scalar(callee, symbol) == Some(Effect::MayWrite) {
                    note(path.clone(), true, true);
                }
                if context.storage(path, symbol.rank == 0) == Storage::Shared
                    && context.unseen_effect(Reach::Anything, path) == Some(Effect::MayWrite)
                {
                    note(path.clone(), false, true);
                }
            }
        }
        let passed = calls.into_iter().flat_map(|(callee, arguments)| {
            arguments.iter().filter(|argument| context.may_be_changed_by(callee, argument))
        });
        for expr in passed.chain(addressed) {
            expr.path().into_iter().for_each(|path| note(path, expr.as_name().is_some(), true));
        }
        for name in names {
            note(name.clone(), true, true);
            note(name.clone(), true, false);
        }
    };
    body.iter().for_each(|stmt| stmt.walk(&mut visit));
    (scalars, others)
}

impl<'a> Collector<'a, '_> {
    fn statements(&mut self, body: &'a [Stmt]) {
        body.iter().for_each(|stmt| self.statement(stmt));
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        self.statement = stmt.span;
        let outer = self.reduction;
        let declared = |name: &str| self.context.stated.reductions.get(name).copied();
        self.reduction = outer.or(reduction::recognise(stmt, self.context.region, declared));
        match &stmt.kind {
            StmtKind::Loop(counted) => self.repeat(stmt, Some(counted), &counted.body),
            StmtKind::While { body, .. } => self.repeat(stmt, None, body),
            StmtKind::Assign { target, op, value } => self.assign(target, *op, value),
            StmtKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise),
            StmtKind::Declaration(list) => list.iter().for_each(|d| self.declare(d)),
            StmtKind::Call { name, arguments } => self.call(name, arguments, stmt.span),
            StmtKind::Block(body) => self.statements(body),
            StmtKind::Atomic { directive, body } => self.atomically(directive, body),
            StmtKind::Exit { levels } => self.jump(*levels as usize, true, stmt.span),
            StmtKind::Cycle { levels } => self.jump(*levels as usize, false, stmt.span),
            StmtKind::Goto | StmtKind::Return => self.jump(self.stack.len(), true, stmt.span),
            StmtKind::Directive(_) => {}
            StmtKind::Opaque { names } => self.opaque(names, true, stmt.span),
        }
        self.reduction = outer;
    }

    fn atomically(&mut self, directive: &Directive, body: &'a [Stmt]) {
        let first = self.accesses.len();
        self.atomic = true;
        self.statements(body);
        self.atomic = false;
        let [Stmt { kind: StmtKind::Assign { target, op, value }, .. }] = body else { return };
        let updates = directive.clauses.iter().all(|clause| clause.name == "update");
        let operator = reduction::accumulation(self.context.region, target, *op, value);
        let mut own = vec![target.span];
        value.walk(&mut |part| own.extend(same(part, target).then_some(part.span)));
        // All that a macro makes has one span, so its other references could not be told apart.
        let distinct = updates && !target.span.overlaps(value.span);
        for access in self.accesses[first..].iter_mut().filter(|a| a.storage == Storage::Shared) {
            access.atomic_update = operator.filter(|_| distinct && own.contains(&access.span));
        }
    }

    fn jump(&mut self, levels: usize, leaves_target: bool, span: Span) {
        for (count, &id) in self.stack.iter().rev().take(levels).enumerate() {
            self.loops[id].skips = true;
            if leaves_target || count + 1 < levels {
                self.loops[id].left_at = Some(span);
            } else if levels > 1 {
                self.loops[id].resumed_from_inside = true;
            }
        }
    }

    fn branch(&mut self, condition: &'a Expr, then: &'a [Stmt], otherwise: &'a [Stmt]) {
        self.read(condition);
        let (position, mark) = (self.tick(), self.coverage.0.len());
        let guard = std::mem::replace(&mut self.guard, self.stack.len() + 1);
        let before = self.values.scalars.clone();
        let mut defined = [then, otherwise].map(|body| {
            self.values.scalars = before.clone();
            self.statements(body);
            (self.coverage.0.split_off(mark), std::mem::take(&mut self.values.scalars))
        });
        self.guard = guard;
        self.coverage.merge(std::mem::take(&mut defined[0].0), &defined[1].0, position);
        let [(_, first), (_, second)] = defined;
        let differing: Vec<_> =
            first.keys().chain(second.keys()).filter(|k| first.get(*k) != second.get(*k)).collect();
        self.values.scalars = first.clone();
        differing.into_iter().for_each(|name| self.values.forget(name));
    }

    fn repeat(&mut self, stmt: &'a Stmt, counted: Option<&'a Loop>, body: &'a [Stmt]) {
        let (id, depth) = (self.loops.len(), self.stack.len());
        let first = counted.map(|counted| self.values.of(&counted.start));
        let (changed, _) = changes(self.context, std::slice::from_ref(stmt));
        let (inside, _) = changes(self.context, body);
        let header = counted.and_then(|counted| self.context.stated.header(counted));
        let private = header.map_or(&[][..], |header| &header.private);
        let mark = self.coverage.0.len();
        let independent = header.is_some_and(|header| header.independent);
        if !independent {
            private.iter().for_each(|name| self.renew(name));
        }
        let start = self.tick();
        let key = counted.map(control_key);
        self.loops.push(LoopFacts {
            promise: key
                .and_then(|k| self.context.stated.promises.get(&k).copied())
                .unwrap_or_default(),
            grains: key
                .and_then(|k| self.context.stated.grains.get(&k).cloned())
                .unwrap_or_default(),
            ..LoopFacts::new(
                stmt,
                self.stack.last().copied(),
                depth,
                self.values.atoms.index(depth),
                start,
            )
        });
        self.stack.push(id);
        self.values.depth += 1;
        changed.iter().for_each(|name| self.values.forget(name));
        // Every thread evaluates the bounds, so they count as read inside the loop.
        stmt.expressions().into_iter().for_each(|expr| self.read(expr));
        if let (Some(counted), Some(first)) = (counted, first) {
            self.count(id, counted, first, &inside);
        }
        if independent {
            private.iter().for_each(|name| self.renew(name));
        }
        self.statements(body);
        self.stack.pop();
        self.values.depth -= 1;
        self.loops[id].end = self.tick();
        changed.iter().for_each(|name| self.values.forget(name));
        self.leave(id, mark);
    }

    /// Sets up the index of a counted loop.
    fn count(&mut self, id: usize, counted: &'a Loop, first: Poly, changed: &BTreeSet<String>) {
        self.write_index(counted);
        let own_bound = bounds(counted).any(|bound| bound.mentions(&counted.index));
        // Fortran and a loop directive both forbid a procedure to change an index that it is passed.
        let mut assigned = false;
        for stmt in &counted.body {
            stmt.walk(&mut |inner| {
                assigned |= match &inner.kind {
                    StmtKind::Assign { target, .. } => target.as_name() == Some(&counted.index),
                    StmtKind::Loop(inner) => inner.index == counted.index,
                    _ => false,
                };
            });
        }
        let directed = self.loops[id].promise == Promise::Independent && !assigned;
        let reassigned = changed.contains(&counted.index) && !self.context.fortran() && !directed;
        if reassigned || own_bound || !self.context.counts_in_integers(counted, directed) {
            return;
        }
        let limit = self.values.of(&counted.limit);
        let facts = &mut self.loops[id];
        let steady = self.values.atoms.mask_of(&limit) & bit(facts.depth) == 0;
        let beyond = i128::from(!counted.inclusive);
        facts.range = match counted.constant_step() {
            Some(1..) => Range { low: Some(first), high: steady.then(|| limit.plus(-beyond)) },
            Some(..=-1) => Range { low: steady.then(|| limit.plus(beyond)), high: Some(first) },
            _ => Range::default(),
        };
        facts.countable = true;
        self.values.scalars.insert(counted.index.clone(), Poly::atom(facts.atom));
    }

    /// Replaces what one iteration defines with what the whole loop does.
    fn leave(&mut self, id: usize, mark: usize) {
        let defined = self.coverage.0.split_off(mark);
        let facts = &self.loops[id];
        let Some(counted) = facts.counted() else { return };
        let position = facts.start;
        self.coverage.define(Definition {
            name: counted.index.clone(),
            block: Some(vec![]),
            position,
        });
        let (Some(low), Some(high)) = (&facts.range.low, &facts.range.high) else { return };
        if facts.skips || !matches!(counted.constant_step(), Some(1 | -1)) {
            return;
        }
        let sweep = Sweep { index: facts.atom, depth: facts.depth, low, high };
        for Definition { name, block, .. } in defined {
            if let Some(block) = block.and_then(|block| sweep.widen(&block, &self.values.atoms)) {
                self.coverage.define(Definition { name, block: Some(block), position });
            }
        }
    }
}
