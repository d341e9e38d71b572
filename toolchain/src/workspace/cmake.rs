//! A CMake build folder in the user's tree is full of absolute paths to that tree. A copy keeps
//! only its settings, and is configured again.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::Project;

pub(super) const CACHE: &str = "CMakeCache.txt";

pub(super) fn build_folders(project: &Project) -> Vec<PathBuf> {
    let caches = project.tree.files().map(|(path, _)| path).filter(|path| path.ends_with(CACHE));
    caches.filter_map(|cache| cache.parent().map(PathBuf::from)).collect()
}

pub(super) fn is_generated(path: &Path, build_folders: &[PathBuf]) -> bool {
    const NAMES: [&str; 7] = [
        "Makefile",
        "build.ninja",
        ".ninja_deps",
        ".ninja_log",
        "cmake_install.cmake",
        "CTestTestfile.cmake",
        "compile_commands.json",
    ];
    // In a build made among the sources, a Makefile may be the user's. CMake overwrites its own.
    let apart = |folder: &PathBuf| folder.file_name().is_some() && path.starts_with(folder);
    path.iter().any(|part| part == "CMakeFiles")
        || NAMES.iter().any(|name| path.ends_with(name)) && build_folders.iter().any(apart)
}

/// Points the cache at `path` to the copy in `root`, and its compilers to their shims.
pub(super) fn adopt_cache(text: &[u8], path: &Path, root: &Path, shims: &Path) -> Vec<u8> {
    let text = String::from_utf8_lossy(text);
    let folder = path.parent().unwrap_or(Path::new(""));
    // The tree may have moved since it was configured, so the cache must say where it was.
    let made_in = text.lines().find_map(|l| l.strip_prefix("CMAKE_CACHEFILE_DIR:INTERNAL="));
    let old_root = made_in.and_then(|dir| Path::new(dir).ancestors().nth(folder.iter().count()));
    let mut adopted = String::new();
    for line in text.lines() {
        let moved = line.split_once('=').and_then(|(key, value)| {
            let name = key.split(':').next()?;
            let value = Path::new(value);
            let new = if name.starts_with("CMAKE_") && name.ends_with("_COMPILER") {
                Some(shims.join(value.file_name()?)).filter(|shim| shim.exists())?
            } else {
                let old_root = old_root.filter(|old| old.parent().is_some())?;
                root.join(value.strip_prefix(old_root).ok()?).components().collect()
            };
            Some(format!("{key}={}", new.display()))
        });
        adopted += moved.as_deref().unwrap_or(line);
        adopted.push('\n');
    }
    adopted.into_bytes()
}

/// Whether the user's command configures, or only builds what was configured before.
pub(super) fn configures(command: &str) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bcmake\s+(\S+)").unwrap());
    CALL.captures_iter(command).any(|call| !["--build", "--install", "-E"].contains(&&call[1]))
}
