//! The project's parsed sources, and rewrites of their regions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use acctune_loops::{Dialect, Rewritten};
use acctune_results::FileChange;
pub use acctune_sites::RegionId;
use acctune_sites::{Candidate, Revision, RevisionError};
use acctune_source::{Edit, ParseOptions, SelectError, SourceFile, SourceTree, apply_edits};
use acctune_toolchain::{CompileCommand, Overlay, Project};

use crate::Error;

/// How deep under their folder the headers and modules of files that were named alone are sought.
pub const NEARBY: usize = 3;

/// New source for some regions.
pub type Rewrites = BTreeMap<RegionId, Rewritten>;

#[derive(Clone, Default)]
pub struct Sources {
    /// As they are tuned: PGI Accelerator directives are already OpenACC, and sites may have changed.
    revision: Arc<Revision>,
    /// Before any site was changed, where one was.
    first: Option<Arc<Revision>>,
    /// A run may round differently from the baseline's: by a change to a site, or by the order in which
    /// the GPU's threads add.
    pub reorders: bool,
    /// What the user has, of each file that was migrated or revised.
    as_written: BTreeMap<usize, Vec<u8>>,
    root: PathBuf,
}

impl Deref for Sources {
    type Target = Revision;

    fn deref(&self) -> &Revision {
        &self.revision
    }
}

impl Sources {
    pub fn of(project: &Project, commands: &[CompileCommand]) -> Result<Self, Error> {
        // Files that were named alone may lie in a huge folder that is none of their business.
        let depth = project.build_command().is_none().then_some(NEARBY);
        // What the host does between regions may be written in any file.
        let others = commands.iter().map(|command| &command.file);
        let others: BTreeSet<_> = others.filter(|file| !project.sources.contains(file)).collect();
        let in_sight = |file: &&PathBuf| file.is_relative() && project.root.join(file).is_file();
        let (others, unseen): (Vec<_>, Vec<_>) = others.into_iter().partition(in_sight);
        let paths: Vec<_> = project.sources.iter().chain(others).cloned().collect();
        let mut sources = Self::load(&project.root, depth, &paths, commands, Some(project))?;
        Arc::make_mut(&mut sources.revision).is_whole = unseen.is_empty() && !commands.is_empty();
        Ok(sources)
    }

    /// Reads each file as its compile command would. A header goes by the first such command.
    /// Headers and modules are looked for down to `depth`. `texts` has the files as the run began.
    pub fn load(
        root: &Path,
        depth: Option<usize>,
        paths: &[PathBuf],
        commands: &[CompileCommand],
        texts: Option<&Project>,
    ) -> Result<Self, Error> {
        let (mut sources, mut files) = (Self { root: root.into(), ..Self::default() }, Vec::new());
        let mut uncompiled = BTreeSet::new();
        let own = |path: &Path| {
            let stem = |command: &&CompileCommand| command.file.file_stem() == path.file_stem();
            commands
                .iter()
                .find(|command| command.file == path)
                .or_else(|| commands.iter().find(stem))
        };
        let mut by_flags: BTreeMap<Vec<String>, Vec<&PathBuf>> = BTreeMap::new();
        for path in paths {
            let command = own(path).or_else(|| commands.iter().find(|command| command.openacc));
            let driver = command.map(|command| command.driver.to_string_lossy().into_owned());
            let flags = command.into_iter().flat_map(|command| command.flags.iter().cloned());
            by_flags.entry(driver.into_iter().chain(flags).collect()).or_default().push(path);
        }
        for (flags, paths) in by_flags {
            let options = ParseOptions::from_flags(&flags);
            let tree = SourceTree::scan_to_depth(&[root.to_owned()], depth, &options);
            let project = acctune_source::Project::new(tree, &options);
            for path in paths {
                let full = root.join(path);
                let bytes = match texts.and_then(|texts| texts.text(path)) {
                    Some(bytes) => bytes.to_vec(),
                    None => SourceTree::read_source(&full)?,
                };
                let mut file = project.parse(&full, bytes);
                if let Some(migration) = acctune_lint::migrate(&file) {
                    sources.as_written.insert(files.len(), file.bytes);
                    file = project.parse(&full, migration.bytes);
                }
                file.path.clone_from(path);
                uncompiled.extend(own(path).is_none().then_some(files.len()));
                files.push(file);
            }
        }
        let mut revision = Revision::new(files, Dialect::default());
        revision.uncompiled = uncompiled;
        sources.revision = revision.into();
        Ok(sources)
    }

    /// Readies the sources for transformations, which may only change the kernels named, if any are.
    pub fn prepare(
        &mut self,
        dialect: Dialect,
        kernels: &[String],
        ran: impl Fn(RegionId) -> bool,
    ) -> Result<(), SelectError> {
        let revision = Arc::make_mut(&mut self.revision);
        (revision.dialect, revision.idle) =
            (dialect, revision.ids().filter(|&id| !ran(id)).collect());
        if !kernels.is_empty() {
            let named: Result<Vec<_>, _> = kernels.iter().map(|name| self.select(name)).collect();
            Arc::make_mut(&mut self.revision).restrict_to(named?);
        }
        Ok(())
    }

    /// The regions here that stand for these regions of other sources of the same program.
    pub fn holders(&self, other: &Self, regions: &[RegionId]) -> Vec<RegionId> {
        let members = regions.iter().flat_map(|&id| other.members(id));
        let holders: BTreeSet<_> = members.filter_map(|it| self.holder(it)).collect();
        holders.into_iter().collect()
    }

    /// These sources with candidates of different sites applied.
    pub fn revise<'a>(
        &self,
        candidates: impl IntoIterator<Item = &'a Candidate>,
    ) -> Result<Self, RevisionError> {
        let candidates: Vec<_> = candidates.into_iter().collect();
        let mut as_written = self.as_written.clone();
        for edit in candidates.iter().flat_map(|candidate| &candidate.edits) {
            as_written.entry(edit.file).or_insert_with(|| self.files[edit.file].bytes.clone());
        }
        Ok(Self {
            revision: self.revision.revise(candidates.iter().copied())?.into(),
            first: Some(self.first.as_ref().unwrap_or(&self.revision).clone()),
            reorders: self.reorders || candidates.iter().any(|candidate| candidate.reorders),
            as_written,
            root: self.root.clone(),
        })
    }

    pub fn is_revised(&self) -> bool {
        self.first.is_some()
    }

    /// Whether a file differs from the user's before any region is rewritten.
    pub fn is_changed(&self, file: usize) -> bool {
        self.as_written.contains_key(&file)
    }

    /// The file and line that the user knows a region by.
    pub fn place(&self, id: RegionId) -> (&Path, u32) {
        let first = self.members(id).next().unwrap_or(id);
        let (file, region) = self.first.as_deref().unwrap_or(self).get(first);
        (&file.path, region.line)
    }

    /// The id that the user knows a region by.
    pub fn label(&self, id: RegionId) -> String {
        format!("l_{}", self.place(id).1)
    }

    /// The region that a user's name means, or that it was fused into.
    pub fn select(&self, name: &str) -> Result<RegionId, SelectError> {
        let named = self.select_in(self.first.as_deref().unwrap_or(self), name)?;
        Ok(self.holder(named).unwrap_or(named))
    }

    /// The region that a compiler's name for a kernel of these very sources means.
    pub fn select_symbol(&self, symbol: &str) -> Option<RegionId> {
        self.select_in(self, symbol).ok()
    }

    /// Of several regions, one in a compiled file wins.
    fn select_in(&self, revision: &Revision, name: &str) -> Result<RegionId, SelectError> {
        let error = match revision.select(name) {
            Ok(id) => return Ok(id),
            Err(error) => error,
        };
        let SelectError::Ambiguous { candidates, .. } = &error else { return Err(error) };
        let mut compiled = revision.ids().filter(|&id| {
            let (file, region) = revision.get(id);
            !self.uncompiled.contains(&id.file)
                && candidates.iter().any(|it| it.file == file.path && it.line == region.line)
        });
        match (compiled.next(), compiled.next()) {
            (Some(only), None) => Ok(only),
            _ => Err(error),
        }
    }

    /// In file order. Regions of one procedure share its new declarations.
    pub fn edits(&self, file: usize, rewrites: &Rewrites) -> Vec<Edit> {
        let (mut edits, mut declared) = (Vec::new(), BTreeMap::<usize, BTreeSet<&str>>::new());
        for (&id, Rewritten { text, declarations }) in
            rewrites.iter().filter(|it| it.0.file == file)
        {
            let region = self.get(id).1;
            edits.push(Edit::replace(region.span, text.clone()));
            if let Some(point) = region.declaration_point.filter(|_| !declarations.is_empty()) {
                declared.entry(point).or_default().extend(declarations.iter().map(String::as_str));
            }
        }
        let declare = |(point, lines)| Edit::insert(point, String::from_iter(lines));
        edits.extend(declared.into_iter().map(declare));
        edits.sort_by_key(|edit| edit.span);
        edits
    }

    /// A file's bytes with its regions rewritten.
    pub fn rewritten(&self, file: usize, rewrites: &Rewrites) -> Vec<u8> {
        apply_edits(&self.files[file].bytes, &self.edits(file, rewrites))
            .expect("regions lie apart, and hold no point of declaration")
    }

    pub fn overlay(&self, rewrites: &Rewrites) -> Overlay {
        let changed = (0..self.files.len())
            .filter(|&file| self.is_changed(file) || rewrites.keys().any(|id| id.file == file));
        changed
            .map(|file| (self.files[file].path.clone(), self.rewritten(file, rewrites)))
            .collect()
    }

    /// From the user's files to the rewritten ones.
    pub fn patch(&self, rewrites: &Rewrites) -> Vec<u8> {
        let overlay = self.overlay(rewrites);
        // `patch` refuses a symbolic link.
        let name = |file: &SourceFile| {
            let real = self.root.join(&file.path).canonicalize().unwrap_or_default();
            real.strip_prefix(&self.root).unwrap_or(&file.path).to_string_lossy().into_owned()
        };
        let names: Vec<_> = self.each_file().map(name).collect();
        acctune_results::patch(self.files.iter().enumerate().filter_map(|(index, file)| {
            let old = self.as_written.get(&index).unwrap_or(&file.bytes);
            Some(FileChange { path: &names[index], old, new: overlay.get(&file.path)? })
        }))
    }
}
