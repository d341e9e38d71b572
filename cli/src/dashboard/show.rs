//! `acctune show`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use acctune_results::apply::Choice;
use acctune_results::{
    Error, FolderLock, JournalReader, Ledger, Mode, Report, Status, profile_table, sanitize,
    summary, verbose_summary,
};
use acctune_tui::{App, Ending, Feed, Host, Link, colour_wanted, run_on_terminal};
use anyhow::Context;

use super::applier::Applier;
use crate::exit::Exit;
use crate::output::Output;

/// A journal that has been quiet for this long is shown as unfinished until it grows again.
const QUIET: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Arguments {
    /// A report, a journal or an output folder
    #[arg(default_value = "acctune.out")]
    report: PathBuf,
    /// The project's root, for applying a variant; nothing outside it is written
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Print all that was found about each site and kernel, in place of the dashboard
    #[arg(long, short)]
    verbose: bool,
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<Exit> {
    let path = Report::locate(&arguments.report);
    let report = Report::load(&path)?;
    if !report.is_tuned()
        && let Some((_, earlier)) = Report::earlier_tuned(&arguments.report).next()
    {
        eprintln!("note: the last tuning run is in {}", sanitize(&earlier.to_string_lossy()));
    }
    if output.json || arguments.verbose || !super::is_available() {
        output.emit(&report, || match report.run.mode {
            Mode::Tune if arguments.verbose => verbose_summary(&report),
            Mode::Tune => summary(&report),
            Mode::Profile => profile_table(&report),
        })?;
        return Ok(Exit::Done);
    }

    let (ledger, journal) = match follow(&report, &path) {
        Some((ledger, journal)) => (ledger, Some(journal)),
        None => (Ledger::from_report(report), None),
    };
    let folder = path.with_file_name(".");
    let going = journal.is_some() && is_fresh(&path) && !FolderLock::is_abandoned(&folder);
    let link = if going { Link::Following } else { Link::Saved };
    let mut app = App::new(ledger, link, colour_wanted());
    let applier = Applier::new(&path, arguments.root.clone());
    let mut host = File { folder, journal, failure: None, applier };
    let ending = run_on_terminal(&mut app, &mut host);
    host.applier.finish();
    let ending = ending.context("cannot use the terminal; pipe stdout to get a text summary")?;
    match host.failure {
        Some(error) => Err(error.into()),
        None if ending == Ending::Interrupted => Ok(Exit::Interrupted),
        None => Ok(Exit::Done),
    }
}

/// `None` unless `path` is the journal of a run that may go on.
fn follow(report: &Report, path: &Path) -> Option<(Ledger, JournalReader)> {
    if report.status == Status::Done || !path.is_file() {
        return None;
    }
    let mut journal = JournalReader::new(path);
    let events = journal.read().ok().filter(|events| !events.is_empty())?;
    Some((Ledger::from_events(events), journal))
}

fn is_fresh(path: &Path) -> bool {
    let written = path.metadata().and_then(|metadata| metadata.modified());
    // A time in the future is another machine's clock.
    written.is_ok_and(|time| time.elapsed().unwrap_or_default() < QUIET)
}

struct File {
    folder: PathBuf,
    journal: Option<JournalReader>,
    failure: Option<Error>,
    applier: Applier,
}

impl Host for File {
    fn feed(&mut self) -> Feed {
        match self.journal.as_mut().map(JournalReader::read) {
            Some(Ok(events)) => Feed { events, closed: false },
            Some(Err(error)) => {
                (self.journal, self.failure) = (None, Some(error));
                Feed { events: Vec::new(), closed: true }
            }
            None => Feed::default(),
        }
    }

    fn is_abandoned(&self) -> bool {
        FolderLock::is_abandoned(&self.folder)
    }

    fn apply(&mut self, report: &Report, kernel: usize, variant: &str) -> Result<String, String> {
        self.apply_all(report, &[Choice { kernel, variant: variant.to_owned() }])
    }

    fn apply_all(&mut self, report: &Report, choices: &[Choice]) -> Result<String, String> {
        self.applier.apply(report, choices)
    }
}
