//! The folders in which parts of CUDA may lie.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// What a search goes by.
#[derive(Clone, Debug)]
pub struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// The folder that holds `usr` and `opt`.
    pub root: PathBuf,
}

/// Where `acctune toolchains install` puts each version, in a folder of its own.
pub fn install_folder() -> Option<PathBuf> {
    Environment::current().install_folder()
}

impl Environment {
    /// This process's variables, and the real file system.
    pub fn current() -> Self {
        Self { variables: env::vars_os().collect(), root: PathBuf::from("/") }
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        let value = self.variables.get(&OsString::from(name))?;
        (!value.is_empty()).then(|| PathBuf::from(value))
    }

    pub(crate) fn paths(&self, name: &str) -> Vec<PathBuf> {
        let list = self.path(name).unwrap_or_default();
        env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
    }

    fn install_folder(&self) -> Option<PathBuf> {
        let data = self.path("XDG_DATA_HOME").filter(|path| path.is_absolute());
        let data = data.or_else(|| Some(self.path("HOME")?.join(".local/share")))?;
        Some(data.join("acctune/cuda"))
    }

    /// Folders that may hold CUDA's `bin` and `lib`, with those that the user named first.
    pub(crate) fn prefixes(&self) -> Vec<PathBuf> {
        let named = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "NVHPC_CUDA_HOME"];
        let mut prefixes: Vec<_> = named.iter().filter_map(|name| self.path(name)).collect();
        for program in self.on_path(&["ptxas", "nvcc"]) {
            prefixes.extend(above(&program, 2));
            prefixes.extend(fs::canonicalize(&program).ok().and_then(|real| above(&real, 2)));
        }
        prefixes.extend(children(&self.root.join("usr/local"), "cuda"));
        prefixes.extend(children(&self.root.join("opt"), "cuda"));
        prefixes.extend(children(&self.root.join("opt/nvidia"), "cuda"));
        for release in self.hpc_sdk_releases() {
            prefixes.extend(children(&release.join("cuda"), "1"));
            prefixes.push(release.join("cuda"));
        }
        let installed = self.install_folder().map_or(Vec::new(), |folder| children(&folder, ""));
        let environments = self.environments();
        let packages = environments.iter().flat_map(|prefix| package_folders(prefix));
        for packages in packages.chain(self.paths("PYTHONPATH")).chain(installed.clone()) {
            prefixes.extend(children(&packages.join("nvidia"), "cu1"));
            for package in ["nvidia/cuda_nvcc", "nvidia/cuda_cupti", "triton/backends/nvidia"] {
                prefixes.push(packages.join(package));
            }
        }
        prefixes.extend(environments);
        prefixes.extend(installed);
        distinct_folders(prefixes)
    }

    fn on_path(&self, programs: &[&str]) -> Vec<PathBuf> {
        let folders = self.paths("PATH");
        let all = folders.iter().flat_map(|folder| programs.iter().map(|name| folder.join(name)));
        all.filter(|path| path.is_file()).collect()
    }

    /// Folders such as `/opt/nvidia/hpc_sdk/Linux_x86_64/25.9`.
    fn hpc_sdk_releases(&self) -> Vec<PathBuf> {
        let mut releases: Vec<_> = self.path("NVHPC_ROOT").into_iter().collect();
        for compiler in self.on_path(&["nvc", "nvfortran", "pgcc"]) {
            releases.extend(fs::canonicalize(compiler).ok().and_then(|real| above(&real, 3)));
        }
        for sdk in self.path("NVHPC").into_iter().chain([self.root.join("opt/nvidia/hpc_sdk")]) {
            for platform in children(&sdk, "Linux_") {
                releases.extend(children(&platform, ""));
            }
        }
        releases
    }

    /// The prefixes of Python and conda environments, and of the system.
    fn environments(&self) -> Vec<PathBuf> {
        let mut prefixes: Vec<_> =
            ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(|name| self.path(name)).collect();
        for python in self.on_path(&["python3", "python"]) {
            // A virtual environment's interpreter is a link to that of its base.
            prefixes.extend(above(&python, 2));
            prefixes.extend(fs::canonicalize(&python).ok().and_then(|real| above(&real, 2)));
        }
        prefixes.extend(self.path("HOME").map(|home| home.join(".local")));
        prefixes.extend(["opt/conda", "usr/local", "usr"].map(|path| self.root.join(path)));
        distinct_folders(prefixes)
    }
}

/// The `site-packages` and `dist-packages` folders under a prefix.
fn package_folders(prefix: &Path) -> Vec<PathBuf> {
    let pythons = ["lib", "lib64"].map(|lib| children(&prefix.join(lib), "python3"));
    let folders = pythons
        .iter()
        .flatten()
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    folders.filter(|folder| folder.is_dir()).collect()
}

fn above(path: &Path, levels: usize) -> Option<PathBuf> {
    path.ancestors().nth(levels).map(Path::to_owned)
}

/// What `folder` holds under names that start with `start`, by name. Hidden names are left out.
pub(crate) fn children(folder: &Path, start: &str) -> Vec<PathBuf> {
    let mut found: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|child| {
            let name = child.file_name();
            let name = name.as_encoded_bytes();
            name.starts_with(start.as_bytes()) && !name.starts_with(b".")
        })
        .map(|child| child.path())
        .collect();
    found.sort();
    found
}

/// Those that exist, each once however it is reached, in their order.
pub(crate) fn distinct_folders(folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    let real = folders.into_iter().filter_map(|folder| fs::canonicalize(folder).ok());
    real.filter(|folder| folder.is_dir() && seen.insert(folder.clone())).collect()
}
