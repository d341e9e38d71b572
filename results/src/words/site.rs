//! Why a site's winner is faster.

use crate::model::Site;
use crate::{format_bytes, format_count, format_time};

/// The figures that the winner moved. Empty where the site has none.
pub fn explain_site(site: &Site) -> String {
    let (before, Some(after)) = (site.before, site.winner().and_then(|it| it.cost())) else {
        return String::new();
    };
    let mut facts = Vec::new();
    let mut moved = |what: &str, before: u64, after: u64, format: fn(u64) -> String| {
        if after < before - before / 10 {
            facts.push(format!("{what} fell from {} to {}", format(before), format(after)));
        }
    };
    moved("copies", before.copied_bytes, after.copied_bytes, format_bytes);
    moved("launches", before.launches, after.launches, format_count);
    moved("kernel time", before.kernel_ns, after.kernel_ns, format_time);
    let outside = if before.launches == 0 { "host time" } else { "time between kernels" };
    moved(outside, before.gaps_ns(), after.gaps_ns(), format_time);
    facts.join("; ")
}
