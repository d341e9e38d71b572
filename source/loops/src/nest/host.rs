//! What the host may do in the device's place.

use acctune_source::{Construct, Expr, ExprKind, Span};

use crate::analysis::syntax::bounds;
use crate::analysis::{Access, Analysis, Storage};

/// Intrinsics that apply to each element by itself.
pub(crate) const ELEMENTAL: [&str; 27] = [
    "abs", "min", "max", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "atan", "atan2",
    "tanh", "real", "dble", "int", "nint", "floor", "ceiling", "mod", "modulo", "sign", "merge",
    "iand", "ior", "ieor", "conjg",
];

/// The host's copy of a scalar may take the value that the region gives it.
pub(crate) fn may_reach_host(analysis: &Analysis, root: &str) -> bool {
    let unread = analysis
        .context
        .symbol(root)
        .is_some_and(|s| s.declared_inside || s.declared && !s.read_after);
    let copied = analysis.context.region.construct == Construct::Kernels
        && !analysis.context.stated.private.contains(root);
    analysis.live.contains(root)
        || unread && !analysis.context.stated.private_to_construct.contains(root)
        || copied
}

/// The host has the same values for the accesses in `spans`, and may keep what they set.
pub(crate) fn suits_host(analysis: &Analysis, spans: &[Span]) -> bool {
    let within = |span: Span| spans.iter().any(|outer| outer.contains(span));
    let suits = |access: &Access| {
        let pointer = analysis.context.symbol(&access.root).is_some_and(|symbol| symbol.rank > 0);
        let hidden = analysis.context.stated.private_to_construct.contains(&access.root)
            && analysis.uses(&access.root).any(Access::writes);
        access.storage == Storage::Scalar
            && !access.atomic
            && !pointer
            && !may_be_array(analysis, access)
            && !hidden
            && analysis.is_current_on_host(&access.root)
            && (!access.writes() || may_reach_host(analysis, &access.root))
    };
    !analysis.calls.iter().any(|call| within(call.span))
        && analysis.accesses.iter().filter(|access| within(access.span)).all(suits)
}

/// A Fortran name that is declared out of sight, where a whole array could stand. The host's copy of
/// an array may be stale.
fn may_be_array(analysis: &Analysis, access: &Access) -> bool {
    let context = &analysis.context;
    if !context.fortran() || context.symbol(&access.root).is_some_and(|symbol| symbol.declared) {
        return false;
    }
    let text = context.file.text(access.statement).to_ascii_lowercase();
    let mut found = access.writes() && !access.is_index
        || text.starts_with("where")
        || text.starts_with("else") && text[4..].trim_start().starts_with("where");
    let mut visit = |expr: &Expr| {
        found |= expr.span.contains(access.span)
            && matches!(&expr.kind, ExprKind::Call { name, .. } if !ELEMENTAL.contains(&name.as_str()));
    };
    for stmt in analysis.body {
        stmt.walk(&mut |inner| inner.expressions().iter().for_each(|expr| expr.walk(&mut visit)));
    }
    found
}

/// New variables may be set on the host and read inside the region. Fortran's belong to the
/// procedure, where OpenMP's threads would share them.
pub(crate) fn takes_host_variables(analysis: &Analysis) -> bool {
    let (file, region) = (analysis.context.file, analysis.context.region);
    let procedure = region.function.as_ref().map(|own| file.text(own.span).to_ascii_lowercase());
    let default = region.directive.clause("default").and_then(|own| own.argument.as_deref());
    let has_threads =
        file.language.is_fortran() && procedure.is_none_or(|text| text.contains("$omp"));
    !has_threads && default.is_none_or(|word| !word.trim().eq_ignore_ascii_case("none"))
}

/// Just before the region, the host gets the value that the expression has throughout it.
pub(crate) fn host_knows(analysis: &Analysis, expr: &Expr) -> bool {
    let mut current = analysis.host_may_estimate(expr);
    expr.walk(&mut |part| {
        current &= part.as_name().is_none_or(|name| analysis.is_current_on_host(name))
    });
    current
}

/// The same for the bounds of the loop `id`, even where the region would never reach it.
pub(crate) fn host_knows_bounds(analysis: &Analysis, id: usize) -> bool {
    let first = (0..=id).find(|&outer| analysis.encloses(outer, id)).unwrap_or(id);
    let is_reached =
        analysis.body.iter().any(|stmt| std::ptr::eq(stmt, analysis.loops[first].stmt));
    let outermost = analysis.loops[first].counted().filter(|_| is_reached);
    let evaluated: Vec<_> = outermost.into_iter().flat_map(bounds).collect();
    let is_known = |bound| host_knows(analysis, bound) && analysis.cannot_fault(bound, &evaluated);
    analysis.loops[id].counted().is_some_and(|counted| bounds(counted).all(is_known))
}
