//! Running the steps of a build.

use std::time::{Duration, Instant};

use acctune_process::{Command, Status};

use crate::{Error, Result};

/// The steps of one build, under one deadline and with one log.
pub(super) struct Attempt {
    pub log: String,
    end: Option<Instant>,
    /// A step was killed, and may have left half a file that looks up to date.
    pub cut_short: bool,
}

impl Attempt {
    pub fn new(deadline: Option<Duration>) -> Self {
        let end = deadline.and_then(|limit| Instant::now().checked_add(limit));
        Self { log: String::new(), end, cut_short: false }
    }

    /// The inner error says why the step failed.
    pub fn run(&mut self, command: Command, who: &str) -> Result<Result<(), String>> {
        let left = self.end.map(|end| end.saturating_duration_since(Instant::now()));
        // The log is searched for English words, such as those for a full disk. This variable
        // changes only the language of messages, and outranks the locale.
        let command = command.env("LANGUAGE", "C");
        let finished = command.deadline(left).output_limit(4 << 20).run()?;
        self.log += &finished.stdout_text();
        self.log += &finished.stderr_text();
        self.cut_short |= !matches!(finished.status, Status::Exited(_));
        match finished.status {
            Status::Exited(0) => Ok(Ok(())),
            Status::Interrupted => Err(Error::interrupted()),
            status => Ok(Err(format!("{who} {status}"))),
        }
    }
}
