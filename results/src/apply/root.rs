//! Keeps `apply` inside the project, whatever a report says.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::ApplyError;
use crate::error::shown;
use crate::store::{folder_of, origin};
use crate::{Error, Report};

/// Files that hold C, C++ or Fortran, in lower case. Build scripts and shell start-up files are not
/// among them.
const SOURCE_EXTENSIONS: [&str; 30] = [
    "c", "h", "cc", "cp", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++", "inl", "ipp", "tcc",
    "tpp", "cu", "cuh", "f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "f18", "cuf",
    "inc", "h90",
];

/// The root to apply a report in, given the path that it was loaded from and the current folder.
///
/// The root that the report names counts if it is within the current folder. Otherwise the current
/// folder is the root if it holds the kernels' files. Failing that, the report is believed only if
/// a run on this machine made its folder.
pub fn project_root(report: &Report, path: &Path, current: &Path) -> Result<PathBuf, ApplyError> {
    let current = current.canonicalize().map_err(Error::io("open", current))?;
    let named = report.root(path).canonicalize().ok();
    let holds_sources = |root: &Path| {
        let mut files = report.kernels.iter().map(|kernel| &kernel.file);
        files.any(|file| stays_inside(file) && root.join(file).is_file())
    };
    match named {
        Some(root) if root.starts_with(&current) && holds_sources(&root) => Ok(root),
        _ if holds_sources(&current) => Ok(current),
        Some(root) if origin::vouches_for(folder_of(path), &root) => Ok(root),
        _ => Err(ApplyError::Place(format!(
            "the report's sources are not in {}; run this in the project's root, or name the root \
             with --root",
            shown(&current)
        ))),
    }
}

/// Where `file` really is. `root` has no symbolic links in it.
pub(super) fn source_path(root: &Path, file: &str, links: Links) -> Result<PathBuf, ApplyError> {
    let refuse = |why: String| Err(ApplyError::Place(format!("{file} {why}")));
    let outside = || {
        refuse(format!(
            "leads outside the project at {}, so it is left alone; if it is yours, change it by \
             hand from the diff in `acctune show`",
            shown(root)
        ))
    };
    if !stays_inside(file) {
        return outside();
    }
    let Ok(path) = root.join(file).canonicalize() else {
        return refuse(format!("is not in {}; name the project's root with --root", shown(root)));
    };
    if !path.starts_with(root) && links == Links::WithinRoot {
        return refuse(format!(
            "leads outside the project, to {}, so it is left alone; if that file is yours to \
             change, run `acctune apply --follow-links`",
            shown(&path)
        ));
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_file = fs::metadata(&path).is_ok_and(|metadata| metadata.is_file());
    if !is_file || !SOURCE_EXTENSIONS.contains(&extension.as_str()) {
        return refuse(
            "is not a C, C++ or Fortran source file, so it is left alone; if it is meant, use \
             `patch -p1` with best.patch"
                .to_owned(),
        );
    }
    Ok(path)
}

fn stays_inside(file: &str) -> bool {
    Path::new(file)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// How far a symbolic link in the project is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    WithinRoot,
    Anywhere,
}
