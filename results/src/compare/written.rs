//! A tuning report's kernels as they were before any site changed them.

use std::borrow::Cow;

use crate::model::{Evidence, Kernel, Report, Variant};
use crate::percentile;

/// Once regions are fused or their data is moved, a kernel's baseline is that of the changed
/// program. Of the region as written only its totals and its histogram are left.
pub(crate) fn kernels_as_written(report: &Report) -> Cow<'_, [Kernel]> {
    if report.kernels.iter().all(|kernel| kernel.revised.is_none()) {
        return Cow::Borrowed(&report.kernels);
    }
    let whole = report.program.as_ref().map(|program| program.wall_ns).filter(|_| report.is_host());
    let as_written = |kernel: &Kernel| {
        let mut kernel = kernel.clone();
        if let Some(revised) = kernel.revised.take() {
            let same_text = revised.sites.is_empty() && revised.fused_into.is_none();
            kernel.baseline = Variant {
                time_ns: whole.or(percentile(&kernel.histogram, 0.5)),
                evidence: Evidence::Program,
                source: if same_text { kernel.baseline.source } else { Vec::new() },
                id: kernel.baseline.id,
                ..Variant::default()
            };
        }
        kernel
    };
    report.kernels.iter().map(as_written).collect()
}
