//! A compute region and its surroundings.

use std::collections::BTreeMap;

use super::{Construct, Directive, Function, Guard, Span, Stmt, Symbol};

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub construct: Construct,
    /// The first line of the directive.
    pub line: u32,
    pub end_line: u32,
    /// Whole lines, from the directive to the last statement or the end directive, with the last
    /// line end. It takes in the rest of any `#if` group of the `guard` that holds one of them.
    pub span: Span,
    pub function: Option<Function>,
    /// For a combined construct, the first loop of `body` carries a copy of this.
    pub directive: Directive,
    pub end_directive: Option<Directive>,
    /// In C, the statements between the braces, or else the one statement.
    pub body: Vec<Stmt>,
    /// In C, from `{` to `}` where the directive applies to a block.
    pub braces: Option<Span>,
    /// In C, the region is the unbraced body of an `if`, `else`, loop or directive, so whatever
    /// replaces it must be one statement.
    pub sole_statement: bool,
    /// Every variable and constant that the body or the clauses name. Members of derived types are
    /// here too, where their type is known, under [`Expr::path`](super::Expr::path): `p%q`, `s.x`.
    /// So is a Fortran name that hides an intrinsic which a rewrite may add, such as `max`.
    pub symbols: BTreeMap<String, Symbol>,
    /// The `data` constructs around the region in its function, outermost first.
    pub data_constructs: Vec<Directive>,
    /// In Fortran, the start of the line before which a declaration may be added to the enclosing
    /// procedure or `block`.
    pub declaration_point: Option<usize>,
    pub obstacles: Vec<Obstacle>,
    pub guard: Guard,
    /// The procedures that it calls which are declared in sight, and have no `routine` directive.
    pub host_callees: Vec<String>,
}

impl Region {
    pub fn id(&self) -> String {
        format!("l_{}", self.line)
    }

    pub fn symbol(&self, path: &str) -> Option<&Symbol> {
        self.symbols.get(path)
    }

    /// The obstacles that leave none of its text open to change.
    pub fn fixed_by(&self) -> impl Iterator<Item = &Obstacle> {
        self.obstacles.iter().filter(|obstacle| match obstacle.kind {
            ObstacleKind::Generated | ObstacleKind::Malformed => true,
            ObstacleKind::Entangled => !self.guard.settled.contains(&obstacle.span),
            _ => false,
        })
    }

    /// Visits every statement, each before those nested in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        self.body.iter().for_each(|stmt| stmt.walk(visit));
    }
}

/// Something that was not understood, or that limits how the text may be rewritten.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub kind: ObstacleKind,
    pub span: Span,
    /// A phrase that names the cause, without a line number.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObstacleKind {
    /// A macro or a fypp template makes a directive, so no text may be changed.
    Generated,
    /// The region's end was not found or its blocks do not nest, so no text may be changed.
    Malformed,
    /// Other code shares the region's first or last line, or an `#if` group crosses its edge, so
    /// its lines cannot be copied or replaced as a unit.
    Entangled,
    /// A whole `#if` group lies inside; the span runs from `#if` to `#endif`. The model holds the
    /// live branch. Text may be changed in place, but not moved.
    Conditional,
    /// A directive has an `#if` between its lines or a macro for a clause. Its clauses may be
    /// edited one by one, but it may not be printed anew.
    SplicedDirective,
    /// A statement became [`StmtKind::Opaque`](super::StmtKind::Opaque), or holds an opaque expression.
    Unparsed,
}

/// A compute construct that the preprocessor drops under the present options.
#[derive(Clone, Debug, PartialEq)]
pub struct InactiveRegion {
    pub line: u32,
    pub end_line: u32,
    pub directive: Directive,
    /// The line of the `#if`, `#elif` or `#else` that leaves it out.
    pub condition_line: u32,
    /// The macro that the condition asks for, where it is `#ifdef NAME` or `#if defined(NAME)`.
    pub wanted_macro: Option<String>,
}
