//! What a variable gets from its declaration, and what an object may keep of a value that it is given.

use acctune_source::{Expr, ExprKind, Language, Symbol, TypeClass};

use super::lower::Lowering;
use crate::doubts::is_foreign;
use crate::place::Place;
use crate::step::{Action, Target};

impl Lowering<'_> {
    /// Reads the value of an assignment, and notes where its target may lead afterwards.
    pub fn read_into(&mut self, target: &Expr, value: &Expr) {
        let own = self.place(target).and_then(|it| Some((self.program.symbol(&it)?.clone(), it)));
        let Some((symbol, place)) = own else { return self.read(value) };
        let is_structure = symbol.class == TypeClass::Derived;
        if symbol.reference && target.as_name() == Some("return") {
            return self.return_reference(place, value);
        } else if !is_structure && (self.fortran || !is_foreign(&symbol) || self.in_region) {
            return self.read(value);
        }
        match &value.kind {
            ExprKind::Call { name, arguments, intrinsic: false }
                if !self.in_region
                    && arguments.first().and_then(|it| self.vector(it)).is_none() =>
            {
                let arguments = arguments.iter().map(|argument| (None, argument)).collect();
                self.call(name, arguments, Some(place), value.span);
            }
            _ if self.is_copied(&symbol, value) => {
                self.read(value);
                let mut sources = Vec::new();
                self.objects_in(value, &mut sources);
                sources.retain(|it| !is_structure && *it != place);
                let point = |source| Action::Point(place.clone(), Target::Within(source));
                self.actions.extend(sources.into_iter().map(point));
            }
            _ => {
                if let Some(bound) = self.place(value).filter(|it| self.rank(it) == 0) {
                    self.links.doubted.kept.push(bound);
                }
                self.not_understood(value, true);
                self.actions.push(Action::Point(place, Target::Unknown));
            }
        }
    }

    /// A C or C++ variable comes to life.
    pub fn declare(&mut self, variable: &Expr, values: &[Expr], constructed: bool) {
        let (Some(place), Some(symbol)) = (self.place(variable), self.symbol_of(variable).cloned())
        else {
            return values.iter().for_each(|value| self.not_followed(value));
        };
        match values {
            [] => {}
            // It gets that value only once.
            [value]
                if symbol.saved
                    && symbol.rank == 0
                    && !symbol.constant
                    && !symbol.reference
                    && !constructed
                    && !matches!(symbol.class, TypeClass::Derived | TypeClass::Unknown) =>
            {
                self.read(value)
            }
            [value] if symbol.reference => {
                let Some(target) = self.reference(value) else {
                    self.not_followed(value);
                    return self.actions.push(Action::Point(place, Target::Unknown));
                };
                if self.is_holder(value) && self.vector(value).is_none() {
                    self.lose(target.place.clone(), value.span);
                    self.lose(place.clone(), value.span);
                }
                let is_whole = target.exact && target.section.0.is_empty();
                if let Some(like) = self
                    .program
                    .symbol(&target.place)
                    .filter(|_| is_whole && symbol.type_spelling == "auto")
                {
                    let like = Symbol {
                        reference: true,
                        dummy: false,
                        global: false,
                        saved: false,
                        ..like.clone()
                    };
                    self.program.variables[place.variable.0].symbol = like.into();
                }
                let target = if is_whole {
                    Target::Same(target.place)
                } else {
                    Target::Within(target.place)
                };
                self.actions.push(Action::Point(place, target));
            }
            [first, ..]
                if symbol.allocatable
                    && constructed
                    && self.vector(first).is_none()
                    && !self.holds_address(first) =>
            {
                values.iter().for_each(|value| self.read(value));
                let length = self.value(first);
                let target = self.fresh(length, true);
                self.actions.push(Action::Point(place, target));
            }
            [Expr { kind: ExprKind::List(_), .. }]
                if symbol.rank > 0 && !self.holds_address(&values[0]) && !symbol.allocatable =>
            {
                self.read(&values[0]);
                self.write(variable);
            }
            [value]
                if !constructed
                    || symbol.allocatable
                    || symbol.class != TypeClass::Derived
                        && self.vector(value).is_none()
                        && (!is_foreign(&symbol)
                            || self.in_region
                            || self.holds_address(value)) =>
            {
                self.assign(variable, false, value)
            }
            _ if symbol.class == TypeClass::Unknown && symbol.rank == 0 && !is_foreign(&symbol) => {
                values.iter().for_each(|value| self.read_text(value));
                self.write(variable);
            }
            _ => {
                let arguments = [variable].into_iter().chain(values).map(|it| (None, it)).collect();
                self.call(&symbol.type_spelling, arguments, None, variable.span);
            }
        }
    }

    /// The target only gets the value of this, and no way to reach it.
    fn is_copied(&self, target: &Symbol, value: &Expr) -> bool {
        let is_list = matches!(value.kind, ExprKind::List(_));
        let may_bind = self.source.language == Language::Cpp && !self.in_region;
        let symbol = |expr: &Expr| self.place(expr).and_then(|it| self.program.symbol(&it));
        let is_number = |it: &Symbol| it.rank > 0 && it.class != TypeClass::Derived;
        match &value.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Bool(_) | ExprKind::Text => true,
            ExprKind::Opaque { .. } => false,
            _ if self.fortran => true,
            _ if self.holds_address(value) => false,
            _ if self.vector(value).is_some() => target.type_spelling == "auto",
            // A member may be a reference, which binds to what stands in braces.
            _ if may_bind
                && target.class == TypeClass::Derived
                && symbol(value).is_some_and(is_number) =>
            {
                false
            }
            _ if may_bind && target.type_spelling.contains("reference_wrapper") => false,
            _ if may_bind && is_list => value
                .children()
                .into_iter()
                .all(|it| !symbol(it).is_some_and(is_number) && self.is_copied(target, it)),
            ExprKind::Name { .. }
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Deref(_)
            | ExprKind::Call { .. } => true,
            _ => value.children().into_iter().all(|it| self.is_copied(target, it)),
        }
    }

    /// The objects whose values go into this one.
    fn objects_in(&self, value: &Expr, found: &mut Vec<Place>) {
        let Some(place) = self.place(value) else {
            return value.children().into_iter().for_each(|it| self.objects_in(it, found));
        };
        let is_object = |it: &Symbol| {
            it.declared && (is_foreign(it) || it.class == TypeClass::Derived && it.rank == 0)
        };
        found.extend(self.program.symbol(&place).is_some_and(is_object).then_some(place));
    }

    /// The caller may read what a C++ function returns a reference to, or go on to write it.
    fn return_reference(&mut self, result: Place, value: &Expr) {
        let Some(reference) = self.reference(value) else {
            self.not_followed(value);
            return self.actions.push(Action::Point(result, Target::Unknown));
        };
        if self.holds_address(value) || self.vector(value).is_some() {
            self.keep(reference.place.clone(), value.span);
        }
        self.actions.push(Action::Point(result, Target::Within(reference.place.clone())));
        self.emit(Action::Read(reference));
    }
}
