//! Reading one source file together with the headers and modules around it.

use std::path::Path;

use acctune_source::{ParseOptions, Project, SourceFile, SourceTree};
use anyhow::bail;

/// How deep below the file's folder its headers and modules are looked for.
const DEPTH: usize = 3;

pub fn read(path: &Path, options: &ParseOptions) -> anyhow::Result<SourceFile> {
    let bytes = SourceTree::read_source(path)?;
    let folder = path.parent().unwrap_or(Path::new("")).to_owned();
    let roots: Vec<_> =
        std::iter::once(folder).chain(options.include_dirs.iter().cloned()).collect();
    let tree = SourceTree::scan_to_depth(&roots, Some(DEPTH), options);
    let file = Project::new(tree, options).parse(path, bytes);
    if let Some(fault) = file.diagnostics.iter().find(|diagnostic| diagnostic.fatal) {
        bail!("cannot read {}: {}; {}", path.display(), fault.message, fault.help);
    }
    Ok(file)
}
