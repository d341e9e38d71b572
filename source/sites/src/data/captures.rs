//! The scalars that GCC copies at each launch, because they are declared inside a `data` construct.
//!
//! OpenACC gives each gang of a `parallel` region its own copy of a scalar that no clause names. GCC
//! takes a scalar that is declared inside an enclosing `data` construct for one of that construct's.
//! It copies it to the device and back, and all threads share it. gfortran's own temporaries for the
//! bounds of a `parallel loop` are such scalars.

use acctune_flow::{HostStep, ProcedureId};
use acctune_source::{Construct, DirectiveKind, Region, Span, Stmt, Symbol};

use super::facts::Facts;

/// The regions that stand among these steps, in their own text.
pub fn regions_in<'p>(
    facts: &Facts<'p>,
    id: ProcedureId,
    steps: &'p [HostStep],
) -> Vec<(&'p HostStep, &'p Region)> {
    let mut found = Vec::new();
    for step in steps {
        step.walk(&mut |it| {
            let region = it.operation().and_then(|it| it.region);
            found.extend(region.map(|at| (it, &facts.file(id).regions[at])));
        });
    }
    found
}

/// The outermost `data` construct around a step, or an empty span.
pub fn around(facts: &Facts, id: ProcedureId, step: &HostStep) -> Span {
    let is_data = |it: &&HostStep| it.operation().is_some_and(|it| it.kind == DirectiveKind::Data);
    let outermost = facts.program.procedure(id).steps_around(step.span).into_iter().find(is_data);
    outermost.map(|it| it.span).unwrap_or_default()
}

/// Those that a region would get from a `data` construct around `span`.
pub fn captured(region: &Region, span: Span) -> impl Iterator<Item = &str> {
    let is_captured = move |name: &str, symbol: &Symbol| {
        let mut named = region.directive.clauses.iter().flat_map(|it| &it.variables);
        region.construct != Construct::Kernels
            && symbol.rank == 0
            && !symbol.declared_inside
            && !symbol.member
            && symbol.declaration.is_some_and(|it| span.contains(it))
            && !named.any(|it| it.name == name)
    };
    region.symbols.iter().filter(move |it| is_captured(it.0, it.1)).map(|it| it.0.as_str())
}

/// gfortran keeps the bounds of this region's loops in temporaries, which no clause can name.
pub fn has_temporaries(facts: &Facts, id: ProcedureId, step: &HostStep, region: &Region) -> bool {
    let collapsed =
        region.directive.clause("collapse").and_then(|it| it.values.first()?.constant());
    let depth =
        if region.directive.has("tile") { usize::MAX } else { collapsed.unwrap_or(1) as usize };
    let first = region.body.first().and_then(Stmt::as_loop);
    let loops = std::iter::successors(first, |outer| outer.body.first()?.as_loop()).take(depth);
    let mut bounds = loops.flat_map(|it| [&it.start, &it.limit].into_iter().chain(&it.step));
    facts.file(id).language.is_fortran()
        && region.directive.kind.is_combined()
        && !around(facts, id, step).is_empty()
        && bounds.any(|it| it.constant().is_none())
}

/// A region among the steps sets such a scalar, so that the construct changes what it computes.
pub fn is_one_set<'p>(
    facts: &Facts<'p>,
    id: ProcedureId,
    steps: &'p [HostStep],
    span: Span,
) -> bool {
    regions_in(facts, id, steps).into_iter().any(|(step, region)| {
        let changes = &facts.effects(id, std::slice::from_ref(step)).changes;
        let is_set =
            |name| changes.iter().any(|it| facts.program.variable(it.variable).name == name);
        captured(region, span).any(is_set)
    })
}
