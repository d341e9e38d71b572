//! Writing rewrites of a source file into a folder, without replacing anything that is there.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use acctune_loops::Rewritten;
use acctune_source::{OverlappingEdits, Region, SourceFile, apply_edits};
use anyhow::{Context, bail};

use crate::sites::Listed;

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

    let mut distinct = HashSet::new();
    let paths: Vec<_> = rewrites
        .iter()
        .map(|(id, text)| distinct.insert(text).then(|| folder.join(id).join(name)))
        .collect();
    let texts =
        paths.iter().zip(&rewrites).filter_map(|(path, (_, text))| Some((path.as_deref()?, text)));
    write_new(texts, whole)?;
    Ok(paths)
}

/// Writes each candidate of sites that lie in `file` alone, and notes where.
pub fn write_sites(folder: &Path, file: &SourceFile, sites: &mut [Listed]) -> anyhow::Result<()> {
    let name = file.path.file_name().unwrap_or_default();
    let mut all = Vec::new();
    for site in sites {
        for (rank, candidate) in site.candidates.iter_mut().enumerate() {
            let path = folder.join(format!("{}-{}", site.id, rank + 1)).join(name);
            candidate.path = Some(path.display().to_string());
            all.push((
                path,
                candidate.edits.iter().map(|own| own.edit.clone()).collect::<Vec<_>>(),
            ));
        }
    }
    let texts = all.iter().map(|(path, edits)| (path.as_path(), edits));
    write_new(texts, |edits| apply_edits(&file.bytes, edits))
}

/// Writes nothing if one of the files exists with other contents.
fn write_new<'a, T: 'a>(
    texts: impl Iterator<Item = (&'a Path, &'a T)>,
    whole: impl Fn(&T) -> Result<Vec<u8>, OverlappingEdits>,
) -> anyhow::Result<()> {
    let mut missing = Vec::new();
    for (path, text) in texts {
        match fs::read(path) {
            Ok(there) if there == whole(text)? => {}
            Ok(_) => bail!(
                "{} exists with other contents; remove it, or emit into another folder",
                path.display()
            ),
            Err(error) if error.kind() == ErrorKind::NotFound => missing.push((path, text)),
            Err(error) => return Err(error).with_context(|| cannot_write(path)),
        }
    }
    for (path, text) in missing {
        let created =
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(path));
        if let Err(error) = created.with_context(|| cannot_write(path))?.write_all(&whole(text)?) {
            // Half a file would pass for the user's own on the next try.
            let _ = fs::remove_file(path);
            return Err(error).with_context(|| cannot_write(path));
        }
    }
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("give --emit a folder that can be written; cannot write {}", path.display())
}
