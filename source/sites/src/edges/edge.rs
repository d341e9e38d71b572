//! A region that one gang can run: a single nest along an edge of a grid.

use acctune_loops::analysis::syntax::{bounds, words};
use acctune_loops::analysis::{Analysis, Home, List, Nest, VariableClass};
use acctune_loops::write::{owns_lines, starts_line};
use acctune_source::{
    BinaryOp, Directive, Expr, ExprKind, Guard, Loop, Region, SourceFile, Span, Stmt, StmtKind,
    Symbol, TypeClass,
};

use crate::data::patch::can_reword;
use crate::hindrance::Hindrance;
use crate::text::clauses::{MOVES, SCHEDULE};
use crate::text::tokens::spelling;

/// A loop of at most this many iterations is not worth dividing among threads.
const FEW_TRIPS: u64 = 16;

pub struct Edge<'a> {
    pub nest: Nest<'a>,
    /// The loop that runs along the edge, which the gang's threads share. All others run in turn.
    pub along: &'a Loop,
    /// What that loop must make private, besides what the directives in it do.
    pub temporaries: Vec<String>,
}

/// The one long loop of a region, if it works along an edge. Such a loop stays short enough for
/// one gang on any grid that fits in memory. This only says what is worth trying.
pub fn long_loop(analysis: &Analysis) -> Option<usize> {
    let (file, region) = (analysis.context.file, analysis.context.region);
    let stores = stores(&region.body);
    let is_short = |id: &usize| analysis.loops[*id].trip().is_some_and(|trip| trip <= FEW_TRIPS);
    let open: Vec<_> = (0..analysis.loops.len()).filter(|id| !is_short(id)).collect();
    let is_across = |id: &usize| {
        let index = analysis.loops[*id].index();
        let mut subscripts = stores.iter().flat_map(|store| subscripts(store));
        index.is_some_and(|index| subscripts.any(|it| is_layer(it, index)))
    };
    let long = match open[..] {
        [only] => only,
        [outer, inner] if is_across(&outer) != is_across(&inner) => {
            if is_across(&outer) {
                inner
            } else {
                outer
            }
        }
        _ => return None,
    };
    let is_swept = |other: &Region, store: &Expr| {
        let mut found = false;
        other.walk(&mut |stmt| {
            let inner = stmt.as_loop().into_iter().flat_map(|it| &it.body);
            let mut deep = inner.filter_map(Stmt::as_loop).flat_map(|it| self::stores(&it.body));
            found |= deep.any(|it| it.root() == store.root());
        });
        found && other.span != region.span
    };
    let is_on_a_grid = |store: &&Expr| {
        subscripts(store).len() > 1 || file.regions.iter().any(|other| is_swept(other, store))
    };
    stores.iter().any(is_on_a_grid).then_some(long)
}

/// The elements that the statements assign to.
fn stores(body: &[Stmt]) -> Vec<&Expr> {
    let mut found = Vec::new();
    for stmt in body {
        stmt.walk(&mut |it| match &it.kind {
            StmtKind::Assign { target, .. } if !subscripts(target).is_empty() => found.push(target),
            _ => {}
        });
    }
    found
}

fn subscripts(element: &Expr) -> &[Expr] {
    if let ExprKind::Index { subscripts, .. } = &element.kind { subscripts } else { &[] }
}

/// The subscript counts layers away from an edge, as `1 - k` and `n + k` do.
fn is_layer(subscript: &Expr, index: &str) -> bool {
    let ExprKind::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), left, right } =
        &subscript.kind
    else {
        return false;
    };
    match (left.mentions(index), right.mentions(index)) {
        (false, true) => *op == BinaryOp::Sub || left.constant().is_none(),
        (true, false) => right.constant().is_none() || is_layer(left, index),
        _ => false,
    }
}

impl<'a> Edge<'a> {
    pub fn of(analysis: &'a Analysis<'a>, long: usize) -> Result<Self, Hindrance> {
        let (file, region) = (analysis.context.file, analysis.context.region);
        let refuse = |span: Span, why: &str| Err(Hindrance::at(span.start, why));
        let [stmt] = &region.body[..] else {
            return refuse(region.span, "a region holds more than one nest");
        };
        let nest = Nest::at(analysis, stmt).map_err(Hindrance::Loops)?;
        let Some(along) = analysis.loops[long].counted().filter(|_| nest.loops.contains(&long))
        else {
            return refuse(stmt.span, "the loop along the edge is not one of the parallel ones");
        };
        if let Some(span) =
            unknown_statement(file, region).or(analysis.calls.first().map(|it| it.span))
        {
            return refuse(span, "a region holds more than loops, conditions and assignments");
        }
        let mut classes = analysis.loops.iter().flat_map(|it| it.variables.values());
        if classes.any(|class| *class != VariableClass::Private) {
            return refuse(stmt.span, "a loop sets a scalar that is no temporary");
        }
        let is_plain = |(name, symbol): &(&String, &Symbol)| is_plain(analysis, name, symbol);
        if let Some((name, _)) = region.symbols.iter().find(|it| !is_plain(it)) {
            let why = format!("`{name}` is neither an array of numbers nor a number of the host's");
            return refuse(region.span, &why);
        }
        let is_free = |it: &&Directive| {
            can_reword(file, it) && owns_lines(file, it.span) && has_known_clauses(region, it)
        };
        if let Some(directive) = directives(analysis).find(|it| !is_free(it)) {
            return refuse(directive.span, "a directive has more than a schedule and data clauses");
        }
        let has_room = |it: &Loop| it.directive.is_some() || starts_line(file, it.header.start);
        if region.guard != Guard::default() || !nest.levels().take(long + 1).all(has_room) {
            return refuse(region.span, "a region's lines are not its own");
        }
        let needs_clause = |name: &&String| {
            let is_counter = |counted: &Loop| {
                counted.index == **name
                    && (file.language.is_fortran() || counted.directive.is_some())
            };
            let below = || analysis.loops[long..].iter().filter_map(|it| it.counted());
            let mut lists =
                below().flat_map(|it| &it.directive).flat_map(|it| it.variables("private"));
            let is_counted = below().any(is_counter)
                && analysis.uses(name).all(|it| it.is_index || !it.writes());
            let is_listed = lists.any(|it| it.name == **name)
                && analysis
                    .uses(name)
                    .all(|it| is_listed_around(analysis, &it.loops[long..], name));
            !analysis.declares(long, name) && !is_counted && !is_listed
        };
        let names = analysis.loops[long].variables.keys().filter(needs_clause);
        match names.map(|name| analysis.name_in(List::Private, name)).collect() {
            Some(temporaries) => Ok(Self { nest, along, temporaries }),
            None => refuse(stmt.span, "a loop has a temporary that no clause may hold"),
        }
    }

    /// Without one, all gangs might share the index of a loop around the long one.
    pub fn needs_directive(&self, counted: &Loop) -> bool {
        counted.header.start <= self.along.header.start
    }

    pub fn region(&self) -> &'a Region {
        self.nest.region()
    }
}

/// One of these loops has the variable in a `private` clause.
fn is_listed_around(analysis: &Analysis, loops: &[usize], name: &str) -> bool {
    let mut directives =
        loops.iter().filter_map(|&id| analysis.loops[id].counted()?.directive.as_ref());
    directives.any(|directive| directive.variables("private").any(|it| it.name == name))
}

fn directives<'a>(analysis: &'a Analysis<'a>) -> impl Iterator<Item = &'a Directive> {
    let region = analysis.context.region;
    let of_loops = analysis.loops.iter().filter_map(|it| it.counted()?.directive.as_ref());
    [&region.directive].into_iter().chain(&region.end_directive).chain(of_loops)
}

fn unknown_statement(file: &SourceFile, region: &Region) -> Option<Span> {
    let mut found = None;
    region.walk(&mut |stmt| {
        let is_known = match &stmt.kind {
            // A numbered one may end together with a loop of the host's, and GCC takes no directive on `do concurrent`.
            StmtKind::Loop(counted) => {
                let is_concurrent = words(&spelling(file, counted.header))
                    .any(|it| matches!(it, "concurrent" | "forall"));
                counted.label.is_none() && !is_concurrent && bounds(counted).all(reads_only_scalars)
            }
            StmtKind::Assign { .. }
            | StmtKind::If { .. }
            | StmtKind::Declaration(_)
            | StmtKind::Block(_)
            | StmtKind::Cycle { .. } => true,
            _ => false,
        };
        found = found.or((!is_known).then_some(stmt.span));
    });
    found
}

/// Such a value is the same whether the host or the device works it out, and leaving it out loses nothing.
fn reads_only_scalars(value: &Expr) -> bool {
    let mut is_plain = true;
    value.walk(&mut |part| {
        is_plain &= matches!(
            part.kind,
            ExprKind::Int(_)
                | ExprKind::Name { .. }
                | ExprKind::Unary { .. }
                | ExprKind::Binary { .. }
                | ExprKind::Conditional { .. }
                | ExprKind::Cast { .. }
                | ExprKind::Call { intrinsic: true, .. }
        );
    });
    is_plain
}

/// The merged region takes it at every launch, also where no condition leads to its use.
fn is_plain(analysis: &Analysis, name: &str, symbol: &Symbol) -> bool {
    use TypeClass::{Complex, Integer, Logical, Real};
    let is_number = symbol.declared && matches!(symbol.class, Integer | Real | Complex | Logical);
    let is_direct = !(symbol.optional
        || symbol.reference
        || symbol.aliased
        || symbol.volatile
        || symbol.member
        || symbol.object
        || symbol.shared_inward
        || name.contains(['%', '.']));
    let suits_its_rank = match &symbol.extents[..] {
        _ if symbol.rank == 0 => {
            !symbol.pointer && !symbol.allocatable && analysis.home(name) == Home::Host
        }
        // Without its other extents, it is a table of pointers.
        [_, others @ ..] => {
            !symbol.declared_inside
                && !symbol.constant
                && others.iter().all(|it| !it.text.is_empty())
        }
        [] => false,
    };
    is_number && is_direct && suits_its_rank && !(symbol.declared_inside && symbol.saved)
}

fn has_known_clauses(region: &Region, directive: &Directive) -> bool {
    directive.clauses.iter().all(|clause| {
        let ranks = || clause.variables.iter().map(|it| region.symbol(&it.name).map(|it| it.rank));
        match clause.name.as_str() {
            "private" => ranks().all(|rank| rank.is_none_or(|rank| rank == 0)),
            "default" => true,
            name if name == "present" || MOVES.contains(&name) => {
                clause.modifier.is_none() && ranks().all(|rank| rank != Some(0))
            }
            name => SCHEDULE.contains(&name) && clause.values.iter().all(reads_only_scalars),
        }
    })
}
