//! From directives to operations.

use acctune_source::host::{HostDirective, HostStmt};
use acctune_source::{DirectiveKind, Expr, TypeClass};

use super::lower::Lowering;
use crate::place::Place;
use crate::step::{Action, HostStep, Item, Operation, Queue, Reference, Role};

fn role(kind: DirectiveKind, clause: &str) -> Role {
    match clause {
        "copy" => Role::Copy,
        "copyin" => Role::CopyIn,
        "copyout" => Role::CopyOut,
        "create" => Role::Create,
        "present" => Role::Present,
        "delete" => Role::Delete,
        "self" | "host" if kind == DirectiveKind::Update => Role::UpdateHost,
        "device" if kind == DirectiveKind::Update => Role::UpdateDevice,
        "deviceptr" | "use_device" | "device_resident" => Role::DeviceAddress,
        "private" => Role::Private,
        "firstprivate" => Role::FirstPrivate,
        "reduction" => Role::Reduction,
        _ => Role::Other,
    }
}

impl Lowering<'_> {
    /// Adds to `actions` what the host reads to work out the clauses.
    pub fn operation(&mut self, own: &HostDirective, actions: &mut Vec<Action>) -> Operation {
        let directive = &own.directive;
        let (mut items, mut queue, mut waits) = (Vec::new(), None, Vec::new());
        for (at, (clause, listed)) in directive.clauses.iter().zip(&own.references).enumerate() {
            for (entry, expr) in listed.iter().enumerate() {
                let role = role(directive.kind, &clause.name);
                let reference = self.reference(expr).or_else(|| {
                    let root = self
                        .ids
                        .get(clause.variables.get(entry)?.name.split(['%', '.']).next()?)?;
                    Some(Reference { exact: false, ..self.whole((*root).into(), expr.span) })
                });
                let Some(reference) = reference else {
                    // Such as a common block.
                    self.links.doubted.commons.get_or_insert(self.here(directive.span));
                    self.program.doubts.unread.push(self.here(directive.span));
                    continue;
                };
                if !matches!(role, Role::UpdateHost | Role::UpdateDevice) {
                    self.note_sizes(&reference.section);
                }
                let spelling = self.source.slice(clause.span).first();
                let expected = role.maps() && matches!(spelling, Some(b'p' | b'P'));
                items.push(Item { role, reference, written: Some((at, entry)), expected });
            }
            if !matches!(clause.name.as_str(), "default" | "device_type" | "compare") {
                clause.values.iter().for_each(|value| self.read(value));
            }
            match (clause.name.as_str(), &clause.values[..]) {
                ("async", []) => queue = Some(Queue::Default),
                ("async", [value, ..]) => queue = self.queue(value),
                ("wait", []) => waits.push(Queue::All),
                ("wait", values) => waits.extend(values.iter().filter_map(|it| self.queue(it))),
                _ => {}
            }
        }
        if directive.kind == DirectiveKind::Wait && !directive.has("wait") {
            waits.push(Queue::All);
        }
        actions.append(&mut self.actions);
        let regions = &self.source.regions;
        let region =
            regions.binary_search_by_key(&directive.span.start, |it| it.directive.span.start).ok();
        let is_either = directive.kind != DirectiveKind::Update && directive.has("self");
        let test = directive.clause("if").and_then(|it| it.values.first()).filter(|_| !is_either);
        Operation {
            kind: directive.kind,
            directive: Some(directive.clone()),
            region,
            items,
            queue,
            waits,
            conditional: directive.has("if") || is_either,
            asks: test.map(|test| self.condition(test)).unwrap_or_default(),
        }
    }

    /// `None` for `acc_async_sync`.
    pub fn queue(&mut self, number: &Expr) -> Option<Queue> {
        match number.as_name() {
            Some("acc_async_sync") => None,
            Some("acc_async_noval") => Some(Queue::Default),
            _ => Some(self.value(number).map_or(Queue::Some, Queue::Numbered)),
        }
    }

    pub fn make_private(&mut self, own: &HostDirective) {
        for (clause, listed) in own.directive.clauses.iter().zip(&own.references) {
            if matches!(clause.name.as_str(), "private" | "firstprivate") {
                let places: Vec<Place> = listed.iter().filter_map(|it| self.place(it)).collect();
                let is_compound = |it: &Place| {
                    self.program
                        .symbol(it)
                        .is_none_or(|it| it.rank > 0 || it.class == TypeClass::Derived)
                };
                let compound: Vec<Place> = places.into_iter().filter(is_compound).collect();
                self.private.extend(compound);
            }
        }
    }

    pub fn construct(
        &mut self,
        own: &HostDirective,
        body: &[HostStmt],
        actions: &mut Vec<Action>,
    ) -> (Operation, Vec<HostStep>) {
        let mut operation = self.operation(own, actions);
        if !operation.is_region() {
            return (operation, self.list(body));
        }
        let copied = operation.items.iter().filter(|item| item.role == Role::FirstPrivate);
        actions.extend(copied.map(|item| Action::Read(item.reference.clone())));
        let (shared, outside) = (self.private.len(), std::mem::replace(&mut self.in_region, true));
        self.make_private(own);
        let steps = self.list(body);
        self.private.truncate(shared);
        self.in_region = outside;
        let default = own.directive.clause("default").and_then(|clause| clause.argument.as_deref());
        let role = if default.is_some_and(|it| it.eq_ignore_ascii_case("present")) {
            Role::Present
        } else {
            Role::Copy
        };
        for step in &steps {
            step.walk(&mut |step| {
                for action in &step.actions {
                    self.add_implicit(action, role, &mut operation);
                }
            });
        }
        (operation, steps)
    }

    /// Adds an item for each array or structure of an action that no clause names.
    fn add_implicit(&self, action: &Action, role: Role, operation: &mut Operation) {
        use crate::step::Target::{Same, Within};
        let start =
            operation.directive.as_ref().map(|directive| directive.span).unwrap_or_default();
        let places: Vec<&Place> = match action {
            Action::Read(reference) | Action::Write(reference) => vec![&reference.place],
            Action::Point(_, Same(target) | Within(target)) => vec![target],
            Action::Call(call) => {
                call.arguments.iter().flat_map(|it| &it.references).map(|it| &it.place).collect()
            }
            _ => Vec::new(),
        };
        for place in places {
            let variable = self.program.variable(place.variable);
            if variable.scope.is_some_and(|scope| scope.start > start.start)
                || self.private.contains(place)
            {
                continue;
            }
            let root = Place::from(place.variable);
            for place in [&root].into_iter().chain(place.members.is_some().then_some(place)) {
                let Some(symbol) = self.program.symbol(place) else { continue };
                let is_member = place.members.is_some();
                let is_apart =
                    (symbol.allocatable || symbol.pointer) && (is_member || !self.fortran);
                let is_compound =
                    !is_member && (symbol.rank > 0 || symbol.class == TypeClass::Derived);
                let is_named = |item: &Item| {
                    item.reference.place == *place
                        || !is_member && place.contains(&item.reference.place)
                };
                if (is_apart || is_compound) && !operation.items.iter().any(is_named) {
                    let role =
                        if is_apart && role != Role::Present { Role::Unmapped } else { role };
                    operation.items.push(Item {
                        role,
                        reference: self.whole(place.clone(), start),
                        written: None,
                        expected: false,
                    });
                }
            }
        }
    }
}
