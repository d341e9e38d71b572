//! What a build did with its copy, for telling whether it is that copy which gets run.

use std::fs;
use std::ops::DerefMut;
use std::path::{Path, PathBuf};

use super::snapshot::Snapshot;
use super::{Slot, copy};
use crate::error::IoContext;
use crate::project::{Builder, normalise};
use crate::{Error, Result};

impl Slot {
    /// The sources with directives that no longer hold what acctune put into the copy.
    pub fn rewritten_sources(&self) -> Vec<PathBuf> {
        let project = &self.shared.project;
        let is_rewritten = |path: &&PathBuf| {
            let given = self.overlay.get(*path).map(Vec::as_slice).or_else(|| project.text(path));
            fs::read(self.root.join(path)).is_ok_and(|now| given.is_some_and(|given| given != now))
        };
        project.sources.iter().filter(is_rewritten).cloned().collect()
    }

    /// A file of the same name as `source` that the build compiled from outside the copy.
    pub fn compiled_instead(&self, source: &Path) -> Option<&Path> {
        self.outside.iter().map(PathBuf::as_path).find(|it| it.file_name() == source.file_name())
    }

    /// Whether the build may have put its program where every copy's build does, and the run command
    /// may start it there. A command that names a program of the copy does not.
    pub fn may_run_a_shared_program(&self) -> bool {
        let project = &self.shared.project;
        let names_a_product = |run: &String| {
            let words = shlex::split(run).unwrap_or_default();
            let mut paths = words.iter().filter(|word| word.contains('/')).map(Path::new);
            paths.any(|path| self.products.contains(&normalise(path)))
        };
        matches!(project.builder, Builder::Command(_))
            && project.run.as_ref().is_some_and(|run| !names_a_product(run))
    }

    /// Does `work` while each program that the build made is a script that only fails.
    pub fn without_programs<S: DerefMut<Target = Self>, T, E: From<Error>>(
        slot: &mut S,
        work: impl FnOnce(&mut S) -> Result<T, E>,
    ) -> Result<T, E> {
        let aside = |(number, path)| (path, slot.folder.join(format!("hidden-{number}")));
        let moves: Vec<_> = slot.binaries().into_iter().enumerate().map(aside).collect();
        slot.tidy()?;
        for (program, hidden) in &moves {
            fs::rename(program, hidden).cannot("move", program)?;
            copy::write(program, b"#!/bin/sh\nexit 1\n", true).cannot("write", program)?;
        }
        slot.built = Some(Snapshot::take(&slot.root));
        let result = work(slot);
        for (program, hidden) in &moves {
            fs::rename(hidden, program).cannot("move", hidden)?;
        }
        slot.built = Some(Snapshot::take(&slot.root));
        result
    }
}
