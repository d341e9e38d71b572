//! Finding the machine's compilers, and choosing one.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use acctune_process::Command;

use super::{Compiler, Family, Target};
use crate::{Error, Language, Result};

/// A compiler on a cold network file system can take many seconds to say its version.
const PATIENCE: Duration = Duration::from_secs(30);

/// A driver's file name in parts: `x86_64-linux-gnu-`, `gfortran`, `-12`.
pub(crate) struct DriverName<'a> {
    prefix: &'a str,
    spelling: &'static [&'static str; 3],
    pub language: Language,
    suffix: &'a str,
}

impl<'a> DriverName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let is_version = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
        let stem = match name.rsplit_once('-') {
            Some((stem, version)) if is_version(version) => stem,
            _ => name,
        };
        let (prefix, base) = stem.split_at(stem.rfind('-').map_or(0, |dash| dash + 1));
        let native = prefix.starts_with(env::consts::ARCH) && prefix.ends_with("linux-gnu-");
        if !prefix.is_empty() && !native {
            return None;
        }
        let mut spellings = Family::ALL.iter().flat_map(|family| family.backend().driver_names());
        spellings.find_map(|spelling| {
            let language = Language::ALL[spelling.iter().position(|&driver| driver == base)?];
            Some(Self { prefix, spelling, language, suffix: &name[stem.len()..] })
        })
    }

    fn sibling(&self, language: Language) -> String {
        format!("{}{}{}", self.prefix, self.spelling[language as usize], self.suffix)
    }
}

pub(super) fn ask(driver: &Path, question: &str) -> Option<String> {
    let command = Command::new(driver).arg(question).env("LC_ALL", "C").deadline(PATIENCE);
    let finished = command.run().ok()?;
    finished.success().then(|| finished.stdout_text().into_owned())
}

fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub(crate) fn path_folders() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

pub(crate) fn find_on_path(name: &str) -> Option<PathBuf> {
    path_folders().into_iter().map(|folder| folder.join(name)).find(|path| is_program(path))
}

/// The compiler that `driver` is or wraps, with the drivers that lie beside it.
pub(crate) fn identify(driver: &Path) -> Option<Compiler> {
    let banner = ask(driver, "--version")?;
    let mut families = Family::ALL.into_iter();
    let (family, version) = families.find_map(|f| Some((f, f.backend().version(&banner)?)))?;
    let name = driver.file_name()?.to_string_lossy();
    let sibling = |language| match DriverName::parse(&name) {
        Some(name) => Some(name.sibling(language)),
        None if name.starts_with("mpi") => Some(mpi_wrapper(language).into()),
        None => Some(name.to_string()),
    };
    let drivers = Language::ALL.into_iter().filter_map(|language| {
        Some((language, driver.with_file_name(sibling(language)?))).filter(|(_, p)| is_program(p))
    });
    let drivers = drivers.collect();
    Some(Compiler { family, version, offloads: family.backend().offloads(driver), drivers })
}

pub(crate) fn mpi_wrapper(language: Language) -> &'static str {
    ["mpicc", "mpicxx", "mpif90"][language as usize]
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The `bin` folders of the HPC SDK's releases and of conda's environments.
fn folders_off_path() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let platform = format!("Linux_{}", env::consts::ARCH);
    let sdks =
        [variable("NVHPC"), variable("NVHPC_INSTALL_DIR"), Some("/opt/nvidia/hpc_sdk".into())];
    let releases = sdks.into_iter().flatten().flat_map(|sdk| children(&sdk.join(&platform)));
    let releases = releases.rev().chain(variable("NVHPC_ROOT"));
    let condas = [variable("MAMBA_ROOT_PREFIX"), variable("HOME").map(|home| home.join(".conda"))];
    let environments = condas.into_iter().flatten().flat_map(|conda| children(&conda.join("envs")));
    let environments = variable("CONDA_PREFIX").into_iter().chain(environments);
    let sdk_folders = releases.map(|release| release.join("compilers/bin"));
    sdk_folders.chain(environments.map(|environment| environment.join("bin"))).collect()
}

/// Each compiler once, asked only when its turn comes: `first` on PATH, then the rest.
fn compilers(first: [&'static str; 2]) -> impl Iterator<Item = Compiler> {
    let is_c_driver = |path: &PathBuf| {
        let name = path.file_name().and_then(|name| DriverName::parse(name.to_str()?));
        name.is_some_and(|name| name.language == Language::C && name.spelling[0] != "cc")
    };
    let folders = path_folders().into_iter().chain(folders_off_path());
    let others = folders.flat_map(|folder| children(&folder)).filter(is_c_driver);
    let mut seen = HashSet::new();
    let drivers = first.into_iter().filter_map(find_on_path).chain(others);
    drivers
        .filter(move |driver| fs::canonicalize(driver).is_ok_and(|real| seen.insert(real)))
        .filter_map(|driver| identify(&driver))
}

/// Every GCC and NVHPC on PATH, in the HPC SDK's usual place and in conda's environments.
pub fn find_compilers() -> Vec<Compiler> {
    compilers(["nvc", "gcc"]).collect()
}

/// The compiler that the user named, or else the first that can do the job.
pub(crate) fn choose(
    wanted: Option<&str>,
    languages: &[Language],
    target: Target,
) -> Result<Compiler> {
    let order = if target == Target::Host { ["gcc", "nvc"] } else { ["nvc", "gcc"] };
    let candidates: Box<dyn Iterator<Item = Compiler>> = match wanted {
        None => Box::new(compilers(order)),
        Some(wanted) => Box::new([named(wanted)?].into_iter()),
    };
    let mut first_gap = None;
    for compiler in candidates {
        match compiler.check(languages, target) {
            Ok(()) => return Ok(compiler),
            Err(gap) => first_gap = first_gap.or(Some(gap)),
        }
    }
    if acctune_process::interrupted() {
        return Err(Error::interrupted());
    }
    Err(first_gap.unwrap_or_else(|| {
        Error::lacking(
            "found no OpenACC compiler; install GCC (on Debian or Ubuntu: apt install gcc g++ \
             gfortran gcc-offload-nvptx), load NVIDIA's HPC SDK, or name one with --compiler",
        )
    }))
}

fn named(wanted: &str) -> Result<Compiler> {
    let name = if wanted == "nvhpc" { "nvc" } else { wanted };
    let driver = if name.contains('/') { Some(name.into()) } else { find_on_path(name) };
    let Some(driver) = driver.filter(|driver: &PathBuf| is_program(driver)) else {
        let found = find_compilers();
        let mut drivers = found.iter().flat_map(|c| c.drivers.values().map(move |path| (c, path)));
        if let Some((compiler, _)) = drivers.find(|(_, path)| path.ends_with(name)) {
            return Ok(compiler.clone());
        }
        return Err(Error::lacking(format!(
            "cannot find the compiler `{wanted}`; put it on PATH or give its full path \
             (`acctune toolchains` lists those found)"
        )));
    };
    identify(&driver).ok_or_else(|| {
        Error::input(format!(
            "`{} --version` names neither GCC nor NVIDIA's HPC SDK; give --compiler one of those",
            driver.display()
        ))
    })
}

impl Compiler {
    /// Says what must be installed before this compiler can do the job.
    pub(crate) fn check(&self, languages: &[Language], target: Target) -> Result<()> {
        let major = self.major_version();
        if let Some(&language) = languages.iter().find(|&&l| self.driver(l).is_none()) {
            let driver = self.family.backend().driver_names()[0][language as usize];
            let hint = self.family.backend().install_hint(driver);
            let cure = hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
            return Err(Error::lacking(format!(
                "{self} has no {language} compiler here; install {driver}{cure}"
            )));
        }
        if target != Target::Host && !self.offloads {
            return Err(Error::lacking(format!(
                "{self} cannot compile for NVIDIA GPUs; install its offload compiler (on Debian or \
                 Ubuntu: apt install gcc-{major}-offload-nvptx), or name another with --compiler"
            )));
        }
        Ok(())
    }
}
