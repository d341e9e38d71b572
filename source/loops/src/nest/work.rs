//! What one thread does in an iteration of a kernel's partitioned loops.

use std::collections::BTreeSet;

use crate::ThreadWork;
use crate::analysis::{Analysis, Effect, Storage};

/// The loops that are not `partitioned` run in sequence on each thread.
pub(crate) fn thread_work(analysis: &Analysis, partitioned: impl Fn(usize) -> bool) -> ThreadWork {
    let accesses = (analysis.accesses.iter())
        .filter(|access| access.storage != Storage::Scalar && access.effect != Effect::Declare);
    ThreadWork {
        arrays: accesses.clone().map(|access| &access.path).collect::<BTreeSet<_>>().len(),
        accesses: accesses.count(),
        loops: !(0..analysis.loops.len()).all(partitioned),
        calls: !analysis.calls.is_empty(),
    }
}
