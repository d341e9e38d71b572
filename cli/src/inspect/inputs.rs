//! The files that a command names, parsed on all cores.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use acctune_loops::Dialect;
use acctune_results::sanitize;
use acctune_source::{ParseOptions, SourceFile, SourceTree};
use acctune_toolchain::Configured;

use super::reading::{Compile, Reader, configuration};
use crate::exit::Exit;

/// Each thread holds one parsed file, so this also bounds memory.
const MOST_THREADS: usize = 8;

/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;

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

    /// Each file once, with its reader.
    fn files(&self) -> anyhow::Result<Vec<(PathBuf, Reader)>> {
        let (mut files, mut any_source) = (Vec::new(), false);
        for (config, Group { named, folders }) in self.groups() {
            let tree = SourceTree::scan(&folders, &ParseOptions::default());
            tell_of_links(&tree, &folders);
            any_source |= !named.is_empty() || !tree.sources().is_empty();
            let (near, under) = match config.as_deref().and_then(configuration) {
                Some(configured) => self.compile.reader_in(&configured).map(|r| (r.clone(), r))?,
                None => (self.compile.reader_near(&named)?, self.compile.reader_of(&folders)?),
            };
            files.extend(named.into_iter().map(|path| (path, near.clone())));
            files.extend(tree.with_directives().into_iter().map(|path| (path, under.clone())));
        }
        if !any_source {
            let folder = self.paths.first().map_or(Path::new("."), PathBuf::as_path).display();
            let message = format!(
                "{folder} holds no C, C++ or Fortran file; name the sources or their folder"
            );
            return Err(Exit::Usage.because(message));
        }
        let mut seen = HashSet::new();
        files.retain(|(path, _)| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        Ok(files)
    }

    /// What `work` makes of each file, in order. A file that cannot be read is an error if it was
    /// named, and a warning if it was found in a folder.
    pub fn each<T: Send>(
        &self,
        work: impl Fn(&SourceFile, Dialect) -> T + Sync,
    ) -> anyhow::Result<Vec<T>> {
        let files = self.files()?;
        let next = AtomicUsize::new(0);
        let examine = |(path, reader): &(PathBuf, Reader)| {
            let shown = path.strip_prefix(".").unwrap_or(path).to_owned();
            reader.read(path).map(|file| work(&SourceFile { path: shown, ..file }, reader.dialect))
        };
        let drain = || {
            let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&at| at < files.len());
            std::iter::from_fn(take).map(|at| (at, examine(&files[at]))).collect::<Vec<_>>()
        };
        let threads = thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(MOST_THREADS)
            .min(files.len());
        let mut results = thread::scope(|scope| {
            let spawn =
                |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain).ok();
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut results = drain();
            for helper in helpers {
                results
                    .extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        results.sort_by_key(|&(at, _)| at);
        let mut done = Vec::new();
        for (at, result) in results {
            match result {
                Ok(value) => done.push(value),
                Err(error) if self.paths.contains(&files[at].0) => return Err(error),
                Err(error) => eprintln!("warning: {error}"),
            }
        }
        Ok(done)
    }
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
