//! From the Fortran statements of a region to the model's.

use std::ops::Range;

use super::cases;
use super::declare::type_spec;
use super::item::Item;
use super::resolve::Resolver;
use super::statement::{Block, Form, Statement, assignment};
use super::unit::FortranFile;
use crate::gather::{Gatherer, chain};
use crate::text::{Kind, Token, Tokens};
use crate::{
    Declarator, Directive, DirectiveKind, Expr, ExprKind, Loop, ObstacleKind, Span, Stmt, StmtKind,
    limits,
};

/// What a jump may call a loop.
struct Around {
    name: Option<String>,
    /// The labels of the statements that end its body and do nothing.
    ends: Vec<u32>,
}

pub struct FortranRegionLowering<'a, 'file> {
    pub unit: &'a FortranFile<'file>,
    pub gatherer: Gatherer,
    /// The directives inside, whose clauses name symbols too.
    pub directives: Vec<Directive>,
    /// The loops around the present statement.
    loops: Vec<Around>,
    depth: usize,
}

impl<'a, 'file> FortranRegionLowering<'a, 'file> {
    pub fn new(unit: &'a FortranFile<'file>) -> Self {
        Self {
            unit,
            gatherer: Gatherer::new(true),
            directives: Vec::new(),
            loops: Vec::new(),
            depth: 0,
        }
    }

    pub fn directive(&mut self, at: usize) -> Option<Directive> {
        let directive =
            self.gatherer.directive(self.unit.items.get(at)?.directive()?, &*self.unit.names(at));
        self.directives.push(directive.clone());
        Some(directive)
    }

    /// Takes the directive at `*at` if it is the end directive of this kind.
    fn end_directive(
        &mut self,
        at: &mut usize,
        end: usize,
        kind: DirectiveKind,
    ) -> Option<Directive> {
        let found = &self.unit.items[..end].get(*at)?.directive()?.directive;
        (found.is_end && found.kind == kind).then(|| *at += 1)?;
        self.directive(*at - 1)
    }

    /// `first` is a combined directive that applies to the loop which starts the range.
    pub fn list(&mut self, range: Range<usize>, mut first: Option<Directive>) -> Vec<Stmt> {
        let items = self.unit.items;
        if self.depth >= limits::STATEMENT_DEPTH && !range.is_empty() {
            return vec![self.gatherer.too_deep(items[range.start].span())];
        }
        self.depth += 1;
        let mut list = Vec::new();
        let mut at = range.start;
        while at < range.end {
            let following =
                items[..range.end].get(at + 1).and_then(Item::statement).map(|next| next.form);
            at += 1;
            match (&items[at - 1], self.directive(at - 1)) {
                (_, Some(directive)) => match (directive.kind, following) {
                    (DirectiveKind::Loop, Some(Form::Open(Block::Do))) if !directive.is_end => {
                        first = Some(directive)
                    }
                    (DirectiveKind::Atomic, Some(Form::Assignment(_))) if !directive.is_end => {
                        list.push(self.atomic(directive, &mut at, range.end));
                    }
                    _ => list.push(self.gatherer.lone_directive(directive)),
                },
                (Item::Statement(statement), _) => {
                    let mut stmt = self.statement(statement, &mut at, range.end, first.take());
                    if let StmtKind::Loop(counted) = &mut stmt.kind {
                        counted.end_directive =
                            self.end_directive(&mut at, range.end, DirectiveKind::Loop);
                    }
                    list.push(stmt);
                }
                (item, _) => {
                    let kind = self.gatherer.opaque(
                        Vec::new(),
                        item.span(),
                        "an included file",
                        &*self.unit.names(at - 1),
                    );
                    list.push(Stmt { span: item.span(), kind });
                }
            }
        }
        self.depth -= 1;
        list
    }

    fn atomic(&mut self, directive: Directive, at: &mut usize, end: usize) -> Stmt {
        let stop = end.min(*at + 1 + usize::from(directive.has("capture")));
        let body = self.list(*at..stop, None);
        *at = stop;
        self.end_directive(at, end, DirectiveKind::Atomic);
        let span = directive.span.to(self.unit.items[*at - 1].span());
        Stmt { span, kind: StmtKind::Atomic { directive: Box::new(directive), body } }
    }

    /// The items that start each arm of the block opened at `start`, and the one that closes it.
    fn arms(&self, start: usize, end: usize) -> Option<Vec<usize>> {
        let mut arms = vec![start];
        loop {
            let next = self.unit.items[arms[arms.len() - 1]]
                .statement()?
                .next
                .filter(|&next| next < end)?;
            arms.push(next);
            if !matches!(self.unit.items[next].statement()?.form, Form::Arm(_)) {
                return Some(arms);
            }
        }
    }

    /// `*at` is the item after `statement`, and moves past its block.
    fn statement(
        &mut self,
        statement: &Statement,
        at: &mut usize,
        end: usize,
        directive: Option<Directive>,
    ) -> Stmt {
        let start = *at - 1;
        let names = self.unit.names(start);
        let arms = matches!(statement.form, Form::Open(_)).then(|| self.arms(start, end)).flatten();
        let (Form::Open(block), Some(arms)) = (statement.form, arms) else {
            if !matches!(statement.form, Form::Assignment(_) | Form::Other) {
                let message =
                    format!("this `{}` has no partner inside the region", statement.tokens.word(0));
                self.gatherer.obstacle(ObstacleKind::Malformed, statement.span, message);
            }
            return Stmt { span: statement.span, kind: self.simple(&statement.tokens, &names, 0) };
        };
        let last = arms[arms.len() - 1];
        *at = last + 1;
        let span = statement.span.to(self.unit.items[last].span());
        let kind = match block {
            Block::Do => self.do_loop(statement, start, last, directive),
            Block::Scope => StmtKind::Block(self.list(start + 1..last, None)),
            Block::If | Block::Where => self.branches(&arms, None),
            Block::Select if statement.tokens.word(1) == "case" => {
                let selector = self.gatherer.expr(statement.tokens.from(2), &*names);
                self.branches(&arms[1..], Some(selector))
            }
            _ => {
                let inside = self.unit.items[start..last].iter().filter_map(Item::statement);
                let mut mentioned: Vec<String> =
                    inside.flat_map(|inner| inner.tokens.mentioned()).collect();
                mentioned.sort_unstable();
                mentioned.dedup();
                self.gatherer.opaque(
                    mentioned,
                    span,
                    &format!("`{}`", statement.tokens.word(0)),
                    &*names,
                )
            }
        };
        Stmt { span, kind }
    }

    /// A chain of `If` from the arms of `if`, `where` or, with a selector, `select case`.
    fn branches(&mut self, arms: &[usize], selector: Option<Expr>) -> StmtKind {
        let items = self.unit.items;
        let end = items[arms[arms.len() - 1]].span();
        if self.depth + arms.len() > limits::STATEMENT_DEPTH {
            return self.gatherer.too_deep(end).kind;
        }
        let mut tested = Vec::new();
        let mut otherwise = Vec::new();
        self.depth += arms.len() - 1;
        for pair in arms.windows(2) {
            let Some(head) = items[pair[0]].statement() else { continue };
            let names = self.unit.names(pair[0]);
            let test = head
                .tokens
                .iter()
                .position(|token| token.is("("))
                .and_then(|open| head.tokens.parenthesised(open));
            let condition = test.map(|(test, _)| match &selector {
                Some(selector) => cases::test(selector, test, |it| self.gatherer.expr(it, &*names)),
                None => self.gatherer.expr(test, &*names),
            });
            let body = self.list(pair[0] + 1..pair[1], None);
            match condition {
                Some(condition) => tested.push((head.span.to(end), condition, body)),
                None => otherwise = body,
            }
        }
        self.depth -= arms.len() - 1;
        chain(tested, otherwise)
    }

    fn do_loop(
        &mut self,
        statement: &Statement,
        start: usize,
        last: usize,
        directive: Option<Directive>,
    ) -> StmtKind {
        let items = self.unit.items;
        let names = self.unit.names(start);
        let closer = items[last].statement().unwrap_or(statement);
        let is_shared = || {
            items[start + 1..last]
                .iter()
                .filter_map(Item::statement)
                .any(|inner| inner.next == Some(last))
        };
        let (label, control) = statement.loop_control();
        let has_own_end = label.is_none()
            || (closer.form == Form::Close(Block::Do) || closer.tokens.word(0) == "continue")
                && !is_shared();
        if statement.tokens[0].expanded
            || closer.tokens.first().is_some_and(|token| token.expanded) && has_own_end
        {
            self.gatherer.obstacle(
                ObstacleKind::Generated,
                statement.span,
                "a macro makes the loop",
            );
        } else if statement.shares_line || closer.shares_line {
            self.gatherer.obstacle(
                ObstacleKind::Entangled,
                statement.span,
                "a `;` joins the loop to another statement",
            );
        }
        let concurrent = control
            .parenthesised(1)
            .filter(|&(_, after)| control[0].is("concurrent") && after == control.len());
        let (header, separator) = concurrent.map_or((control, ","), |(inside, _)| (inside, ":"));
        let bounds = header.from(2).split_outside(separator);
        let counts = assignment(header) == Some(1)
            && matches!(bounds.len(), 2 | 3)
            && (concurrent.is_none() || header.find_outside(",").is_none());
        let mut bounds: Vec<Expr> = bounds
            .into_iter()
            .filter(|_| counts)
            .map(|bound| self.gatherer.expr(bound, &*names))
            .collect();
        let idle = |stmt: &&Statement| stmt.tokens.word(0) == "continue" && stmt.tokens.len() == 1;
        let mut ends = Vec::new();
        if idle(&closer) || closer.form == Form::Close(Block::Do) {
            let before = items[start + 1..last].iter().rev().map_while(Item::statement);
            // A `continue` that ends an inner loop is that loop's own, and is found there first.
            ends.extend(before.take_while(idle).chain([closer]).filter_map(|stmt| stmt.label));
        }
        self.loops.push(Around { name: statement.name.clone(), ends });
        let body = self.list(start + 1..last + usize::from(!has_own_end), None);
        self.loops.pop();
        if !counts {
            let test =
                control.parenthesised(1).filter(|_| control[0].is("while")).map(|(test, _)| test);
            let condition = test.or(Some(control).filter(|control| !control.is_empty()));
            let mut condition = condition.map(|tokens| self.gatherer.expr(tokens, &*names));
            if let Some(condition) = condition.as_mut().filter(|_| test.is_none()) {
                self.gatherer.opaque(
                    control.mentioned(),
                    statement.span,
                    "this form of `do`",
                    &*names,
                );
                condition.kind = ExprKind::Opaque { names: control.mentioned(), writes: true };
            }
            return StmtKind::While { directive: directive.map(Box::new), condition, body };
        }
        self.gatherer.name(header.word(0), 0, &*names);
        let step = (bounds.len() == 3).then(|| bounds.remove(2));
        StmtKind::Loop(Box::new(Loop {
            directive,
            end_directive: None,
            index: header.word(0).to_owned(),
            declares_index: false,
            limit: bounds.remove(1),
            start: bounds.remove(0),
            inclusive: true,
            step,
            header: statement.span,
            body_span: Span::new(
                statement.span.end,
                if has_own_end {
                    closer.span.start.max(statement.span.end)
                } else {
                    closer.span.end
                },
            ),
            end: has_own_end.then_some(closer.span),
            label: statement.name.clone().or(label.map(|label| label.to_string())),
            body,
        }))
    }

    fn simple(&mut self, tokens: &[Token], names: &Resolver, depth: usize) -> StmtKind {
        if let Some(equals) = assignment(tokens) {
            let target = self.gatherer.expr(&tokens[..equals], names);
            let value = self.gatherer.expr(&tokens[equals + 1..], names);
            return StmtKind::Assign {
                target: as_element(target, &mut self.gatherer, names),
                op: None,
                value,
            };
        }
        let loop_levels = || match tokens.name_at(1) {
            None => (!self.loops.is_empty()).then_some(1),
            name => self
                .loops
                .iter()
                .rev()
                .position(|own| own.name.as_deref() == name)
                .map(|at| at as u32 + 1),
        };
        match (tokens.word(0), tokens.parenthesised(1)) {
            ("if" | "where", Some((test, after))) if depth < 2 && after < tokens.len() => {
                let condition = self.gatherer.expr(test, names);
                let rest = &tokens[after..];
                let is_jump = rest.first().is_some_and(|token| token.kind == Kind::Number);
                let kind =
                    if is_jump { StmtKind::Goto } else { self.simple(rest, names, depth + 1) };
                StmtKind::If {
                    condition,
                    then: vec![Stmt { span: rest.span(), kind }],
                    otherwise: Vec::new(),
                }
            }
            ("call", _)
                if tokens.len() == 2
                    || tokens.parenthesised(2).is_some_and(|(_, after)| after == tokens.len()) =>
            {
                let name = tokens.word(1).to_owned();
                self.gatherer.called.insert(name.clone());
                StmtKind::Call {
                    name,
                    arguments: self.gatherer.arguments(tokens.between(3, tokens.len() - 1), names),
                }
            }
            ("continue" | "format", _) => StmtKind::Block(Vec::new()),
            ("exit", _) => loop_levels().map_or(StmtKind::Goto, |levels| StmtKind::Exit { levels }),
            ("cycle", _) => {
                loop_levels().map_or(StmtKind::Goto, |levels| StmtKind::Cycle { levels })
            }
            ("go" | "goto", _) => {
                let at = if tokens[0].is("go") { 2 } else { 1 };
                let label = tokens.word(at).parse().ok().filter(|_| tokens.len() == at + 1);
                let ends = |own: &Around| label.is_some_and(|label| own.ends.contains(&label));
                let levels = self.loops.iter().rev().position(ends);
                levels.map_or(StmtKind::Goto, |at| StmtKind::Cycle { levels: at as u32 + 1 })
            }
            ("return" | "stop" | "error", _) => StmtKind::Return,
            _ if type_spec(tokens).is_some() => {
                let length = type_spec(tokens).map_or(1, |(_, length)| length);
                let list =
                    tokens.from(tokens.find_outside("::").map_or(length, |colons| colons + 1));
                self.gatherer.first_declaration.get_or_insert(tokens.span().start);
                let named = list
                    .split_outside(",")
                    .into_iter()
                    .filter(|entity| entity.name_at(0).is_some());
                let declarator = |entity: &[Token]| {
                    self.gatherer.name(entity.word(0), 0, names);
                    Declarator { name: entity.word(0).to_owned(), span: entity.span(), value: None }
                };
                StmtKind::Declaration(named.map(declarator).collect())
            }
            (first, _) => {
                let what = if tokens.find_outside("=>").is_some() {
                    "a pointer assignment".into()
                } else {
                    format!("`{first}`")
                };
                self.gatherer.opaque(tokens.mentioned(), tokens.span(), &what, names)
            }
        }
    }
}

/// What is assigned to is an array, even where its declaration is out of sight.
fn as_element(target: Expr, gatherer: &mut Gatherer, names: &Resolver) -> Expr {
    let ExprKind::Call { name, arguments, .. } = target.kind else { return target };
    gatherer.name(&name, arguments.len(), names);
    gatherer.called.remove(&name);
    let span = Span::new(target.span.start, target.span.end.min(target.span.start + name.len()));
    let base = Box::new(Expr { span, kind: ExprKind::Name { name, value: None } });
    Expr { span: target.span, kind: ExprKind::Index { base, subscripts: arguments } }
}
