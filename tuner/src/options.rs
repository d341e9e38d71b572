//! What the user asked for, and how they steer a run that is under way.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use acctune_results::{DeviceKind, Objective, Report};
use acctune_spaces::Spec;

use crate::Error;

/// What tuning and profiling share.
#[derive(Clone, Debug)]
pub struct RunOptions {
    pub device: DeviceKind,
    pub out: PathBuf,
    pub counters: bool,
    /// Also run the program on the CPU, and explain any difference in its output.
    pub compare_host: bool,
    /// The MPI rank that is measured.
    pub rank: u32,
    /// How many builds may run at once.
    pub jobs: usize,
    /// Run the program through Slurm, with these options for `sbatch`. This process's own binary
    /// must then answer `worker JOB` with [`work`](crate::work).
    pub slurm: Option<Vec<String>>,
    /// The agent's shared library.
    pub agent: &'static [u8],
}

#[derive(Clone, Debug)]
pub struct SearchOptions {
    /// Names of kernels; none means every hot one.
    pub kernels: Vec<String>,
    pub budget: Option<Budget>,
    pub strategy: String,
    pub seed: u64,
    pub spec: Spec,
    pub objectives: Vec<Objective>,
    /// An earlier run, whose best schedules are tried first.
    pub earlier: Option<Report>,
    /// Ignore an unfinished run in the output folder.
    pub fresh: bool,
    /// Batch variants and replay them, where that proves itself.
    pub replay: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// For the whole run.
    Time(Duration),
    /// For all kernels together.
    Variants(usize),
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = |(unit, seconds): (&str, f64)| {
            let count: f64 = text.strip_suffix(unit)?.trim().parse().ok()?;
            Duration::try_from_secs_f64(count * seconds).ok().filter(|time| !time.is_zero())
        };
        let units = [("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
        let count = text.parse().ok().filter(|&count| count > 0).map(Self::Variants);
        count.or_else(|| units.into_iter().find_map(time).map(Self::Time)).ok_or_else(|| {
            "give a time such as 60s, 5m or 2h, or a count of variants such as 500".into()
        })
    }
}

#[derive(Debug, Default)]
pub struct Controls {
    paused: AtomicBool,
    stopped: AtomicBool,
    /// For the first run of the program as written.
    pub(crate) profile: crate::ProfileSettings,
}

impl Controls {
    pub(crate) fn profiling(profile: crate::ProfileSettings) -> Self {
        Self { profile, ..Self::default() }
    }

    pub fn pause(&self, paused: bool) {
        self.paused.store(paused, Ordering::Relaxed);
    }

    /// Ends the search. What it has found is still confirmed.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    /// Waits out a pause, and says whether to go on searching.
    pub(crate) fn proceed(&self) -> Result<bool, Error> {
        loop {
            if acctune_process::interrupted() {
                return Err(Error::Interrupted);
            }
            let stopped = self.stopped.load(Ordering::Relaxed);
            if stopped || !self.paused.load(Ordering::Relaxed) {
                return Ok(!stopped);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

#[test]
fn a_budget_is_a_positive_time_or_count() {
    assert_eq!("2000".parse(), Ok(Budget::Variants(2000)));
    assert_eq!("1.5m".parse(), Ok(Budget::Time(Duration::from_secs(90))));
    for bad in ["0", "0s", "-3s", "1.5", "soon", "5ms", "infs"] {
        assert!(bad.parse::<Budget>().is_err(), "{bad}");
    }
}
