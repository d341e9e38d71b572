//! `acctune apply`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use acctune_results::apply::{
    Annotations, Change, Choice, Links, Manner, Plan, choose, choose_left_out, project_root,
};
use acctune_results::{BASELINE, Report, Status, sanitize, sanitize_lines};
use serde::Serialize;

use crate::exit::Exit;
use crate::output::{Output, write_stdout};

#[derive(clap::Args)]
pub struct Arguments {
    /// A report, a journal or an output folder
    #[arg(default_value = "acctune.out")]
    report: PathBuf,
    /// Apply this variant, not the best; `baseline` undoes an earlier apply
    #[arg(long, value_name = "ID")]
    variant: Option<String>,
    /// Change only this kernel; repeatable
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    /// Also write the kernels' changes that the patch left out for gaining little
    #[arg(long, conflicts_with_all = ["variant", "kernel"])]
    keep_all: bool,
    /// Print the patch, and change nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// The project's root; nothing outside it is written
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Also change a source that is a symbolic link to a file outside the root
    #[arg(long)]
    follow_links: bool,
    /// Write a one-line comment above each change, with its reason, the GPU and the compiler
    #[arg(long)]
    comments: bool,
    /// Put each change under `#ifdef ACCTUNE`, and keep the original under `#else`
    #[arg(long)]
    keep_original: bool,
}

#[derive(Default, Serialize)]
struct Applied<'a> {
    dry_run: bool,
    root: Option<String>,
    /// Those that changed, or would.
    files: Vec<&'a str>,
    changes: &'a [Change],
    patch: String,
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<Exit> {
    let dry_run = arguments.dry_run;
    let report = super::load_tuned(&arguments.report)?;
    let mut choices = choose(&report, &arguments.kernel, arguments.variant.as_deref())?;
    if arguments.keep_all {
        choices.extend(choose_left_out(&report));
    }
    if choices.is_empty() {
        refuse_to_leave_earlier_changes(arguments)?;
        if report.status != Status::Done && arguments.variant.is_none() {
            return Err(Exit::Usage.because(
                "the run is unfinished, and no variant has beaten its region yet; repeat the tuning \
                 command to go on",
            ));
        }
        eprintln!("Nothing to apply: no variant beat its region as written.");
        output.emit(&Applied { dry_run, ..Applied::default() }, String::new)?;
        return Ok(Exit::Done);
    }
    let (plan, root) = arguments.plan(&report, &arguments.report, &choices)?;
    if plan.files().next().is_none() {
        refuse_to_leave_earlier_changes(arguments)?;
    }
    if !dry_run {
        plan.commit()?;
    }
    for change in &plan.changes {
        for warning in &change.warnings {
            eprintln!("{}", sanitize(&format!("warning: {}: {warning}", change.kernel)));
        }
    }
    if arguments.keep_original && plan.files().next().is_some() {
        eprintln!("Build with -DACCTUNE to switch the changes on.");
    }
    let (patch, account) = (plan.patch(), account(&plan, &root, dry_run));
    if dry_run && !output.json {
        eprint!("{account}");
        print_patch(&patch)?;
    } else {
        let applied = Applied {
            dry_run,
            root: Some(root.to_string_lossy().into_owned()),
            files: plan.files().collect(),
            changes: &plan.changes,
            patch: String::from_utf8_lossy(&patch).into_owned(),
        };
        output.emit(&applied, || account)?;
    }
    Ok(Exit::Done)
}

impl Arguments {
    /// `path` is where `report` was loaded from. Also returns the project's root.
    fn plan(
        &self,
        report: &Report,
        path: &Path,
        choices: &[Choice],
    ) -> anyhow::Result<(Plan, PathBuf)> {
        let root = match &self.root {
            Some(root) => root.clone(),
            None => project_root(report, path, Path::new("."))?,
        };
        let links = if self.follow_links { Links::Anywhere } else { Links::WithinRoot };
        let annotations =
            Annotations { comments: self.comments, keep_original: self.keep_original };
        Ok((
            acctune_tuner::plan_apply_with(report, &root, choices, Manner { links, annotations })?,
            root,
        ))
    }
}

/// To a run that began with patched sources, the patch is the program as written. An undo that
/// finds nothing to do must not let that pass for the original.
fn refuse_to_leave_earlier_changes(arguments: &Arguments) -> anyhow::Result<()> {
    if arguments.variant.as_deref() != Some(BASELINE) {
        return Ok(());
    }
    let undoes_something = |(report, path): &(Report, PathBuf)| {
        let choices = choose(report, &arguments.kernel, Some(BASELINE)).unwrap_or_default();
        let changes = |choice| arguments.plan(report, path, std::slice::from_ref(choice));
        choices.iter().flat_map(changes).any(|(plan, _)| plan.files().next().is_some())
    };
    let Some((_, path)) = Report::earlier_tuned(&arguments.report).find(undoes_something) else {
        return Ok(());
    };
    Err(Exit::Usage.because(sanitize(&format!(
        "the sources are as the latest run found them, and hold variants of an earlier run; to undo \
         those, run `acctune apply {} --variant baseline`",
        path.display()
    ))))
}

fn account(plan: &Plan, root: &Path, dry_run: bool) -> String {
    let describe = |change: &Change| {
        let Change { file, line, kernel, variant, schedule, .. } = change;
        let state = match (change.already_applied, change.moved) {
            (true, _) => ", already applied",
            (false, true) => ", which has moved",
            (false, false) => "",
        };
        format!("{file}:{line} ({kernel}{state}): {variant}: {schedule}")
    };
    let verb = if dry_run { "Would change" } else { "Changed" };
    let total = match plan.files().count() {
        0 => "Nothing to change.".to_owned(),
        1 => format!("{verb} 1 file in {}.", root.display()),
        count => format!("{verb} {count} files in {}.", root.display()),
    };
    plan.changes.iter().map(describe).chain([total]).map(|line| sanitize(&line) + "\n").collect()
}

/// Byte for byte where it can go on to `patch`, but never with anything that steers a terminal.
fn print_patch(patch: &[u8]) -> anyhow::Result<()> {
    let text = String::from_utf8_lossy(patch);
    let steers = text.chars().any(|c| c.is_control() && !c.is_ascii_whitespace());
    if steers {
        eprintln!(
            "warning: control characters in the source are shown as �, so `patch` cannot use this"
        );
    }
    match steers || io::stdout().is_terminal() {
        true => write_stdout(sanitize_lines(&text).as_bytes()),
        false => write_stdout(patch),
    }
}
