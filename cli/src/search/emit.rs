//! Writing rewrites of a source file into a folder, without replacing anything that is there.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use acctune_loops::Rewritten;
use acctune_source::{Region, SourceFile, apply_edits};
use anyhow::{Context, bail};

/// The most that one call writes.
const MOST_BYTES: usize = 1 << 30;

/// Each rewrite is a variant's id and its source for `region`. Returns where each one went,
/// which is nowhere for one whose text an earlier one has.
pub fn write(
    folder: &Path,
    file: &SourceFile,
    region: &Region,
    rewrites: impl ExactSizeIterator<Item = (String, Rewritten)>,
) -> anyhow::Result<Vec<Option<PathBuf>>> {
    if rewrites.len().saturating_mul(file.bytes.len()) > MOST_BYTES {
        let fitting = (MOST_BYTES / file.bytes.len()).min(100);
        bail!("those variants would fill over 1 GiB; take fewer with `--sample {fitting}`");
    }
    let name = file.path.file_name().unwrap_or_default();
    let rewrites: Vec<_> = rewrites.collect();
    let whole = |source: &Rewritten| apply_edits(&file.bytes, &source.edits(region));

    let (mut distinct, mut paths, mut missing) = (HashSet::new(), Vec::new(), Vec::new());
    for (id, text) in &rewrites {
        let path = distinct.insert(text).then(|| folder.join(id).join(name));
        if let Some(path) = &path {
            match fs::read(path) {
                Ok(there) if there == whole(text)? => {}
                Ok(_) => bail!(
                    "{} exists with other contents; remove it, or emit into another folder",
                    path.display()
                ),
                Err(error) if error.kind() == ErrorKind::NotFound => missing.push((id, text)),
                Err(error) => return Err(error).with_context(|| cannot_write(path)),
            }
        }
        paths.push(path);
    }
    for (id, text) in missing {
        let path = folder.join(id).join(name);
        let created = fs::create_dir_all(folder.join(id)).and_then(|()| File::create_new(&path));
        if let Err(error) = created.with_context(|| cannot_write(&path))?.write_all(&whole(text)?) {
            // Half a file would pass for the user's own on the next try.
            let _ = fs::remove_file(&path);
            return Err(error).with_context(|| cannot_write(&path));
        }
    }
    Ok(paths)
}

fn cannot_write(path: &Path) -> String {
    format!("give --emit a folder that can be written; cannot write {}", path.display())
}
