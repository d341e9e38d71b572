//! The runs that an output folder holds: the latest, and those that later ones replaced.
//!
//! A run's files only ever move, and together. `*.previous.*` is the last run before the latest
//! that measured a variant, and older ones get a number: `report.previous.1.json` is the oldest.

use std::fs;
use std::path::{Path, PathBuf};

use super::{JOURNAL_FILE, PATCH_FILE, REPORT_FILE};
use crate::{Error, Mode, Report, Status};

/// The journal moves last, since it is what makes a run the latest.
const FILES: [&str; 3] = [PATCH_FILE, REPORT_FILE, JOURNAL_FILE];

/// Which run of a folder is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    Latest,
    Previous,
    Numbered(u32),
}

impl Age {
    /// The path of this run's `file`, which is one of the three names of a latest run.
    pub fn path(self, folder: &Path, file: &str) -> PathBuf {
        folder.join(match self {
            Self::Latest => file.to_owned(),
            Self::Previous => file.replacen('.', ".previous.", 1),
            Self::Numbered(number) => file.replacen('.', &format!(".previous.{number}."), 1),
        })
    }

    /// The report, unless the journal was written later: then the run is going, or was killed.
    pub(super) fn record(self, folder: &Path) -> PathBuf {
        let [report, journal] = [REPORT_FILE, JOURNAL_FILE].map(|file| self.path(folder, file));
        let written = |path: &Path| {
            fs::metadata(path).ok().filter(|metadata| metadata.len() > 0)?.modified().ok()
        };
        if written(&journal) > written(&report) { journal } else { report }
    }

    fn files(self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        FILES.into_iter().map(move |file| self.path(folder, file))
    }

    fn exists(self, folder: &Path) -> bool {
        self.files(folder)
            .any(|path| fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() > 0))
    }

    /// A run that cannot be read may hold anything.
    fn may_be_tuned(self, folder: &Path) -> bool {
        self.exists(folder)
            && Report::load(&self.record(folder)).map_or(true, |report| report.is_tuned())
    }

    fn rename(self, to: Self, folder: &Path) -> Result<(), Error> {
        let mut moves = self.files(folder).zip(to.files(folder)).filter(|(from, _)| from.is_file());
        moves.try_for_each(|(from, to)| fs::rename(&from, to).map_err(Error::io("move", &from)))
    }
}

/// Oldest first.
fn numbers(folder: &Path) -> Vec<u32> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut numbers: Vec<u32> = names
        .filter_map(|name| {
            name.to_str()?.split_once(".previous.")?.1.split_once('.')?.0.parse().ok()
        })
        .collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

fn give_number(age: Age, folder: &Path) -> Result<(), Error> {
    let next = numbers(folder).last().map_or(1, |last| last.saturating_add(1));
    age.rename(Age::Numbered(next), folder)
}

/// Makes room for a new run.
pub(super) fn set_aside(folder: &Path) -> Result<(), Error> {
    if !Age::Latest.exists(folder) {
        return Ok(());
    }
    if !Age::Latest.may_be_tuned(folder) && Age::Previous.may_be_tuned(folder) {
        return give_number(Age::Latest, folder);
    }
    give_number(Age::Previous, folder)?;
    Age::Latest.rename(Age::Previous, folder)
}

/// Makes the previous run the latest again, to go on with it.
pub fn bring_back_previous(folder: &Path) -> Result<(), Error> {
    give_number(Age::Latest, folder)?;
    Age::Previous.rename(Age::Latest, folder)
}

impl Report {
    /// Whether the run measured anything but the program as written.
    pub fn is_tuned(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.variants.len() > 1)
            || self.sites.iter().flat_map(|site| &site.candidates).any(|it| it.outcome.is_some())
    }

    /// The runs that later ones replaced in `folder` and that measured a variant, newest first,
    /// each with its file.
    pub fn earlier_tuned(folder: &Path) -> impl Iterator<Item = (Self, PathBuf)> {
        let numbered = numbers(folder).into_iter().rev().map(Age::Numbered);
        let files = [Age::Previous].into_iter().chain(numbered).map(|age| age.record(folder));
        let reports = files.filter_map(|file| Some((Self::load(&file).ok()?, file)));
        reports.filter(|(report, _)| report.is_tuned())
    }

    /// As [`load`](Self::load), for whoever wants variants. Where a folder's latest run is a profile
    /// or stopped before its first variant, this gives the last tuning run instead, and its file.
    pub fn load_tuned(path: &Path) -> Result<(Self, Option<PathBuf>), Error> {
        let latest = Self::load(path);
        let has_its_say = match &latest {
            Ok(it) => it.is_tuned() || it.run.mode == Mode::Tune && it.status == Status::Done,
            Err(error) => !matches!(error, Error::Missing { .. }),
        };
        match (!has_its_say && path.is_dir()).then(|| Self::earlier_tuned(path).next()).flatten() {
            Some((report, file)) => Ok((report, Some(file))),
            None => Ok((latest?, None)),
        }
    }
}
