//! Which loops one directive may join.

use super::group::{is_rectangular, may_partition, tight_inner};
use crate::analysis::Analysis;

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
            || !analysis.may_hoist_bounds(&band, inner)
            || !analysis.may_count_together(&[&band[..], &[inner]].concat())
        {
            break;
        }
        band.push(inner);
        outer = inner;
    }
    band
}
