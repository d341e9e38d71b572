//! The project's parsed sources, and rewrites of their regions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use acctune_results::FileChange;
use acctune_source::{ParseOptions, Region, SelectError, SourceFile, SourceTree};
use acctune_toolchain::{CompileCommand, Overlay, Project};

use crate::Error;

/// How deep under their folder the headers and modules of files that were named alone are sought.
pub const NEARBY: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegionId {
    pub file: usize,
    pub region: usize,
}

/// New text for some regions.
pub type Rewrites = BTreeMap<RegionId, Vec<u8>>;

#[derive(Default)]
pub struct Sources {
    /// As they are tuned: PGI Accelerator directives are already OpenACC.
    pub files: Vec<SourceFile>,
    /// What the user has, of each file that was migrated.
    pub unmigrated: BTreeMap<usize, Vec<u8>>,
    /// Which of the files the build was seen to compile.
    compiled: Vec<bool>,
    root: PathBuf,
}

impl Sources {
    pub fn of(project: &Project, commands: &[CompileCommand]) -> Result<Self, Error> {
        // Files that were named alone may lie in a huge folder that is none of their business.
        let depth = project.build_command().is_none().then_some(NEARBY);
        Self::load(&project.root, depth, &project.sources, commands, Some(project))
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
        let mut sources = Self { root: root.into(), ..Self::default() };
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
                    sources.unmigrated.insert(sources.files.len(), file.bytes);
                    file = project.parse(&full, migration.bytes);
                }
                file.path.clone_from(path);
                sources.compiled.push(own(path).is_some());
                sources.files.push(file);
            }
        }
        Ok(sources)
    }

    pub fn ids(&self) -> impl Iterator<Item = RegionId> {
        let files = self.files.iter().enumerate();
        files.flat_map(|(file, source)| {
            (0..source.regions.len()).map(move |region| RegionId { file, region })
        })
    }

    pub fn get(&self, id: RegionId) -> (&SourceFile, &Region) {
        (&self.files[id.file], &self.files[id.file].regions[id.region])
    }

    /// The region that a user's name means. Of several, one in a compiled file wins.
    pub fn select(&self, name: &str) -> Result<RegionId, SelectError> {
        let error = match acctune_source::select(&self.files, name) {
            Ok((file, region)) => return Ok(RegionId { file, region }),
            Err(error) => error,
        };
        let SelectError::Ambiguous { candidates, .. } = &error else { return Err(error) };
        let mut compiled = self.ids().filter(|&id| {
            let (file, region) = self.get(id);
            self.compiled[id.file]
                && candidates.iter().any(|it| it.file == file.path && it.line == region.line)
        });
        match (compiled.next(), compiled.next()) {
            (Some(only), None) => Ok(only),
            _ => Err(error),
        }
    }

    /// A file's bytes with its regions rewritten.
    pub fn rewritten(&self, file: usize, rewrites: &Rewrites) -> Vec<u8> {
        let source = &self.files[file];
        let (mut bytes, mut kept) = (Vec::new(), 0);
        for (id, text) in rewrites.iter().filter(|(id, _)| id.file == file) {
            let span = source.regions[id.region].span;
            bytes.extend_from_slice(&source.bytes[kept..span.start]);
            bytes.extend_from_slice(text);
            kept = span.end;
        }
        bytes.extend_from_slice(&source.bytes[kept..]);
        bytes
    }

    pub fn overlay(&self, rewrites: &Rewrites) -> Overlay {
        let changed = (0..self.files.len()).filter(|&file| {
            self.unmigrated.contains_key(&file) || rewrites.keys().any(|id| id.file == file)
        });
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
        let names: Vec<_> = self.files.iter().map(name).collect();
        acctune_results::patch(self.files.iter().enumerate().filter_map(|(index, file)| {
            let old = self.unmigrated.get(&index).unwrap_or(&file.bytes);
            Some(FileChange { path: &names[index], old, new: overlay.get(&file.path)? })
        }))
    }
}
