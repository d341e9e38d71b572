//! The C and C++ front end.

mod contained;
mod counted;
mod declare;
mod flow;
mod host;
mod lower;
mod outline;
mod placed;
mod scan;
mod scope;
mod syntax;
mod types;

use std::path::Path;

use crate::cpp::split_list;
use crate::gather::{FileContents, FileText};
use crate::names::{Meaning, Names, Nothing};
use crate::text::{Token, Tokens};
use crate::{
    Directive, DirectiveKind, Function, Language, LineIndex, ObstacleKind, Project, Region, Routine,
};
use flow::Trace;
pub use host::host_code;
use lower::CRegionLowering;
use outline::COutline;
use scan::Stream;
use scope::CScopes;
use syntax::{Node, Shape};
pub use types::is_type_word;

pub fn read(
    path: &Path,
    bytes: &[u8],
    lines: &LineIndex,
    language: Language,
    project: &Project,
) -> FileContents {
    let (stream, dead, mut layout) = scan::scan(path, bytes, lines, language, &project.setup);
    let COutline { mut scopes, mut definitions, routines, .. } = COutline::of(&stream);
    contained::mark(&mut definitions, &stream.tokens, &scopes);
    let mut found = FileContents { dead, routines, ..FileContents::default() };
    let mut visited = vec![false; stream.tokens.len()];
    let place = FileText { bytes, language, lines, layout: &layout };
    scopes.in_function = true;
    for definition in definitions {
        let body = stream
            .tokens
            .between(definition.body, stream.skip(definition.body).min(stream.tokens.len()));
        if body.iter().any(|token| token.is("#acc")) {
            let body = stream.block(definition.body, 0);
            scopes.class = definition.function.module.as_deref().map(Into::into);
            scopes.open();
            let list =
                stream.tokens.between(definition.parameters.start, definition.parameters.end);
            for parameter in split_list(list, &scopes) {
                scopes.declare(parameter, true);
            }
            let mut trace = Trace::of(&stream, &body);
            trace.unread = includes_unread(&stream.tokens[body.tokens.clone()], &place);
            let mut walk = RegionWalk {
                stream: &stream,
                place: &place,
                function: &definition.function,
                trace,
                scopes: &mut scopes,
                data: Vec::new(),
                found: &mut found,
                visited: &mut visited,
            };
            walk.node(&body, false);
            scopes.close();
        }
        found.functions.push(definition.function);
    }
    placed::mark(&stream, &mut found.regions);
    for at in (0..stream.tokens.len()).filter(|&at| !visited[at]) {
        let Some(raw) = stream.directive(at).filter(|raw| !raw.foreign) else { continue };
        found.add_directive(raw, &Nothing);
        if raw.directive.kind.construct().is_some() {
            let mut gatherer = crate::gather::Gatherer::new(false);
            let directive = gatherer.directive(raw, &Nothing);
            gatherer.obstacle(
                ObstacleKind::Malformed,
                directive.span,
                "the function around it is not understood",
            );
            found.regions.push(gatherer.finish(directive, Vec::new(), raw.directive.span, &place));
        }
    }
    for region in &mut found.regions {
        region.host_callees.retain(|name| found.routines.iter().all(|known| known.name != *name));
    }
    layout.faults.append(&mut found.layout.faults);
    FileContents { layout, ..found }
}

/// Among these tokens lies an `#include` that gave none of them.
fn includes_unread(tokens: &[Token], place: &FileText) -> bool {
    let (span, lines) = (tokens.span(), &place.layout.others);
    let first = lines.partition_point(|line| line.start < span.start);
    lines[first..].iter().take_while(|line| line.start < span.end).any(|line| {
        let text = place.bytes.get(line.range()).unwrap_or_default();
        text.windows(7).any(|word| word == b"include")
            && !tokens.iter().any(|token| token.foreign && token.span.overlaps(*line))
    })
}

/// A pass over one function that keeps its declarations in sight.
struct RegionWalk<'a> {
    stream: &'a Stream,
    place: &'a FileText<'a>,
    function: &'a Function,
    trace: Trace<'a>,
    scopes: &'a mut CScopes,
    data: Vec<Directive>,
    found: &'a mut FileContents,
    /// The tokens of the directives that are dealt with.
    visited: &'a mut [bool],
}

impl RegionWalk<'_> {
    /// `is_sole` says that the node is the unbraced body of another.
    fn node(&mut self, node: &Node, is_sole: bool) {
        let tokens = &self.stream.tokens;
        match &node.shape {
            Shape::Simple(lambdas) => {
                let text = &tokens[node.tokens.clone()];
                self.scopes.declare(
                    &text[..text.len() - usize::from(text.last().is_some_and(|last| last.is(";")))],
                    false,
                );
                lambdas.iter().for_each(|lambda| self.lambda(lambda));
            }
            Shape::Block(nodes) => {
                self.scopes.open();
                nodes.iter().for_each(|node| self.node(node, false));
                self.scopes.close();
            }
            Shape::For { head, body } => {
                self.scopes.open();
                tokens[head.clone()]
                    .split_outside(";")
                    .first()
                    .map(|first| self.scopes.declare(first, false));
                self.node(body, true);
                self.scopes.close();
            }
            Shape::While { body, .. } | Shape::Switch { body, .. } => self.node(body, true),
            Shape::If { arms, otherwise } => {
                arms.iter()
                    .map(|(_, arm)| arm)
                    .chain(otherwise.as_deref())
                    .for_each(|arm| self.node(arm, true));
            }
            Shape::Directive(body) => self.directive(node, body.as_deref(), is_sole),
            Shape::Label | Shape::Broken => {}
        }
    }

    fn lambda(&mut self, body: &Node) {
        let before =
            self.stream.tokens.between(body.tokens.start.saturating_sub(256), body.tokens.start);
        let list = before
            .windows(2)
            .rposition(|pair| pair[0].is("]") && pair[1].is("("))
            .and_then(|at| before.parenthesised(at + 1));
        self.scopes.open();
        for parameter in list.map(|(list, _)| split_list(list, self.scopes)).unwrap_or_default() {
            self.scopes.declare(parameter, true);
        }
        let first = self.found.regions.len();
        self.node(body, false);
        self.scopes.close();
        let start = self.stream.tokens[body.tokens.start].span.start;
        let inside = self.found.regions[first..].iter_mut();
        for symbol in inside.flat_map(|region| region.symbols.values_mut()) {
            symbol.captured |=
                !symbol.global && symbol.declaration.is_some_and(|own| own.start < start);
        }
    }

    fn record(&mut self, at: usize) {
        let Some(raw) = self.stream.directive(at) else { return };
        self.visited[at] = true;
        if let Some((name, level)) = raw.routine()
            && let Some(name) = name.or_else(|| self.stream.lambda_name(at))
        {
            self.found.routines.push(Routine { name, level, span: Some(raw.directive.span) });
        }
        if !raw.foreign {
            self.found.add_directive(raw, self.scopes);
        }
    }

    fn directive(&mut self, node: &Node, body: Option<&Node>, is_sole: bool) {
        let Some(raw) = self.stream.directive(node.tokens.start) else { return };
        if raw.directive.kind.construct().is_some() && !raw.foreign {
            node.tokens.clone().for_each(|at| self.record(at));
            let region = self.region(node, body, is_sole);
            return self.found.regions.extend(region);
        }
        self.record(node.tokens.start);
        let depth = self.data.len();
        if raw.directive.kind == DirectiveKind::Data {
            self.data.push(raw.resolve(self.scopes));
        }
        body.into_iter().for_each(|body| self.node(body, true));
        self.data.truncate(depth);
    }

    fn region(&mut self, node: &Node, body: Option<&Node>, sole_statement: bool) -> Option<Region> {
        let text = self.stream.tokens[node.tokens.clone()].span();
        self.scopes.in_region = true;
        let mut lowering = CRegionLowering::new(self.stream, self.scopes);
        let directive = lowering.directive(node.tokens.start)?;
        let statements = match body {
            Some(body) if directive.kind.is_combined() => {
                vec![lowering.statement(body, Some(directive.clone()))]
            }
            Some(body) => lowering.body(body),
            None => {
                lowering.gatherer.obstacle(
                    ObstacleKind::Malformed,
                    text,
                    "no statement follows the directive",
                );
                Vec::new()
            }
        };
        let CRegionLowering { mut gatherer, directives, .. } = lowering;
        self.scopes.in_region = false;
        directives.iter().for_each(|directive| gatherer.note_clauses(directive, self.scopes));
        gatherer
            .symbols
            .values_mut()
            .for_each(|symbol| self.trace.complete(symbol, node.tokens.start));
        let declared = |name: &&String| matches!(self.scopes.lookup(&[name]), Meaning::Procedure);
        let tokens = &self.stream.tokens[node.tokens.clone()];
        // A member or a qualified name may be a namesake of the function in sight.
        let is_plain = |name: &&String| {
            !tokens.windows(2).any(|pair| pair[1].is(name) && matches!(&*pair[0].text, "." | "->"))
                && !tokens.windows(3).any(|run| run[0].is("std") && run[2].is(name))
                && !crate::expression::is_intrinsic(name, false)
        };
        let host_callees =
            gatherer.called.iter().filter(declared).filter(is_plain).cloned().collect();
        let block = body.filter(|body| matches!(body.shape, Shape::Block(_)));
        Some(Region {
            function: Some(self.function.clone()),
            braces: block.map(|block| self.stream.tokens[block.tokens.clone()].span()),
            sole_statement,
            host_callees,
            data_constructs: self.data.clone(),
            ..gatherer.finish(directive, statements, text, self.place)
        })
    }
}
