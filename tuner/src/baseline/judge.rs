//! What a whole run of a variant comes to, against the program as written.

use std::time::Duration;

use acctune_process::Status;
use acctune_results::Outcome;
use acctune_toolchain::answer::{self, Reference, Verdict};

use crate::executor::gist;
use crate::measurement::Measurement;

/// A variant's run or build may take this many times the baseline's, and a margin.
pub const SLOWEST: u32 = 4;
const RUN_MARGIN: Duration = Duration::from_secs(10);

/// How long a variant may run, where the program as written took `wall`.
pub fn patience(wall: Duration) -> Duration {
    acctune_process::time_limit(SLOWEST * wall + RUN_MARGIN)
}

/// A measurement without times. `patience` is how long the run was given.
pub fn judge(
    reference: &Reference,
    patience: Duration,
    run: &answer::Run,
    reorders: bool,
) -> Measurement {
    let stderr = || gist(&String::from_utf8_lossy(&run.stderr));
    match (run.status, reference.judge(run, reorders).verdict) {
        (Status::TimedOut, _) => {
            let why = acctune_process::ran_past(patience);
            Measurement::failed(Outcome::TimedOut, format!("the program {why}"))
        }
        (status, _) if !status.success() => {
            let unlaunchable = stderr().contains("insufficient");
            let outcome = if unlaunchable { Outcome::Unlaunchable } else { Outcome::Crashed };
            Measurement::failed(outcome, format!("the program {status}\n{}", stderr()))
        }
        (_, Verdict::Wrong(mismatch)) => Measurement::failed(Outcome::Wrong, mismatch.to_string()),
        (_, Verdict::WithinRounding(answer::Difference { relative, ulps })) => Measurement {
            outcome: Outcome::WithinRounding,
            difference: Some(acctune_results::Difference { relative, ulps }),
            ..Measurement::default()
        },
        (_, Verdict::Identical) => Measurement::default(),
    }
}
