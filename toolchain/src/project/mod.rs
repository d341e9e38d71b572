//! What the user's program is made of, and how it is built and run.

mod config;
mod configured;
mod gaps;
mod inputs;
mod recipe;
mod request;
pub(crate) mod spelling;
mod survey;
mod template;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use acctune_process::Command;

pub use config::CONFIG_FILE;
pub use configured::Configured;
pub use gaps::Gap;
use inputs::add_inputs;
pub(crate) use inputs::quoted;
use recipe::Gatherer;
pub(crate) use recipe::{Recipe, SourceToCompile};
pub use request::ProjectOptions;
use request::Request;
use tree::Rules;
pub(crate) use tree::{File, Tree, TreeItem, normalise, patterns, stays_inside};

use crate::answer::Spec;
use crate::error::IoContext;
use crate::language::{extension, holds_directives, is_source};
use crate::{Error, Language, Overlay, Result};

const MAKE_COMMAND: &str = "make";
const CMAKE_COMMAND: &str = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build";

/// From this size on, a file is data: copied once, and linked into each slot.
pub(crate) const LARGE: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) enum Builder {
    Command(String),
    Recipe(Recipe),
}

/// A program to tune. Nothing here or in a [`Workspace`](crate::Workspace) changes its files.
#[derive(Clone, Debug)]
pub struct Project {
    /// Absolute, with links resolved.
    pub root: PathBuf,
    /// The sources and headers that hold OpenACC directives, relative to the root and sorted.
    pub sources: Vec<PathBuf>,
    /// BLAKE3 of all sources, headers and build files, in hexadecimal.
    pub source_hash: String,
    /// The commit checked out at the root, if any.
    pub commit: Option<String>,
    pub answer: Spec,
    pub config_file: Option<PathBuf>,
    /// Things to tell the user that do not stop the work.
    pub warnings: Vec<String>,
    pub(crate) builder: Builder,
    pub(crate) run: Option<String>,
    /// For each input, as the program gets them in a copy. There is at least one.
    pub(crate) args: Vec<Vec<String>>,
    pub(crate) given_args: Vec<Vec<String>>,
    pub(crate) compiler: Option<String>,
    pub(crate) flags: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) tree: Tree,
    /// The data files of the tree that a command, the configuration or a string in a source names.
    pub(crate) inputs: BTreeSet<PathBuf>,
    /// What every run reads on its standard input.
    pub(crate) stdin: Option<Arc<[u8]>>,
    reads_stdin: bool,
    /// What the program might use and a copy does not hold, as the user would name it.
    left_out: Vec<String>,
    /// Whether the tree is all of the root, and not only what some sources need.
    pub(crate) whole_folder: bool,
}

impl Project {
    pub fn resolve(options: &ProjectOptions, cwd: &Path) -> Result<Self> {
        Self::resolve_with(options, &[], cwd)
    }

    /// `inputs` are the program's arguments for further runs, after any in `options`.
    pub fn resolve_with(
        options: &ProjectOptions,
        inputs: &[Vec<String>],
        cwd: &Path,
    ) -> Result<Self> {
        let cwd = fs::canonicalize(cwd).cannot("find", cwd)?;
        let request = Request::new(options, inputs, &cwd)?;
        let Request { root, config, .. } = &request;
        let out = options.out.as_ref().and_then(|out| fs::canonicalize(cwd.join(out)).ok());
        let rules = Rules::new(root, &config.exclude, &config.read_only, Vec::from_iter(out))?;
        let named: Vec<PathBuf> =
            config.sources.iter().map(|source| inside(source, root)).collect::<Result<_>>()?;
        let build = config.build.clone();
        let build = build.or_else(|| named.is_empty().then(|| detect_build(root)).flatten());
        let whole_folder = build.is_some() || named.is_empty();
        let mut tree = Tree::default();
        if whole_folder {
            tree.add(Path::new(""), root, &rules)?;
        }
        let builder = match build {
            Some(command) => Builder::Command(command),
            None => {
                let sources =
                    if whole_folder { loose_sources(&tree, root)? } else { named.clone() };
                let folders = request.flags.iter().filter_map(|flag| flag.strip_prefix("-I"));
                let include_folders = folders.map(PathBuf::from).collect();
                let (start, rules, tree) = (&*request.start, &rules, &mut tree);
                let mut gatherer = Gatherer { root, start, include_folders, rules, tree };
                Builder::Recipe(gatherer.gather(&sources)?)
            }
        };
        let args = add_inputs(&request, &rules, &mut tree)?;
        let Request { root, start, config, config_file, flags, chosen, warnings, .. } = request;
        let mut project = Self {
            commit: commit(&root),
            root,
            sources: Vec::new(),
            source_hash: String::new(),
            answer: config.answer,
            config_file,
            warnings,
            builder,
            run: config.run,
            args,
            given_args: config.input_args,
            compiler: config.compiler,
            flags,
            env: config.env,
            tree,
            inputs: BTreeSet::new(),
            stdin: None,
            reads_stdin: false,
            left_out: Vec::new(),
            whole_folder,
        };
        let literals = project.read_sources()?;
        project.find_gaps(&start, &literals, &rules);
        project.find_inputs(literals, &config.inputs);
        project.warn_of_links_out();
        let is_chosen = |source: &PathBuf| chosen.contains(&project.root.join(source));
        if project.sources.iter().any(is_chosen) {
            project.sources = project.sources.iter().filter(|it| is_chosen(it)).cloned().collect();
        }
        if whole_folder && !named.is_empty() {
            project.sources.retain(|source| named.iter().any(|name| source.starts_with(name)));
        }
        let units = match &project.builder {
            Builder::Recipe(recipe) => &recipe.units[..],
            Builder::Command(_) => &[],
        };
        for path in project.sources.iter().chain(units.iter().map(|unit| &unit.path)) {
            as_text(path)?;
        }
        if project.sources.is_empty() {
            return Err(Error::input(format!(
                "no OpenACC directive (`#pragma acc`, `!$acc`) is in the sources from {}; name the \
                 files that hold the kernels, or run acctune in the project's top folder{}",
                project.root.display(),
                project
                    .gap("")
                    .filter(|_| whole_folder)
                    .map(|gap| format!(". {gap}"))
                    .unwrap_or_default()
            )));
        }
        Ok(project)
    }

    /// The user's build command; `None` where acctune calls the compiler itself.
    pub fn build_command(&self) -> Option<&str> {
        match &self.builder {
            Builder::Command(command) => Some(command),
            Builder::Recipe(_) => None,
        }
    }

    /// A source as it was when the project was resolved, which is how every copy has it.
    pub fn text(&self, source: &Path) -> Option<&[u8]> {
        self.tree.file(source)?.kept.as_deref()
    }

    /// The same project, as if the user's files held these texts.
    pub fn with_texts(&self, texts: &Overlay) -> Self {
        let mut project = self.clone();
        texts.iter().for_each(|(path, text)| project.tree.keep(path, text.clone()));
        project
    }

    /// A hash that changes with the sources, the commands, the flags or the input files that are
    /// named: with all that makes a measurement stale but the compiler and the device.
    pub fn identity(&self) -> String {
        let Self { source_hash, run, args, compiler, flags, env, answer, .. } = self;
        let inputs = self.content_marks();
        let build = self.build_command();
        // With one input, this must stay what journals of version 1 hold.
        let args = args.join(&"\0".to_owned());
        let all = (source_hash, build, run, args, compiler, flags, env, answer, inputs);
        blake3::hash(format!("{all:?}").as_bytes()).to_hex().to_string()
    }

    fn warn_of_links_out(&mut self) {
        for source in &self.sources {
            let file = self.tree.file(source).filter(|file| !file.origin.starts_with(&self.root));
            self.warnings.extend(file.map(|file| {
                format!(
                    "{} leads out of the project, to {}, where `patch` will not follow; use `acctune \
                     apply --follow-links`",
                    source.display(),
                    file.origin.display()
                )
            }));
        }
    }

    /// Returns the strings in the sources.
    fn read_sources(&mut self) -> Result<BTreeSet<String>> {
        let (mut texts, mut literals) = (Vec::new(), BTreeSet::new());
        let mut hasher = blake3::Hasher::new();
        let mut precisions = survey::Precisions::default();
        let root_as_text = format!("{}/", self.root.display());
        let root_in_source = regex::bytes::Regex::new(&regex::escape(&root_as_text)).ok();
        for (path, file) in self.tree.files() {
            let generated = path.iter().any(|part| part == "CMakeFiles");
            if generated || !is_source(path) && !is_build_file(path) {
                continue;
            }
            let text = fs::read(&file.origin).cannot("read", &file.origin)?;
            texts.push((path.clone(), text));
            let (_, text) = &texts[texts.len() - 1];
            hasher.update(path.as_os_str().as_bytes()).update(&[0]);
            hasher.update(blake3::hash(text).as_bytes());
            if !is_source(path) {
                continue;
            }
            if text.starts_with(&[0xFF, 0xFE]) || text.starts_with(&[0xFE, 0xFF]) {
                let why = format!("{} is in UTF-16; save it as UTF-8", path.display());
                match self.builder {
                    Builder::Recipe(_) => return Err(Error::input(why)),
                    Builder::Command(_) => self.warnings.push(why),
                }
            }
            if holds_directives(text) {
                self.sources.push(path.clone());
            }
            precisions.read(text);
            self.reads_stdin |= survey::reads_stdin(text);
            literals.extend(survey::literals(text));
            if root_as_text.len() > 2 && root_in_source.as_ref().is_some_and(|r| r.is_match(text)) {
                self.warnings.push(format!(
                    "{} names {root_as_text} by its absolute path, so a file that it writes there \
                     lands in your tree and not in acctune's copy; use a relative path",
                    path.display()
                ));
            }
        }
        texts.into_iter().for_each(|(path, text)| self.tree.keep(&path, text));
        if let Builder::Recipe(recipe) = &self.builder {
            for header in &recipe.outside_headers {
                let text = fs::read(header).cannot("read", header)?;
                precisions.read(&text);
                hasher.update(&text);
            }
        }
        self.source_hash = hasher.finalize().to_hex().to_string();
        self.answer.double_precision_only = precisions.double_only();
        self.answer.has_ranks = self.run.as_deref().is_some_and(starts_ranks);
        Ok(literals)
    }
}

fn starts_ranks(run: &str) -> bool {
    ["mpirun", "mpiexec", "srun", "jsrun", "aprun"].iter().any(|launcher| {
        run.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == *launcher)
    })
}

/// For a path that goes into a report or a flag, which hold text.
fn as_text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        Error::input(format!("the name {path:?} is not in UTF-8; rename it, as `convmv` can"))
    })
}

fn inside(source: &Path, root: &Path) -> Result<PathBuf> {
    source.strip_prefix(root).map(PathBuf::from).map_err(|_| {
        Error::input(format!(
            "{} is outside the project's root, {}; run acctune in a folder that holds both",
            source.display(),
            root.display()
        ))
    })
}

fn detect_build(root: &Path) -> Option<String> {
    let holds = |name: &&str| root.join(name).is_file();
    if ["GNUmakefile", "makefile", "Makefile"].iter().any(holds) {
        Some(MAKE_COMMAND.into())
    } else if holds(&"CMakeLists.txt") {
        Some(CMAKE_COMMAND.into())
    } else {
        holds(&"build.sh").then(|| "./build.sh".into())
    }
}

/// The files to compile in a folder that has no build: those at its top and in `src`.
fn loose_sources(tree: &Tree, root: &Path) -> Result<Vec<PathBuf>> {
    let compiled = || tree.files().map(|(path, _)| path).filter(|p| Language::of(p).is_some());
    let top: Vec<_> = compiled().filter(|path| path.iter().count() == 1).cloned().collect();
    let src = compiled().filter(|path| path.starts_with("src")).cloned();
    let sources: Vec<_> = top.into_iter().chain(src).collect();
    if sources.is_empty() {
        return Err(Error::input(format!(
            "{} holds no acctune.toml, Makefile, CMakeLists.txt or source file; name the sources, \
             as in `acctune main.c`, or the commands, as in `acctune --build make --run ./app`",
            root.display()
        )));
    }
    Ok(sources)
}

fn is_build_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with("make")
        || ["gnumakefile", "cmakelists.txt", "meson.build", "fpm.toml"].contains(&name.as_str())
        || ["mk", "cmake", "sh"].contains(&extension(path).as_str())
}

fn commit(root: &Path) -> Option<String> {
    root.ancestors().find(|folder| folder.join(".git").exists())?;
    let git = Command::new("git").args(["rev-parse", "--verify", "-q", "HEAD"]).dir(root);
    let finished = git.deadline(Duration::from_secs(10)).run().ok()?;
    finished.success().then(|| finished.stdout_text().trim().into())
}
