//! What the proof of the checks has shown so far, for the stages that must wait for it.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crate::Error;

/// Until a proof has begun, nothing waits on it.
#[derive(Default)]
pub struct Proven {
    /// Whether the proof comes before the search, which then leaves out the kernels in `unchecked`.
    pub is_first: OnceLock<bool>,
    /// Whether variants would be the code that runs.
    pub runs: OnceLock<bool>,
    /// The kernels that no whole run can check, by their index in the report, and why.
    pub unchecked: OnceLock<BTreeMap<usize, String>>,
}

impl Proven {
    /// Waits until it is known that a whole run of a variant is a run of that variant.
    pub fn permits_whole_runs(&self) -> Result<(), Error> {
        if self.is_first.get().is_none() || *self.runs.wait() {
            return Ok(());
        }
        // The proof's own error takes the place of this one.
        Err(Error::Input("the variants would not be what runs".into()))
    }

    /// Why the search leaves a kernel out.
    pub fn excludes(&self, kernel: usize) -> Option<&String> {
        self.cannot_check(&[kernel])
    }

    /// Why whole runs say nothing about a change to these kernels. Only a proof that comes
    /// first tells, since waiting for one would hold up the search.
    pub fn cannot_check(&self, kernels: &[usize]) -> Option<&String> {
        let unchecked = self.unchecked.get().filter(|_| self.is_first.get() == Some(&true))?;
        let all: Option<Vec<_>> = kernels.iter().map(|kernel| unchecked.get(kernel)).collect();
        all?.first().copied()
    }
}
