//! What an `acctune.toml` says about compiling, for commands that only read source.

use std::path::{Path, PathBuf};
use std::{fs, path};

use super::config::{CONFIG_FILE, Config};
use super::request::anchor_flags;
use crate::Result;
use crate::error::IoContext;
use crate::language::extension;

/// The compiler and flags of a project's configuration, as tuning reads them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Configured {
    /// The folder of the configuration: absolute, with links resolved.
    pub root: PathBuf,
    pub compiler: Option<String>,
    /// With their paths made absolute.
    pub flags: Vec<String>,
    /// The project is all of the root, and not only some sources in it.
    pub whole_folder: bool,
}

impl Configured {
    /// The configuration that governs `path`: itself if it is a `.toml` file, or else the nearest
    /// `acctune.toml` in its folder or above.
    pub fn find(path: &Path) -> Option<PathBuf> {
        let folder = match path.is_dir() {
            true => path.to_owned(),
            false if extension(path) == "toml" => return Some(path.into()),
            false => path::absolute(path).ok()?.parent()?.to_owned(),
        };
        let folder = fs::canonicalize(folder).ok()?;
        folder.ancestors().map(|folder| folder.join(CONFIG_FILE)).find(|file| file.is_file())
    }

    pub fn read(file: &Path) -> Result<Self> {
        let Config { compiler, flags, build, sources, .. } = Config::read(file)?;
        let root = fs::canonicalize(file.with_file_name(".")).cannot("find", file)?;
        let whole_folder = build.is_some() || sources.is_empty();
        Ok(Self { flags: anchor_flags(flags, &root)?, root, compiler, whole_folder })
    }
}
