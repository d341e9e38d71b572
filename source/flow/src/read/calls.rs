//! Calls, before it is known what they lead to.

use acctune_source::{Expr, ExprKind, Language, Span};

use super::lower::Lowering;
use super::pointers::without_casts;
use super::unlinked::{Given, Style, Unlinked};
use crate::place::{Place, ProcedureId};
use crate::step::{Action, Argument, Call, Callee, Reference, Target};

/// A vector's methods that only ask about it.
pub const QUESTIONS: &[&str] =
    &["size", "empty", "capacity", "data", "begin", "end", "cbegin", "cend"];

impl Lowering<'_> {
    pub fn call(
        &mut self,
        name: &str,
        arguments: Vec<(Option<&str>, &Expr)>,
        result: Option<Place>,
        span: Span,
    ) {
        let values: Vec<&Expr> = arguments.iter().map(|&(_, value)| value).collect();
        let style = self.style(name, values.first().copied(), span);
        let is_programs_own = style == Style::Variable
            || style == Style::Plain && name != "free" && self.body.procedures.contains_key(name);
        if self.runtime_call(name, &values, span) {
            let is_pointer = |it: &Place| self.rank(it) > 0;
            let result = result.filter(is_pointer);
            return self.actions.extend(result.map(|it| Action::Point(it, Target::Device)));
        } else if !is_programs_own && self.moves_storage(name, &values) {
            return;
        }
        // Fortran's `x%f(y)` comes with the path as its name.
        let name =
            name.rsplit_once('%').map_or(name.to_owned(), |(_, binding)| format!("%{binding}"));
        let (mut given, mut lowered) = (Vec::new(), Vec::new());
        for (keyword, value) in arguments {
            let (mut argument, is_value) = self.argument(value);
            argument
                .references
                .retain(|it| !self.private.iter().any(|own| own.contains(&it.place)));
            given.push(Given {
                keyword: keyword.map(Into::into),
                is_value,
                is_holder: if self.fortran {
                    self.is_fortran_pointer(value)
                } else {
                    self.is_holder(value)
                },
                is_plain: match &without_casts(value).kind {
                    ExprKind::Int(_) | ExprKind::Text => true,
                    ExprKind::Name { name, .. } => {
                        matches!(name.as_str(), "NULL" | "nullptr")
                            || self.place(value).is_none() && name != "this"
                    }
                    _ => false,
                },
                name: value.as_name().map(|key| self.spelling(key)),
            });
            lowered.push(Argument { written: true, ..argument });
        }
        let variable = |key: &str| self.ids.get(key).map(|&id| Place::from(id));
        let qualifier = self.qualifier(span).filter(|_| style != Style::Method);
        let unlinked = Unlinked {
            given,
            style,
            is_opaque: false,
            declared: self.body.procedures.get(&name).cloned(),
            sees_library: self.links.opens_library && style == Style::Plain && qualifier.is_none(),
            qualifier,
            this: variable("this"),
            captured: self.body.captured.iter().filter_map(|key| variable(key)).collect(),
        };
        self.add_call(name, lowered, result, span, unlinked);
    }

    fn qualifier(&self, call: Span) -> Option<String> {
        let text = Some(self.source.text(call)).filter(|_| !self.fortran)?;
        let (before, _) = text.split(['(', '<']).next()?.rsplit_once("::")?;
        Some(before.rsplit("::").next()?.trim().into())
    }

    fn style(&self, name: &str, first: Option<&Expr>, span: Span) -> Style {
        if self.fortran {
            let symbol = self.body.variables.get(name).map(|it| &it.symbol);
            let is_variable = symbol.is_some_and(|it| it.dummy || it.pointer);
            return if is_variable { Style::Variable } else { Style::Plain };
        }
        let first = first.filter(|it| it.span.start == span.start);
        let called = first.and_then(Expr::as_name).and_then(|key| self.body.variables.get(key));
        match first {
            _ if called.is_some_and(|it| it.name == name) => Style::Variable,
            Some(object) if object.span != span => Style::Method,
            _ if self.source.slice(span).starts_with(b"std::") => Style::Standard,
            _ if self.links.opens_library && !self.body.procedures.contains_key(name) => {
                Style::Open
            }
            _ => Style::Plain,
        }
    }

    /// Fortran's `(a)` and `+a` are values, though they leave no trace in an expression.
    pub fn is_temporary(&self, expr: &Expr) -> bool {
        self.fortran && matches!(self.source.slice(expr.span), [b'(' | b'+', ..])
    }

    fn is_fortran_pointer(&self, expr: &Expr) -> bool {
        let is_named = matches!(expr.kind, ExprKind::Name { .. } | ExprKind::Member { .. });
        is_named
            && self.place(expr).and_then(|it| self.program.symbol(&it)).is_some_and(|it| it.pointer)
    }

    fn spelling(&self, key: &str) -> String {
        self.body.variables.get(key).map_or(key, |variable| &variable.name).to_lowercase()
    }

    pub fn add_call(
        &mut self,
        name: String,
        arguments: Vec<Argument>,
        result: Option<Place>,
        span: Span,
        unlinked: Unlinked,
    ) {
        // Until it is linked, it holds the index of what linking needs.
        let callee = Callee::Procedure(ProcedureId(self.links.calls.len()));
        self.links.calls.push(unlinked);
        self.actions.push(Action::Call(Box::new(Call {
            name,
            callee,
            arguments,
            result,
            sure: self.sure,
            span,
        })));
    }

    /// The second is true for a C variable or element, which only a C++ reference can reach.
    fn argument(&mut self, expr: &Expr) -> (Argument, bool) {
        let (value, literal) = (self.scalar(expr), self.is_literal(expr));
        let is_call = matches!(&expr.kind, ExprKind::Call { intrinsic: false, arguments, .. } if arguments.first().and_then(|it| self.vector(it)).is_none());
        if !self.fortran && is_call && !self.in_region && !self.is_view(expr) {
            return (
                Argument { references: vec![self.result_of(expr)], value, ..Argument::default() },
                true,
            );
        } else if !self.fortran && self.holds_address(expr) {
            let pointer_address = matches!(&without_casts(expr).kind, ExprKind::AddressOf(inner) if self.is_holder(inner) && self.vector(inner).is_none());
            self.passes_address = pointer_address;
            let references = self.pointees(expr);
            self.passes_address = false;
            return (Argument { references, value, pointer_address, ..Argument::default() }, false);
        }
        if !self.fortran && matches!(without_casts(expr).as_name(), Some("NULL" | "nullptr")) {
            return (Argument::default(), false);
        } else if self.is_temporary(expr) {
            self.read(expr);
            return (Argument { value, literal, ..Argument::default() }, false);
        }
        let function = match &expr.kind {
            ExprKind::Index { base, .. } if self.may_be_function(base) => Some(base),
            _ => None,
        };
        let Some(reference) = function.is_none().then(|| self.reference(expr)).flatten() else {
            return (
                Argument { references: self.unplaced(expr), value, literal, ..Argument::default() },
                !self.fortran,
            );
        };
        if let Some(name) = expr
            .as_name()
            .filter(|_| !self.program.variable(reference.place.variable).symbol.declared)
        {
            self.mention(name);
        }
        let scattered = self.fortran && self.is_scattered(expr, &reference);
        (
            Argument {
                references: vec![reference],
                value,
                scattered,
                literal,
                ..Argument::default()
            },
            !self.fortran,
        )
    }

    /// Reads an argument that is no plain variable, and gives what it may stand for all the same.
    fn unplaced(&mut self, expr: &Expr) -> Vec<Reference> {
        let found = match &expr.kind {
            ExprKind::Index { base, .. } if self.may_be_function(base) => {
                self.read(expr);
                self.reference(base).into_iter().collect()
            }
            // A C++ reference may bind to either.
            ExprKind::Conditional { condition, then, otherwise } => {
                self.compare(condition);
                self.perhaps(|this| {
                    [then, otherwise]
                        .into_iter()
                        .flat_map(|it| this.argument(it).0.references)
                        .collect()
                })
            }
            ExprKind::Index { .. } | ExprKind::Member { .. } | ExprKind::Deref(_) => {
                self.not_understood(expr, true);
                Vec::new()
            }
            ExprKind::Opaque { .. } if self.fortran && !self.is_constructor(expr) => {
                self.not_understood(expr, true);
                Vec::new()
            }
            ExprKind::Cast { to, .. } if to.contains('&') => {
                self.not_followed(expr);
                Vec::new()
            }
            _ => {
                self.read(expr);
                Vec::new()
            }
        };
        found.into_iter().map(|it| Reference { exact: false, ..it }).collect()
    }

    pub fn is_scattered(&self, expr: &Expr, reference: &Reference) -> bool {
        let ExprKind::Index { subscripts, .. } = &expr.kind else {
            return !reference.exact && self.rank(&reference.place) > 0;
        };
        if self.place(expr).as_ref() != Some(&reference.place) {
            return true;
        }
        let is_list = |it: &Expr| {
            self.place(it).is_some_and(|place| self.rank(&place) > 0) && it.as_name().is_some()
        };
        let Some(last) =
            subscripts.iter().rposition(|it| matches!(it.kind, ExprKind::Section { .. }))
        else {
            return subscripts.iter().any(is_list);
        };
        let is_all = |it: &Expr| {
            matches!(it.kind, ExprKind::Section { lower: None, upper: None, stride: None })
        };
        !subscripts[..last].iter().all(is_all)
            || matches!(subscripts[last].kind, ExprKind::Section { stride: Some(_), .. })
            || subscripts.iter().any(is_list)
    }

    /// Lowers the library's calls that free, swap or reallocate. Returns whether this is one.
    fn moves_storage(&mut self, name: &str, arguments: &[&Expr]) -> bool {
        let is_cpp = self.source.language == Language::Cpp;
        let vector = arguments.first().and_then(|first| self.vector(first));
        let holder = |expr: &Expr| {
            let is_named = matches!(expr.kind, ExprKind::Name { .. } | ExprKind::Member { .. });
            self.place(expr).filter(|place| {
                is_named
                    && self.program.symbol(place).is_some_and(|it| it.pointer || it.allocatable)
            })
        };
        let actions = match (name, arguments, vector) {
            ("swap", [one, other], _) if is_cpp => match holder(one).zip(holder(other)) {
                Some((one, other)) => vec![Action::Swap(one, other)],
                None => return false,
            },
            ("move_alloc", [from, to], _) if self.fortran => match holder(from).zip(holder(to)) {
                Some((from, to)) => vec![
                    Action::Free(to.clone()),
                    Action::Point(to, Target::Same(from.clone())),
                    Action::Point(from, Target::Null),
                ],
                None => return false,
            },
            ("free", [pointer], _) if !self.fortran => {
                self.pointees(pointer).into_iter().map(|it| Action::Free(it.place)).collect()
            }
            ("posix_memalign", [address, _, bytes], _) => {
                self.passes_address = true;
                let pointer = self.pointees(address).pop();
                self.passes_address = false;
                let Some(pointer) = pointer else { return false };
                let length =
                    self.value(bytes).and_then(|bytes| self.length(&pointer.place, &bytes));
                vec![Action::Point(pointer.place, self.fresh(length, true))]
            }
            (_, [_], Some(_)) if QUESTIONS.contains(&name) => Vec::new(),
            (
                "resize" | "assign" | "reserve" | "push_back" | "emplace_back" | "clear"
                | "shrink_to_fit" | "pop_back",
                [object, rest @ ..],
                Some(vector),
            ) => {
                rest.iter().for_each(|argument| self.read(argument));
                let length = rest
                    .first()
                    .filter(|_| matches!(name, "resize" | "assign"))
                    .and_then(|it| self.value(it));
                let all = Reference { exact: false, ..self.whole(vector.clone(), object.span) };
                vec![
                    Action::Read(all.clone()),
                    Action::Point(vector, self.fresh(length, true)),
                    Action::Write(all),
                ]
            }
            _ => return false,
        };
        self.actions.extend(actions);
        true
    }
}
