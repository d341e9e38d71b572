//! From one procedure's statements to its steps.

use std::hash::{DefaultHasher, Hash, Hasher};

use acctune_source::host::{Body, Count, HostKind, HostStmt, Standing};
use acctune_source::{Expr, ExprKind, SourceFile, Span, TypeClass};
use foldhash::{HashMap, HashSet};

use super::link::Links;
use crate::place::{Place, ProcedureId, VariableId};
use crate::program::Program;
use crate::section::Section;
use crate::step::{Action, Counter, HostStep, Operation, Reference, StepKind, Target};
use crate::value::{Value, is_wide};

pub struct Lowering<'a> {
    pub source: &'a SourceFile,
    /// Its number among the program's files.
    pub file: usize,
    pub fortran: bool,
    pub body: &'a Body,
    pub ids: &'a HashMap<&'a str, VariableId>,
    pub program: &'a mut Program,
    pub links: &'a mut Links,
    /// Those of the present statement.
    pub actions: Vec<Action>,
    /// The present statement's calls of the runtime library.
    pub operations: Vec<Operation>,
    /// The present expression is evaluated whenever its statement is.
    pub sure: bool,
    pub in_region: bool,
    /// The next address of a pointer is a call's argument, whose fate linking decides.
    pub passes_address: bool,
    /// The arrays of which each thread has its own here. Their references are left out.
    pub private: Vec<Place>,
    /// Equal values share their memory.
    pub values: HashSet<Value>,
    /// Where the present list of statements ends.
    list_end: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(
        source: &'a SourceFile,
        file: usize,
        body: &'a Body,
        ids: &'a HashMap<&'a str, VariableId>,
        program: &'a mut Program,
        links: &'a mut Links,
    ) -> Self {
        Self {
            source,
            file,
            fortran: source.language.is_fortran(),
            body,
            ids,
            program,
            links,
            actions: Vec::new(),
            operations: Vec::new(),
            sure: true,
            in_region: false,
            passes_address: false,
            private: Vec::new(),
            values: HashSet::default(),
            list_end: 0,
        }
    }

    /// `owners` gives the file's procedures by their keys.
    pub fn run(mut self, owners: &HashMap<usize, ProcedureId>) -> Vec<HostStep> {
        for (path, symbol) in &self.body.members {
            let path = path.replace('%', ".");
            let Some((root, members)) = path.split_once('.') else { continue };
            let Some(&variable) = self.ids.get(root) else { continue };
            let place = Place { variable, members: Some(members.into()) };
            let field = place.last_member().unwrap_or_default().to_owned();
            self.program.fields.entry(field).or_insert_with(|| symbol.clone());
            self.program.members.insert(place, symbol.clone());
        }
        for (key, variable) in self.body.variables.iter().filter(|(_, it)| !it.bounds.is_empty()) {
            let shape =
                Section(variable.bounds.iter().map(|bounds| self.range(bounds).0).collect());
            self.note_sizes(&shape);
            self.program.variables[self.ids[key.as_str()].0].shape = shape;
        }
        for action in std::mem::take(&mut self.actions) {
            let read = match action {
                Action::Read(reference) => vec![reference],
                Action::Call(call) => {
                    call.arguments.into_iter().flat_map(|it| it.references).collect()
                }
                _ => Vec::new(),
            };
            let arrays: Vec<Place> =
                read.into_iter().map(|it| it.place).filter(|it| self.rank(it) > 0).collect();
            let owner = ProcedureId(self.program.procedures.len());
            self.program.doubts.in_bounds.extend(arrays.into_iter().map(|array| (owner, array)));
        }
        let steps = self.list(&self.body.statements);
        self.body.doubts.iter().for_each(|doubt| self.doubt(doubt, owners));
        steps
    }

    pub fn list(&mut self, statements: &[HostStmt]) -> Vec<HostStep> {
        let end = statements.last().map_or(0, |last| last.span.end);
        let is_own_scope = statements.iter().any(|stmt| stmt.standing != Standing::Part)
            || statements.iter().any(|stmt| !matches!(stmt.kind, HostKind::Declare { .. }));
        let outer = self.list_end;
        self.list_end = if is_own_scope { end } else { outer };
        let mut steps = Vec::new();
        let shared = self.private.len();
        for stmt in statements {
            match &stmt.kind {
                HostKind::Directive(directive) if self.in_region => self.make_private(directive),
                _ => {
                    steps.push(self.step(stmt));
                    self.private.truncate(shared);
                }
            }
        }
        self.list_end = outer;
        steps
    }

    fn step(&mut self, stmt: &HostStmt) -> HostStep {
        self.own_actions(&stmt.kind, stmt.span);
        let mut actions = std::mem::take(&mut self.actions);
        let mut operations = std::mem::take(&mut self.operations);
        let kind = match &stmt.kind {
            HostKind::Block(inside) => {
                let steps = self.list(inside);
                let is_piece = |step: &HostStep| {
                    step.standing == Standing::Part && step.kind == StepKind::Simple
                };
                if steps.iter().all(is_piece) {
                    actions.extend(steps.into_iter().flat_map(|step| step.actions));
                    StepKind::Simple
                } else {
                    StepKind::Block(steps)
                }
            }
            HostKind::If { condition, then, otherwise } => {
                let mut hasher = DefaultHasher::new();
                let text = self.source.slice(condition.span).iter();
                text.filter(|byte| !byte.is_ascii_whitespace())
                    .for_each(|byte| byte.hash(&mut hasher));
                let (then, otherwise) = (self.list(then), self.list(otherwise));
                let asks = self.condition(condition);
                StepKind::If { condition: hasher.finish(), asks, then, otherwise }
            }
            HostKind::Loop { count, header, body } => {
                let counter = count.as_deref().and_then(|count| self.counter(count));
                for piece in self.list(header) {
                    piece.walk(&mut |step| {
                        actions.extend(step.actions.iter().cloned());
                        // A header has no room for a call of the runtime library, or for a jump.
                        if step.operation().is_some() || matches!(step.kind, StepKind::Jump(_)) {
                            self.program.doubts.unread.push(self.here(step.span));
                        }
                    });
                }
                // A header's pieces do not all run on each pass.
                actions.retain(|action| !matches!(action, Action::Set(..)));
                StepKind::Loop { counter, body: self.list(body) }
            }
            HostKind::Jump(jump) => StepKind::Jump(jump.clone()),
            HostKind::Label(label) => StepKind::Label(label.clone()),
            HostKind::Construct(directive, body) => {
                let (operation, body) = self.construct(directive, body, &mut actions);
                StepKind::Construct(operation.into(), body)
            }
            HostKind::Directive(directive) => {
                StepKind::Directive(self.operation(directive, &mut actions).into())
            }
            _ if operations.len() == 1 => StepKind::Directive(operations.remove(0).into()),
            _ => StepKind::Simple,
        };
        actions.shrink_to_fit();
        let step = HostStep { span: stmt.span, standing: stmt.standing, actions, kind };
        if operations.is_empty() {
            return step;
        }
        let piece = |kind| HostStep {
            span: stmt.span,
            standing: Standing::Part,
            actions: Vec::new(),
            kind,
        };
        let mut pieces: Vec<HostStep> =
            operations.into_iter().map(|it| piece(StepKind::Directive(it.into()))).collect();
        pieces.push(HostStep { standing: Standing::Part, ..step });
        HostStep { standing: stmt.standing, ..piece(StepKind::Block(pieces)) }
    }

    fn own_actions(&mut self, kind: &HostKind, span: Span) {
        match kind {
            HostKind::Evaluate(list) => list.iter().for_each(|expr| self.evaluate(expr)),
            HostKind::Input(list) => list.iter().for_each(|expr| self.write(expr)),
            HostKind::Assign { target, updates, value } => self.assign(target, *updates, value),
            HostKind::Associate { pointer, target } => self.point(pointer, target),
            HostKind::Declare { name, values, constructed } => {
                let Some(&variable) = self.ids.get(name.as_str()) else {
                    return values.iter().for_each(|value| self.not_followed(value));
                };
                self.program.variables[variable.0].scope =
                    Some(Span::new(span.start, self.list_end.max(span.end)));
                let target =
                    Expr { span, kind: ExprKind::Name { name: name.clone(), value: None } };
                self.declare(&target, values, *constructed);
            }
            HostKind::Call { name, arguments } => {
                let arguments =
                    arguments.iter().map(|(keyword, value)| (keyword.as_deref(), value));
                self.call(name, arguments.collect(), None, span);
            }
            HostKind::Allocate(objects) => objects.iter().for_each(|object| self.allocate(object)),
            HostKind::Free(objects) => {
                for object in objects {
                    match self.reference(object) {
                        Some(freed) => self.actions.push(Action::Free(freed.place)),
                        None => self.not_followed(object),
                    }
                }
            }
            HostKind::If { condition, .. } => self.compare(condition),
            HostKind::Loop { count: Some(count), .. } => {
                [&count.start, &count.limit]
                    .into_iter()
                    .chain(&count.step)
                    .for_each(|it| self.read(it));
                if self.counter(count).is_none() {
                    self.write(&count.index);
                }
            }
            HostKind::Opaque(names) => self.unread(names, span),
            // Their steps tell what they do.
            HostKind::Block(_)
            | HostKind::Loop { count: None, .. }
            | HostKind::Jump(_)
            | HostKind::Label(_)
            | HostKind::Construct(..)
            | HostKind::Directive(_) => {}
        }
    }

    fn counter(&mut self, count: &Count) -> Option<Box<Counter>> {
        let index = self.place(&count.index).filter(|place| self.rank(place) == 0)?;
        let step = count.step.as_ref().map_or(Some(1), Expr::constant);
        let is_literal = count
            .step
            .as_ref()
            .is_none_or(|step| self.value(step).is_some_and(|it| it.constant().is_some()));
        let (start, limit) = (self.integer(&count.start), self.integer(&count.limit));
        let short = i64::from(!count.inclusive);
        let (low, high) = match step {
            Some(1..) => (start, limit.and_then(|limit| limit.offset(-short))),
            Some(..=-1) => (limit.and_then(|limit| limit.offset(short)), start),
            _ => (None, None),
        };
        Some(Box::new(Counter {
            index,
            low,
            high,
            dense: is_literal && matches!(step, Some(1 | -1)),
        }))
    }

    fn allocate(&mut self, object: &Expr) {
        let (base, bounds) = match &object.kind {
            ExprKind::Index { base, subscripts } => (&**base, &subscripts[..]),
            _ => (object, &[][..]),
        };
        let mut shape = Section::default();
        for bound in bounds {
            let (mut range, _) = self.range(bound);
            if !matches!(bound.kind, ExprKind::Section { .. }) {
                range.first = Some(1.into());
            }
            shape.0.push(range);
        }
        self.note_sizes(&shape);
        let Some(Reference { place, .. }) = self.reference(base) else {
            return self.not_followed(object);
        };
        self.actions.push(Action::Point(place, Target::Fresh { shape, sure: true }));
    }

    pub fn assign(&mut self, target: &Expr, updates: bool, value: &Expr) {
        if !self.fortran && self.is_pointer(target, value) {
            return match updates {
                true => self.point_within(target, value),
                false => self.point(target, value),
            };
        }
        self.read_into(target, value);
        // The program may define what it means to assign a structure to numbers.
        let class = |it: &Expr| self.place(it).and_then(|it| Some(self.program.symbol(&it)?.class));
        let is_defined = self.fortran
            && class(value) == Some(TypeClass::Derived)
            && class(target) != Some(TypeClass::Derived);
        if updates || is_defined {
            self.read(target);
        }
        let Some(mut reference) = self.reference(target) else {
            return self.not_followed(target);
        };
        reference.exact &= !is_defined;
        if target.as_name() == Some("return")
            && self.program.symbol(&reference.place).is_some_and(|it| it.reference)
        {
            return;
        }
        let is_named = !matches!(target.kind, ExprKind::Index { .. } | ExprKind::Deref(_))
            && self.place(target).as_ref() == Some(&reference.place);
        let symbol = self.program.symbol(&reference.place).cloned().unwrap_or_default();
        if is_named && symbol.allocatable && !self.in_region {
            self.reallocate(&reference.place, value);
        } else if !self.fortran && is_named && symbol.class == TypeClass::Derived {
            // Its pointers now lead where those of the other structure do.
            let source = self.place(value).map(Target::Same);
            self.actions
                .extend(source.map(|source| Action::Point(reference.place.clone(), source)));
        }
        let known = match symbol.class {
            _ if !is_named || symbol.rank > 0 || updates || !reference.exact => None,
            TypeClass::Integer if is_wide(&symbol) => self.integer(value),
            TypeClass::Logical => self.truth(value),
            _ => None,
        };
        let place = reference.place.clone();
        self.emit(Action::Write(reference));
        self.actions.extend(known.map(|known| Action::Set(place, known)));
    }

    pub fn rank(&self, place: &Place) -> usize {
        self.program.symbol(place).map_or(0, |symbol| symbol.rank)
    }

    pub fn emit(&mut self, action: Action) {
        let is_idle = |reference: &Reference| {
            self.private.iter().any(|private| private.contains(&reference.place))
                || self
                    .program
                    .symbol(&reference.place)
                    .is_some_and(|it| it.rank == 0 && it.constant)
                    && matches!(action, Action::Read(_))
        };
        match &action {
            Action::Read(reference) | Action::Write(reference) if is_idle(reference) => {}
            _ => self.actions.push(action),
        }
    }
}
