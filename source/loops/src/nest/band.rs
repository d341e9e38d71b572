//! Which loops one directive may join.
//!
//! GCC 12 multiplies their counts in the type of the widest index, so the product must fit it.

use super::group::{Group, is_rectangular, may_partition, tight_inner};
use crate::analysis::Analysis;
use crate::analysis::syntax::{control_key, is_long_integer, is_narrow_integer};

/// Loops whose counts multiply to no more than this are taken to add nothing to an overflow.
const FEW_ITERATIONS: u64 = 1 << 10;

/// The line of the author's own directive that collapses the loop.
pub(crate) fn collapsed_by(analysis: &Analysis, id: usize) -> Option<u32> {
    analysis.context.stated.collapsed.get(&control_key(analysis.loops[id].counted()?)).copied()
}

/// Together the loops may have more iterations than their indices can count.
pub(crate) fn may_overflow(analysis: &Analysis, loops: &[usize]) -> bool {
    let index = |id: usize| analysis.context.symbol(analysis.loops[id].index()?);
    let types = || loops.iter().map(|&id| index(id).map_or("", |symbol| &symbol.type_spelling));
    let own = collapsed_by(analysis, loops[0]);
    if own.is_some() && loops.iter().all(|&id| collapsed_by(analysis, id) == own) {
        return false;
    }
    let (known, open): (Vec<_>, Vec<_>) =
        loops.iter().partition(|&&id| analysis.loops[id].trip().is_some());
    let total = Group::new(&known, &[]).trip(analysis).unwrap_or(u64::MAX);
    if types().all(is_narrow_integer) {
        true
    } else if open.is_empty() {
        total > i32::MAX as u64
    } else {
        // A sum over all pairs of 50,000 bodies fits in memory, but not in 32 bits.
        let large = if total > FEW_ITERATIONS { loops } else { &open };
        large.len() > 1 && !types().any(is_long_integer) && !analysis.spans_an_array(large)
    }
}

/// The loops from `id` inwards that one directive may collapse.
pub(crate) fn band(analysis: &Analysis, id: usize) -> Vec<usize> {
    let mut band = vec![id];
    let mut outer = id;
    while let Some(inner) = tight_inner(analysis, outer) {
        let (above, below) = (&analysis.loops[outer], &analysis.loops[inner]);
        let alike = above.variables.iter().all(|(root, class)| {
            Some(root.as_str()) == below.index() || below.variables.get(root) == Some(class)
        });
        if !may_partition(analysis, inner)
            || !is_rectangular(analysis, &band, inner)
            || !alike
            || above.resumed_from_inside
            || may_overflow(analysis, &[&band[..], &[inner]].concat())
        {
            break;
        }
        band.push(inner);
        outer = inner;
    }
    band
}
