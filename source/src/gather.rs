//! The part of building a region that is the same in every language: its symbols and obstacles.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::clauses::{RawDirective, is_known_clause};
use crate::cpp::split_list;
use crate::guard::{self, Spelling};
use crate::names::{self, Meaning, Names};
use crate::text::{Joined, Layout, Token, Tokens, join_c_line};
use crate::{
    BinaryOp, Construct, Directive, DirectiveKind, Expr, ExprKind, Function, Guard, InactiveRegion,
    Language, LineIndex, Obstacle, ObstacleKind, Region, Routine, Span, Stmt, StmtKind, Symbol,
    expression, limits,
};

/// What a language's front end finds in a file.
#[derive(Default)]
pub struct FileContents {
    pub regions: Vec<Region>,
    /// Directives in dead code, each with where the condition that drops it starts.
    pub dead: Vec<(Directive, usize)>,
    pub directives: Vec<Directive>,
    pub routines: Vec<Routine>,
    pub functions: Vec<Function>,
    pub layout: Layout,
}

impl FileContents {
    pub fn add_directive(&mut self, raw: &RawDirective, names: &dyn Names) {
        if let Some(fault) = &raw.fault {
            let help = "correct the directive, or define the macro that it uses with -D";
            self.layout.faults.push((raw.directive.span, fault.clone(), help.into()));
        }
        self.directives.push(raw.resolve(names));
    }

    pub fn inactive_regions(&self, bytes: &[u8], lines: &LineIndex) -> Vec<InactiveRegion> {
        let constructs: Vec<_> =
            self.dead.iter().filter(|(d, _)| d.kind.construct().is_some()).collect();
        let opening = constructs.iter().enumerate().filter(|(_, (directive, _))| !directive.is_end);
        let region = |(at, (directive, condition)): (usize, &&(Directive, usize))| {
            let end = constructs.get(at + 1).map(|next| &next.0).filter(|next| next.is_end);
            InactiveRegion {
                line: directive.line,
                end_line: lines.line_of(end.unwrap_or(directive).span.end.saturating_sub(1)),
                directive: directive.clone(),
                condition_line: lines.line_of(*condition),
                wanted_macro: wanted_macro(bytes, *condition),
            }
        };
        opening.map(region).collect()
    }
}

fn wanted_macro(bytes: &[u8], condition: usize) -> Option<String> {
    let mut line = Joined::default();
    join_c_line(bytes, condition, true, &mut line);
    let tokens = line.lex(false);
    match tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>()[..] {
        ["#", "ifdef", name]
        | ["#", "if", "defined", name]
        | ["#", "if", "defined", "(", name, ")"] => Some(name.to_owned()),
        _ => None,
    }
}

/// Collects what a region's statements name, as they are lowered.
pub struct Gatherer {
    fortran: bool,
    pub symbols: BTreeMap<String, Symbol>,
    pub obstacles: Vec<Obstacle>,
    /// The procedures that it calls.
    pub called: BTreeSet<String>,
    /// The spans of the directives met.
    directives: Vec<Span>,
    /// What stands before each C++ name: `a` for `a::x`, and nothing for `x` or `this->x`.
    qualifiers: BTreeMap<String, String>,
    /// Where the first declaration in a Fortran `block` starts.
    pub first_declaration: Option<usize>,
}

impl Gatherer {
    pub fn new(fortran: bool) -> Self {
        Self {
            fortran,
            symbols: BTreeMap::new(),
            obstacles: Vec::new(),
            called: BTreeSet::new(),
            directives: Vec::new(),
            qualifiers: BTreeMap::new(),
            first_declaration: None,
        }
    }

    pub fn obstacle(&mut self, kind: ObstacleKind, span: Span, message: impl Into<String>) {
        self.obstacles.push(Obstacle { kind, span, message: message.into() });
    }

    pub fn too_deep(&mut self, span: Span) -> Stmt {
        let message = format!("statements nest more than {} deep", limits::STATEMENT_DEPTH);
        self.obstacle(ObstacleKind::Malformed, span, message);
        Stmt { span, kind: StmtKind::Opaque { names: Vec::new() } }
    }

    pub fn expr(&mut self, tokens: &[Token], names: &dyn Names) -> Expr {
        let expr = expression::parse(tokens, self.fortran, names);
        self.note(&expr, names);
        if !self.fortran {
            self.check_qualifiers(tokens, names);
        }
        expr.walk(&mut |inner| {
            if matches!(inner.kind, ExprKind::Opaque { .. }) {
                self.obstacle(
                    ObstacleKind::Unparsed,
                    inner.span,
                    "an expression is not understood",
                );
            }
        });
        expr
    }

    /// Names lose their qualifiers, so `a::x`, `this->x` and `x` must all be one variable.
    fn check_qualifiers(&mut self, tokens: &[Token], names: &dyn Names) {
        for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.is_name()) {
            let before = |distance: usize| tokens.word(at.wrapping_sub(distance));
            let (scoped, own) = (before(1) == "::", before(1) == "->" && before(2) == "this");
            let member = matches!(before(1), "." | "->") && !own;
            let name = token.text.as_str();
            if member
                || matches!(tokens.word(at + 1), "(" | "::")
                || !self.symbols.contains_key(name)
            {
                continue;
            }
            let qualifier = if scoped { before(2) } else { "" };
            let first = self.qualifiers.entry(name.to_owned()).or_insert_with(|| qualifier.into());
            let hidden = (scoped || own)
                && matches!(names.lookup(&[name]), Meaning::Variable(local) if !local.global);
            if hidden || first != qualifier {
                self.shadowed(name, token.span);
            }
        }
    }

    /// A statement that is not understood; `what` names it.
    pub fn opaque(
        &mut self,
        mentioned: Vec<String>,
        span: Span,
        what: &str,
        names: &dyn Names,
    ) -> StmtKind {
        self.obstacle(ObstacleKind::Unparsed, span, format!("{what} is not analysed"));
        self.note_mentioned(&mentioned, names);
        StmtKind::Opaque { names: mentioned }
    }

    fn note_mentioned(&mut self, mentioned: &[String], names: &dyn Names) {
        // Keywords are among them, so only a declaration proves a variable.
        for name in
            mentioned.iter().filter(|name| matches!(names.lookup(&[name]), Meaning::Variable(_)))
        {
            self.name(name, 0, names);
        }
    }

    pub fn directive(&mut self, raw: &RawDirective, names: &dyn Names) -> Directive {
        let directive = raw.resolve(names);
        let span = directive.span;
        self.directives.push(span);
        if directive.generated || raw.foreign {
            self.obstacle(
                ObstacleKind::Generated,
                span,
                "a macro or `_Pragma` makes the directive",
            );
        } else if let Some(fault) = &raw.fault {
            self.obstacle(ObstacleKind::Malformed, span, fault.clone());
        } else if let Some(clause) = directive.clauses.iter().find(|c| c.from_macro) {
            self.obstacle(
                ObstacleKind::SplicedDirective,
                clause.span,
                "a macro stands for a clause",
            );
        } else if let Some(clause) = directive.clauses.iter().find(|c| !is_known_clause(&c.name)) {
            let message = format!("`{}` is no known clause or macro", clause.name);
            self.obstacle(ObstacleKind::SplicedDirective, clause.span, message);
        }
        directive
    }

    /// Adds what the clauses name. Call it last, so that the body's own declarations win.
    pub fn note_clauses(&mut self, directive: &Directive, names: &dyn Names) {
        for clause in &directive.clauses {
            let mut paths: Vec<String> = clause.variables.iter().map(|v| v.name.clone()).collect();
            if !matches!(clause.name.as_str(), "default" | "device_type") {
                clause.values.iter().for_each(|value| value.walk(&mut |e| paths.extend(e.path())));
            }
            for path in paths {
                if !self.symbols.contains_key(&path) {
                    self.name(&path, 0, names);
                }
            }
        }
    }

    fn note(&mut self, expr: &Expr, names: &dyn Names) {
        expr.walk(&mut |inner| match &inner.kind {
            ExprKind::Name { name, .. } => self.name(name, 0, names),
            ExprKind::Member { .. } => {
                inner.path().into_iter().for_each(|path| self.name(&path, 0, names))
            }
            ExprKind::Index { base, subscripts }
                if !matches!(base.kind, ExprKind::Index { .. }) =>
            {
                base.path().into_iter().for_each(|path| self.name(&path, subscripts.len(), names));
            }
            ExprKind::Call { name, intrinsic: false, .. } => {
                self.called.insert(name.clone());
            }
            ExprKind::Opaque { names: mentioned, .. } => self.note_mentioned(mentioned, names),
            _ => {}
        });
    }

    /// Records a variable or member that is used with this many subscripts.
    pub fn name(&mut self, path: &str, subscripts: usize, names: &dyn Names) {
        // Only inner scopes and undeclared names have more to tell on a later use.
        let scoped = !self.fortran || self.first_declaration.is_some();
        if !scoped && self.symbols.get(path).is_some_and(|known| known.declared) {
            return;
        }
        let parts = names::parts(path);
        let found = match names.lookup(&parts) {
            Meaning::Variable(symbol) | Meaning::Implicit(symbol) => Some(symbol),
            Meaning::Unknown if parts.len() == 1 => None,
            _ => return,
        };
        if !self.symbols.contains_key(path) {
            let unknown = || Symbol { global: true, read_after: true, ..Symbol::default() };
            let symbol = found.as_deref().map_or_else(unknown, Symbol::clone);
            self.symbols.insert(path.to_owned(), Symbol { name: path.to_owned(), ..symbol });
        }
        let Some(symbol) = self.symbols.get_mut(path) else { return };
        if !symbol.declared {
            symbol.rank = symbol.rank.max(subscripts);
        } else if !self.fortran && subscripts > symbol.rank {
            // A class with `operator[]`, or a type that is declared out of sight.
            symbol.object = true;
            (symbol.rank, symbol.pointer, symbol.class) = (subscripts, true, Default::default());
            symbol.extents.resize(subscripts, Default::default());
        }
        let namesake = |other: &Arc<Symbol>| other.declaration != symbol.declaration;
        let Some(other) = found.filter(|other| scoped && parts.len() == 1 && namesake(other))
        else {
            return;
        };
        let first = self.first_declaration;
        let inside = |symbol: &Symbol| {
            symbol.declared_inside
                || first.zip(symbol.declaration).is_some_and(|(first, own)| first <= own.start)
        };
        let shape = |s: &Symbol| (s.rank, s.class, s.pointer, s.reference, s.saved);
        if !inside(&other) || !inside(symbol) || shape(&other) != shape(symbol) {
            return self.shadowed(path, other.declaration.unwrap_or_default());
        }
        // One symbol stands for both, so it keeps only what they have in common.
        if other.type_spelling != symbol.type_spelling {
            symbol.type_spelling.clear();
            symbol.integer = symbol.integer.filter(|&own| Some(own) == other.integer);
        }
        for (own, _) in symbol.extents.iter_mut().zip(&other.extents).filter(|(a, b)| *a != *b) {
            (own.lower, own.size) = (None, None);
        }
    }

    pub fn shadowed(&mut self, name: &str, span: Span) {
        let message = format!("two variables are called `{name}`");
        if self.obstacles.last().is_none_or(|last| last.message != message) {
            self.obstacle(ObstacleKind::Entangled, span, message);
        }
    }

    /// A region with its symbols and obstacles. `text` runs from its directive to its last token.
    pub fn finish(
        mut self,
        directive: Directive,
        body: Vec<Stmt>,
        text: Span,
        place: &FileText,
    ) -> Region {
        let own = place.lines.whole_lines(text);
        let sentinel = place.bytes.get(directive.sentinel.range()).unwrap_or_default();
        let spelling = Spelling { language: place.language, sentinel };
        let (guard, span) = guard::find(place.bytes, place.layout, spelling, own, directive.span)
            .unwrap_or((Default::default(), own));
        self.check_preprocessor(span, place.layout, &guard);
        if !place.starts_line(text.start) && !directive.generated
            || !place.ends_line(text.end, self.fortran)
        {
            self.obstacle(
                ObstacleKind::Entangled,
                text,
                "other code shares the region's first or last line",
            );
        }
        if place.layout.template {
            self.obstacle(ObstacleKind::Generated, directive.span, "the file is a fypp template");
        }
        self.obstacles.sort_by_key(|obstacle| obstacle.span);
        self.obstacles.dedup();
        Region {
            construct: directive.kind.construct().unwrap_or(Construct::Parallel),
            line: directive.line,
            end_line: place.lines.line_of(own.end.saturating_sub(1)),
            span,
            function: None,
            directive,
            end_directive: None,
            body,
            braces: None,
            sole_statement: false,
            symbols: self.symbols,
            data_constructs: Vec::new(),
            declaration_point: None,
            obstacles: self.obstacles,
            guard,
            host_callees: Vec::new(),
        }
    }

    fn check_preprocessor(&mut self, region: Span, layout: &Layout, guard: &Guard) {
        self.directives.sort_unstable();
        let first = layout.marks.partition_point(|&(at, _)| at < region.start);
        for &(at, group) in layout.marks[first..].iter().take_while(|&&(at, _)| at < region.end) {
            let group = layout.groups[group];
            let before = self.directives.partition_point(|directive| directive.start < at);
            if before > 0 && at < self.directives[before - 1].end {
                let message = "an `#if` lies between the directive's lines";
                self.obstacle(ObstacleKind::SplicedDirective, self.directives[before - 1], message);
            }
            if !region.contains(group) {
                self.obstacle(
                    ObstacleKind::Entangled,
                    if guard.settled.contains(&group) { group } else { Span::new(at, at + 1) },
                    "an `#if` group crosses the region's edge",
                );
            } else if group.start == at {
                self.obstacle(ObstacleKind::Conditional, group, "an `#if` lies inside");
            }
        }
        let next = layout.others.partition_point(|line| line.start < region.start);
        if let Some(&line) = layout.others.get(next).filter(|line| line.start < region.end) {
            self.obstacle(ObstacleKind::Entangled, line, "an `#include` or `#define` lies inside");
        }
    }

    /// A directive that applies to no statement.
    pub fn lone_directive(&mut self, directive: Directive) -> Stmt {
        let span = directive.span;
        if directive.kind == DirectiveKind::Loop && !directive.is_end {
            self.obstacle(ObstacleKind::Malformed, span, "no loop follows the `loop` directive");
        } else if directive.kind.construct().is_some() {
            self.obstacle(ObstacleKind::Malformed, span, "a compute construct lies inside another");
        }
        Stmt { span, kind: StmtKind::Directive(Box::new(directive)) }
    }

    /// Parses a list of arguments, leaving out their keywords.
    pub fn arguments(&mut self, list: &[Token], names: &dyn Names) -> Vec<Expr> {
        let fortran = self.fortran;
        let value = |piece: &[Token]| {
            self.expr(piece.from(if piece.word(1) == "=" { 2 } else { 0 }), names)
        };
        let pieces = if fortran { list.split_outside(",") } else { split_list(list, names) };
        pieces.into_iter().map(value).collect()
    }
}

/// The file around a region.
pub struct FileText<'a> {
    pub bytes: &'a [u8],
    pub language: Language,
    pub lines: &'a LineIndex,
    pub layout: &'a Layout,
}

impl FileText<'_> {
    pub fn starts_line(&self, offset: usize) -> bool {
        let start = self.lines.span_of(self.lines.line_of(offset)).start;
        self.bytes
            .get(start..offset)
            .is_none_or(|before| before.iter().rev().all(u8::is_ascii_whitespace))
    }

    /// At most a comment that ends on this line follows.
    pub fn ends_line(&self, offset: usize, fortran: bool) -> bool {
        let end = self.lines.span_of(self.lines.line_of(offset.saturating_sub(1))).end;
        match self.bytes.get(offset..end).unwrap_or_default().trim_ascii() {
            [] | [b';'] => true,
            // In fixed form, anything but a `;` here lies past the last column.
            [b';', rest @ ..] if fortran => rest.trim_ascii_start().starts_with(b"!"),
            _ if fortran => true,
            [b'/', b'/', ..] => true,
            [b'/', b'*', inside @ .., b'*', b'/'] => !inside.windows(2).any(|pair| pair == b"*/"),
            _ => false,
        }
    }
}

/// A test that the source only implies, as a `case` does. It has the span of `right`.
pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    Expr {
        span: right.span,
        kind: ExprKind::Binary { op, left: Box::new(left), right: Box::new(right) },
    }
}

/// Nested `If` statements from the span, test and body of each arm.
pub fn chain(tested: Vec<(Span, Expr, Vec<Stmt>)>, mut otherwise: Vec<Stmt>) -> StmtKind {
    if tested.is_empty() {
        return StmtKind::Block(otherwise);
    }
    for (span, condition, then) in tested.into_iter().rev() {
        otherwise = vec![Stmt { span, kind: StmtKind::If { condition, then, otherwise } }];
    }
    otherwise.remove(0).kind
}
