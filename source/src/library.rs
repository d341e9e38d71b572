//! Where headers and modules come from.

use std::path::{Path, PathBuf};

/// Supplies the other files that a source file refers to.
pub trait Library: Send + Sync {
    /// The file that `#include "name"` in `from` means.
    fn header(&self, name: &str, from: &Path) -> Option<PathBuf>;
    /// The file that defines a Fortran module, whose name comes in lower case.
    fn module(&self, name: &str, from: &Path) -> Option<PathBuf>;
    fn read(&self, path: &Path) -> Option<Vec<u8>>;
}

/// Has no other files.
pub struct Alone;

impl Library for Alone {
    fn header(&self, _name: &str, _from: &Path) -> Option<PathBuf> {
        None
    }

    fn module(&self, _name: &str, _from: &Path) -> Option<PathBuf> {
        None
    }

    fn read(&self, _path: &Path) -> Option<Vec<u8>> {
        None
    }
}
