//! Calls, before it is known what they lead to.

use acctune_source::{Expr, ExprKind, Language, Span, TypeClass};

use super::library::Given;
use super::link::Unlinked;
use super::lower::Lowering;
use crate::place::{Place, ProcedureId};
use crate::step::{Action, Argument, Call, Callee, Reference, Target};

/// A vector's methods that only ask about it.
const QUESTIONS: &[&str] = &["size", "empty", "capacity", "data", "begin", "end", "cbegin", "cend"];

impl Lowering<'_> {
    pub fn call(
        &mut self,
        name: &str,
        arguments: Vec<(Option<&str>, &Expr)>,
        result: Option<Place>,
        span: Span,
    ) {
        let values: Vec<&Expr> = arguments.iter().map(|&(_, value)| value).collect();
        if self.runtime_call(name, &values) {
            return self
                .actions
                .extend(result.map(|pointer| Action::Point(pointer, Target::Device)));
        } else if self.moves_storage(name, &values) {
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
                name: value.as_name().map(|key| self.spelling(key)),
            });
            lowered.push(Argument { written: true, ..argument });
        }
        let variable = |key: &str| self.ids.get(key).map(|&id| Place::from(id));
        let unlinked = Unlinked {
            given,
            declared: self.body.procedures.get(&name).cloned(),
            this: variable("this"),
            captured: self.body.captured.iter().filter_map(|key| variable(key)).collect(),
        };
        self.add_call(name, lowered, result, span, unlinked);
    }

    fn spelling(&self, key: &str) -> String {
        self.body.variables.get(key).map_or(key, |variable| &variable.name).to_lowercase()
    }

    fn add_call(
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
            let pointer_address =
                matches!(&expr.kind, ExprKind::AddressOf(inner) if self.holds_address(inner));
            return (
                Argument {
                    references: self.pointees(expr),
                    value,
                    pointer_address,
                    ..Argument::default()
                },
                false,
            );
        }
        let is_function = matches!(&expr.kind, ExprKind::Index { base, .. }
            if self.fortran && !self.place(base).and_then(|it| self.program.symbol(&it)).is_some_and(|it| it.declared));
        let Some(reference) = (!is_function).then(|| self.reference(expr)).flatten() else {
            self.read(expr);
            return (Argument { value, literal, ..Argument::default() }, false);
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

    fn is_scattered(&self, expr: &Expr, reference: &Reference) -> bool {
        let ExprKind::Index { subscripts, .. } = &expr.kind else {
            return !reference.exact && self.rank(&reference.place) > 0;
        };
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
                let Some(pointer) = self.pointees(address).pop() else { return false };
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

    /// A procedure's name stands where it is not called.
    pub fn mention(&mut self, name: &str) {
        let specifics = self.body.procedures.get(name).map(|(_, specifics)| specifics.clone());
        self.links.mentioned.extend(specifics.unwrap_or_default().into_iter().chain([name.into()]));
    }

    /// Text that is not understood reads these names. If it may write or call, it is like a call of
    /// code out of sight.
    pub fn opaque(&mut self, names: &[String], writes: bool, span: Span) {
        let is_declared = |place: &Place| self.program.variable(place.variable).symbol.declared;
        let places =
            names.iter().filter_map(|name| self.ids.get(name.as_str())).map(|&id| Place::from(id));
        let references: Vec<Reference> = places
            .map(|it| Reference { exact: false, sure: false, ..self.whole(it, span) })
            .collect();
        let calls = names.iter().any(|name| self.body.procedures.contains_key(name));
        // `a[k++]` and its kin only step whole numbers.
        let only_counts = !names.is_empty()
            && references.len() == names.len()
            && references.iter().all(|it| {
                is_declared(&it.place)
                    && self
                        .program
                        .symbol(&it.place)
                        .is_some_and(|it| it.rank == 0 && it.class == TypeClass::Integer)
            });
        names.iter().for_each(|name| self.mention(name));
        if only_counts || !writes && !calls {
            for reference in references {
                self.emit(Action::Read(reference.clone()));
                if writes {
                    self.emit(Action::Write(reference));
                }
            }
            return;
        }
        let argument = |reference| Argument {
            references: vec![reference],
            pointer_address: true,
            ..Argument::default()
        };
        let captured = self.body.captured.iter().filter_map(|key| self.ids.get(key.as_str()));
        let unlinked =
            Unlinked { captured: captured.map(|&id| id.into()).collect(), ..Unlinked::default() };
        self.add_call(
            String::new(),
            references.into_iter().map(argument).collect(),
            None,
            span,
            unlinked,
        );
    }
}
