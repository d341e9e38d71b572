//! Reading a file for the sake of another that uses its modules.

use std::path::Path;

use super::scope::{FortranScopes, Scope};
use super::{outline, scan};
use crate::LineIndex;
use crate::setup::Setup;

/// Reads only what other files can see.
pub fn read_modules(path: &Path, bytes: &[u8], setup: &Setup) -> FortranScopes {
    let mut scopes = read_scopes(path, bytes, setup);
    for scope in scopes.all.iter_mut().filter(|scope| scope.is_unit()) {
        *scope = Scope { parent: scope.parent, ..Scope::default() };
    }
    scopes
}

pub fn read_scopes(path: &Path, bytes: &[u8], setup: &Setup) -> FortranScopes {
    let items =
        scan::scan(path, bytes, &LineIndex::new(&[]), setup.language(path, bytes), setup).items;
    outline::outline(path, &items).scopes
}
