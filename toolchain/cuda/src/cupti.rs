//! Finding CUPTI, and choosing the copy that fits a driver. No library is loaded to do so.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::folders::{Environment, children, distinct_folders};
use crate::version::Version;

/// Names the CUPTI library to use, or its folder.
pub const CUPTI_VARIABLE: &str = "ACCTUNE_CUPTI";

/// Where the library lies below a prefix: toolkits old and new, wheels, triton, Debian.
const LIBRARY_FOLDERS: [&str; 8] = [
    "extras/CUPTI/lib64",
    "lib64",
    "lib",
    "lib/cupti",
    "lib/cupti-blackwell",
    "targets/x86_64-linux/lib",
    "targets/sbsa-linux/lib",
    "lib/x86_64-linux-gnu",
];

/// CUPTI's own release numbers, which toolkits put in the file's name.
const RELEASES: [(&str, Version); 12] = [
    ("2022.3", Version::new(11, 8)),
    ("2022.4", Version::new(12, 0)),
    ("2023.1", Version::new(12, 1)),
    ("2023.2", Version::new(12, 2)),
    ("2023.3", Version::new(12, 3)),
    ("2024.1", Version::new(12, 4)),
    ("2024.2", Version::new(12, 5)),
    ("2024.3", Version::new(12, 6)),
    ("2025.1", Version::new(12, 8)),
    ("2025.2", Version::new(12, 9)),
    ("2025.3", Version::new(13, 0)),
    ("2025.4", Version::new(13, 1)),
];

/// One copy of the CUPTI library.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cupti {
    pub path: PathBuf,
    /// The CUDA release that it came with. The minor number is 0 where nothing tells it.
    pub version: Version,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CuptiError {
    #[error(
        "{CUPTI_VARIABLE} names {}, which is no CUPTI library; point it at libcupti.so.12 or \
         libcupti.so.13, or unset it",
        .0.display()
    )]
    BadOverride(PathBuf),
    #[error(
        "found no CUPTI library for this CUDA {0} driver; run `acctune toolchains install {0}`, \
         or set {CUPTI_VARIABLE} to one"
    )]
    Missing(Version),
    #[error(
        "this driver is for CUDA {0}, and acctune needs CUDA 12 or later; update it to release 525 \
         or later"
    )]
    OldDriver(Version),
}

impl Cupti {
    /// The first release with the Range Profiler.
    pub const FIRST_WITH_COUNTERS: Version = Version::new(12, 6);

    /// The library at `path`, if its name or the files beside it tell its version.
    pub fn at(path: &Path) -> Option<Self> {
        let real = fs::canonicalize(path).ok().filter(|real| real.is_file())?;
        let folder = real.parent()?;
        let mut names = vec![real.clone(), path.to_owned()];
        // Wheels cannot hold links, so they hold the same library under several names.
        let size = |path: &Path| fs::metadata(path).map(|file| file.len()).ok();
        let others = children(folder, "libcupti.so.");
        names.extend(others.into_iter().filter(|other| size(other) == size(&real)));
        let numbers: Vec<_> = names
            .iter()
            .filter_map(|name| name.file_name()?.to_str()?.strip_prefix("libcupti.so."))
            .collect();
        let released = numbers.iter().find_map(|number| {
            RELEASES.iter().find(|(release, _)| number.starts_with(release)).map(|found| found.1)
        });
        let named = numbers.iter().find_map(|number| {
            let mut parts = number.split('.').map(str::parse);
            let major = parts.next()?.ok().filter(|&major| major < 100)?;
            Some(Version::new(major, parts.next().and_then(Result::ok).unwrap_or(0)))
        });
        let declared = header_version(folder)
            .filter(|declared| named.is_none_or(|named| named.major == declared.major));
        Some(Self { path: real, version: released.or(declared).or(named)? })
    }

    /// Whether it has the Range Profiler, through which hardware counters are read.
    pub fn has_range_profiler(&self) -> bool {
        self.version >= Self::FIRST_WITH_COUNTERS
    }
}

/// CUPTI 13.0 before its first update can deadlock or crash when records are flushed, as replay
/// does for every variant.
fn is_unreliable(cupti: &Cupti) -> bool {
    let named = cupti.path.to_string_lossy().ends_with("libcupti.so.2025.3.0");
    named || cupti.path.parent().and_then(header_number) == Some(130_000)
}

fn header_number(library_folder: &Path) -> Option<u32> {
    let header = library_folder
        .ancestors()
        .skip(1)
        .take(2)
        .find_map(|prefix| fs::read_to_string(prefix.join("include/cupti_version.h")).ok())?;
    let number = header.lines().find_map(|line| line.strip_prefix("#define CUPTI_API_VERSION"))?;
    number.trim().parse().ok()
}

fn header_version(library_folder: &Path) -> Option<Version> {
    match header_number(library_folder)? {
        // 18 stands for both 11.8 and 12.0.
        number @ 19..=27 => Some(Version::new(12, number - 18)),
        28..=99 => Some(Version::new(12, 9)),
        number @ 130_000.. => Some(Version::new(number / 10_000, number / 100 % 100)),
        _ => None,
    }
}

fn libraries_in(folder: &Path) -> impl Iterator<Item = Cupti> {
    children(folder, "libcupti.so").into_iter().filter_map(|path| Cupti::at(&path))
}

/// Every version of CUPTI on this machine, newest first.
pub fn find_cupti() -> Vec<Cupti> {
    find_cupti_in(&Environment::current())
}

/// [`find_cupti`] in a given environment.
pub fn find_cupti_in(environment: &Environment) -> Vec<Cupti> {
    let mut folders = environment.paths("LD_LIBRARY_PATH");
    for prefix in environment.prefixes() {
        folders.extend(LIBRARY_FOLDERS.map(|folder| prefix.join(folder)));
    }
    let folders = distinct_folders(folders);
    let mut found: Vec<_> = folders.iter().flat_map(|folder| libraries_in(folder)).collect();
    found.sort_by_cached_key(|cupti| (std::cmp::Reverse(cupti.version), is_unreliable(cupti)));
    found.dedup_by_key(|cupti| cupti.version);
    found
}

/// The CUPTI to use with a driver of the given CUDA version: the one that `ACCTUNE_CUPTI` names, or
/// else the best on this machine.
pub fn choose_cupti(driver: Version) -> Result<Cupti, CuptiError> {
    let environment = Environment::current();
    if let Some(path) = environment.path(CUPTI_VARIABLE) {
        let named = Cupti::at(&path).or_else(|| libraries_in(&path).next());
        return named.ok_or(CuptiError::BadOverride(path));
    }
    if driver.major < 12 {
        return Err(CuptiError::OldDriver(driver));
    }
    best_cupti(&find_cupti_in(&environment), driver).cloned().ok_or(CuptiError::Missing(driver))
}

/// The best of `found` for a driver. One of an older major version times kernels but reads no
/// counters; one of a newer major version does not work at all.
pub fn best_cupti(found: &[Cupti], driver: Version) -> Option<&Cupti> {
    found.iter().filter(|cupti| (12..=driver.major).contains(&cupti.version.major)).max_by_key(
        |cupti| {
            let Version { major, minor } = cupti.version;
            let wanted = if major == driver.major { driver.minor } else { u32::MAX };
            let distance = std::cmp::Reverse(minor.abs_diff(wanted));
            let usable = (cupti.has_range_profiler(), !is_unreliable(cupti));
            (major, usable, cupti.version <= driver, distance)
        },
    )
}
