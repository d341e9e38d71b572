//! The files that a command names, parsed on all cores.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use acctune_loops::Dialect;
use acctune_source::{ParseOptions, Project, SourceFile, SourceTree};

use crate::exit::Exit;

/// How far below a named file's folder its headers and modules are looked for.
const NEARBY: usize = 2;

/// Each thread holds one parsed file, so this also bounds memory.
const MOST_THREADS: usize = 8;

/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;

#[derive(clap::Args)]
pub struct Inputs {
    /// Source files, or folders to search [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The compiler whose rules and macros apply, such as gfortran or nvc [default: GCC]
    #[arg(long, value_name = "NAME")]
    compiler: Option<String>,
    /// The compile flags, of which -D, -U, -I, source form and line length matter
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    flags: Option<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for headers here too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
}

impl Inputs {
    pub fn dialect(&self) -> Dialect {
        let program = self.compiler.as_deref().and_then(|compiler| compiler.rsplit('/').next());
        let is_nvidia =
            program.is_some_and(|name| name.starts_with("nv") || name.starts_with("pg"));
        if is_nvidia { Dialect::Nvhpc } else { Dialect::Gcc }
    }

    fn options(&self) -> anyhow::Result<ParseOptions> {
        let flags = shlex::split(self.flags.as_deref().unwrap_or_default());
        let flags =
            flags.ok_or_else(|| Exit::Usage.because("--flags has a quote that is never closed"))?;
        let mut options = ParseOptions::from_flags(
            &self.compiler.iter().cloned().chain(flags).collect::<Vec<_>>(),
        );
        self.defines.iter().for_each(|definition| options.define(definition));
        options.include_dirs.extend(self.include_dirs.iter().cloned());
        Ok(options)
    }

    /// Each file once, with the project that supplies its headers and modules.
    fn files(&self) -> anyhow::Result<Vec<(PathBuf, Project)>> {
        let options = self.options()?;
        let here = [PathBuf::from(".")];
        let paths = if self.paths.is_empty() { &here } else { &self.paths[..] };
        let (folders, named): (Vec<PathBuf>, Vec<PathBuf>) =
            paths.iter().cloned().partition(|path| path.is_dir());
        let mut homes: Vec<PathBuf> =
            named.iter().filter_map(|path| path.parent()).map(Path::to_owned).collect();
        homes.sort();
        homes.dedup();
        let nearby =
            Project::new(SourceTree::scan_to_depth(&homes, Some(NEARBY), &options), &options);
        let tree = SourceTree::scan(&folders, &options);
        if let Some(folder) =
            folders.first().filter(|_| tree.sources().is_empty() && named.is_empty())
        {
            let message = format!(
                "{} holds no C, C++ or Fortran file; name the sources or their folder",
                folder.display()
            );
            return Err(Exit::Usage.because(message));
        }
        let found = tree.with_directives();
        let whole = Project::new(tree, &options);
        let named = named.into_iter().map(|path| (path, nearby.clone()));
        let mut files: Vec<_> =
            named.chain(found.into_iter().map(|path| (path, whole.clone()))).collect();
        let mut seen = HashSet::new();
        files.retain(|(path, _)| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        Ok(files)
    }

    /// What `work` makes of each file, in order. A file that cannot be read is an error if it was
    /// named, and a warning if it was found in a folder.
    pub fn each<T: Send>(&self, work: impl Fn(&SourceFile) -> T + Sync) -> anyhow::Result<Vec<T>> {
        let files = self.files()?;
        let next = AtomicUsize::new(0);
        let drain = || {
            let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&at| at < files.len());
            std::iter::from_fn(take)
                .map(|at| (at, read(&files[at].0, &files[at].1).map(|file| work(&file))))
                .collect::<Vec<_>>()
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
                Err(message) if self.paths.contains(&files[at].0) => {
                    return Err(Exit::Usage.because(message));
                }
                Err(message) => eprintln!("warning: {message}"),
            }
        }
        Ok(done)
    }
}

fn read(path: &Path, project: &Project) -> Result<SourceFile, String> {
    let bytes = SourceTree::read_source(path)
        .map_err(|error| format!("{error}; check the path and its permissions"))?;
    let mut file = project.parse(path, bytes);
    file.path = path.strip_prefix(".").unwrap_or(path).to_owned();
    match file.diagnostics.iter().find(|diagnostic| diagnostic.fatal) {
        Some(refusal) => {
            Err(format!("{}: {}; {}", file.path.display(), refusal.message, refusal.help))
        }
        None => Ok(file),
    }
}

/// What is wrong with a file's syntax, one line each.
pub fn complaints(file: &SourceFile) -> Vec<String> {
    let path = file.path.display();
    file.diagnostics
        .iter()
        .map(|d| format!("warning: {path}:{}: {}; {}", d.line, d.message, d.help))
        .collect()
}
