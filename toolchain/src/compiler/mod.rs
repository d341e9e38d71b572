//! Compilers, and the flags that ask each for the same thing.
//!
//! A new family is a [`Backend`] in a file of its own, and a variant of [`Family`].

mod capabilities;
mod find;
mod gcc;
mod nvhpc;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

pub use capabilities::Capabilities;
pub use find::find_compilers;
pub(crate) use find::{DriverName, choose, find_on_path, identify, mpi_wrapper, path_folders};

use crate::Language;

/// Where compute regions run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Major and minor, such as `(9, 0)`.
    Gpu {
        compute_capability: (u32, u32),
    },
    Host,
}

/// How to depart from the project's own way of compiling. `None` leaves a choice alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    /// Another version of the family that the project uses.
    pub compiler: Option<Compiler>,
    /// Such as `12.4`. GCC has no flag for it, because the driver assembles its kernels.
    pub cuda: Option<String>,
    /// GCC has no flag for this either.
    pub max_registers: Option<u32>,
    pub opt_level: Option<u32>,
    pub fma: Option<bool>,
    pub fast_math: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Gcc,
    /// NVIDIA's HPC SDK, and PGI before it.
    Nvhpc,
}

impl Family {
    const ALL: [Self; 2] = [Self::Gcc, Self::Nvhpc];

    /// By a driver's name or path, such as `/usr/bin/gfortran-12`.
    pub fn of_driver(driver: &str) -> Option<Self> {
        let name = driver.rsplit('/').next()?;
        let names = |family: &Self| family.backend().driver_names().as_flattened().iter();
        Self::ALL
            .into_iter()
            .find(|family| names(family).any(|own| name.split('-').any(|word| word == *own)))
    }

    /// By a [`Compiler`] as it is printed, such as `GCC 12.2.0`.
    pub fn of_title(title: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|family| title.starts_with(family.backend().name()))
    }

    pub fn c_driver(self) -> &'static str {
        self.backend().driver_names()[0][0]
    }

    pub fn capabilities(self) -> Capabilities {
        self.backend().capabilities()
    }

    pub(crate) fn backend(self) -> &'static dyn Backend {
        match self {
            Self::Gcc => &gcc::Gcc,
            Self::Nvhpc => &nvhpc::Nvhpc,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.backend().name())
    }
}

/// What a source file needs beyond its language's defaults.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Preprocessed,
    FreeForm,
    LongLines,
    /// The compiler does not know the file's extension.
    Spelled(Language),
    /// C's `restrict`, in C++.
    Restrict,
    /// Calls without interfaces, as through `mpif.h`.
    LooseArguments,
    /// A folder to search for includes after all others.
    LateInclude(String),
}

/// What differs between families of compilers.
pub(crate) trait Backend: Sync {
    fn name(&self) -> &'static str;
    fn capabilities(&self) -> Capabilities;
    /// The names of the drivers for C, C++ and Fortran, in each of their spellings.
    fn driver_names(&self) -> &'static [[&'static str; 3]];
    /// The version, if this family printed `banner` for `--version`.
    fn version(&self, banner: &str) -> Option<String>;
    fn offloads(&self, driver: &Path) -> bool;
    /// A shell pattern for the flags that switch OpenACC on.
    fn openacc_pattern(&self) -> &'static str;
    fn flags(&self, compiler: &Compiler, target: Target) -> Vec<String>;
    /// Added to each call with OpenACC on, in a build that the user wrote.
    fn adapting_flags(&self, compiler: &Compiler, target: Target) -> Vec<String>;
    /// Ties kernels to source lines without changing their code.
    fn line_flags(&self, target: Target) -> Vec<String>;
    fn settings_flags(&self, settings: &Settings) -> Vec<String>;
    fn dialect_flags(&self, compiler: &Compiler, dialect: &Dialect) -> Vec<String>;
    /// For linking objects of these languages with the driver of the last.
    fn libraries(&self, compiler: &Compiler, languages: &[Language], target: Target)
    -> Vec<String>;
    /// How to get a driver that is missing.
    fn install_hint(&self, _driver: &str) -> Option<String> {
        None
    }
    /// The CUDA versions that come with this driver, and that its flags can choose.
    fn bundled_cuda(&self, _driver: &Path) -> Vec<String> {
        Vec::new()
    }
    /// Variables that a run must not inherit.
    fn harmful_variables(&self) -> &'static [&'static str];
}

/// One installed version of a family.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Compiler {
    pub family: Family,
    /// Such as `12.2.0` or `24.5`.
    pub version: String,
    /// Whether it can compile for NVIDIA's GPUs.
    pub offloads: bool,
    pub drivers: BTreeMap<Language, PathBuf>,
}

impl Compiler {
    pub fn driver(&self, language: Language) -> Option<&Path> {
        self.drivers.get(&language).map(PathBuf::as_path)
    }

    /// Of a compiler that may not be known.
    pub fn capabilities(compiler: Option<&Self>) -> Capabilities {
        compiler.map_or(Capabilities::UNKNOWN, |compiler| compiler.family.capabilities())
    }

    /// The CUDA versions that [`Settings::cuda`] can choose, such as `12.4`.
    pub fn bundled_cuda(&self) -> Vec<String> {
        let driver = self.drivers.values().next();
        let mut versions =
            driver.map_or_else(Vec::new, |it| self.family.backend().bundled_cuda(it));
        versions.sort();
        versions
    }

    pub fn major_version(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    /// All that compiling and linking an OpenACC program takes, but for libraries.
    pub fn flags(&self, target: Target) -> Vec<String> {
        let backend = self.family.backend();
        [backend.flags(self, target), backend.line_flags(target)].concat()
    }

    /// The flags that give those of `settings` that this compiler has flags for.
    pub fn settings_flags(&self, settings: &Settings) -> Vec<String> {
        self.family.backend().settings_flags(settings)
    }
}

/// Such as `GCC 12.2.0`.
impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.family, self.version)
    }
}

impl Target {
    /// Gives a command the [`run_environment`](Self::run_environment).
    pub fn confine(self, command: acctune_process::Command) -> acctune_process::Command {
        self.run_environment().into_iter().fold(command, |command, (name, value)| match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        })
    }

    /// The variables that keep a program of any family on this target; `None` removes one.
    /// Without them, a program that finds no GPU runs on the host and says nothing.
    pub fn run_environment(self) -> Vec<(&'static str, Option<&'static str>)> {
        let device = if self == Self::Host { "host" } else { "nvidia" };
        let harmful = Family::ALL.iter().flat_map(|family| family.backend().harmful_variables());
        harmful.map(|&name| (name, None)).chain([("ACC_DEVICE_TYPE", Some(device))]).collect()
    }
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}
