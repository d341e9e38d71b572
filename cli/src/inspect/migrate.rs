//! `acctune migrate`.

use std::path::Path;

use acctune_lint::{Note, migrate};
use acctune_results::{FileChange, patch};
use serde::Serialize;

use super::counted;
use super::inputs::{Inputs, complaints};
use crate::exit::Exit;
use crate::output::{Output, write_stdout};

#[derive(Serialize)]
struct Document {
    schema_version: u32,
    files: Vec<Migrated>,
    patch: String,
}

#[derive(Serialize)]
struct Migrated {
    file: String,
    directives: usize,
    notes: Vec<Note>,
    #[serde(skip)]
    patch: Vec<u8>,
}

pub fn run(inputs: &Inputs, output: Output) -> anyhow::Result<Exit> {
    let here = std::env::current_dir().unwrap_or_default();
    let results = inputs.each(|source, _| {
        let migrated = migrate(source).map(|migration| {
            let file = patch_path(&source.path, &here);
            let patch =
                patch([FileChange { path: &file, old: &source.bytes, new: &migration.bytes }]);
            Migrated { file, directives: migration.directives, notes: migration.notes, patch }
        });
        (migrated, complaints(source))
    })?;
    let mut files = Vec::new();
    for (migrated, complaints) in results {
        complaints.iter().for_each(|complaint| eprintln!("{complaint}"));
        files.extend(migrated);
    }
    let patch: Vec<u8> = files.iter().flat_map(|migrated| &migrated.patch).copied().collect();
    if output.json {
        let patch = String::from_utf8_lossy(&patch).into_owned();
        output.emit(&Document { schema_version: 1, files, patch }, String::new)?;
        return Ok(Exit::Done);
    }
    write_stdout(&patch)?;
    for Migrated { file, notes, .. } in &files {
        notes.iter().for_each(|note| eprintln!("note: {file}:{}: {}", note.line, note.message));
    }
    match files.iter().map(|migrated| migrated.directives).sum() {
        0 => eprintln!("no PGI Accelerator directive to migrate"),
        total => eprintln!(
            "{} in {}; apply the patch with `patch -p1`",
            counted(total, "directive"),
            counted(files.len(), "file")
        ),
    }
    Ok(Exit::Done)
}

/// `patch` wants a relative path: from the current folder, or else from the root.
pub(super) fn patch_path(path: &Path, here: &Path) -> String {
    path.strip_prefix(here).or(path.strip_prefix("/")).unwrap_or(path).display().to_string()
}
