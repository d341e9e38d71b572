//! Where pointers come to lead.

use acctune_source::host::Home;
use acctune_source::{BinaryOp, Expr, ExprKind, Span, Symbol, TypeClass};

use super::lower::Lowering;
use crate::place::{Place, ProcedureId, VariableId};
use crate::program::Variable;
use crate::section::{Range, Section};
use crate::step::{Action, Reference, Target};
use crate::value::Value;

pub fn without_casts(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Cast { operand, .. } => without_casts(operand),
        _ => expr,
    }
}

/// The variable lacks a subscript here. A vector or a `std::array` is then a value, which is copied.
fn is_address(symbol: &Symbol, expr: &Expr) -> bool {
    !symbol.allocatable && symbol.rank > subscripts(expr) + usize::from(symbol.standard_array)
}

fn subscripts(expr: &Expr) -> usize {
    match &expr.kind {
        ExprKind::Index { base, subscripts: own } => own.len() + subscripts(base),
        ExprKind::Deref(inner) => 1 + subscripts(inner),
        _ => 0,
    }
}

impl Lowering<'_> {
    pub fn symbol_of(&self, expr: &Expr) -> Option<&Symbol> {
        self.program.symbol(&self.place(expr)?)
    }

    /// The value of a C expression is an address. An `auto` variable may hold one.
    pub fn holds_address(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::AddressOf(_) => true,
            ExprKind::Cast { operand, .. } => self.holds_address(operand),
            ExprKind::List(items) => items.iter().any(|item| self.holds_address(item)),
            ExprKind::Conditional { then, otherwise, .. } => {
                self.holds_address(then) || self.holds_address(otherwise)
            }
            ExprKind::Binary { op: BinaryOp::Add, left, right } => {
                self.holds_address(left) || self.holds_address(right)
            }
            ExprKind::Binary { op: BinaryOp::Sub, left, right } => {
                self.holds_address(left) && !self.holds_address(right)
            }
            ExprKind::Call { name, arguments, .. } => match (name.as_str(), &arguments[..]) {
                ("data" | "begin" | "end" | "cbegin" | "cend", [object]) => {
                    self.place(object).is_some()
                }
                _ => matches!(
                    name.as_str(),
                    "new" | "malloc" | "calloc" | "realloc" | "aligned_alloc"
                ),
            },
            _ => self.symbol_of(expr).is_some_and(|it| is_address(it, expr)),
        }
    }

    /// A C assignment sets a pointer.
    pub fn is_pointer(&mut self, target: &Expr, value: &Expr) -> bool {
        let Some(symbol) = self.symbol_of(target) else { return self.holds_address(value) };
        if symbol.rank > 0 {
            return is_address(symbol, target);
        }
        if symbol.class != TypeClass::Unknown || !self.holds_address(value) {
            return false;
        }
        // Its type is `auto`, or out of sight.
        let element = self
            .symbol_of(without_casts(value))
            .or_else(|| self.symbol_of(value.children().first()?));
        let type_spelling = element.map(|it| it.type_spelling.clone()).unwrap_or_default();
        // An iterator, or a class that is out of sight, only acts as a pointer.
        let mut object = symbol.type_spelling != "auto";
        value.walk(&mut |part| {
            object |= match &part.kind {
                ExprKind::Call { name, .. } => self.is_view(part) && name != "data",
                _ => self.symbol_of(part).is_some_and(|it| it.object && !it.allocatable),
            }
        });
        if let Some(place) = self.place(target).filter(|place| place.members.is_none()) {
            let own =
                std::sync::Arc::make_mut(&mut self.program.variables[place.variable.0].symbol);
            *own = Symbol {
                rank: 1,
                pointer: true,
                constant: false,
                type_spelling,
                object,
                ..own.clone()
            };
        }
        true
    }

    /// What a C address leads into. The last range starts at the element that it points at.
    pub fn pointees(&mut self, address: &Expr) -> Vec<Reference> {
        match &address.kind {
            ExprKind::AddressOf(inner) => {
                let Some(mut reference) = self.reference(inner) else {
                    return vec![self.unknown(address)];
                };
                // Through this address, the pointer or the vector could be set unseen.
                if self.is_holder(inner) && !std::mem::take(&mut self.passes_address) {
                    self.lose(reference.place.clone(), address.span);
                }
                reference.section.0.last_mut().into_iter().for_each(|range| range.last = None);
                vec![reference]
            }
            ExprKind::Cast { to, operand } => {
                let mut inner = self.pointees(operand);
                for reference in &mut inner {
                    let symbol = self.program.symbol(&reference.place);
                    let is_alike = |it: &Symbol| {
                        let words =
                            to.split(['*', ' ']).filter(|word| !matches!(*word, "" | "const"));
                        it.rank == 1 && words.eq(it.type_spelling.split(' '))
                            || to.starts_with("void")
                    };
                    if !symbol.is_some_and(is_alike) {
                        (reference.section, reference.exact) = (Section::default(), false);
                    }
                }
                inner
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.compare(condition);
                let arms = self.perhaps(|this| [this.pointees(then), this.pointees(otherwise)]);
                let null = arms.iter().any(Vec::is_empty).then(|| self.nameless(address.span));
                self.actions
                    .extend(null.iter().map(|it| Action::Point(it.place.clone(), Target::Null)));
                arms.into_iter().flatten().chain(null).collect()
            }
            ExprKind::List(items) => {
                let inside = items.iter().flat_map(|item| self.pointees(item));
                inside.map(|it| Reference { exact: false, ..it }).collect()
            }
            ExprKind::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), left, right }
                if self.holds_address(address) =>
            {
                let (pointer, distance) =
                    if self.holds_address(left) { (left, right) } else { (right, left) };
                self.read(distance);
                let sign = Value::from(if *op == BinaryOp::Add { 1 } else { -1 });
                let distance = self.value(distance).and_then(|distance| distance.times(&sign));
                let mut inner = self.pointees(pointer);
                for reference in &mut inner {
                    let start = match &reference.section.0[..] {
                        [] => Some(0.into()),
                        [Range { first, last: None }] => first.clone(),
                        _ => None,
                    };
                    let first = start.zip(distance.as_ref()).and_then(|(start, by)| start.plus(by));
                    let first = first.filter(|_| reference.exact);
                    reference.exact = first.is_some();
                    reference.section = Section(vec![Range { first, last: None }]);
                }
                inner
            }
            ExprKind::Call { name, arguments, .. } if self.is_view(address) => {
                let is_start = !name.ends_with("end") && self.vector(&arguments[0]).is_some();
                let object = self.reference(&arguments[0]);
                vec![object.map_or_else(
                    || self.unknown(address),
                    |it| Reference { exact: is_start, ..it },
                )]
            }
            ExprKind::Name { .. }
            | ExprKind::Member { .. }
            | ExprKind::Index { .. }
            | ExprKind::Deref(_)
                if self.holds_address(address) =>
            {
                let Some(mut reference) = self.reference(address) else {
                    return vec![self.unknown(address)];
                };
                // `*p` of a `double **` stands for the pointer whose address `p` holds.
                if matches!(address.kind, ExprKind::Deref(_)) && self.is_indirect(&reference.place)
                {
                    reference.section = Section::default();
                }
                vec![reference]
            }
            ExprKind::Int(_) | ExprKind::Text => Vec::new(),
            ExprKind::Name { name, .. } if matches!(name.as_str(), "NULL" | "nullptr") => {
                Vec::new()
            }
            ExprKind::Name { name, .. } if self.place(address).is_none() => {
                self.mention(name);
                Vec::new()
            }
            ExprKind::Call { intrinsic: false, .. } => vec![self.result_of(address)],
            _ => vec![self.unknown(address)],
        }
    }

    /// It names a pointer or a vector, and not what that leads to.
    pub fn is_holder(&self, expr: &Expr) -> bool {
        let is_pointer =
            |it: &Symbol| it.extents.get(subscripts(expr)).is_none_or(|it| it.text.is_empty());
        self.vector(expr).is_some()
            || self.holds_address(expr)
                && self
                    .symbol_of(expr)
                    .is_some_and(|it| it.pointer && (is_pointer(it) || subscripts(expr) == 0))
    }

    /// A pointer with no name, for an address that cannot be followed.
    fn unknown(&mut self, address: &Expr) -> Reference {
        self.not_understood(address, false);
        let own = self.nameless(address.span);
        self.actions.push(Action::Point(own.place.clone(), Target::Unknown));
        Reference { exact: false, ..own }
    }

    pub fn is_indirect(&self, place: &Place) -> bool {
        let symbol = self.program.symbol(place);
        symbol.is_some_and(|it| {
            it.rank == 2 && it.extents.iter().all(|extent| extent.text.is_empty())
        })
    }

    pub fn point_within(&mut self, pointer: &Expr, distance: &Expr) {
        self.read(distance);
        match self.reference(pointer) {
            Some(Reference { place, .. }) => {
                self.actions.push(Action::Point(place.clone(), Target::Within(place)))
            }
            None => self.not_followed(pointer),
        }
    }

    pub fn point(&mut self, pointer: &Expr, target: &Expr) {
        match self.reference(pointer) {
            Some(own) => self.point_reference(own, pointer, target),
            None => [pointer, target].into_iter().for_each(|it| self.not_followed(it)),
        }
    }

    /// What a C function returns to a call that it is an argument of, as a pointer with no name.
    pub fn result_of(&mut self, call: &Expr) -> Reference {
        let own = self.nameless(call.span);
        self.point_reference(own.clone(), call, call);
        own
    }

    fn nameless(&mut self, span: Span) -> Reference {
        let variable = VariableId(self.program.variables.len());
        self.program.variables.push(Variable {
            name: String::new(),
            symbol: Symbol { pointer: true, rank: 1, ..Symbol::default() }.into(),
            home: Home::Local { procedure: 0, scope: span.start },
            owner: Some(ProcedureId(self.program.procedures.len())),
            scope: Some(span),
            shape: Section::default(),
        });
        self.whole(variable.into(), span)
    }

    fn point_reference(&mut self, own: Reference, pointer: &Expr, target: &Expr) {
        // One of several pointers is set, or a Fortran pointer gets other bounds.
        let is_part = subscripts(pointer) > usize::from(matches!(pointer.kind, ExprKind::Deref(_)))
            || !own.exact && subscripts(pointer) == 0;
        let bare = without_casts(target);
        let targets = match &bare.kind {
            _ if self.is_temporary(target) => return self.read(target),
            ExprKind::Int(0) => vec![Target::Null],
            ExprKind::Name { name, .. } if matches!(name.as_str(), "NULL" | "nullptr") => {
                vec![Target::Null]
            }
            ExprKind::Call { name, .. } if name == "null" && self.fortran => vec![Target::Null],
            ExprKind::Call { name, arguments, .. } if self.fortran || !self.is_view(bare) => {
                let Some(target) = self.allocation(&own.place, name, arguments, is_part) else {
                    let arguments = arguments.iter().map(|argument| (None, argument)).collect();
                    return self.call(name, arguments, Some(own.place), bare.span);
                };
                vec![target]
            }
            _ => {
                let found: Vec<Reference> = if self.fortran {
                    self.reference(target).into_iter().collect()
                } else {
                    self.pointees(target)
                };
                let is_value = found.is_empty();
                if self.fortran && found.iter().any(|it| self.is_scattered(target, it)) {
                    self.program.doubts.gapped.push(self.here(target.span));
                }
                let is_variable =
                    matches!(target.kind, ExprKind::Index { .. } | ExprKind::Member { .. })
                        || matches!(target.kind, ExprKind::Opaque { .. })
                            && !self.is_constructor(target);
                match is_value && self.fortran {
                    true if is_variable => self.not_followed(target),
                    true => self.read(target),
                    false => {}
                }
                // An address that is stored through one of two such names would be missed by the other.
                let is_second_name = self.is_indirect(&own.place)
                    && subscripts(pointer) == 0
                    && pointer.as_name() != Some("return")
                    || self.program.symbol(&own.place).is_none_or(|it| it.aliased)
                    || self.symbol_of(pointer).is_some_and(|it| {
                        it.class == TypeClass::Derived && it.rank > 0 && !it.pointer
                    });
                for place in found
                    .iter()
                    .map(|it| &it.place)
                    .chain([&own.place])
                    .filter(|_| is_second_name && !self.fortran && !is_value)
                    .cloned()
                    .collect::<Vec<_>>()
                {
                    self.lose(place, target.span);
                }
                let rank = self.rank(&own.place);
                let aim = |it: Reference| {
                    let is_start = match &it.section.0[..] {
                        [Range { first: Some(first), last: None }] if !self.fortran => {
                            first.constant() == Some(0)
                        }
                        ranges => ranges.is_empty(),
                    };
                    let other = self.rank(&it.place);
                    let is_alike = rank == other
                        || rank == 0
                        || self.is_indirect(&own.place)
                        || self.is_indirect(&it.place)
                        || pointer.as_name() == Some("return");
                    if it.exact && is_start && is_alike && !is_part {
                        Target::Same(it.place)
                    } else {
                        Target::Within(it.place)
                    }
                };
                let mut targets: Vec<Target> = found.into_iter().map(aim).collect();
                targets.extend(
                    (is_value && (!self.fortran || is_variable)).then_some(Target::Unknown),
                );
                targets
            }
        };
        self.actions
            .extend(targets.into_iter().map(|target| Action::Point(own.place.clone(), target)));
    }

    /// A Fortran array constructor.
    pub fn is_constructor(&self, expr: &Expr) -> bool {
        matches!(self.source.slice(expr.span), [b'[', ..] | [b'(', b'/', ..])
    }

    /// `v.data()` and the like.
    pub fn is_view(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Call { name, .. } if name == "data" || name.ends_with("begin") || name.ends_with("end"))
            && self.holds_address(expr)
    }
}
