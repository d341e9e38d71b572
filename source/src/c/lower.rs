//! From the C statements of a region to the model's.

use std::ops::Range;

use super::counted::counted;
use super::scan::Stream;
use super::scope::{CName, CScopes};
use super::syntax::{Node, Shape};
use crate::cpp::split_list;
use crate::expression::{binary_operator, is_compound_operator};
use crate::gather::{Gatherer, binary, chain};
use crate::names::{Meaning, Names};
use crate::text::{Token, Tokens};
use crate::{
    BinaryOp, Declarator, Directive, DirectiveKind, Expr, ExprKind, ObstacleKind, Span, Stmt,
    StmtKind, limits,
};

pub struct CRegionLowering<'a> {
    stream: &'a Stream,
    scopes: &'a mut CScopes,
    pub gatherer: Gatherer,
    /// The directives inside, whose clauses name symbols too.
    pub directives: Vec<Directive>,
    depth: usize,
    /// How many loops are around the present statement.
    loops: usize,
    /// A `break` here would leave a `switch`.
    in_switch: bool,
}

impl<'a> CRegionLowering<'a> {
    pub fn new(stream: &'a Stream, scopes: &'a mut CScopes) -> Self {
        Self {
            stream,
            scopes,
            gatherer: Gatherer::new(false),
            directives: Vec::new(),
            depth: 0,
            loops: 0,
            in_switch: false,
        }
    }

    fn tokens(&self, range: &Range<usize>) -> &'a [Token] {
        self.stream.tokens.between(range.start, range.end)
    }

    fn expr(&mut self, tokens: &[Token]) -> Expr {
        self.gatherer.expr(tokens, self.scopes)
    }

    fn opaque(&mut self, tokens: &[Token], what: &str) -> StmtKind {
        self.gatherer.opaque(tokens.mentioned(), tokens.span(), what, self.scopes)
    }

    pub fn directive(&mut self, at: usize) -> Option<Directive> {
        let directive = self.gatherer.directive(self.stream.directive(at)?, self.scopes);
        self.directives.push(directive.clone());
        Some(directive)
    }

    /// The statements of a block, or else the one statement.
    pub fn body(&mut self, node: &Node) -> Vec<Stmt> {
        match &node.shape {
            Shape::Block(nodes) if !self.is_one_macro(node) => self.list(nodes),
            _ => self.list(std::slice::from_ref(node)),
        }
    }

    fn is_one_macro(&self, node: &Node) -> bool {
        let tokens = self.tokens(&node.tokens);
        let tokens =
            tokens.split_last().filter(|(last, _)| last.is(";")).map_or(tokens, |(_, rest)| rest);
        tokens.first().is_some_and(|first| first.expanded && first.span == tokens.span())
    }

    fn list(&mut self, nodes: &[Node]) -> Vec<Stmt> {
        if let Some(first) = nodes.first().filter(|_| self.depth >= limits::STATEMENT_DEPTH) {
            return vec![self.gatherer.too_deep(self.tokens(&first.tokens).span())];
        }
        self.depth += 1;
        self.scopes.open();
        let mut list: Vec<Stmt> = Vec::new();
        for node in nodes {
            let stmt = self.statement(node, None);
            if list.last().is_some_and(|last| last.span.overlaps(stmt.span)) {
                self.gatherer.obstacle(
                    ObstacleKind::Conditional,
                    stmt.span,
                    "one macro makes several statements",
                );
            }
            list.push(stmt);
        }
        self.scopes.close();
        self.depth -= 1;
        list
    }

    /// `directive` applies to the statement, which should be a loop.
    pub fn statement(&mut self, node: &Node, directive: Option<Directive>) -> Stmt {
        let tokens = self.tokens(&node.tokens);
        let span = tokens.span();
        let is_loop = matches!(node.shape, Shape::For { .. } | Shape::While { .. });
        if let Some(directive) = directive.as_ref().filter(|_| !is_loop) {
            self.gatherer.obstacle(
                ObstacleKind::Malformed,
                directive.span,
                "no loop follows the `loop` directive",
            );
        }
        let kind = match &node.shape {
            Shape::Simple(_) => self.simple(tokens),
            Shape::Directive(body) => return self.directed(node, body.as_deref()),
            _ if self.is_one_macro(node)
                && !tokens.iter().any(|token| token.is("#acc"))
                && directive.is_none() =>
            {
                self.opaque(tokens, "a macro that makes several statements")
            }
            Shape::Block(nodes) => StmtKind::Block(self.list(nodes)),
            Shape::For { head, body } => self.for_loop(node, head, body, directive),
            Shape::While { head, body } => {
                let condition = Some(self.expr(self.tokens(head)));
                StmtKind::While {
                    directive: directive.map(Box::new),
                    condition,
                    body: self.loop_body(body),
                }
            }
            Shape::If { arms, otherwise } => self.branches(arms, otherwise.as_deref(), span),
            Shape::Switch { head, body } => self
                .switch(head, body, span)
                .unwrap_or_else(|| self.opaque(tokens, "a `switch` that falls through")),
            Shape::Label => StmtKind::Block(Vec::new()),
            Shape::Broken => {
                self.gatherer.obstacle(
                    ObstacleKind::Malformed,
                    span,
                    "a statement never ends, or nests too deeply",
                );
                StmtKind::Opaque { names: tokens.mentioned() }
            }
        };
        Stmt { span, kind }
    }

    fn directed(&mut self, node: &Node, body: Option<&Node>) -> Stmt {
        let span = self.tokens(&node.tokens).span();
        match (self.directive(node.tokens.start), body) {
            (Some(directive), Some(body))
                if directive.kind == DirectiveKind::Loop
                    && !matches!(body.shape, Shape::Directive(_)) =>
            {
                self.statement(body, Some(directive))
            }
            (Some(directive), Some(body)) if directive.kind == DirectiveKind::Atomic => Stmt {
                span,
                kind: StmtKind::Atomic { directive: Box::new(directive), body: self.body(body) },
            },
            (Some(directive), None) => self.gatherer.lone_directive(directive),
            (directive, body) => {
                let mut inside: Vec<Stmt> =
                    directive.map(|lone| self.gatherer.lone_directive(lone)).into_iter().collect();
                inside.extend(body.into_iter().flat_map(|body| self.body(body)));
                Stmt { span, kind: StmtKind::Block(inside) }
            }
        }
    }

    fn loop_body(&mut self, body: &Node) -> Vec<Stmt> {
        let in_switch = std::mem::replace(&mut self.in_switch, false);
        self.loops += 1;
        let body = self.body(body);
        self.loops -= 1;
        self.in_switch = in_switch;
        body
    }

    fn branches(
        &mut self,
        arms: &[(Range<usize>, Node)],
        last: Option<&Node>,
        whole: Span,
    ) -> StmtKind {
        if self.depth + arms.len() > limits::STATEMENT_DEPTH {
            return self.gatherer.too_deep(whole).kind;
        }
        self.depth += arms.len() - 1;
        let mut tested = Vec::new();
        for (test, arm) in arms {
            let start = self.stream.tokens[test.start - 2].span.start;
            tested.push((
                Span::new(start, whole.end),
                self.expr(self.tokens(test)),
                self.body(arm),
            ));
        }
        let otherwise = last.map(|last| self.body(last)).unwrap_or_default();
        self.depth -= arms.len() - 1;
        chain(tested, otherwise)
    }

    fn switch(&mut self, head: &Range<usize>, body: &Node, whole: Span) -> Option<StmtKind> {
        let Shape::Block(nodes) = &body.shape else { return None };
        let is_label = |node: &Node| matches!(node.shape, Shape::Label);
        let cases: Vec<&[Node]> = nodes.chunk_by(|a, b| is_label(a) || !is_label(b)).collect();
        let breaks = |case: &[Node]| {
            case.last().is_some_and(|last| self.stream.tokens.word(last.tokens.start) == "break")
        };
        let is_plain = cases.iter().rev().skip(1).all(|case| breaks(case))
            && cases.iter().all(|case| is_label(&case[0]));
        (is_plain
            && self.depth + nodes.iter().filter(|node| is_label(node)).count()
                < limits::STATEMENT_DEPTH)
            .then_some(())?;
        let trimmed: Vec<&[Node]> =
            cases.iter().map(|case| &case[..case.len() - usize::from(breaks(case))]).collect();
        let selector = self.expr(self.tokens(head));
        let in_switch = std::mem::replace(&mut self.in_switch, true);
        self.depth += cases.len();
        let (mut tested, mut otherwise) = (Vec::new(), Vec::new());
        for case in trimmed {
            let (labels, statements) =
                case.split_at(case.iter().take_while(|node| is_label(node)).count());
            let labels: Vec<&[Token]> =
                labels.iter().map(|label| self.tokens(&label.tokens)).collect();
            let body = self.list(statements);
            if labels.iter().any(|label| !label[0].is("case")) {
                otherwise = body;
                continue;
            }
            let tests = labels.iter().map(|label| {
                binary(BinaryOp::Eq, selector.clone(), self.expr(label.between(1, label.len() - 1)))
            });
            let test = tests.reduce(|either, or| binary(BinaryOp::Or, either, or));
            tested.extend(
                test.map(|test| (Span::new(labels[0][0].span.start, whole.end), test, body)),
            );
        }
        self.depth -= cases.len();
        self.in_switch = in_switch;
        Some(chain(tested, otherwise))
    }

    fn for_loop(
        &mut self,
        node: &Node,
        head: &Range<usize>,
        body: &Node,
        directive: Option<Directive>,
    ) -> StmtKind {
        let header = self.tokens(&(node.tokens.start..head.end + 1));
        if header[0].expanded {
            self.gatherer.obstacle(
                ObstacleKind::Generated,
                header.span(),
                "a macro makes the loop",
            );
        }
        let parts = self.tokens(head).split_outside(";");
        self.scopes.open();
        let mut piece = |at: usize| {
            parts
                .get(at)
                .filter(|part| !part.is_empty() && parts.len() == 3)
                .map(|part| Stmt { span: part.span(), kind: self.simple(part) })
        };
        let (first, step) = (piece(0), piece(2));
        let test = parts
            .get(usize::from(parts.len() == 3))
            .filter(|test| !test.is_empty())
            .map(|test| self.expr(test));
        let mut statements = self.loop_body(body);
        self.scopes.close();
        let Some(mut counted) = counted(first.as_ref(), test.as_ref(), step.as_ref()) else {
            let touched = self.tokens(head);
            if parts.len() != 3 || directive.is_some() && (first.is_some() || step.is_some()) {
                let kind = self.opaque(touched, "this form of `for`");
                statements.push(Stmt { span: touched.span(), kind });
                let directive = directive.map(Box::new);
                return StmtKind::While { directive, condition: test, body: statements };
            }
            // As a branch at the top, the step hides no earlier value and relies on no later one.
            let step = step.map(|step| {
                let (span, otherwise) = (step.span, Vec::new());
                let condition = Expr { span, kind: ExprKind::Bool(true) };
                Stmt { span, kind: StmtKind::If { condition, then: vec![step], otherwise } }
            });
            let body = step.into_iter().chain(statements).collect();
            let kind =
                StmtKind::While { directive: directive.map(Box::new), condition: test, body };
            let Some(first) = first else { return kind };
            let span = self.tokens(&node.tokens).span();
            return StmtKind::Block(vec![first, Stmt { span, kind }]);
        };
        let inside = self.tokens(&body.tokens);
        let braces = inside
            .first()
            .zip(inside.last())
            .filter(|_| matches!(body.shape, Shape::Block(_)) && !self.is_one_macro(body));
        (counted.directive, counted.header, counted.body) = (directive, header.span(), statements);
        counted.body_span = braces.map_or(inside.span(), |(open, close)| {
            Span::new(open.span.end, close.span.start.max(open.span.end))
        });
        counted.end = braces.map(|(_, close)| close.span);
        StmtKind::Loop(Box::new(counted))
    }

    fn simple(&mut self, tokens: &[Token]) -> StmtKind {
        let tokens =
            tokens.split_last().filter(|(last, _)| last.is(";")).map_or(tokens, |(_, rest)| rest);
        match tokens.word(0) {
            "" => return StmtKind::Block(Vec::new()),
            "break" if self.loops > 0 && !self.in_switch => return StmtKind::Exit { levels: 1 },
            "continue" if self.loops > 0 => return StmtKind::Cycle { levels: 1 },
            "break" | "continue" | "goto" => return StmtKind::Goto,
            "return" | "throw" => return StmtKind::Return,
            _ => {}
        }
        if let Some(kind) = self.declaration(tokens) {
            return kind;
        }
        let pieces = split_list(tokens, self.scopes);
        if pieces.iter().any(|piece| piece.is_empty()) {
            return self.opaque(tokens, "this statement");
        } else if pieces.len() > 1 {
            return StmtKind::Block(
                pieces
                    .into_iter()
                    .map(|piece| Stmt { span: piece.span(), kind: self.effect(piece, 0) })
                    .collect(),
            );
        }
        self.effect(tokens, 0)
    }

    fn declaration(&mut self, tokens: &[Token]) -> Option<StmtKind> {
        let hides = |name: &str| matches!(self.scopes.lookup(&[name]), Meaning::Variable(outer) if outer.declared_inside);
        let hidden: Vec<&Token> =
            tokens.roots().map(|(_, token)| token).filter(|token| hides(&token.text)).collect();
        let mut list = Vec::new();
        for declared in self.scopes.declare(tokens, false)? {
            let CName::Variable(symbol, _) = &declared.entry else { continue };
            let name = declared.name.text.to_string();
            if hidden.iter().any(|token| token.span == declared.name.span) {
                self.gatherer.shadowed(&name, declared.name.span);
            }
            self.gatherer.name(&name, 0, self.scopes);
            let value = declared.value.filter(|value| !value.is_empty()).map(|value| {
                let braced = (value[0].is("{") && value.closing(0) == Some(value.len() - 1))
                    .then(|| &value[1..value.len() - 1]);
                match braced
                    .or((declared.constructed && value.find_outside(",").is_some())
                        .then_some(value))
                {
                    Some(items) => Expr {
                        span: value.span(),
                        kind: ExprKind::List(self.gatherer.arguments(items, self.scopes)),
                    },
                    None if symbol.reference => Expr {
                        span: value.span(),
                        kind: ExprKind::AddressOf(Box::new(self.expr(value))),
                    },
                    None => self.expr(value),
                }
            });
            list.push(Declarator { name, span: declared.tokens.span(), value });
        }
        Some(StmtKind::Declaration(list))
    }

    /// An expression that is evaluated for what it does.
    fn effect(&mut self, tokens: &[Token], depth: usize) -> StmtKind {
        let operator = |tokens: &[Token]| {
            let mut nesting = 0;
            tokens
                .iter()
                .position(|token| {
                    nesting += token.nesting();
                    nesting == 0
                        && (token.is("?")
                            || token
                                .text
                                .strip_suffix('=')
                                .is_some_and(|op| op.is_empty() || is_compound_operator(op)))
                })
                .filter(|&at| !tokens[at].is("?"))
        };
        if let Some(at) = operator(tokens) {
            let (target, op) = (
                self.expr(&tokens[..at]),
                binary_operator(&tokens[at].text[..tokens[at].text.len() - 1]),
            );
            let rest = &tokens[at + 1..];
            // `a = b = c` is `b = c`, and then `a = b`.
            let Some(second) = operator(rest).filter(|_| depth < limits::REFERENCE_DEPTH) else {
                return StmtKind::Assign { target, op, value: self.expr(rest) };
            };
            let inner = Stmt { span: rest.span(), kind: self.effect(rest, depth + 1) };
            let outer = StmtKind::Assign { target, op, value: self.expr(&rest[..second]) };
            return StmtKind::Block(vec![inner, Stmt { span: tokens.span(), kind: outer }]);
        }
        let steps = |token: &Token| token.is("++") || token.is("--");
        let stepped = match tokens {
            [sign, operand @ ..] if steps(sign) => Some((sign, operand)),
            [operand @ .., sign] if steps(sign) && !operand[0].is("*") => Some((sign, operand)),
            _ => None,
        };
        if let Some((sign, operand)) = stepped {
            let value = Expr { span: sign.span, kind: ExprKind::Int(1) };
            return StmtKind::Assign {
                target: self.expr(operand),
                op: binary_operator(&sign.text[..1]),
                value,
            };
        }
        match self.expr(tokens).kind {
            ExprKind::Call { name, arguments, .. } => StmtKind::Call { name, arguments },
            _ => self.opaque(tokens, "this statement"),
        }
    }
}
