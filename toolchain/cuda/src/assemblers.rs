//! Finding every `ptxas` on the machine.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use acctune_process::Command;
use serde::{Deserialize, Serialize};

use crate::folders::Environment;
use crate::version::Version;

/// One `ptxas`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Assembler {
    pub version: Version,
    pub path: PathBuf,
}

impl Assembler {
    /// The assembler at `path`, if it runs and tells its version.
    pub fn at(path: &Path) -> Option<Self> {
        // It answers in milliseconds, but a network file system may first have to fetch it.
        let answer = Command::new(path).arg("--version").deadline(Duration::from_secs(20)).run();
        let answer = answer.ok().filter(|answer| answer.success())?;
        let text = answer.stdout_text();
        let version = text.split_once("release ")?.1.split([',', '\n']).next()?.parse().ok()?;
        Some(Self { version, path: path.to_owned() })
    }

    /// Whether it makes code for a GPU of this compute capability.
    pub fn supports(&self, arch: (u32, u32)) -> bool {
        let (major, minor) = match arch {
            (..=7, _) => (10, 0),
            (8, 0) => (11, 0),
            (8, 1..=6) => (11, 1),
            (8, 7) => (11, 4),
            (8 | 9, _) => (11, 8),
            (10, 0 | 1) | (12, 0) => (12, 8),
            (10 | 12, _) => (12, 9),
            _ => (13, 0),
        };
        let oldest = match self.version.major {
            ..=11 => (3, 5),
            12 => (5, 0),
            _ => (7, 5),
        };
        self.version >= Version::new(major, minor) && arch >= oldest
    }

    /// Whether it supports the GPU and the driver can link what it makes. A linker refuses the
    /// objects of a newer release.
    pub fn suits(&self, driver: Version, arch: (u32, u32)) -> bool {
        self.version <= driver && self.supports(arch)
    }
}

/// One assembler of each CUDA version on this machine, newest first.
pub fn find_assemblers() -> Vec<Assembler> {
    find_assemblers_in(&Environment::current())
}

/// [`find_assemblers`] in a given environment.
pub fn find_assemblers_in(environment: &Environment) -> Vec<Assembler> {
    let mut folders = environment.paths("PATH");
    folders.extend(environment.prefixes().iter().map(|prefix| prefix.join("bin")));
    let mut seen = HashSet::new();
    let programs: Vec<_> = folders
        .iter()
        .flat_map(|folder| ["ptxas", "ptxas-blackwell"].map(|name| folder.join(name)))
        .filter_map(|path| fs::canonicalize(path).ok())
        .filter(|path| seen.insert(path.clone()))
        .collect();
    let mut found: Vec<_> = thread::scope(|scope| {
        let asked: Vec<_> =
            programs.iter().map(|path| scope.spawn(|| Assembler::at(path))).collect();
        asked.into_iter().filter_map(|answer| answer.join().ok()?).collect()
    });
    found.sort_by_key(|assembler| std::cmp::Reverse(assembler.version));
    found.dedup_by_key(|assembler| assembler.version);
    found
}
