//! From the procedures of a Fortran file to the model of host code.

mod homes;
mod simple;
mod specification;

use std::cell::RefCell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::cases;
use super::item::{self, Item};
use super::outline;
use super::scan;
use super::scope::ScopeKind;
use super::statement::{Block, Form, Statement, assignment};
use super::unit::FortranFile;
use crate::gather::{FileText, binary};
use crate::host::{
    Body, Count, Dormant, DoubtKind, HostCode, HostKind, HostProcedure, HostStmt, Linkage, Namer,
    Standing, TypeBinding, openmp,
};
use crate::names::{Meaning, Names};
use crate::text::{Token, Tokens};
use crate::{BinaryOp, DirectiveKind, Expr, ExprKind, Project, SourceFile, Span, limits};
use homes::FortranSight;

pub fn host_code(file: &SourceFile, path: &Path, project: &Project, wanted: &[String]) -> HostCode {
    let scan::Scanned { mut items, layout, .. } =
        scan::scan(path, &file.bytes, &file.lines, file.language, &project.setup);
    item::pair_blocks(&mut items);
    let outline = outline::outline(path, &items);
    let unit = FortranFile {
        items: &items,
        scopes: Arc::new(outline.scopes),
        scope_of: outline.scope_of,
        place: FileText {
            bytes: &file.bytes,
            lines: &file.lines,
            layout: &layout,
            language: file.language,
        },
        project,
        resolvers: RefCell::default(),
    };
    let live: Vec<Span> = items.iter().map(Item::span).collect();
    let dormant = Dormant::of(&file.bytes, &layout, &live, file.language);
    let mut code = HostCode::default();
    for key in 0..unit.scopes.all.len() {
        let procedure = FortranHostLowering::new(&unit, key).procedure(wanted, &dormant);
        code.procedures.extend(procedure);
    }
    for (at, item) in items.iter().enumerate() {
        let scope = &unit.scopes.all[unit.scope_of[at]];
        let kind = scope.kind;
        let is_ahead = scope.first_executable.is_none_or(|first| at < first);
        if let Item::Statement(Statement { tokens, form: Form::Other, .. }) = item
            && (is_ahead || !scope.is_unit())
            && kind != ScopeKind::Construct
        {
            let mut lowering = FortranHostLowering::new(&unit, usize::MAX);
            lowering.specification(tokens, at);
            let body = lowering.namer.body;
            code.outer.extend((!body.doubts.is_empty()).then_some(body));
        }
        match item {
            Item::Directive(raw) if raw.directive.kind == DirectiveKind::Declare => {
                let mut lowering = FortranHostLowering::new(&unit, usize::MAX);
                let kind = HostKind::Directive(
                    lowering.namer.directive(raw, &FortranSight::at(&unit, at)),
                );
                code.outer.push(Body {
                    statements: vec![part(item.span(), kind)],
                    ..lowering.namer.body
                });
            }
            Item::Statement(Statement { tokens, form: Form::Other, .. }) => match tokens.word(0) {
                "procedure" | "generic" | "final" if kind == ScopeKind::Type => {
                    code.bindings.extend(bindings(&scope.name, tokens))
                }
                "common" => code.commons.extend(commons(tokens)),
                _ => {}
            },
            _ => {}
        }
    }
    openmp::note_fortran(&mut code, &file.bytes, &file.macros);
    code
}

/// `procedure :: step => step_fields, show`, in the type `owner`.
fn bindings(owner: &str, tokens: &[Token]) -> impl Iterator<Item = TypeBinding> {
    let colons = tokens.find_outside("::").unwrap_or(0);
    let attributes = tokens[..colons].split_outside(",");
    let is_plain = !tokens[0].is("generic")
        && attributes.iter().skip(1).all(|it| {
            matches!(&*it.spell(), "pass" | "public" | "private" | "deferred" | "non_overridable")
        });
    tokens.from(colons + 1).split_outside(",").into_iter().map(move |entry| TypeBinding {
        owner: owner.into(),
        name: if tokens[0].is("generic") { tokens.word(colons + 1) } else { entry.word(0) }.into(),
        procedure: entry.name_at(2).unwrap_or(entry.word(0)).into(),
        is_plain,
    })
}

fn commons(tokens: &[Token]) -> Vec<(String, Vec<String>)> {
    let block = |all: &[(&str, &[Token])]| {
        (all[0].0.to_owned(), all.iter().map(|(_, entity)| entity[0].text.to_string()).collect())
    };
    super::declare::grouped(tokens).chunk_by(|one, next| one.0 == next.0).map(block).collect()
}

struct FortranHostLowering<'a, 'file> {
    unit: &'a FortranFile<'file>,
    key: usize,
    namer: Namer,
    /// The construct names of the loops around the present statement.
    loops: Vec<Option<String>>,
    /// The `if` and `block` constructs that an `exit` has named.
    left: Vec<String>,
    /// Inside `where` and `forall`, whose statements can have no neighbours.
    masked: bool,
    depth: usize,
}

impl<'a, 'file> FortranHostLowering<'a, 'file> {
    fn new(unit: &'a FortranFile<'file>, key: usize) -> Self {
        let namer = Namer::new(true, key);
        Self { unit, key, namer, loops: Vec::new(), left: Vec::new(), masked: false, depth: 0 }
    }

    fn procedure(mut self, wanted: &[String], dormant: &Dormant) -> Option<HostProcedure> {
        let (unit, function) = (self.unit, self.unit.function(self.key)?);
        let scope = &unit.scopes.all[self.key];
        let sight = FortranSight::at(unit, scope.items.start);
        let head = unit.items[scope.items.start].statement().map_or(&[][..], |it| &it.tokens);
        let keyword = head.iter().position(|it| it.is("subroutine") || it.is("function"));
        let (dummies, after) =
            keyword.and_then(|at| head.parenthesised(at + 2)).unwrap_or_default();
        let mut parameters = Vec::new();
        for dummy in dummies.split_outside(",") {
            parameters.push(self.namer.variable(dummy.word(0), &sight).unwrap_or_default());
        }
        let named = head.from(after).find_outside("result").map(|at| head.word(after + at + 2));
        let result = keyword
            .filter(|&at| head[at].is("function"))
            .map(|at| named.unwrap_or(head.word(at + 1)));
        let result = result.and_then(|name| self.namer.variable(name, &sight));
        for name in
            wanted.iter().filter(|name| matches!(sight.lookup(&[name]), Meaning::Variable(_)))
        {
            self.namer.variable(name, &sight);
        }
        let captured = unit.scopes.outward(self.key).filter(|(_, scope)| scope.is_unit()).flat_map(
            |(_, scope)| {
                let listed = scope.declared.iter().filter(|(_, declared)| declared.escapes);
                scope.captured.iter().chain(listed.map(|(name, _)| name))
            },
        );
        let mut captured: Vec<String> =
            captured.filter_map(|it| self.namer.variable(it, &sight)).collect();
        captured.sort_unstable();
        captured.retain(|name| Some(name) != result.as_ref());
        let last = scope.items.end - 1;
        let end = scope.contains.unwrap_or(last).min(last);
        let mut statements = self.list(scope.first_executable.unwrap_or(end).min(end)..end);
        let closer = &unit.items[end];
        if let Some(label) = closer.statement().and_then(|closer| closer.label) {
            statements.push(part(closer.span(), HostKind::Label(label.to_string())));
        }
        if head.word(0) == "module" && head.word(1) == "procedure" || unit.place.layout.template {
            self.obscure(function.span, "its declarations are out of sight");
        }
        let own = Span::new(function.span.start, closer.span().end);
        let (dormant, groups) = (dormant.within(own), dormant.groups_within(own));
        let body = Body { statements, captured, ..self.namer.body };
        let (key, linkage) = (self.key, Linkage::Shared);
        Some(HostProcedure { function, key, parameters, result, linkage, body, dormant, groups })
    }

    fn obscure(&mut self, span: Span, why: &'static str) {
        self.namer.body.obscure.get_or_insert((span, why));
    }

    fn expr(&mut self, tokens: &[Token], sight: &FortranSight) -> Expr {
        let expr = self.namer.expr(tokens, sight);
        expr.walk(&mut |inner| match &inner.kind {
            ExprKind::Call { name, intrinsic: false, .. } | ExprKind::Name { name, .. } => {
                sight.note_procedure(name, &mut self.namer.body)
            }
            ExprKind::Opaque { names, .. } => self.note_procedures(names, sight),
            _ => {}
        });
        expr
    }

    fn note_procedures(&mut self, names: &[String], sight: &FortranSight) {
        names.iter().for_each(|name| sight.note_procedure(name, &mut self.namer.body));
    }

    fn mentioned(&mut self, tokens: &[Token], sight: &FortranSight) -> Vec<String> {
        let names = self.namer.mentioned(tokens, sight);
        self.note_procedures(&names, sight);
        names
    }

    fn list(&mut self, range: Range<usize>) -> Vec<HostStmt> {
        let items = self.unit.items;
        if self.depth >= limits::STATEMENT_DEPTH && !range.is_empty() {
            self.obscure(items[range.start].span(), "statements nest too deeply");
            return Vec::new();
        }
        self.depth += 1;
        let mut list = Vec::new();
        let mut at = range.start;
        while at < range.end {
            let (start, own) = (at, items[at].statement());
            if let Some(label) = own.and_then(|own| own.label) {
                let start = items[start].span().start;
                list.push(part(Span::new(start, start), HostKind::Label(label.to_string())));
            }
            at += 1;
            let Some(kind) = self.item(start, &mut at, range.end) else { continue };
            let span = items[start].span().to(items[at - 1].span());
            // Items share a span where one macro or included file makes them.
            let is_entangled = |neighbour: usize| {
                items.get(neighbour).is_some_and(|other| other.span().overlaps(span))
            };
            let is_part = self.masked || is_entangled(start.wrapping_sub(1)) || is_entangled(at);
            list.push(HostStmt {
                span,
                standing: if is_part { Standing::Part } else { Standing::Listed },
                kind,
            });
            let end_label = items[at - 1]
                .statement()
                .filter(|it| at - 1 > start && it.form != Form::Close(Block::Do));
            let end_label =
                end_label.filter(|it| matches!(it.form, Form::Close(_))).and_then(|it| it.label);
            let name = own.and_then(|own| own.name.clone()).filter(|name| self.left.contains(name));
            for label in end_label.map(|label| label.to_string()).into_iter().chain(name) {
                list.push(part(Span::new(span.end, span.end), HostKind::Label(label)));
            }
        }
        self.depth -= 1;
        list
    }

    /// `*at` is the item after `start`, and moves past all that belongs to it.
    fn item(&mut self, start: usize, at: &mut usize, end: usize) -> Option<HostKind> {
        match &self.unit.items[start] {
            Item::Statement(statement) => Some(self.statement(statement, start, at, end)),
            Item::Directive(_) => self.directive(start, at, end),
            Item::Unread(span) => {
                self.obscure(*span, "an included file is out of sight");
                self.namer.doubt(*span, DoubtKind::Unread, Vec::new());
                None
            }
        }
    }

    fn directive(&mut self, start: usize, at: &mut usize, end: usize) -> Option<HostKind> {
        let items = self.unit.items;
        let raw = items[start].directive()?;
        let kind = raw.directive.kind;
        if raw.fault.is_some() || raw.foreign || raw.directive.legacy {
            self.obscure(
                raw.directive.span,
                "a directive is not understood, or lies in an included file",
            );
        }
        let opens = kind.construct().is_some()
            || matches!(kind, DirectiveKind::Data | DirectiveKind::HostData);
        let is_idle = match kind {
            DirectiveKind::Loop => raw.directive.clauses.iter().all(|it| it.variables.is_empty()),
            DirectiveKind::Atomic | DirectiveKind::Cache | DirectiveKind::Routine => true,
            _ => false,
        };
        if is_idle || raw.directive.is_end {
            return None;
        }
        let directive = self.namer.directive(raw, &FortranSight::at(self.unit, start));
        if !opens {
            return Some(HostKind::Directive(directive));
        }
        let extent = match kind.construct() {
            Some(_) => self.unit.extent(start, &raw.directive).ok(),
            None => self.closer(start, end, kind).map(|closer| (closer, Some(closer))),
        };
        let Some((body_end, closer)) = extent.filter(|(body_end, _)| *body_end <= end) else {
            self.obscure(raw.directive.span, "a construct has no end");
            return None;
        };
        *at = closer.map_or(body_end, |closer| closer + 1);
        Some(HostKind::Construct(directive, self.list(start + 1..body_end)))
    }

    /// The end directive of the `data` or `host_data` at `start`.
    fn closer(&self, start: usize, end: usize, kind: DirectiveKind) -> Option<usize> {
        let mut open = 0;
        (start..end).find(|&at| {
            let own = self.unit.items[at].directive().filter(|raw| raw.directive.kind == kind);
            open += own.map_or(0, |raw| if raw.directive.is_end { -1 } else { 1 });
            open == 0
        })
    }

    fn statement(
        &mut self,
        statement: &Statement,
        start: usize,
        at: &mut usize,
        end: usize,
    ) -> HostKind {
        let (items, sight) = (self.unit.items, FortranSight::at(self.unit, start));
        let Form::Open(block) = statement.form else {
            if matches!(statement.form, Form::Arm(_) | Form::Close(_)) {
                self.obscure(statement.span, "its blocks do not nest");
            }
            if let Some(kind) = self.late_specification(statement, start) {
                return kind;
            }
            let kind = self.simple(&statement.tokens, &sight, 0);
            return self.namer.accounted(&statement.tokens, kind, &sight);
        };
        let mut arms = vec![start];
        while arms.len() == 1
            || items[arms[arms.len() - 1]]
                .statement()
                .is_some_and(|it| matches!(it.form, Form::Arm(_)))
        {
            let Some(next) = items[arms[arms.len() - 1]]
                .statement()
                .and_then(|it| it.next)
                .filter(|&next| next < end)
            else {
                self.obscure(statement.span, "its blocks do not nest");
                return HostKind::Block(Vec::new());
            };
            arms.push(next);
        }
        let last = arms[arms.len() - 1];
        *at = last + 1;
        let masked = self.masked;
        self.masked |= matches!(block, Block::Where | Block::Forall);
        let kind = match block {
            Block::Do => self.do_loop(statement, start, last),
            Block::Forall => {
                let header = vec![self.uncounted(statement.tokens.from(1), &sight)];
                HostKind::Loop { count: None, header, body: self.list(start + 1..last) }
            }
            Block::Scope => HostKind::Block(self.list(start + 1..last)),
            Block::Associate => {
                let mut inside = self.associations(&statement.tokens, start);
                inside.extend(self.list(start + 1..last));
                HostKind::Block(inside)
            }
            Block::If | Block::Where => self.branches(&arms, None),
            Block::Select => {
                let selector = statement.tokens.from(2);
                if selector.iter().any(|token| token.is("=>")) || statement.tokens.word(1) == "rank"
                {
                    self.obscure(statement.span, "`select` gives a variable another name or rank");
                    let names = self.mentioned(selector, &sight);
                    self.namer.doubt(statement.span, DoubtKind::Shared, names);
                }
                let selector = self.expr(selector, &sight);
                self.branches(&arms[1..], Some(selector))
            }
        };
        self.masked = masked;
        kind
    }

    fn associations(&mut self, tokens: &[Token], start: usize) -> Vec<HostStmt> {
        let (outer, inner) =
            (FortranSight::around(self.unit, start), FortranSight::at(self.unit, start));
        let list = tokens.parenthesised(1).map(|(list, _)| list).unwrap_or_default();
        let association = |entry: &[Token]| {
            let (pointer, target) =
                (self.expr(entry.between(0, 1), &inner), self.expr(entry.from(2), &outer));
            part(entry.span(), HostKind::Associate { pointer, target })
        };
        list.split_outside(",").into_iter().map(association).collect()
    }

    fn branches(&mut self, arms: &[usize], selector: Option<Expr>) -> HostKind {
        let items = self.unit.items;
        let end = items[arms[arms.len() - 1]].span();
        if self.depth + arms.len() > limits::STATEMENT_DEPTH {
            self.obscure(end, "statements nest too deeply");
            return HostKind::Block(Vec::new());
        }
        let (mut tested, mut otherwise) = (Vec::new(), Vec::new());
        self.depth += arms.len() - 1;
        for pair in arms.windows(2) {
            let Some(head) = items[pair[0]].statement() else { continue };
            let open = head.tokens.iter().position(|token| token.is("("));
            let test = open.and_then(|open| head.tokens.parenthesised(open));
            let condition = test.map(|(test, _)| match &selector {
                Some(selector) => self.case(selector, test, &FortranSight::at(self.unit, pair[0])),
                None => self.expr(test, &FortranSight::at(self.unit, pair[0])),
            });
            let body = self.list(pair[0] + 1..pair[1]);
            match condition {
                Some(condition) => tested.push((head.span.to(end), condition, body)),
                None => otherwise = body,
            }
        }
        self.depth -= arms.len() - 1;
        if tested.is_empty() {
            return HostKind::Block(otherwise);
        }
        for (span, condition, then) in tested.into_iter().rev() {
            otherwise = vec![part(span, HostKind::If { condition, then, otherwise })];
        }
        otherwise.remove(0).kind
    }

    fn case(&mut self, selector: &Expr, values: &[Token], sight: &FortranSight) -> Expr {
        let (span, mut are_numbers) = (values.span(), selector.as_name().is_some());
        let test = cases::test(selector, values, |tokens| {
            let value = self.namer.expr(tokens, sight);
            are_numbers &= value.constant().is_some();
            value
        });
        if are_numbers && values.len() < limits::EXPRESSION_DEPTH {
            return Expr { span, ..test };
        }
        let kind = ExprKind::Opaque { names: vec![format!("({})", values.spell())], writes: false };
        binary(BinaryOp::Eq, selector.clone(), Expr { span, kind })
    }

    fn do_loop(&mut self, statement: &Statement, start: usize, last: usize) -> HostKind {
        let (items, sight) = (self.unit.items, FortranSight::at(self.unit, start));
        let (_, control) = statement.loop_control();
        let count = self.count(control, &sight);
        let header = match control.word(0) {
            _ if count.is_some() => None,
            "" => None,
            "while" => Some(part(
                statement.span,
                HostKind::Evaluate(vec![self.expr(control.from(1), &sight)]),
            )),
            _ => Some(self.uncounted(control.from(1), &sight)),
        };
        let closer = items[last].statement().filter(|closer| closer.form == Form::Close(Block::Do));
        self.loops.push(statement.name.clone());
        let masked = self.masked;
        self.masked |= count.is_none() && control.word(0) == "concurrent";
        let mut body = self.list(start + 1..last + usize::from(closer.is_none()));
        self.masked = masked;
        self.loops.pop();
        match (closer.and_then(|closer| Some((closer.span, closer.label?))), body.last_mut()) {
            (Some((span, label)), _) => body.push(part(span, HostKind::Label(label.to_string()))),
            // What follows the statement with the loop's label lies outside the loop.
            (None, Some(ending)) if closer.is_none() => ending.standing = Standing::Part,
            _ => {}
        }
        HostKind::Loop { count, header: header.into_iter().collect(), body }
    }

    /// `i = 1, n`.
    fn count(&mut self, control: &[Token], sight: &FortranSight) -> Option<Box<Count>> {
        let bounds = control.from(2).split_outside(",");
        (assignment(control) == Some(1) && matches!(bounds.len(), 2 | 3)).then(|| {
            Box::new(Count {
                index: self.expr(&control[..1], sight),
                start: self.expr(bounds[0], sight),
                limit: self.expr(bounds[1], sight),
                inclusive: true,
                step: bounds.get(2).map(|step| self.expr(step, sight)),
            })
        })
    }

    /// The header of `forall` or `do concurrent`: its indices change, and all else is read.
    fn uncounted(&mut self, control: &[Token], sight: &FortranSight) -> HostStmt {
        let list = control.parenthesised(0).map_or(control, |(list, _)| list);
        let (mut indices, mut read) = (Vec::new(), Vec::new());
        for entry in list.split_outside(",") {
            let equals = entry.find_outside("=");
            indices
                .extend(equals.map(|at| self.expr(entry.between(at.saturating_sub(1), at), sight)));
            let rest = entry.from(equals.map_or(0, |at| at + 1)).split_outside(":");
            read.extend(rest.into_iter().map(|bound| self.expr(bound, sight)));
        }
        let both = [HostKind::Evaluate(read), HostKind::Input(indices)];
        part(control.span(), HostKind::Block(both.map(|kind| part(control.span(), kind)).into()))
    }
}

fn part(span: Span, kind: HostKind) -> HostStmt {
    HostStmt { span, standing: Standing::Part, kind }
}
