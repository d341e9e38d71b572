//! Applying a variant from the dashboard, under the same rules as `acctune apply`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use acctune_results::apply::{ApplyError, Choice, project_root};
use acctune_results::{BASELINE, Report, sanitize};

pub struct Applier {
    /// The report, journal or output folder.
    origin: PathBuf,
    /// From `--root`.
    root: Option<PathBuf>,
    /// A line for each change that was made.
    record: Vec<String>,
}

impl Applier {
    pub fn new(origin: &Path, root: Option<PathBuf>) -> Self {
        Self { origin: origin.to_owned(), root, record: Vec::new() }
    }

    pub fn apply(&mut self, report: &Report, choices: &[Choice]) -> Result<String, String> {
        self.commit(report, choices).map_err(|error| error.to_string())
    }

    /// Says what was changed, since the dashboard's screen is gone once it closes.
    pub fn finish(self) {
        for line in self.record {
            // The terminal may have hung up.
            let _ = writeln!(io::stderr(), "{}", sanitize(&line));
        }
    }

    fn commit(&mut self, report: &Report, choices: &[Choice]) -> Result<String, ApplyError> {
        let root = match &self.root {
            Some(root) => root.clone(),
            None => project_root(report, &self.origin, Path::new("."))?,
        };
        let plan = acctune_tuner::plan_apply(report, &root, choices)?;
        plan.commit()?;
        let mut lines = Vec::new();
        for change in &plan.changes {
            let place = format!("{}:{}", root.join(&change.file).display(), change.line);
            if change.already_applied {
                lines.push(format!("{place} holds variant {} already.", change.variant));
                continue;
            }
            let done = format!("Wrote variant {} of {} to {place}.", change.variant, change.kernel);
            self.record.push(done.clone());
            lines.push(done);
        }
        let undo = match choices {
            [only] if only.variant == BASELINE => None,
            [only] if report.kernels[only.kernel].variant(&only.variant).is_some() => {
                Some("Applying the baseline undoes it.")
            }
            _ => Some("`acctune apply --variant baseline` undoes it."),
        };
        lines.extend(
            undo.filter(|_| plan.changes.iter().any(|it| !it.already_applied)).map(str::to_owned),
        );
        Ok(lines.join("\n"))
    }
}
