//! How sources are read: by the command line, on top of their project's `acctune.toml`.

use std::path::{self, Path, PathBuf};
use std::slice;

use acctune_loops::Dialect;
use acctune_results::sanitize;
use acctune_source::{ParseOptions, Project, SourceFile, SourceTree};
use acctune_toolchain::Configured;

use crate::exit::Exit;

/// How far below a file's folder its headers and modules are looked for, as in tuning. The folder
/// may be a huge one that is none of the file's business.
const NEARBY: usize = 3;

#[derive(clap::Args)]
pub struct Compile {
    /// The compiler whose rules and macros apply, such as gfortran or nvc [default: acctune.toml's, or GCC]
    #[arg(long, value_name = "NAME")]
    compiler: Option<String>,
    /// The compile flags, of which -D, -U, -I, source form and line length matter [default: acctune.toml's]
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    flags: Option<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for headers and modules here too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
}

/// Parses files alike, and shares the headers and modules that it has read.
#[derive(Clone)]
pub struct Reader {
    pub dialect: Dialect,
    project: Project,
    /// The library's paths are absolute, and nearness is judged between like paths.
    absolute: bool,
}

impl Compile {
    /// The reader for one file.
    pub fn reader_for(&self, file: &Path) -> anyhow::Result<Reader> {
        match Configured::find(file).and_then(|config| configuration(&config)) {
            Some(configured) => self.reader_in(&configured),
            None => self.reader_near(&[file.to_owned()]),
        }
    }

    /// The reader for the files of a configured project.
    pub(super) fn reader_in(&self, configured: &Configured) -> anyhow::Result<Reader> {
        let options = self.options(Some(configured))?;
        let roots = [slice::from_ref(&configured.root), &self.include_dirs].concat();
        let depth = (!configured.whole_folder).then_some(NEARBY);
        let tree = SourceTree::scan_to_depth(&roots, depth, &options);
        let dialect = dialect(self.compiler.as_ref().or(configured.compiler.as_ref()));
        Ok(Reader { dialect, project: Project::new(tree, &options), absolute: true })
    }

    /// The reader for files that belong to no project.
    pub(super) fn reader_near(&self, files: &[PathBuf]) -> anyhow::Result<Reader> {
        let reader = Reader::near(files, &self.options(None)?);
        Ok(Reader { dialect: dialect(self.compiler.as_ref()), ..reader })
    }

    /// The reader for the files under folders that belong to no project.
    pub(super) fn reader_of(&self, folders: &[PathBuf]) -> anyhow::Result<Reader> {
        let options = self.options(None)?;
        let tree = SourceTree::scan(&[folders, &self.include_dirs].concat(), &options);
        let project = Project::new(tree, &options);
        Ok(Reader { dialect: dialect(self.compiler.as_ref()), project, absolute: false })
    }

    /// As in tuning, `--compiler` and `--flags` replace the file's. `-D` and `-I` add to either.
    fn options(&self, configured: Option<&Configured>) -> anyhow::Result<ParseOptions> {
        let flags = match &self.flags {
            Some(line) => shlex::split(line)
                .ok_or_else(|| Exit::Usage.because("--flags has a quote that is never closed"))?,
            None => configured.map(|configured| configured.flags.clone()).unwrap_or_default(),
        };
        let compiler = self.compiler.clone().or_else(|| configured?.compiler.clone());
        let mut options =
            ParseOptions::from_flags(&compiler.into_iter().chain(flags).collect::<Vec<_>>());
        self.defines.iter().for_each(|definition| options.define(definition));
        options.include_dirs.extend(self.include_dirs.iter().cloned());
        Ok(options)
    }
}

/// A mistake in it stops tuning, but sources can be read without it.
pub(super) fn configuration(file: &Path) -> Option<Configured> {
    let warn = |error: &_| eprintln!("warning: {error}\nThe sources are read without its flags.");
    Configured::read(file).inspect_err(warn).ok()
}

fn dialect(compiler: Option<&String>) -> Dialect {
    acctune_tuner::dialect_of(
        compiler.and_then(|driver| acctune_toolchain::Family::of_driver(driver)),
    )
}

impl Reader {
    /// With the headers and modules around `files` and in the include folders.
    pub fn near(files: &[PathBuf], options: &ParseOptions) -> Self {
        let homes = files.iter().filter_map(|file| file.parent()).map(Path::to_owned);
        let mut homes: Vec<_> = homes.chain(options.include_dirs.iter().cloned()).collect();
        homes.sort();
        homes.dedup();
        let tree = SourceTree::scan_to_depth(&homes, Some(NEARBY), options);
        Self { dialect: Dialect::Gcc, project: Project::new(tree, options), absolute: false }
    }

    pub fn read(&self, path: &Path) -> anyhow::Result<SourceFile> {
        let refuse = |message: String| Exit::Usage.because(sanitize(&message));
        let bytes = SourceTree::read_source(path)
            .map_err(|error| refuse(format!("{error}; check the path and its permissions")))?;
        let absolute = path::absolute(path).ok().filter(|_| self.absolute);
        let mut file = self.project.parse(absolute.as_deref().unwrap_or(path), bytes);
        file.path = path.to_owned();
        match file.diagnostics.iter().find(|diagnostic| diagnostic.fatal) {
            Some(fault) => Err(refuse(format!(
                "cannot read {}: {}; {}",
                path.display(),
                fault.message,
                fault.help
            ))),
            None => Ok(file),
        }
    }
}
