//! `acctune verify`.

use std::path::{Path, PathBuf};

use acctune_results::apply::project_root;
use acctune_results::{ProjectRecord, Report};

use super::arguments::RunArguments;
use super::failure;
use super::progress::Progress;
use crate::exit::Exit;
use crate::output::Output;
use crate::setup::ProjectArgs;

#[derive(clap::Args)]
#[command(
    after_help = "The project is built and run as the report says, except for the options given here."
)]
pub struct Arguments {
    /// A report, a journal or an output folder
    #[arg(default_value = "acctune.out")]
    report: PathBuf,
    /// The project's root [default: as for apply]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    run: RunArguments,
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<Exit> {
    let report = crate::reports::load_tuned(&arguments.report)?;
    let root = match &arguments.root {
        Some(root) => root.clone(),
        None => project_root(&report, &arguments.report, Path::new("."))?,
    };
    let options = arguments.run.options();
    let project =
        complete(arguments.project.clone(), &report)?.resolve_in(&root, Some(&options.out))?;
    let progress = Progress::new();
    let found =
        acctune_tuner::verify(&report, &project, &options, &|event| progress.observe(event));
    drop(progress);
    let found = found.map_err(failure)?;
    output.emit(&found, || found.text())?;
    Ok(if found.passed { Exit::Done } else { Exit::Finding })
}

/// Fills in from the report whatever the user did not give.
fn complete(given: ProjectArgs, report: &Report) -> anyhow::Result<ProjectArgs> {
    let record = report.run.project.clone().map_or_else(|| guess(report), |record| *record);
    let has_input = !given.inputs.is_empty() || !given.args.is_empty();
    let paths = match given.paths.is_empty() {
        true => record.paths.iter().map(PathBuf::from).collect(),
        false => given.paths.iter().map(std::path::absolute).collect::<Result<_, _>>()?,
    };
    Ok(ProjectArgs {
        paths,
        build: given.build.or(record.build),
        run: given.run.or(record.run),
        compiler: given.compiler.or(record.compiler),
        flags: given.flags.or(record.flags),
        tolerance: given.tolerance.or(record.tolerance),
        check: given.check.or(record.check),
        inputs: if has_input { given.inputs } else { record.inputs },
        args: given.args,
    })
}

/// A report of release 0.1.0 has only the two commands, with the arguments in the second, and the
/// compiler's flags. Whatever else is needed comes from the root's `acctune.toml` or the options.
fn guess(report: &Report) -> ProjectRecord {
    let run = &report.run;
    let macros =
        run.flags.iter().filter(|flag| flag.starts_with("-D") && run.build_command.is_none());
    let flags = shlex::try_join(macros.map(String::as_str)).ok().filter(|line| !line.is_empty());
    let (command, arguments) = match run.run_command.split_once(' ') {
        Some((program, arguments))
            if program.starts_with("./") && !arguments.contains(['<', '|', ';', '&']) =>
        {
            (program, arguments)
        }
        _ => (run.run_command.as_str(), ""),
    };
    let (build, inputs) = (run.build_command.clone(), vec![arguments.into()]);
    ProjectRecord { build, run: Some(command.into()), flags, inputs, ..ProjectRecord::default() }
}
