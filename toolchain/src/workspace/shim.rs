//! Scripts that take the compilers' place on PATH, to learn a build's calls and add to them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use acctune_process::Command;
use regex::{Captures, Regex};

use super::{BuildOptions, Shared, Slot, copy};
use crate::compiler::{DriverName, find_on_path, identify, path_folders};
use crate::error::IoContext;
use crate::{Compiler, Language, Result};

/// The variables by which builds are told their compilers, in the order of [`Language::ALL`].
pub(super) const COMPILER_VARIABLES: [&str; 3] = ["CC", "CXX", "FC"];

const WRAPPERS: [&str; 8] =
    ["mpicc", "mpicxx", "mpic++", "mpif90", "mpifort", "mpif77", "CC", "ftn"];

/// The scripts that cut a call for several sources into one for each.
const SPLITTING: [(&str, &str); 3] = [
    ("split.sh", include_str!("split.sh")),
    ("levels.awk", include_str!("levels.awk")),
    ("unit.sh", include_str!("unit.sh")),
];

/// A compiler that a build may call by name.
pub(super) struct Driver {
    pub name: String,
    pub path: PathBuf,
    /// `None` for a wrapper.
    language: Option<Language>,
    /// `None` for a family that acctune does not know, whose calls are only recorded.
    pub compiler: Option<Compiler>,
}

/// The compiler that a variable names by its full path, and a name for its shim. That name is its
/// own, because the same file name on PATH may be another compiler.
pub(super) fn inherited(variable: &str) -> Option<(String, PathBuf)> {
    let path = PathBuf::from(env::var_os(variable)?);
    let name = format!("{variable}-{}", path.file_name()?.to_str()?);
    (path.is_absolute() && path.is_file()).then_some((name, path))
}

pub(super) fn find_drivers(chosen: Option<&Compiler>) -> Vec<Driver> {
    let name_of = |path: &Path| Some(path.file_name()?.to_str()?.to_owned());
    let chosen_drivers = chosen.iter().flat_map(|compiler| compiler.drivers.values().cloned());
    let mut paths: BTreeMap<_, _> = COMPILER_VARIABLES.into_iter().filter_map(inherited).collect();
    for path in chosen_drivers {
        paths.entry(name_of(&path).unwrap_or_default()).or_insert(path);
    }
    for entry in path_folders().iter().flat_map(fs::read_dir).flatten().flatten() {
        if let Some(name) = entry.file_name().to_str().filter(|n| DriverName::parse(n).is_some())
            && entry.path().is_file()
        {
            paths.entry(name.into()).or_insert_with(|| entry.path());
        }
    }
    let wrappers = WRAPPERS.iter().filter_map(|&name| Some((name.to_owned(), find_on_path(name)?)));
    paths.extend(wrappers.filter(|(_, path)| hides_its_compiler(path)));
    let mut known = HashMap::new();
    let drivers = paths.into_iter().map(|(name, path)| {
        let language = name_of(&path).and_then(|name| Some(DriverName::parse(&name)?.language));
        // Wrappers are often links to one program that looks at its own name.
        let real = language.and_then(|_| fs::canonicalize(&path).ok()).unwrap_or(path.clone());
        let compiler = known.entry(real).or_insert_with(|| identify(&path)).clone();
        Driver { name, path, language, compiler }
    });
    drivers.collect()
}

/// A wrapper that looks for its compiler on PATH needs no shim of its own.
fn hides_its_compiler(wrapper: &Path) -> bool {
    let shown = Command::new(wrapper).arg("-show").deadline(std::time::Duration::from_secs(10));
    shown.run().is_ok_and(|shown| !shown.success() || shown.stdout.starts_with(b"/"))
}

fn quote(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words: Vec<_> = words.into_iter().collect();
    let joined = shlex::Quoter::new().allow_nul(true).join(words.iter().map(AsRef::as_ref));
    joined.expect("only a zero byte cannot be quoted")
}

impl Shared {
    /// The real compiler behind a name, once `--compiler` and the settings have had their say.
    pub(super) fn behind<'a>(
        &'a self,
        driver: &'a Driver,
        options: &'a BuildOptions,
    ) -> (&'a Path, Option<&'a Compiler>) {
        let wanted = options.settings.compiler.as_ref().or(self.compiler.as_ref());
        let family = driver.compiler.as_ref().map(|compiler| compiler.family);
        let wanted = wanted.filter(|wanted| Some(wanted.family) == family);
        match wanted.zip(driver.language).and_then(|(wanted, language)| wanted.driver(language)) {
            Some(path) => (path, wanted),
            None => (&driver.path, driver.compiler.as_ref()),
        }
    }
}

impl Slot {
    pub(super) fn write_shims(&self, options: &BuildOptions) -> Result<()> {
        static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"@(\w+)@").unwrap());
        let (shims, calls, flags) = (self.shims_folder(), self.calls_folder(), self.flags(options));
        let (objects, target) = (self.folder.join("objects"), self.shared.target);
        copy::remove(&objects).cannot("remove", &objects)?;
        fs::create_dir_all(&shims).cannot("create", &shims)?;
        for (name, text) in SPLITTING {
            let script = shims.join(name);
            copy::write(&script, text.as_bytes(), false).cannot("write", &script)?;
        }
        for driver in &self.shared.drivers {
            let (path, compiler) = self.shared.behind(driver, options);
            let backend = compiler.map(|compiler| (compiler, compiler.family.backend()));
            let fill = |word: &Captures| match (&word[1], backend) {
                ("shims", _) => quote([shims.to_string_lossy()]),
                ("calls", _) => quote([calls.to_string_lossy()]),
                ("driver", _) => quote([path.to_string_lossy()]),
                ("root", _) => quote([self.root.to_string_lossy()]),
                ("objects", _) => quote([objects.to_string_lossy()]),
                ("splits", Some((compiler, _))) if compiler.family.capabilities().splits_calls => {
                    "yes".into()
                }
                ("flags", _) => quote(&flags),
                ("link_flags", _) => quote(&options.link_flags),
                ("openacc_pattern", None) => "-fopenacc|-acc|-hacc".into(),
                ("openacc_pattern", Some((_, backend))) => backend.openacc_pattern().into(),
                ("line_flags", Some((_, backend))) => quote(backend.line_flags(target)),
                ("openacc_flags", Some((compiler, backend))) => {
                    let settings = backend.settings_flags(&options.settings);
                    quote([backend.adapting_flags(compiler, target), settings].concat())
                }
                _ => String::new(),
            };
            let script = WORD.replace_all(include_str!("shim.sh"), fill);
            let shim = shims.join(&driver.name);
            copy::write(&shim, script.as_bytes(), true).cannot("write", &shim)?;
        }
        Ok(())
    }
}
