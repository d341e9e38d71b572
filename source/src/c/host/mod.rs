//! From the functions of a C or C++ file to the model of host code.

mod count;
mod expression;
mod homes;
mod outer;
mod simple;
mod switch;

use std::ops::Range;
use std::path::Path;

use super::outline::{COutline, Definition};
use super::scan::{self, Stream};
use super::scope::{CName, CScopes};
use super::syntax::{Node, Shape};
use super::types::builtin;
use crate::cpp::split_list;
use crate::host::{
    Body, Dormant, DoubtKind, Home, HostCode, HostKind, HostProcedure, HostStmt, Linkage, Namer,
    Standing, openmp,
};
use crate::names::{Meaning, Names};
use crate::text::{Token, Tokens};
use crate::{
    DirectiveKind, Expr, ExprKind, Language, Project, SourceFile, Span, Symbol, TypeClass, limits,
};
use homes::CSight;

/// The variable that `return` assigns to.
const RESULT: &str = "return";

pub fn host_code(file: &SourceFile, path: &Path, project: &Project, wanted: &[String]) -> HostCode {
    let (stream, _, layout) =
        scan::scan(path, &file.bytes, &file.lines, file.language, &project.setup);
    let COutline {
        mut scopes,
        definitions,
        included,
        initialised,
        mut globals,
        mut prototypes,
        ..
    } = COutline::of(&stream);
    let live: Vec<Span> = stream.tokens.iter().map(|token| token.span).collect();
    let dormant = Dormant::of(&file.bytes, &layout, &live, file.language);
    let all: Vec<&Definition> = definitions.iter().chain(&included).collect();
    let outer = CHostLowering::new(&stream, &mut scopes, usize::MAX).outer(&initialised, &all);
    let members = scopes.member_names().map(ToString::to_string).collect();
    scopes.in_function = true;
    let procedure = |definition: Definition| {
        let whole = definition.function.span;
        let mut lowering = CHostLowering::new(&stream, &mut scopes, definition.body);
        for &span in layout.unread.iter().filter(|it| whole.contains(**it)) {
            lowering.namer.doubt(span, DoubtKind::Unread, Vec::new());
        }
        let (dormant, groups) = (dormant.within(whole), dormant.groups_within(whole));
        HostProcedure { dormant, groups, ..lowering.procedure(definition, wanted) }
    };
    let procedures = definitions.into_iter().chain(included).map(procedure).collect();
    if file.language != Language::Cpp {
        globals.clear();
        prototypes.retain(|it| it.has_body);
    }
    let mut code = HostCode {
        procedures,
        outer: vec![outer],
        globals,
        members,
        prototypes,
        ..HostCode::default()
    };
    layout.openmp.iter().for_each(|(span, text)| openmp::note(&mut code, *span, text));
    code
}

struct CHostLowering<'a> {
    stream: &'a Stream,
    sight: CSight<'a>,
    namer: Namer,
    /// The label that `break` goes to in a `switch`, or `None` in a loop.
    switch_end: Option<String>,
    depth: usize,
}

impl<'a> CHostLowering<'a> {
    fn new(stream: &'a Stream, scopes: &'a mut CScopes, key: usize) -> Self {
        let sight = CSight { scopes, procedure: key };
        Self { stream, sight, namer: Namer::new(false, key), switch_end: None, depth: 0 }
    }

    fn tokens(&self, range: &Range<usize>) -> &'a [Token] {
        self.stream.tokens.between(range.start, range.end)
    }

    fn procedure(mut self, definition: Definition, wanted: &[String]) -> HostProcedure {
        let Definition { function, is_static, parameters: list, body: key } = definition;
        let (name_end, tail) = (list.start, self.tokens(&(list.end + 1..key)));
        self.sight.scopes.class = function.module.as_deref().map(Into::into);
        self.sight.scopes.open();
        let local = Home::Local { procedure: key, scope: 0 };
        let mut parameters = Vec::new();
        if self.sight.scopes.own_members().is_some() && !is_static {
            let (class, declared) = (TypeClass::Derived, true);
            let this =
                Symbol { class, declared, dummy: true, reference: true, ..Symbol::default() };
            self.namer.add("this", "this", local.clone(), this.into());
            parameters.push("this".into());
        }
        let list = Some(self.tokens(&list)).filter(|list| list.spell() != "void");
        for (at, tokens) in
            split_list(list.unwrap_or_default(), &self.sight).into_iter().enumerate()
        {
            let declared = self.sight.scopes.declare(tokens, true).unwrap_or_default();
            // One that is not understood may hide a global variable.
            let hides = |name: &String| matches!(self.sight.lookup(&[name]), Meaning::Variable(it) if !it.constant);
            let hidden = tokens
                .mentioned()
                .into_iter()
                .filter(|it| declared.is_empty() && hides(it))
                .collect();
            self.namer.doubt(tokens.span(), DoubtKind::Spelt, hidden);
            let named =
                declared.first().and_then(|it| self.namer.variable(&it.name.text, &self.sight));
            parameters.push(named.unwrap_or_else(|| {
                let unnamed = format!("'{at}");
                self.namer.add(&unnamed, &unnamed, local.clone(), Symbol::default().into());
                unnamed
            }));
        }
        let head = self.stream.tokens[..name_end]
            .iter()
            .rev()
            .take_while(|it| it.span.start >= function.span.start && !it.is("}") && !it.is(";"));
        let result = self.result(&head.skip(1).collect::<Vec<_>>(), tail);
        self.namer.add(RESULT, RESULT, local, result.into());
        for name in wanted {
            let is_ahead =
                |symbol: &Symbol| symbol.declaration.is_some_and(|at| at > function.span);
            if matches!(self.sight.lookup(&[name]), Meaning::Variable(symbol) if !is_ahead(&symbol))
            {
                self.namer.variable(name, &self.sight);
            }
        }
        let block = self.stream.block(key, 0);
        let tokens = self.tokens(&block.tokens);
        let catches = |token: &&Token| {
            token.is("try") || token.text.ends_with("setjmp") || token.text.ends_with("etcontext")
        };
        if let Some(word) = tokens.iter().chain(tail).find(catches) {
            self.obscure(word.span, "an exception or `longjmp` may lead here");
        }
        let initialisers = tail
            .find_outside(":")
            .map(|colon| tail[colon + 1..].split_outside(","))
            .unwrap_or_default();
        let mut statements: Vec<HostStmt> =
            initialisers.into_iter().map(|it| part(it.span(), self.initialiser(it))).collect();
        statements.extend(self.body(&block));
        self.sight.scopes.close();
        let is_included = self.stream.tokens[key].foreign;
        // The other files' copies may share them.
        let variables = self.namer.body.variables.iter().filter(|(_, it)| {
            let is_local = matches!(it.home, Home::Local { .. });
            is_included && is_local && it.symbol.saved && !it.symbol.constant
        });
        let shared = variables.map(|(key, _)| key.clone()).collect();
        self.namer.doubt(function.span, DoubtKind::Shared, shared);
        HostProcedure {
            function,
            key,
            parameters,
            result: Some(RESULT.into()),
            linkage: match (is_included, is_static) {
                (true, _) => Linkage::Included,
                (false, true) => Linkage::Static,
                (false, false) => Linkage::Shared,
            },
            body: Body { statements, ..self.namer.body },
            dormant: Vec::new(),
            groups: Vec::new(),
        }
    }

    /// What a function returns, given the words before its name and after its parameters.
    fn result(&self, head: &[&Token], tail: &[Token]) -> Symbol {
        let trailing = tail.find_outside("->").map_or(&[][..], |arrow| &tail[arrow..]);
        let has = |text: &str| head.iter().copied().chain(trailing).any(|token| token.is(text));
        let class = |token: &&Token| match self.sight.scopes.get(&token.text) {
            Some(CName::Alias(alias, _)) => Some(alias.class).filter(|_| alias.rank == 0),
            _ => builtin(&token.text),
        };
        let (pointer, reference) = (has("*"), has("&") || has("&&") || has("decltype"));
        let class = head.iter().find_map(class).filter(|_| !pointer && !has("<"));
        let class = class.filter(|it| *it != TypeClass::Derived).unwrap_or_default();
        Symbol { pointer, reference, class, rank: usize::from(pointer), ..Symbol::default() }
    }

    fn obscure(&mut self, span: Span, why: &'static str) {
        self.namer.body.obscure.get_or_insert((span, why));
    }

    fn opaque(&mut self, tokens: &[Token]) -> HostKind {
        HostKind::Opaque(self.namer.mentioned(tokens, &self.sight))
    }

    /// The statements of a block, or else the one statement.
    fn body(&mut self, node: &Node) -> Vec<HostStmt> {
        match &node.shape {
            Shape::Block(nodes) => self.list(nodes, Standing::Listed),
            Shape::Label => {
                self.obscure(self.tokens(&node.tokens).span(), "a label stands without braces");
                Vec::new()
            }
            _ => self.list(std::slice::from_ref(node), Standing::Sole),
        }
    }

    fn list(&mut self, nodes: &[Node], standing: Standing) -> Vec<HostStmt> {
        if let Some(first) = nodes.first().filter(|_| self.depth >= limits::STATEMENT_DEPTH) {
            self.obscure(self.tokens(&first.tokens).span(), "statements nest too deeply");
            return Vec::new();
        }
        self.depth += 1;
        self.sight.scopes.open();
        let mut list = Vec::new();
        for node in nodes {
            let (span, all) = (self.tokens(&node.tokens).span(), &self.stream.tokens);
            // Tokens share a span where one macro or `#include` makes them.
            let neighbours = [node.tokens.start.wrapping_sub(1), node.tokens.end];
            let is_part =
                neighbours.iter().filter_map(|&at| all.get(at)).any(|it| it.span.overlaps(span));
            let standing = if is_part { Standing::Part } else { standing };
            list.push(HostStmt { span, standing, kind: self.statement(node) });
        }
        self.sight.scopes.close();
        self.depth -= 1;
        list
    }

    fn statement(&mut self, node: &Node) -> HostKind {
        let tokens = self.tokens(&node.tokens);
        match &node.shape {
            Shape::Simple(lambdas) => {
                if !lambdas.is_empty() {
                    self.obscure(tokens.span(), "a lambda holds directives");
                }
                // Only a macro that is defined out of sight can stand without its semicolon.
                match tokens.last().is_some_and(|last| last.is(";")) {
                    true => self.simple(tokens),
                    false => self.opaque(tokens),
                }
            }
            Shape::Block(nodes) => HostKind::Block(self.list(nodes, Standing::Listed)),
            Shape::For { head, body } => self.for_loop(self.tokens(head), body, tokens.span()),
            // Every path through `do … while` is also one through the `while` that it becomes here.
            Shape::While { head, body } => {
                let head = self.tokens(head);
                let header = vec![part(head.span(), self.simple(head))];
                HostKind::Loop { count: None, header, body: self.loop_body(body) }
            }
            Shape::If { arms, otherwise } => {
                self.branches(arms, otherwise.as_deref(), tokens.span())
            }
            Shape::Switch { head, body } => self.switch(self.tokens(head), body),
            Shape::Directive(body) => self.directed(node, body.as_deref()),
            Shape::Label => HostKind::Label(tokens.word(0).into()),
            Shape::Broken => {
                self.obscure(tokens.span(), "a statement never ends, or nests too deeply");
                self.opaque(tokens)
            }
        }
    }

    fn directed(&mut self, node: &Node, body: Option<&Node>) -> HostKind {
        let Some(raw) = self.stream.directive(node.tokens.start) else {
            return HostKind::Block(Vec::new());
        };
        if raw.fault.is_some() || raw.foreign || raw.directive.legacy {
            self.obscure(raw.directive.span, "a directive is not understood, or lies in a header");
        }
        let directive = self.namer.directive(raw, &self.sight);
        let mut inside = body.map(|body| self.body(body)).unwrap_or_default();
        match raw.directive.kind {
            DirectiveKind::Loop | DirectiveKind::Atomic => {
                if directive.references.iter().any(|list| !list.is_empty()) {
                    inside.insert(0, part(raw.directive.span, HostKind::Directive(directive)));
                }
                HostKind::Block(inside)
            }
            DirectiveKind::Cache | DirectiveKind::Routine => HostKind::Block(inside),
            _ if body.is_some() => HostKind::Construct(directive, inside),
            _ => HostKind::Directive(directive),
        }
    }

    fn loop_body(&mut self, body: &Node) -> Vec<HostStmt> {
        let switch_end = self.switch_end.take();
        let body = self.body(body);
        self.switch_end = switch_end;
        body
    }

    fn for_loop(&mut self, head: &[Token], body: &Node, whole: Span) -> HostKind {
        self.sight.scopes.open();
        let pieces = head.split_outside(";");
        let (first, header) = match pieces[..] {
            [first, test, step] => {
                let [first, test, step] =
                    [first, test, step].map(|it| part(it.span(), self.simple(it)));
                (first, vec![test, step])
            }
            [_] => {
                let kind = self.range_head(head);
                (part(head.span(), self.namer.accounted(head, kind, &self.sight)), Vec::new())
            }
            _ => (part(head.span(), self.opaque(head)), Vec::new()),
        };
        // A pointer that steps along an array is set by the header, and counts nothing.
        let is_number = |index: &str| {
            self.namer
                .body
                .variables
                .get(index)
                .is_some_and(|it| it.symbol.rank == 0 && it.symbol.class == TypeClass::Integer)
        };
        let count = count::count(&first, &header)
            .filter(|it| it.index.as_name().is_some_and(is_number))
            .map(Box::new);
        let body = self.loop_body(body);
        self.sight.scopes.close();
        match count {
            Some(_) => HostKind::Loop { count, header: Vec::new(), body },
            None => {
                HostKind::Block(vec![first, part(whole, HostKind::Loop { count, header, body })])
            }
        }
    }

    fn branches(
        &mut self,
        arms: &[(Range<usize>, Node)],
        last: Option<&Node>,
        whole: Span,
    ) -> HostKind {
        if self.depth + arms.len() > limits::STATEMENT_DEPTH {
            self.obscure(whole, "statements nest too deeply");
            return HostKind::Block(Vec::new());
        }
        self.depth += arms.len() - 1;
        let mut tested = Vec::new();
        for (test, arm) in arms {
            let start = self.stream.tokens[test.start - 2].span.start;
            tested.push((
                Span::new(start, whole.end),
                self.condition(self.tokens(test)),
                self.body(arm),
            ));
        }
        let mut otherwise = last.map(|last| self.body(last)).unwrap_or_default();
        self.depth -= arms.len() - 1;
        for (span, condition, then) in tested.into_iter().rev() {
            otherwise = vec![part(span, HostKind::If { condition, then, otherwise })];
        }
        otherwise.remove(0).kind
    }
}

fn part(span: Span, kind: HostKind) -> HostStmt {
    HostStmt { span, standing: Standing::Part, kind }
}

fn name(key: &str, span: Span) -> Expr {
    Expr { span, kind: ExprKind::Name { name: key.into(), value: None } }
}
