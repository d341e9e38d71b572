//! The output folder: claiming it, and what becomes of the run that is there.

use std::fs;
use std::io::ErrorKind::{AlreadyExists, PermissionDenied, ReadOnlyFilesystem};
use std::io::Read;
use std::path::{Path, PathBuf};

use acctune_results::{
    Age, Event, FolderLock, JOURNAL_FILE, Journal, JournalReader, Ledger, PATCH_FILE, REPORT_FILE,
    Report, Run, Status, bring_back_previous,
};

use crate::Error;

const PREVIOUS_JOURNAL: &str = "journal.previous.jsonl";

pub struct Folder {
    pub path: PathBuf,
    _lock: FolderLock,
}

/// What an earlier run is to the one that starts.
pub enum Earlier {
    Resumed {
        journal: Journal,
        events: Vec<Event>,
        measurements: usize,
    },
    /// It is set aside. `stale` says why, if the user may have meant to go on with it.
    Replaced {
        journal: Journal,
        stale: Option<String>,
    },
}

/// What a journal holds, in brief.
struct Found {
    run: Run,
    status: Status,
    measurements: usize,
    is_tuned: bool,
}

impl Found {
    fn read(path: &Path) -> Result<Self, acctune_results::Error> {
        let report = Ledger::from_events(JournalReader::new(path).read()?).into_report();
        let measurements = report.kernels.iter().map(|kernel| kernel.variants.len() - 1).sum();
        Ok(Self {
            is_tuned: report.is_tuned(),
            run: report.run,
            status: report.status,
            measurements,
        })
    }
}

impl Folder {
    pub fn claim(path: &Path) -> Result<Self, Error> {
        if let Some(file) = foreign_file(path) {
            return Err(Error::Input(format!(
                "{} is not acctune's, and would be overwritten; choose another folder with --out",
                file.display()
            )));
        }
        let lock = FolderLock::acquire(path).map_err(|error| match &error {
            acctune_results::Error::Io { cause, .. }
                if matches!(
                    cause.kind(),
                    PermissionDenied | ReadOnlyFilesystem | AlreadyExists
                ) =>
            {
                let path = path.display();
                Error::Input(format!(
                    "cannot write in {path}: {cause}; choose another folder with --out"
                ))
            }
            _ => error.into(),
        })?;
        let folder = Self { path: path.into(), _lock: lock };
        folder.remove_leftovers();
        Ok(folder)
    }

    /// Copies and half-written files of a run that was killed. They only take room.
    fn remove_leftovers(&self) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name(), entry.path());
            let is_named = |prefix: &str| {
                let random = name.to_str().and_then(|name| name.strip_prefix(prefix));
                random.is_some_and(|it| {
                    it.len() == 6 && it.bytes().all(|b| b.is_ascii_alphanumeric())
                })
            };
            if is_named(".acctune-") {
                let _ = fs::remove_file(path);
            } else if is_named("jobs-") && path.join("0.job").exists() {
                let _ = fs::remove_dir_all(path);
            } else if is_named("acctune-") {
                acctune_toolchain::Workspace::remove_left(&path);
            }
        }
    }

    /// Opens the journal for `run`. With `resume`, an unfinished run that still holds goes on.
    pub fn open(&self, run: &Run, resume: bool) -> Result<Earlier, Error> {
        let at = |name: &str| self.path.join(name);
        let latest = match Found::read(&at(JOURNAL_FILE)) {
            Ok(latest) => latest,
            Err(error) => {
                let stale =
                    format!("started afresh, and kept the journal as {PREVIOUS_JOURNAL}: {error}");
                return self.replace(resume.then_some(stale));
            }
        };
        // A profile, or a run that failed early, does not keep the run before it from going on.
        let tuned_since =
            latest.is_tuned || Report::load(&at(REPORT_FILE)).is_ok_and(|it| it.is_tuned());
        let before =
            (!tuned_since).then(|| Found::read(&Age::Previous.path(&self.path, JOURNAL_FILE)));
        let before = before.and_then(Result::ok).filter(|before| before.is_tuned);
        let (earlier, is_latest) = before.map_or((latest, true), |before| (before, false));

        // A kill or a full disk may come between the journal's last line and the report.
        let finished = earlier.status == Status::Done && (!is_latest || at(REPORT_FILE).is_file());
        if !resume || finished || !earlier.is_tuned {
            return self.replace(None);
        }
        if let Some(what) = change(&earlier.run, run) {
            return self.replace(Some(stale_because(what)));
        }
        if !is_latest {
            bring_back_previous(&self.path)?;
        }
        // The journal holds all that it says, and it would pass for this run's.
        let _ = fs::remove_file(at(REPORT_FILE));
        let (journal, events) = Journal::open(&self.path)?;
        Ok(Earlier::Resumed { journal, events, measurements: earlier.measurements })
    }

    /// Sets the latest run aside.
    pub fn replace(&self, stale: Option<String>) -> Result<Earlier, Error> {
        Ok(Earlier::Replaced { journal: Journal::create(&self.path)?, stale })
    }
}

pub fn stale_because(what: &str) -> String {
    format!("the unfinished run here is stale, because {what} changed; started afresh")
}

/// A file that a run would write, in a folder that no run has used.
fn foreign_file(folder: &Path) -> Option<PathBuf> {
    let starts_as = |name: &str, start: &[u8]| {
        let mut head = Vec::new();
        let file = fs::File::open(folder.join(name));
        file.and_then(|file| file.take(start.len() as u64).read_to_end(&mut head)).is_ok()
            && start.starts_with(&head)
    };
    let journals = [JOURNAL_FILE, PREVIOUS_JOURNAL];
    if journals.iter().any(|name| starts_as(name, br#"{"started""#))
        || Report::load(&folder.join(REPORT_FILE)).is_ok()
    {
        return None;
    }
    let lock = Some("lock").filter(|lock| !starts_as(lock, b"process "));
    let names = [JOURNAL_FILE, REPORT_FILE, PATCH_FILE, "origin"].into_iter().chain(lock);
    names.map(|name| folder.join(name)).find(|path| fs::metadata(path).is_ok_and(|it| it.len() > 0))
}

/// What makes the measurements of `old` useless to `new`.
fn change(old: &Run, new: &Run) -> Option<&'static str> {
    let device = |run: &Run| (run.device.kind, run.device.name.clone(), run.device.driver.clone());
    [
        (old.acctune_version != new.acctune_version, "acctune's version"),
        (old.source_hash != new.source_hash, "the source"),
        (device(old) != device(new), "the device or its driver"),
        (old.rank != new.rank, "the MPI rank"),
        (old.compiler != new.compiler, "the compiler"),
        (old.flags != new.flags, "the flags"),
        (old.build_command != new.build_command || old.run_command != new.run_command, "a command"),
        (old.project_hash != new.project_hash, "an input file or the configuration"),
    ]
    .into_iter()
    .find_map(|(changed, what)| changed.then_some(what))
}
