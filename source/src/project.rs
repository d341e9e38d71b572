//! What files that refer to each other share while they are parsed.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use crate::ParseOptions;
use crate::fortran::{FortranScopes, read_modules};
use crate::library::Library;
use crate::setup::{Setup, refusal};

type ModuleFile = Arc<OnceLock<Option<Arc<FortranScopes>>>>;

/// Parses files with the help of a [`Library`], reading each Fortran module once. Clones are cheap
/// and share what was read.
#[derive(Clone)]
pub struct Project {
    pub(crate) setup: Setup,
    /// Those that `modules` are read with.
    module_options: Arc<ParseOptions>,
    modules: Arc<Mutex<HashMap<OsString, ModuleFile>>>,
}

/// How a file was parsed, so that a changed copy can be parsed in the same way.
#[derive(Clone)]
pub struct Origin {
    pub(crate) project: Project,
    pub(crate) path: PathBuf,
    /// A Fortran file's scopes, once a new name has been checked against them.
    pub(crate) scopes: OnceLock<Arc<FortranScopes>>,
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.project.setup.options.fmt(f)
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.project.setup.options == other.project.setup.options
    }
}

impl Project {
    pub fn new(library: impl Library + 'static, options: &ParseOptions) -> Self {
        let options = Arc::new(options.clone());
        let setup = Setup {
            library: Arc::new(library),
            options: options.clone(),
            keeps_numbers: false,
            skips_work: false,
        };
        Self { setup, module_options: options, modules: Arc::default() }
    }

    /// The declarations of the file that defines a module.
    pub(crate) fn module_file(&self, name: &str, from: &Path) -> Option<Arc<FortranScopes>> {
        let path = self.setup.library.module(name, from)?;
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = modules.entry(path.clone().into()).or_default().clone();
        drop(modules);
        let read = || {
            let bytes =
                self.setup.library.read(&path).filter(|bytes| refusal(&path, bytes).is_none())?;
            let options = self.module_options.clone();
            let setup =
                Setup { options, keeps_numbers: false, skips_work: true, ..self.setup.clone() };
            Some(Arc::new(read_modules(&path, &bytes, &setup)))
        };
        slot.get_or_init(read).clone()
    }
}
