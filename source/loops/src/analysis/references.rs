//! Turns the references in an expression into accesses.

use acctune_source::{
    BinaryOp, Declarator, Expr, ExprKind, Loop, MemberAccess, RoutineLevel, Span, Symbol, TypeClass,
};

use super::access::{Access, Call, Effect, Reach, Storage};
use super::collector::Collector;
use super::coverage::{Block, Definition};
use super::poly::Poly;
use super::syntax::{inner_subscripts, is_inquiry, root_of, words};
use super::values::Mask;

/// The elements that a reference names.
#[derive(Clone, Default)]
struct Place {
    path: String,
    bare: bool,
    subscripts: Vec<Poly>,
    block: Block,
    /// `block` holds elements that the reference leaves out.
    sparse: bool,
    lead: usize,
    fastest: Option<usize>,
}

impl<'a> Collector<'a, '_> {
    pub fn read(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Name { value: Some(_), .. } => {}
            ExprKind::Call { name, arguments, intrinsic: false } => {
                self.call(name, arguments, expr.span);
            }
            ExprKind::Call { name, arguments, .. } if self.values.hides_intrinsic(name) => {
                arguments.iter().for_each(|argument| self.read(argument));
                self.opaque(std::slice::from_ref(name), false, expr.span);
            }
            ExprKind::Call { name, arguments, .. } if is_inquiry(name, arguments) => {
                let shapes = arguments.iter().take(1).flat_map(inner_subscripts);
                shapes.chain(arguments.iter().skip(1)).for_each(|inner| self.read(inner));
            }
            ExprKind::AddressOf(operand) => self.pass(operand),
            ExprKind::Opaque { names, writes } => match self.context.stepped(expr.span) {
                Some(name) => {
                    let place = self.whole(name);
                    self.record(place.clone(), Effect::Read, expr.span);
                    self.record(place, Effect::Write, expr.span);
                    self.values.forget(name);
                }
                None => self.opaque(names, *writes, expr.span),
            },
            ExprKind::Conditional { condition: first, .. }
            | ExprKind::Binary { op: BinaryOp::And | BinaryOp::Or, left: first, .. } => {
                self.read(first);
                let guard = std::mem::replace(&mut self.guard, self.stack.len() + 1);
                expr.children().into_iter().skip(1).for_each(|inner| self.read(inner));
                self.guard = guard;
            }
            _ if expr.path().is_some() => {
                let place = self.place(expr);
                let symbol = self.context.symbol(&place.path);
                let undeclared = symbol.is_none_or(|symbol| !symbol.declared);
                if let ExprKind::Index { base, subscripts } = &expr.kind
                    && self.context.fortran()
                    && base.as_name().is_some()
                    && undeclared
                    && !self.context.is_array(&place.path, &self.arrays)
                {
                    // What cannot be a subscript is an argument.
                    let passed = |argument: &&Expr| {
                        let symbol = argument.path().and_then(|path| self.context.symbol(&path));
                        symbol.is_some_and(|s| s.declared && s.class != TypeClass::Integer)
                            && self.context.may_be_changed_by(&place.path, argument)
                    };
                    for argument in subscripts.iter().filter(passed).collect::<Vec<_>>() {
                        self.pass(argument);
                    }
                    self.note_call(&place.path, Some(RoutineLevel::Seq), expr.span);
                }
                // In C an array's bare name is its address, through which it may be written.
                let decays = !self.context.fortran()
                    && self.context.storage(&place.path, false) == Storage::Private
                    && symbol.is_some_and(|symbol| symbol.rank > inner_subscripts(expr).len());
                self.record(place.clone(), Effect::Read, expr.span);
                if decays {
                    self.record(place, Effect::MayWrite, expr.span);
                }
            }
            ExprKind::Deref(_) | ExprKind::Index { .. } | ExprKind::Member { .. } => {
                expr.children().into_iter().for_each(|inner| self.read(inner));
                self.record(Place::anywhere(), Effect::Read, expr.span);
            }
            ExprKind::Unary { .. } | ExprKind::Binary { .. }
                if expr.children().into_iter().any(|part| self.context.is_overloaded(part)) =>
            {
                expr.children().into_iter().for_each(|inner| self.read(inner));
                self.note_call("operator", Some(RoutineLevel::Seq), expr.span);
            }
            _ => expr.children().into_iter().for_each(|inner| self.read(inner)),
        }
    }

    pub fn assign(&mut self, target: &'a Expr, op: Option<BinaryOp>, value: &'a Expr) {
        self.read(value);
        let place = if target.path().is_some() {
            self.place(target)
        } else if let ExprKind::Conditional { condition, then, otherwise } = &target.kind {
            self.read(condition);
            self.pass(then);
            return self.pass(otherwise);
        } else {
            target.children().into_iter().for_each(|inner| self.read(inner));
            Place::anywhere()
        };
        if op.is_some() {
            self.record(place.clone(), Effect::Read, target.span);
            if self.context.is_overloaded(target) {
                self.note_call("operator", Some(RoutineLevel::Seq), self.statement);
            }
        }
        let stored = self.values.of(value);
        let varies = if op.is_some() { Mask::MAX } else { self.values.atoms.mask_of(&stored) };
        let scalar = self.context.storage(&place.path, place.bare) == Storage::Scalar;
        if let Some(access) = self.record(place, Effect::Write, target.span) {
            access.value_varies = varies;
            access.literal = match value.kind {
                ExprKind::Bool(truth) if op.is_none() => Some(truth.into()),
                _ => value.constant().filter(|_| op.is_none()),
            };
        }
        if let Some(name) = target.as_name().filter(|_| scalar) {
            self.values.assign(name, op, value);
        }
    }

    pub fn declare(&mut self, declarator: &'a Declarator) {
        let (name, span) = (&declarator.name, declarator.span);
        let symbol = self.context.symbol(name);
        let aim = self.aim_of(declarator);
        match &declarator.value {
            Some(value) if symbol.is_some_and(|symbol| symbol.reference) => self.pass(value),
            Some(Expr { kind: ExprKind::AddressOf(element), .. }) if aim.is_some() => {
                self.read(element)
            }
            Some(value) => self.read(value),
            None => {}
        }
        self.aims.remove(name);
        self.aims.extend(aim.map(|aim| (name.clone(), aim)));
        let extents = symbol.iter().flat_map(|symbol| &symbol.extents);
        for extent in extents.filter(|extent| extent.size.is_none()) {
            let sizes = words(&extent.text).filter(|word| self.context.symbol(word).is_some());
            for size in sizes.collect::<Vec<_>>() {
                let place = self.whole(size);
                self.record(place, Effect::Read, span);
            }
        }
        if symbol.is_some_and(|symbol| symbol.saved || symbol.reference) {
            return;
        }
        self.renew(name);
        let place = self.whole(name);
        self.record(place, Effect::Declare, span);
        match &declarator.value {
            Some(value) if self.context.storage(name, true) == Storage::Scalar => {
                self.values.assign(name, None, value);
            }
            _ => self.values.forget(name),
        }
    }

    pub fn write_index(&mut self, counted: &Loop) {
        let place = Place { path: counted.index.clone(), bare: true, ..Place::default() };
        if let Some(access) = self.record(place, Effect::Write, counted.header) {
            access.is_index = true;
        }
    }

    pub fn call(&mut self, name: &str, arguments: &'a [Expr], span: Span) {
        let in_order = !self.context.file.slice(span).contains(&b'=');
        for (place, argument) in arguments.iter().enumerate() {
            let is_index =
                self.stack.iter().any(|&id| self.loops[id].index() == argument.as_name());
            let goes_on = self.context.fortran()
                && !inner_subscripts(argument).is_empty()
                && !self.context.takes_one_element(name, in_order.then_some(place));
            if self.context.may_be_changed_by(name, argument) && !is_index {
                self.pass(argument);
            } else if goes_on {
                self.hand_on(argument, Effect::Read);
            } else {
                self.read(argument);
            }
        }
        self.note_call(name, None, span);
    }

    /// Records a call, and all that it may read and write without being handed it.
    fn note_call(&mut self, name: &str, presumed: Option<RoutineLevel>, span: Span) {
        let context = self.context;
        let level = context.file.routine(name).map(|routine| routine.level).or(presumed);
        let (reach, loops) = (context.reach(name), self.stack.clone());
        self.calls.push(Call { name: name.to_owned(), level, reach, span, loops });
        let first = self.accesses.len();
        for (path, symbol) in context.region.symbols.iter().filter(|(path, _)| *path != name) {
            let bare = symbol.rank == 0;
            let effect = match context.storage(path, bare) {
                Storage::Shared if self.is_in_use(path) => context.unseen_effect(reach, path),
                Storage::Shared => None,
                Storage::Scalar | Storage::Private => {
                    // Reading one that is never set orders nothing.
                    let is_set = self.assigned.contains(path) && reach != Reach::Nothing;
                    let seen = is_set && context.shares_with_calls(symbol);
                    context.effect_on_scalar(name, symbol).or(seen.then_some(Effect::Read))
                }
            };
            let index = self.stack.iter().any(|&id| self.loops[id].index() == Some(path));
            if let Some(effect) = effect {
                let place = Place { bare, ..self.whole(path) };
                self.touch(place, if index { Effect::Read } else { effect }, span);
            }
        }
        self.accesses[first..].iter_mut().for_each(|access| access.hidden = true);
    }

    /// It is a variable from outside the region, and not a function or a view that the region makes.
    fn is_in_use(&self, path: &str) -> bool {
        let (context, root) = (self.context, root_of(path));
        let is_variable = |symbol: &Symbol| {
            symbol.declared || !context.fortran() || context.is_array(root, &self.arrays)
        };
        !context.is_own(root) && context.symbol(root).is_some_and(is_variable)
    }

    /// A reference whose address is handed on, to be read and perhaps written from there onwards.
    fn pass(&mut self, expr: &'a Expr) {
        self.hand_on(expr, Effect::MayWrite);
    }

    fn hand_on(&mut self, expr: &'a Expr, effect: Effect) {
        if expr.path().is_none() {
            return self.read(expr);
        }
        let mut place = self.place(expr);
        let pointer = self.context.symbol(&place.path).is_some_and(|symbol| symbol.rank > 0);
        if place.bare && pointer && !self.context.fortran() {
            self.read_pointer(&place.path, expr.span);
            place.bare = false;
        }
        self.touch(place, effect, expr.span);
    }

    /// Code that cannot be seen may read any element of the place, and have `effect` on it.
    fn touch(&mut self, mut place: Place, effect: Effect, span: Span) {
        for (subscript, side) in place.subscripts.iter_mut().zip(&mut place.block) {
            *subscript = self.values.wild();
            *side = (subscript.clone(), subscript.clone());
        }
        // The callee need not read it, so this is no proof of a race.
        let guard = std::mem::replace(&mut self.guard, self.stack.len() + 1);
        self.record(place.clone(), Effect::Read, span);
        if effect != Effect::Read {
            self.record(place, effect, span);
        }
        self.guard = guard;
    }

    pub fn opaque(&mut self, names: &[String], writes: bool, span: Span) {
        for name in names {
            let array = self.context.symbol(name).is_some_and(|symbol| symbol.rank > 0);
            let place = Place { bare: !array, ..self.whole(name) };
            self.read_pointer(name, span);
            self.record(place.clone(), Effect::Read, span);
            if writes {
                self.record(place, Effect::MayWrite, span);
            }
        }
        self.note_call("", Some(RoutineLevel::Seq), span);
    }

    fn read_pointer(&mut self, root: &str, span: Span) {
        if self.assigned.contains(root) {
            let pointer = Place { path: root.to_owned(), bare: true, ..Place::default() };
            self.record(pointer, Effect::Read, span);
        }
    }

    /// The declared bounds of an array's dimensions.
    fn extents(&mut self, path: &str) -> Block {
        let Some(symbol) = self.context.symbol(path) else { return Vec::new() };
        let side = |d: usize| {
            let extent = symbol.extents.get(d);
            let low = extent.and_then(|extent| extent.lower).map(i128::from);
            let high = low.zip(extent.and_then(|e| e.size)).map(|(low, n)| low + i128::from(n) - 1);
            let mut end = |value: Option<i128>, name| {
                value.map_or_else(
                    || self.values.atoms.named(format!("{name} {path} {d}"), 0),
                    Poly::constant,
                )
            };
            (end(low, "first"), end(high, "last"))
        };
        (0..symbol.rank).map(side).collect()
    }

    fn whole(&mut self, path: &str) -> Place {
        let mut place = Place { path: path.to_owned(), bare: true, ..Place::default() };
        if self.context.storage(path, true) != Storage::Scalar {
            self.fill(&mut place, 0);
        }
        place
    }

    /// Spans the dimensions that have no subscript, `given` being those that do.
    fn fill(&mut self, place: &mut Place, given: usize) {
        for side in self.extents(&place.path).into_iter().skip(given) {
            place.subscripts.push(self.values.wild());
            place.block.push(side);
        }
    }

    /// Resolves a reference, and reads its subscripts.
    fn place(&mut self, expr: &'a Expr) -> Place {
        if let Some(name) = expr.as_name() {
            return self.whole(name);
        }
        let (mut place, given) = self.descend(expr);
        if self.context.storage(&place.path, false) == Storage::Shared {
            self.read_pointer(root_of(&place.path), expr.span);
        }
        let declared = self.context.symbol(&place.path).filter(|symbol| symbol.declared);
        if declared.is_some_and(|symbol| symbol.rank < given) {
            // A substring, or a class's own subscript operator.
            place.lead = place.subscripts.len();
            place.sparse = true;
        } else if self.context.fortran() || given > 0 {
            self.fill(&mut place, given);
        }
        place
    }

    /// The place, and how many subscripts its last component has.
    fn descend(&mut self, expr: &'a Expr) -> (Place, usize) {
        match &expr.kind {
            ExprKind::Index { base, subscripts } => {
                let (mut place, given) = self.descend(base);
                for (d, subscript) in subscripts.iter().enumerate() {
                    self.subscript(&mut place, given + d, Some(subscript));
                }
                (place, given + subscripts.len())
            }
            ExprKind::Deref(base) => {
                let (mut place, given) = self.descend(base);
                self.subscript(&mut place, given, None);
                (place, given + 1)
            }
            ExprKind::Member { base, access, .. } => {
                let (mut place, given) = self.descend(base);
                if *access == MemberAccess::Arrow {
                    self.subscript(&mut place, given, None);
                } else if self.context.fortran() {
                    self.fill(&mut place, given);
                }
                place.path = expr.path().unwrap_or_default();
                if self.context.fortran()
                    && self.context.symbol(&place.path).is_some_and(|s| s.pointer)
                {
                    place.lead = place.subscripts.len();
                }
                place.fastest = None;
                (place, 0)
            }
            _ => (Place { path: expr.path().unwrap_or_default(), ..Place::default() }, 0),
        }
    }

    /// Adds the subscript of dimension `d`; `None` is C's `*p`.
    fn subscript(&mut self, place: &mut Place, d: usize, subscript: Option<&'a Expr>) {
        let fortran = self.context.fortran();
        let symbol = self.context.symbol(&place.path).filter(|symbol| symbol.declared);
        let through_pointer = match symbol {
            Some(symbol) if d == 0 => symbol.pointer,
            Some(symbol) => !fortran && symbol.extents.get(d).is_none_or(|e| e.text.is_empty()),
            None => d == 0 || !fortran,
        };
        if through_pointer {
            place.lead = place.subscripts.len();
        }
        if d == 0 || !fortran {
            place.fastest = Some(place.subscripts.len());
        }
        subscript.into_iter().for_each(|subscript| self.read(subscript));
        let value = match subscript {
            // A class's own operator may send two subscripts to one element.
            _ if symbol.is_some_and(|s| s.object && !is_container(s)) => self.values.unknown(),
            Some(subscript) => self.values.of(subscript),
            None => Poly::default(),
        };
        let side = match subscript.map(|subscript| &subscript.kind) {
            Some(ExprKind::Section { lower, upper, stride: None }) => {
                let all = self.extents(&place.path).into_iter().nth(d);
                let (first, last) = all.unwrap_or_else(|| (value.clone(), value.clone()));
                let mut end =
                    |end: &Option<Box<Expr>>, all| end.as_ref().map_or(all, |e| self.values.of(e));
                (end(lower, first), end(upper, last))
            }
            _ => (value.clone(), value.clone()),
        };
        place.subscripts.push(value);
        place.block.push(side);
    }

    fn record(&mut self, place: Place, effect: Effect, span: Span) -> Option<&mut Access> {
        let Place { path, subscripts, block, .. } = place;
        if self.context.symbol(&path).is_some_and(|symbol| symbol.value.is_some())
            && effect != Effect::Declare
            && !self.assigned.contains(&path)
        {
            return None;
        }
        let storage = self.context.storage(&path, place.bare);
        let root = root_of(&path).to_owned();
        let position = self.tick();
        // A pointer and what it points to share a name, but are defined apart.
        let pointee = storage == Storage::Shared;
        let name = if pointee { format!("*{path}") } else { path.clone() };
        let rebased =
            pointee && (path.is_empty() || self.context.is_rebased(&path, &self.assigned));
        let mut covered_from = None;
        if effect == Effect::Read && !rebased {
            let (whole, bounds) = (self.extents(&path), self.bounds());
            let whole = if whole.len() == block.len() { whole } else { Vec::new() };
            let names = (name.as_str(), if pointee { &name } else { root.as_str() });
            covered_from = self.coverage.find(names, &block, &whole, &bounds);
        } else if effect == Effect::Write && !place.sparse && !rebased {
            self.coverage.define(Definition { name, block: Some(block), position });
        } else if effect == Effect::MayWrite && storage == Storage::Scalar {
            self.values.forget(&path);
        }
        let reduction = self.reduction.filter(|(name, _)| *name == path).map(|(_, op)| op);
        self.accesses.push(Access {
            aim: self.aims.get(&path).filter(|_| pointee).cloned(),
            atomic_update: None,
            path,
            root,
            storage,
            effect,
            span,
            statement: self.statement,
            loops: self.stack.clone(),
            reduction,
            atomic: self.atomic,
            subscripts,
            lead: place.lead,
            fastest: place.fastest,
            rebased,
            guard: self.guard,
            position,
            covered_from: covered_from.unwrap_or(0),
            value_varies: Mask::MAX,
            literal: None,
            is_index: false,
            hidden: false,
        });
        self.accesses.last_mut()
    }
}

/// A container of the C++ library that keeps an element of its own for each subscript.
fn is_container(symbol: &Symbol) -> bool {
    let mut words = words(&symbol.type_spelling).filter(|word| *word != "std");
    let known = ["vector", "array", "span", "valarray", "unique_ptr"];
    words.next().is_some_and(|name| known.contains(&name)) && words.all(|word| word != "bool")
}

impl Place {
    /// What a computed address refers to.
    fn anywhere() -> Self {
        Self::default()
    }
}
