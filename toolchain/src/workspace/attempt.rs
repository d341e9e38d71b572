//! Running the steps of a build.

use std::path::PathBuf;
use std::time::Duration;

use acctune_process::{Command, Status, Stopwatch, ran_past};

use crate::{Error, Result};

/// The steps of one build, under one deadline and with one log.
pub(super) struct Attempt {
    pub log: String,
    limit: Option<Duration>,
    watch: Stopwatch,
    /// For the temporary files of compilers, which a killed one leaves behind.
    temporary: PathBuf,
    /// A step was killed, and may have left half a file that looks up to date.
    pub cut_short: bool,
}

impl Attempt {
    pub fn new(limit: Option<Duration>, temporary: PathBuf) -> Self {
        Self { log: String::new(), limit, watch: Stopwatch::start(), temporary, cut_short: false }
    }

    /// The inner error says why the step failed.
    pub fn run(&mut self, command: Command, who: &str) -> Result<Result<(), String>> {
        let left = self.limit.map(|limit| self.watch.left(limit));
        // The log is searched for English words, such as those for a full disk. This variable
        // changes only the language of messages, and outranks the locale.
        let command = command.env("LANGUAGE", "C").env("TMPDIR", &self.temporary);
        let finished = command.deadline(left).output_limit(4 << 20).run()?;
        self.log += &finished.stdout_text();
        self.log += &finished.stderr_text();
        self.cut_short |= !matches!(finished.status, Status::Exited(_));
        match finished.status {
            Status::Exited(0) => Ok(Ok(())),
            Status::Interrupted => Err(Error::interrupted()),
            Status::TimedOut => {
                Ok(Err(format!("{who} {}", ran_past(self.limit.unwrap_or_default()))))
            }
            status => Ok(Err(format!("{who} {status}"))),
        }
    }
}
