//! Finding and reading source files on disk.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use regex::bytes::Regex;

use crate::{Language, Library, ParseOptions, Project, SourceFile, limits};

/// It also takes `module procedure`, which costs nothing: no `use` asks for that name.
static MODULE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im-u)^(?:\xEF\xBB\xBF)?[ \t]*module[ \t]+(\w+)").expect("the pattern is valid")
});

/// A macro that makes a pragma or a Fortran directive.
static DIRECTIVE_MACRO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)define[ \t]+(\w+)(?:[^\n]|\\\r?\n)*?(?:_Pragma|\$(?i:acc))")
        .expect("the pattern is valid")
});

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct LoadError {
    pub path: PathBuf,
    pub cause: io::Error,
}

/// Parses files with the headers and Fortran modules that lie under `root`. A relative path is taken
/// from `root`, and each result keeps its path as given.
pub fn load(
    root: &Path,
    paths: &[PathBuf],
    options: &ParseOptions,
) -> Result<Vec<SourceFile>, LoadError> {
    let tree = SourceTree::scan(&[root.to_owned()], options);
    let project = Project::new(tree, options);
    let parse = |path: &PathBuf| {
        let full = root.join(path);
        Ok(SourceFile {
            path: path.clone(),
            ..project.parse(&full, SourceTree::read_source(&full)?)
        })
    };
    paths.iter().map(parse).collect()
}

/// The files under some folders, as a [`Library`]. Of several that fit, the nearest wins.
#[derive(Default)]
pub struct SourceTree {
    sources: Vec<PathBuf>,
    linked_folders: Vec<PathBuf>,
    by_name: HashMap<OsString, Vec<PathBuf>>,
    include_dirs: Vec<PathBuf>,
    modules: OnceLock<HashMap<String, Vec<PathBuf>>>,
}

impl SourceTree {
    /// Passes over hidden folders, links to folders, and acctune's own output.
    pub fn scan(roots: &[PathBuf], options: &ParseOptions) -> Self {
        Self::scan_to_depth(roots, None, options)
    }

    /// A depth of 1 takes only the files that lie directly in each root.
    pub fn scan_to_depth(roots: &[PathBuf], depth: Option<usize>, options: &ParseOptions) -> Self {
        let mut tree = Self::default();
        for root in roots {
            tree.include_dirs.extend(options.include_dirs.iter().map(|dir| root.join(dir)));
            let mut walk = ignore::WalkBuilder::new(if root.as_os_str().is_empty() {
                Path::new(".")
            } else {
                root
            });
            walk.standard_filters(false).hidden(true).max_depth(depth).sort_by_file_name(Ord::cmp);
            walk.filter_entry(|entry| entry.file_name() != "acctune.out");
            for entry in walk.build().flatten() {
                let is_file = entry.file_type().is_some_and(|kind| {
                    kind.is_file() || kind.is_symlink() && entry.path().is_file()
                });
                if is_file {
                    tree.add(entry.into_path());
                } else if entry.depth() > 0 && entry.path_is_symlink() && entry.path().is_dir() {
                    tree.linked_folders.push(entry.into_path());
                }
            }
        }
        tree.include_dirs.extend(options.include_dirs.iter().cloned());
        tree
    }

    fn add(&mut self, path: PathBuf) {
        let Some(name) = path.file_name() else { return };
        self.by_name.entry(name.to_owned()).or_default().push(path.clone());
        if Language::of_path(&path).is_some() {
            self.sources.push(path);
        }
    }

    /// Every C, C++ and Fortran file, headers included.
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }

    /// The links to folders, which were not followed.
    pub fn linked_folders(&self) -> &[PathBuf] {
        &self.linked_folders
    }

    /// The sources that hold a directive, or use a header's macro that may make one. Files that are
    /// unreadable, too large or in UTF-16 are among them, so that reading them reports why.
    pub fn with_directives(&self) -> Vec<PathBuf> {
        let is_header = |path: &&PathBuf| {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            ["h", "hh", "hpp", "hxx", "inc", "fh"].iter().any(|known| extension == *known)
        };
        let mut pattern =
            String::from(r"(?-u)^\xFF\xFE|^\xFE\xFF|\$(?i:acc)|pragma[ \t]+acc|_Pragma");
        for bytes in
            self.by_name.values().flatten().filter(is_header).filter_map(|path| self.read(path))
        {
            for found in DIRECTIVE_MACRO.captures_iter(&bytes) {
                pattern.push('|');
                pattern.push_str(&String::from_utf8_lossy(&found[1]));
            }
        }
        let marks = Regex::new(&pattern).ok();
        let holds = |path: &&PathBuf| {
            marks.as_ref().zip(self.read(path)).is_none_or(|(marks, bytes)| {
                bytes.len() > limits::FILE_BYTES || marks.is_match(&bytes)
            })
        };
        self.sources.iter().filter(holds).cloned().collect()
    }

    /// Reads no more of a file than it takes to see that it is too large.
    pub fn read_source(path: &Path) -> Result<Vec<u8>, LoadError> {
        let read = || {
            let metadata = std::fs::metadata(path)?;
            if !metadata.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            let most = limits::FILE_BYTES as u64 + 1;
            let mut bytes = Vec::with_capacity(metadata.len().min(most) as usize);
            std::fs::File::open(path)?.take(most).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        read().map_err(|cause| LoadError { path: path.to_owned(), cause })
    }

    fn index_modules(&self) -> HashMap<String, Vec<PathBuf>> {
        let mut modules: HashMap<String, Vec<PathBuf>> = HashMap::default();
        let is_fortran =
            |path: &&PathBuf| Language::of_path(path).is_some_and(Language::is_fortran);
        for path in self.sources.iter().filter(is_fortran) {
            let Some(bytes) = self.read(path) else { continue };
            for found in MODULE.captures_iter(&bytes) {
                let name = String::from_utf8_lossy(&found[1]).to_ascii_lowercase();
                modules.entry(name).or_default().push(path.clone());
            }
        }
        modules
    }
}

fn nearest<'a>(
    candidates: impl DoubleEndedIterator<Item = &'a PathBuf>,
    from: &Path,
) -> Option<PathBuf> {
    let shared = |path: &&PathBuf| {
        path.components().zip(from.components()).take_while(|(a, b)| a == b).count()
    };
    candidates.rev().max_by_key(shared).cloned()
}

impl Library for SourceTree {
    fn header(&self, name: &str, from: &Path) -> Option<PathBuf> {
        let dirs = from.parent().into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path));
        dirs.map(|dir| dir.join(name)).find(|path| path.is_file()).or_else(|| {
            let same_name = self.by_name.get(Path::new(name).file_name()?)?;
            nearest(same_name.iter().filter(|path| path.ends_with(name)), from)
        })
    }

    fn module(&self, name: &str, from: &Path) -> Option<PathBuf> {
        match &self.modules.get_or_init(|| self.index_modules()).get(name)?[..] {
            [only] => Some(only.clone()),
            several => nearest(several.iter(), from),
        }
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        Self::read_source(path).ok()
    }
}
