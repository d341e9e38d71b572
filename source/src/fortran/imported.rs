//! The names that a file has without spelling them.

use super::modules::read_scopes;
use super::resolve::Resolver;
use crate::SourceFile;
use crate::project::Origin;

/// Some procedure of the file sees a declaration of this name, wherever that stands.
pub fn declares(file: &SourceFile, name: &str) -> bool {
    let Origin { project, path, scopes } = &file.origin;
    let scopes = scopes.get_or_init(|| read_scopes(path, &file.bytes, &project.setup).into());
    (0..scopes.all.len()).any(|scope| Resolver::new(project, scopes.clone(), scope).sees(name))
}
