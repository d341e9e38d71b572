//! Keeps two threads from making the same file at once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};

static CLAIMED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static RELEASED: Condvar = Condvar::new();

/// Files that are this thread's to make, until it is dropped.
pub(crate) struct Claim(BTreeSet<PathBuf>);

impl Claim {
    /// Takes those of the files that no other thread has, and waits until that is at least one.
    pub fn any_of(files: impl Iterator<Item = PathBuf>) -> Self {
        let files: BTreeSet<_> = files.collect();
        let claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = RELEASED.wait_while(claimed, |claimed| files.is_subset(claimed));
        let mut claimed = waited.unwrap_or_else(PoisonError::into_inner);
        Self(files.into_iter().filter(|file| claimed.insert(file.clone())).collect())
    }

    pub fn holds(&self, file: &Path) -> bool {
        self.0.contains(file)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|file| !self.0.contains(file));
        RELEASED.notify_all();
    }
}
