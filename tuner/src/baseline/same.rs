//! Whether a resumed run still has the problem that it began with. Hashes cannot tell: a program may
//! read a variable, or a file whose name it computes.

use acctune_results::{AnswerDigest, Program};
use acctune_toolchain::answer::{Digest, Reference};

use crate::context::Context;

/// How far a time may move by itself: by a factor, and also by some nanoseconds. Kernels repeat
/// closely, and a whole run on a busy CPU does not.
const KERNEL_NOISE: (f64, u64) = (1.25, 50_000);
const HOST_NOISE: (f64, u64) = (3.0, 1_000_000_000);

pub fn digest(reference: &Reference) -> Box<AnswerDigest> {
    let Digest { form, values } = reference.digest();
    Box::new(AnswerDigest { form, values })
}

/// What differs from the program as the journal has it, if the journal has it.
pub fn change(context: &Context, new: &Program) -> Option<&'static str> {
    let old = context.recorder.read(|ledger| ledger.report().program.clone())?;
    let digest = |program: &Program| {
        let AnswerDigest { form, values } = *program.answer.clone()?;
        Some(Digest { form, values })
    };
    let tolerance = context.project.answer.tolerance;
    if digest(&old).zip(digest(new)).is_some_and(|(old, new)| !new.matches(&old, tolerance)) {
        return Some("the answer of the program as written");
    }
    let ((old, new), (factor, least_ns)) = match context.machine() {
        Some(_) => ((old.kernel_ns, new.kernel_ns), KERNEL_NOISE),
        None => ((old.wall_ns, new.wall_ns), HOST_NOISE),
    };
    let moved = old.abs_diff(new) > least_ns && old.max(new) as f64 > factor * old.min(new) as f64;
    moved.then_some("the time of the program as written")
}
