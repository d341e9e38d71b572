//! Copies of a project, in which variants are built and run.

mod attempt;
mod cache;
mod call;
mod cmake;
mod compile;
mod copy;
mod folder;
mod inspect;
mod log;
mod make;
mod relocate;
mod room;
mod run;
mod shim;
mod slot;
mod snapshot;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use call::CompileCommand;
pub use slot::Slot;

use crate::compiler::choose;
use crate::error::IoContext;
use crate::project::Builder;
use crate::{Compiler, Project, Result, Settings, Target};

/// New contents for some files, by their path from the root. A file need not exist yet.
pub type Overlay = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    pub settings: Settings,
    /// Added to every call of the compiler.
    pub flags: Vec<String>,
    /// Added to the end of every call that links.
    pub link_flags: Vec<String>,
    pub deadline: Option<Duration>,
    /// How many sources of one call may be compiled side by side.
    pub compilers: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Build {
    Built,
    /// The log's last line says what went wrong.
    Failed {
        log: String,
    },
}

/// A private folder that holds the copies of one project. It is removed when the workspace and
/// all its slots are gone.
#[derive(Clone)]
pub struct Workspace {
    shared: Arc<Shared>,
}

struct Shared {
    project: Project,
    target: Target,
    folder: folder::Folder,
    /// Chosen by acctune or by `--compiler`, and not left to the user's build.
    compiler: Option<Compiler>,
    drivers: Vec<shim::Driver>,
    relocator: relocate::Relocator,
    plan: copy::Plan,
    cache: Mutex<cache::Cache>,
    /// The user's build was seen to miss a change.
    always_clean: AtomicBool,
    slots: AtomicUsize,
    /// The input that a slot runs unless it is told another.
    main_input: AtomicUsize,
}

impl Workspace {
    /// Makes the folder under `scratch`. If that path holds a character that make or a shell would
    /// take for syntax, the folder goes into the system's temporary folder instead.
    pub fn new(project: &Project, scratch: &Path, target: Target) -> Result<Self> {
        let wanted = project.compiler.as_deref();
        let (compiler, drivers) = match &project.builder {
            Builder::Recipe(recipe) => (Some(choose(wanted, &recipe.languages(), target)?), vec![]),
            Builder::Command(_) => {
                let compiler = wanted.map(|_| choose(wanted, &[], target)).transpose()?;
                let drivers = shim::find_drivers(compiler.as_ref());
                (compiler, drivers)
            }
        };
        let folder = folder::Folder::new(scratch)?;
        let relocator = relocate::Relocator::new(project);
        let plan = copy::Plan::new(project, &relocator, folder.path())?;
        let stdin = folder.path().join(run::STDIN_FILE);
        project
            .stdin
            .iter()
            .try_for_each(|bytes| fs::write(&stdin, bytes).cannot("write", &stdin))?;
        let cache = Mutex::new(cache::Cache::new(folder.path().join("cache"), cache::LIMIT));
        let shared = Shared {
            project: project.clone(),
            target,
            folder,
            compiler,
            drivers,
            relocator,
            plan,
            cache,
            always_clean: AtomicBool::new(false),
            slots: AtomicUsize::new(0),
            main_input: AtomicUsize::new(0),
        };
        Ok(Self { shared: Arc::new(shared) })
    }

    /// Removes the folder of a workspace that the caller knows to be out of use.
    pub fn remove_left(folder: &Path) {
        folder::remove(folder);
    }

    /// A new copy of the project. Its files are copied by its first build.
    pub fn slot(&self) -> Slot {
        Slot::new(self.shared.clone(), self.shared.slots.fetch_add(1, Ordering::Relaxed))
    }

    pub fn project(&self) -> &Project {
        &self.shared.project
    }

    pub fn target(&self) -> Target {
        self.shared.target
    }

    /// A place for the caller's own temporary files. Its path needs no quoting.
    pub fn folder(&self) -> &Path {
        self.shared.folder.path()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
