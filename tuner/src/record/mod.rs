//! Writes events to the journal, and passes them on to whoever is watching.

mod folder;

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use acctune_process::Stopwatch;
use acctune_results::{
    Event, Journal, Ledger, Note, Phase, Progress, Report, Run, SCHEMA_VERSION, Severity, Status,
};

use folder::{Earlier, Folder};

use crate::parallel::lock;
use crate::{Error, ErrorKind};

/// Sees every event, from any thread.
pub type Observer<'a> = &'a (dyn Fn(&Event) + Sync);

pub struct Recorder<'a> {
    folder: Folder,
    observer: Observer<'a>,
    began: Stopwatch,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// None until the run is known well enough to tell whether it goes on with an earlier one.
    journal: Option<Journal>,
    /// What a full disk refused. Later events may refer to it, so it goes before them.
    unwritten: Vec<Event>,
    ledger: Ledger,
    /// As it would have started, had it not gone on with an earlier one.
    run: Run,
    phases: Vec<Phase>,
}

pub fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl<'a> Recorder<'a> {
    pub fn new(folder: &Path, observer: Observer<'a>) -> Result<Self, Error> {
        Ok(Self {
            folder: Folder::claim(folder)?,
            observer,
            began: Stopwatch::start(),
            state: Mutex::default(),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder.path
    }

    /// Without any time in which acctune was suspended, which must not use up a budget.
    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// Opens the journal. With `resume`, an unfinished run that still holds is taken up again.
    pub fn start(&self, run: Run, resume: bool) -> Result<(), Error> {
        lock(&self.state).run = run.clone();
        self.take_up(self.folder.open(&run, resume)?, run)
    }

    /// Sets a resumed run aside after all, because `what` changed.
    pub fn restart(&self, what: &str) -> Result<(), Error> {
        let run = lock(&self.state).run.clone();
        self.take_up(self.folder.replace(Some(folder::stale_because(what)))?, run)
    }

    fn take_up(&self, earlier: Earlier, run: Run) -> Result<(), Error> {
        match earlier {
            Earlier::Resumed { journal, events, measurements } => {
                events.iter().for_each(self.observer);
                let mut state = lock(&self.state);
                (state.journal, state.ledger) = (Some(journal), Ledger::from_events(events));
                let first = &state.ledger.report().run;
                let same = (&first.strategy, first.seed, &first.objectives)
                    == (&run.strategy, run.seed, &run.objectives);
                drop(state);
                self.emit([Event::Resumed])?;
                let plural = if measurements == 1 { "" } else { "s" };
                let mut message = format!(
                    "went on with an unfinished run, and kept its {measurements} measurement{plural}"
                );
                if !same {
                    message += ". The report keeps that run's strategy, seed and objectives; \
                                --fresh starts anew";
                }
                self.note("resumed", Severity::Note, None, message)
            }
            Earlier::Replaced { journal, stale } => {
                lock(&self.state).journal = Some(journal);
                self.emit([Event::Started { schema_version: SCHEMA_VERSION, run: Box::new(run) }])?;
                stale.map_or(Ok(()), |why| self.note("stale", Severity::Note, None, why))
            }
        }
    }

    pub fn emit(&self, events: impl IntoIterator<Item = Event>) -> Result<(), Error> {
        let events: Vec<Event> = events.into_iter().collect();
        let State { journal, unwritten, ledger, .. } = &mut *lock(&self.state);
        let mut written = Ok(());
        if let Some(journal) = journal {
            unwritten.extend(events.iter().cloned());
            written = journal.append(unwritten).map(|()| unwritten.clear());
        }
        for event in events {
            (self.observer)(&event);
            ledger.apply(event);
        }
        Ok(written?)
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
        let began = Stopwatch::start();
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
            let path = self.folder().join(acctune_results::REPORT_FILE);
            saved = self
                .emit([finished])
                .and_then(|()| Ok(self.read(|ledger| ledger.report().save(&path))?));
        }
        result.and(saved)?;
        Ok(std::mem::take(&mut lock(&self.state).ledger).into_report())
    }
}
