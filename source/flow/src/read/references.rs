//! The storage that an expression names, reads and writes.

use std::sync::Arc;

use acctune_source::{BinaryOp, Expr, ExprKind, Language, Span, TypeClass, UnaryOp};

use super::lower::Lowering;
use crate::doubts::is_foreign;
use crate::place::Place;
use crate::section::{Range, Section};
use crate::step::{Action, Reference};

/// They ask about an array's shape or state, and read none of it.
const INQUIRIES: &[&str] = &[
    "allocated",
    "associated",
    "bit_size",
    "digits",
    "epsilon",
    "huge",
    "kind",
    "lbound",
    "len",
    "precision",
    "present",
    "shape",
    "size",
    "sizeof",
    "storage_size",
    "tiny",
    "ubound",
];

impl Lowering<'_> {
    /// The place of a reference, without a look at its subscripts.
    pub fn place(&self, expr: &Expr) -> Option<Place> {
        if let Some(name) = expr.as_name().filter(|name| !name.contains(['%', '.'])) {
            return Some((*self.ids.get(name)?).into());
        }
        let path = expr.path()?.replace('%', ".");
        let (root, members) = path.split_once('.').map_or((&*path, None), |(a, b)| (a, Some(b)));
        Some(Place { variable: *self.ids.get(root)?, members: members.map(Into::into) })
    }

    pub fn whole(&self, place: Place, span: Span) -> Reference {
        Reference { place, section: Section::default(), exact: true, sure: self.sure, span }
    }

    /// Reads the subscripts. An element's own member, as in `p[i].x`, counts as part of that element.
    pub fn reference(&mut self, expr: &Expr) -> Option<Reference> {
        let inner = match &expr.kind {
            ExprKind::Name { .. } => self.whole(self.place(expr)?, expr.span),
            ExprKind::Index { base, subscripts } => {
                let mut reference = self.reference(base)?;
                // A C member whose type is out of sight may lead anywhere.
                (self.fortran || self.program.symbol(&self.place(base)?).is_some()).then_some(())?;
                let is_fresh =
                    reference.section.0.is_empty() && self.place(base)? == reference.place;
                for subscript in subscripts {
                    let (range, exact) = self.range(subscript);
                    reference.section.0.extend(is_fresh.then_some(range));
                    reference.exact &= exact && is_fresh;
                }
                // What is subscripted with no declaration in sight may be a class that holds an array.
                let root = &mut self.program.variables[reference.place.variable.0].symbol;
                let is_unknown =
                    !root.declared || is_foreign(root) && reference.place.members.is_none();
                if !self.fortran && is_unknown && !root.object && root.rank == 0 {
                    Arc::make_mut(root).object = true;
                }
                // `(*p)[i]`, whose first subscript may lead to another pointer.
                if matches!(base.kind, ExprKind::Deref(_)) {
                    reference.section =
                        Section(vec![Range::default(); self.rank(&reference.place)]);
                    reference.exact = false;
                }
                // A substring, or the subscripts of an object.
                if self
                    .program
                    .symbol(&reference.place)
                    .is_some_and(|it| it.declared && it.rank == 0)
                {
                    (reference.section, reference.exact) = (Section::default(), false);
                }
                reference
            }
            ExprKind::Deref(pointer) => {
                let [mut reference] = self.pointees(pointer).try_into().ok()?;
                match reference.section.0.last_mut() {
                    Some(range) if range.last.is_none() => range.last.clone_from(&range.first),
                    _ => reference.section.0.push(Range::point(Some(0.into()))),
                }
                reference.exact &= reference.section.0.iter().all(Range::is_point);
                reference
            }
            ExprKind::Member { base, .. } => {
                let owner = self.reference(base)?;
                let place = self.place(expr)?;
                // Fortran's `p%x` is that member of every element.
                let is_element = !owner.section.0.is_empty()
                    && !matches!(base.kind, ExprKind::Deref(_))
                    || self.fortran && self.rank(&owner.place) > 0;
                let is_complex = self.fortran
                    && self.symbol_of(base).is_some_and(|it| it.class == TypeClass::Complex);
                let is_apart = !is_complex
                    && self.program.symbol(&place).is_none_or(|it| it.pointer || it.allocatable);
                if !is_element {
                    self.whole(place, expr.span)
                } else if is_apart {
                    self.emit(Action::Read(Reference { exact: false, ..owner }));
                    Reference { exact: false, ..self.whole(place, expr.span) }
                } else {
                    Reference { exact: false, ..owner }
                }
            }
            ExprKind::Call { name, arguments, .. } if !self.fortran => {
                let vector = self.vector(arguments.first()?)?;
                let (range, exact) = match (name.as_str(), &arguments[1..]) {
                    ("at", [subscript]) => self.range(subscript),
                    ("front", []) => (Range::point(Some(0.into())), true),
                    ("back", []) => (Range::default(), false),
                    _ => return None,
                };
                Reference { section: Section(vec![range]), exact, ..self.whole(vector, expr.span) }
            }
            _ => return None,
        };
        Some(Reference { span: expr.span, ..inner })
    }

    /// The expression names a `std::vector`.
    pub fn vector(&self, expr: &Expr) -> Option<Place> {
        let is_named = matches!(expr.kind, ExprKind::Name { .. } | ExprKind::Member { .. });
        let place = self.place(expr).filter(|_| is_named && !self.fortran)?;
        self.program.symbol(&place)?.allocatable.then_some(place)
    }

    pub fn write(&mut self, target: &Expr) {
        match self.reference(target) {
            Some(reference) => self.emit(Action::Write(reference)),
            None => self.not_understood(target, true),
        }
    }

    /// Reads an operand that is only tested or compared, so that an address in it goes nowhere.
    pub fn compare(&mut self, operand: &Expr) {
        match !self.fortran && self.holds_address(operand) {
            true => _ = self.pointees(operand),
            false => self.read(operand),
        }
    }

    /// Reads what a stream or a string is given, which of a `char *` is the characters.
    pub fn read_text(&mut self, value: &Expr) {
        let symbol = self.place(value).and_then(|it| self.program.symbol(&it));
        let is_text =
            symbol.is_some_and(|it| it.type_spelling == "char") && self.holds_address(value);
        match is_text.then(|| self.reference(value)).flatten() {
            Some(own) => self.emit(Action::Read(Reference {
                section: Section::default(),
                exact: false,
                ..own
            })),
            None => self.read(value),
        }
    }

    /// An expression that stands as a statement. `in >> a >> b` writes its operands.
    pub fn evaluate(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Binary { op: BinaryOp::Shr, left, right } => {
                self.evaluate(left);
                match self.place(right).is_some() || matches!(right.kind, ExprKind::Call { .. }) {
                    true => self.perhaps(|this| this.write(right)),
                    false => self.read(right),
                }
            }
            _ => self.compare(expr),
        }
    }

    /// The left operand of `>>` may be a C++ stream.
    fn is_stream(&self, left: &Expr) -> bool {
        match &left.kind {
            _ if self.source.language != Language::Cpp || self.in_region => false,
            ExprKind::Binary { op: BinaryOp::Shr, left, .. } => self.is_stream(left),
            ExprKind::Call { intrinsic, .. } => !intrinsic,
            _ => self.place(left).is_some_and(|it| {
                self.program.symbol(&it).is_none_or(|it| it.class != TypeClass::Integer)
            }),
        }
    }

    pub fn perhaps<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let sure = std::mem::replace(&mut self.sure, false);
        let lowered = lower(self);
        self.sure = sure;
        lowered
    }

    pub fn read(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Name { name, .. } if self.place(expr).is_none() => self.mention(name),
            ExprKind::Index { base, subscripts } if self.may_be_function(base) => {
                let whole = self.reference(base).map(|it| Reference { exact: false, ..it });
                self.actions.extend(whole.map(Action::Read));
                let name = self.function_name(base);
                let object = match &base.kind {
                    ExprKind::Member { base, .. } => Some(&**base),
                    _ => None,
                };
                self.call(
                    &name,
                    object.into_iter().chain(subscripts).map(|it| (None, it)).collect(),
                    None,
                    expr.span,
                );
            }
            ExprKind::Name { .. }
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Deref(_) => match self.reference(expr) {
                Some(reference) if self.is_address(&reference) => self.not_understood(expr, false),
                Some(reference) => self.emit(Action::Read(reference)),
                None => self.not_understood(expr, false),
            },
            ExprKind::Call { name, .. } if name == "loc" && self.fortran => self.not_followed(expr),
            ExprKind::Call { name, arguments, intrinsic: true } => {
                let is_inquiry = self.fortran && INQUIRIES.contains(&name.as_str());
                for (at, argument) in arguments.iter().enumerate() {
                    if is_inquiry
                        && (at == 0 || name == "associated")
                        && self.reference(argument).is_some()
                    {
                        continue;
                    }
                    match name == "merge" {
                        true => self.perhaps(|this| this.read(argument)),
                        false => self.read(argument),
                    }
                }
            }
            ExprKind::Call { .. } if !self.fortran && self.is_view(expr) => {
                self.not_understood(expr, false)
            }
            ExprKind::Call { name, arguments, .. } => match self.reference(expr) {
                Some(element) => self.emit(Action::Read(element)),
                None => self.call(
                    name,
                    arguments.iter().map(|it| (None, it)).collect(),
                    None,
                    expr.span,
                ),
            },
            ExprKind::Binary { op: BinaryOp::Shr, left, .. } if self.is_stream(left) => {
                self.evaluate(expr)
            }
            ExprKind::Binary { op: BinaryOp::And | BinaryOp::Or, left, right } => {
                self.compare(left);
                self.perhaps(|this| this.compare(right));
            }
            ExprKind::Binary { op: BinaryOp::Shl, left, right } => {
                self.read(left);
                self.read_text(right);
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.compare(condition);
                self.perhaps(|this| [then, otherwise].map(|arm| this.read(arm)));
            }
            ExprKind::Unary { op: UnaryOp::Not, operand } => self.compare(operand),
            ExprKind::Cast { to, operand } if to == "void" => self.compare(operand),
            // An address goes where it is not followed, or a class may keep what it is made from.
            _ if !self.fortran && self.holds_address(expr) => self.not_understood(expr, false),
            ExprKind::Cast { operand, .. } if self.vector(operand).is_some() => {
                self.not_followed(expr)
            }
            ExprKind::Binary { op, left, right } => {
                use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne, Sub};
                let lower = if matches!(op, Eq | Ne | Lt | Le | Gt | Ge | Sub) {
                    Self::compare
                } else {
                    Self::read
                };
                [left, right].into_iter().for_each(|operand| lower(self, operand));
            }
            ExprKind::Opaque { names, writes } => self.opaque(names, *writes, expr.span),
            ExprKind::AddressOf(_) => self.not_understood(expr, true),
            ExprKind::Unary { .. }
            | ExprKind::Cast { .. }
            | ExprKind::Section { .. }
            | ExprKind::List(_) => expr.children().into_iter().for_each(|child| self.read(child)),
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Bool(_) | ExprKind::Text => {}
        }
    }

    /// It has fewer subscripts than its C array or pointer has dimensions.
    pub fn is_address(&self, reference: &Reference) -> bool {
        let symbol = self.program.symbol(&reference.place);
        !self.fortran
            && symbol.is_some_and(|it| !it.allocatable && it.rank > reference.section.0.len())
    }

    /// Fortran's `f(x)`, where `f` is not known to be an array.
    pub fn may_be_function(&self, base: &Expr) -> bool {
        let is_declared =
            |place: Place| self.program.symbol(&place).is_some_and(|it| it.declared || it.aliased);
        self.fortran
            && !self.in_region
            && !matches!(base.kind, ExprKind::Index { .. })
            && !self.place(base).is_some_and(is_declared)
    }

    fn function_name(&self, base: &Expr) -> String {
        match &base.kind {
            ExprKind::Member { name, .. } => format!("%{name}"),
            _ => base.as_name().unwrap_or_default().into(),
        }
    }
}
