//! The files that a command names.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use acctune_loops::Dialect;
use acctune_results::sanitize;
use acctune_source::{ParseOptions, SourceFile, SourceTree};
use acctune_toolchain::Configured;

use super::files::{Files, Input, Standing};
use super::reading::{Compile, Reader, configuration};
use crate::exit::Exit;

/// So much source without directives is read for the calls that it makes. More would cost more time
/// and memory than all the rest.
const MOST_PLAIN_BYTES: u64 = 4 << 20;

#[derive(clap::Args)]
pub struct Inputs {
    /// Source files, folders to search, or an acctune.toml [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    compile: Compile,
}

/// The paths that one configuration governs, or none does.
#[derive(Default)]
struct Group {
    named: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Inputs {
    fn groups(&self) -> BTreeMap<Option<PathBuf>, Group> {
        let here = [PathBuf::from(".")];
        let mut groups = BTreeMap::<_, Group>::new();
        for path in if self.paths.is_empty() { &here } else { &self.paths[..] } {
            let config = Configured::find(path);
            let is_config = config.as_ref() == Some(path) && path.is_file();
            let group = groups.entry(config).or_default();
            match path.is_dir() {
                true => group.folders.push(path.clone()),
                false if is_config => group.folders.push(path.with_file_name("")),
                false => group.named.push(path.clone()),
            }
        }
        groups
    }

    /// With `others`, the sources without directives are listed too, if there are not too many.
    pub fn files(&self, others: bool) -> anyhow::Result<Files> {
        let (mut all, mut any_source, mut is_whole) = (Vec::new(), false, others);
        for (config, Group { named, folders }) in self.groups() {
            let tree = SourceTree::scan(&folders, &ParseOptions::default());
            tell_of_links(&tree, &folders);
            any_source |= !named.is_empty() || !tree.sources().is_empty();
            is_whole &= named.is_empty();
            let (near, under) = match config.as_deref().and_then(configuration) {
                Some(configured) => self.compile.reader_in(&configured).map(|r| (r.clone(), r))?,
                None => (self.compile.reader_near(&named)?, self.compile.reader_of(&folders)?),
            };
            let input = |reader: &Reader, standing| {
                let reader = reader.clone();
                move |path| Input { path, reader: reader.clone(), standing }
            };
            let with_directives = tree.with_directives();
            let plain = others.then(|| plain_sources(&tree, &with_directives)).flatten();
            is_whole &= plain.is_some();
            all.extend(named.into_iter().map(input(&near, Standing::Named)));
            all.extend(with_directives.into_iter().map(input(&under, Standing::Found)));
            all.extend(plain.into_iter().flatten().map(input(&under, Standing::Plain)));
        }
        if !any_source {
            let folder = self.paths.first().map_or(Path::new("."), PathBuf::as_path).display();
            let message = format!(
                "{folder} holds no C, C++ or Fortran file; name the sources or their folder"
            );
            return Err(Exit::Usage.because(message));
        }
        let mut seen = HashSet::new();
        all.retain(|it| seen.insert(it.path.canonicalize().unwrap_or_else(|_| it.path.clone())));
        Ok(Files { all, is_whole })
    }

    /// What `work` makes of each file with directives, in order.
    pub fn each<T: Send>(
        &self,
        work: impl Fn(&SourceFile, Dialect) -> T + Sync,
    ) -> anyhow::Result<Vec<T>> {
        self.files(false)?.each(|file, input| work(file, input.reader.dialect), |_| {})
    }
}

/// The sources without directives; `None` if they are too many to read.
fn plain_sources(tree: &SourceTree, with_directives: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let known: HashSet<&PathBuf> = with_directives.iter().collect();
    let is_header = |path: &Path| {
        path.extension()
            .is_some_and(|it| it.as_encoded_bytes().to_ascii_lowercase().starts_with(b"h"))
    };
    let plain = tree.sources().iter().filter(|path| !known.contains(path) && !is_header(path));
    let bytes: u64 = plain.clone().filter_map(|path| path.metadata().ok()).map(|it| it.len()).sum();
    (bytes <= MOST_PLAIN_BYTES).then(|| plain.cloned().collect())
}

/// A link may lead to a file system's worth of data, so it is not followed unasked.
fn tell_of_links(tree: &SourceTree, folders: &[PathBuf]) {
    let searched = folders.iter().filter_map(|folder| folder.join(".").canonicalize().ok());
    let searched: Vec<_> = searched.collect();
    let leads_out = |link: &&PathBuf| {
        link.canonicalize()
            .is_ok_and(|real| !searched.iter().any(|folder| real.starts_with(folder)))
    };
    for link in tree.linked_folders().iter().filter(leads_out) {
        let link = sanitize(&link.to_string_lossy());
        eprintln!("note: {link} is a link to a folder; name it to have it searched");
    }
}

/// What is wrong with a file's syntax, one line each.
pub fn complaints(file: &SourceFile) -> Vec<String> {
    let path = file.path.display();
    file.diagnostics
        .iter()
        .map(|d| sanitize(&format!("warning: {path}:{}: {}; {}", d.line, d.message, d.help)))
        .collect()
}
