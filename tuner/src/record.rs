//! Writes events to the journal, and passes them on to whoever is watching.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use acctune_results::{
    Event, FolderLock, Journal, Ledger, Note, Phase, Progress, Report, Run, SCHEMA_VERSION,
    Severity, Status,
};

use crate::parallel::lock;
use crate::{Error, ErrorKind};

/// Sees every event, from any thread.
pub type Observer<'a> = &'a (dyn Fn(&Event) + Sync);

pub struct Recorder<'a> {
    folder: PathBuf,
    observer: Observer<'a>,
    began: Instant,
    state: Mutex<State>,
    _lock: FolderLock,
}

#[derive(Default)]
struct State {
    /// None until the run is known well enough to tell whether it goes on with an earlier one.
    journal: Option<Journal>,
    ledger: Ledger,
    phases: Vec<Phase>,
}

pub fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl<'a> Recorder<'a> {
    pub fn new(folder: &Path, observer: Observer<'a>) -> Result<Self, Error> {
        let _lock = FolderLock::acquire(folder)?;
        Ok(Self {
            folder: folder.into(),
            observer,
            began: Instant::now(),
            state: Mutex::default(),
            _lock,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// Opens the journal. With `resume`, an unfinished run that still holds is taken up again.
    pub fn start(&self, run: Run, resume: bool) -> Result<(), Error> {
        let mut stale = None;
        if let Some(Ok((journal, events))) = resume.then(|| Journal::open(&self.folder)) {
            let ledger = Ledger::from_events(events.iter().cloned());
            let earlier = ledger.report();
            if earlier.status != Status::Done
                && !earlier.kernels.is_empty()
                && earlier.run.mode == run.mode
            {
                stale = change(&earlier.run, &run);
                if stale.is_none() {
                    let done: usize =
                        earlier.kernels.iter().map(|kernel| kernel.variants.len() - 1).sum();
                    events.iter().for_each(self.observer);
                    let mut state = lock(&self.state);
                    (state.journal, state.ledger) = (Some(journal), ledger);
                    drop(state);
                    self.emit([Event::Resumed])?;
                    let message =
                        format!("went on with an unfinished run, and kept its {done} measurements");
                    return self.note("resumed", Severity::Note, None, message);
                }
            }
        }
        lock(&self.state).journal = Some(Journal::create(&self.folder)?);
        // They would pass for this run's, should it not reach its end.
        for name in [acctune_results::PATCH_FILE, acctune_results::REPORT_FILE] {
            let previous = name.replacen('.', ".previous.", 1);
            let _ = std::fs::rename(self.folder.join(name), self.folder.join(previous));
        }
        self.emit([Event::Started { schema_version: SCHEMA_VERSION, run: Box::new(run) }])?;
        let Some(what) = stale else { return Ok(()) };
        let message =
            format!("the unfinished run here is stale, because {what} changed; started afresh");
        self.note("stale", Severity::Note, None, message)
    }

    pub fn emit(&self, events: impl IntoIterator<Item = Event>) -> Result<(), Error> {
        let events: Vec<Event> = events.into_iter().collect();
        let mut state = lock(&self.state);
        if let Some(journal) = &mut state.journal {
            journal.append(&events)?;
        }
        for event in events {
            (self.observer)(&event);
            state.ledger.apply(event);
        }
        Ok(())
    }

    /// Says something once, however often it comes up.
    pub fn note(
        &self,
        code: &str,
        severity: Severity,
        at: Option<(&Path, u32)>,
        message: impl Into<String>,
    ) -> Result<(), Error> {
        let note = Note {
            code: code.into(),
            severity,
            file: at.map(|(file, _)| file.to_string_lossy().into()),
            line: at.map(|(_, line)| line),
            message: message.into(),
        };
        if self.read(|ledger| ledger.report().notes.contains(&note)) {
            return Ok(());
        }
        self.emit([Event::Noted(note)])
    }

    pub fn progress(&self, activity: impl Into<String>, done: f64) -> Result<(), Error> {
        let elapsed_ns = nanoseconds(self.elapsed());
        let done = self.read(|ledger| ledger.progress().done).max(done).min(1.0);
        let remaining_ns = (done > 0.15).then(|| (elapsed_ns as f64 * (1.0 - done) / done) as u64);
        self.emit([Event::Progress(Progress {
            activity: activity.into(),
            done,
            elapsed_ns,
            remaining_ns,
        })])
    }

    pub fn read<T>(&self, read: impl FnOnce(&Ledger) -> T) -> T {
        read(&lock(&self.state).ledger)
    }

    /// Counts `time` towards a phase of acctune's own work.
    pub fn spent(&self, name: &str, time: Duration) {
        let phases = &mut lock(&self.state).phases;
        match phases.iter_mut().find(|phase| phase.name == name) {
            Some(phase) => phase.time_ns += nanoseconds(time),
            None => phases.push(Phase { name: name.into(), time_ns: nanoseconds(time) }),
        }
    }

    pub fn phase<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = work();
        self.spent(name, began.elapsed());
        result
    }

    /// Closes the journal and writes the report, also of a run that failed.
    pub fn finish(self, result: Result<(), Error>) -> Result<Report, Error> {
        let status = match result.as_ref().map_err(Error::kind) {
            Ok(()) => Status::Done,
            Err(ErrorKind::Interrupted) => Status::Interrupted,
            Err(_) => Status::Failed,
        };
        let (started, phases) = {
            let state = lock(&self.state);
            (state.journal.is_some(), state.phases.clone())
        };
        let mut saved = Ok(());
        if started {
            let finished =
                Event::Finished { status, phases, elapsed_ns: nanoseconds(self.elapsed()) };
            let path = self.folder.join(acctune_results::REPORT_FILE);
            saved = self
                .emit([finished])
                .and_then(|()| Ok(self.read(|ledger| ledger.report().save(&path))?));
        }
        result.and(saved)?;
        Ok(std::mem::take(&mut lock(&self.state).ledger).into_report())
    }
}

/// What makes the measurements of `old` useless to `new`.
fn change(old: &Run, new: &Run) -> Option<&'static str> {
    let device = |run: &Run| (run.device.kind, run.device.name.clone(), run.device.driver.clone());
    [
        (old.acctune_version != new.acctune_version, "acctune's version"),
        (old.source_hash != new.source_hash, "the source"),
        (device(old) != device(new), "the device or its driver"),
        (old.compiler != new.compiler, "the compiler"),
        (old.flags != new.flags, "the flags"),
        (old.build_command != new.build_command || old.run_command != new.run_command, "a command"),
        (old.project_hash != new.project_hash, "an input file or the configuration"),
    ]
    .into_iter()
    .find_map(|(changed, what)| changed.then_some(what))
}
