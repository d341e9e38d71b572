//! The kernels on which the program's output was found not to depend.

use crate::model::{Kernel, Report};

/// The code of the note on a kernel that could be spoilt without changing the program's output.
pub const BLIND_OUTPUT: &str = "blind-output";

/// The code of the note that some kernels could not be tested in that way.
pub const UNTESTED_CHECK: &str = "untested-check";

impl Report {
    /// Whether the program's output is known to say nothing about this kernel.
    pub fn is_blind_to(&self, kernel: &Kernel) -> bool {
        let mut notes = self.notes.iter().filter(|note| note.code == BLIND_OUTPUT);
        notes.any(|note| note.file.as_ref() == Some(&kernel.file) && note.line == Some(kernel.line))
    }

    /// The kernels that the patch changes, by a schedule or as part of a site.
    pub fn patched_kernels(&self) -> impl Iterator<Item = &Kernel> {
        let in_site =
            |index| self.sites.iter().any(|it| it.best.is_some() && it.kernels.contains(&index));
        let kernels = self.kernels.iter().enumerate();
        kernels
            .filter(move |&(index, kernel)| {
                crate::words::sections::has_winner(kernel) || in_site(index)
            })
            .map(|(_, kernel)| kernel)
    }

    /// Whether the patched program would pass for right whatever its changed kernels computed.
    pub fn is_blind_to_patch(&self) -> bool {
        self.patched_kernels().next().is_some()
            && self.patched_kernels().all(|it| self.is_blind_to(it))
    }
}
