//! The arguments that name a project.

use std::path::{Path, PathBuf};

use acctune_toolchain::{ErrorKind, Project, ProjectOptions};
use anyhow::Context;

use crate::exit::Exit;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ProjectArgs {
    /// Source files, a folder or an acctune.toml [default: the current folder]
    #[arg(value_name = "PROJECT")]
    pub paths: Vec<PathBuf>,
    /// The shell command that builds the program; it runs in a copy of the folder
    #[arg(long, value_name = "CMD", help_heading = "Project")]
    pub build: Option<String>,
    /// The shell command that runs it [default: the program that the build makes]
    #[arg(long, value_name = "CMD", help_heading = "Project")]
    pub run: Option<String>,
    /// A GCC or NVIDIA compiler, by name or path
    #[arg(long, value_name = "NAME", help_heading = "Project")]
    pub compiler: Option<String>,
    /// Flags to add to each call of the compiler
    #[arg(long, allow_hyphen_values = true, help_heading = "Project")]
    pub flags: Option<String>,
    /// The relative difference allowed in floating-point results
    #[arg(long, value_name = "REL", allow_negative_numbers = true, help_heading = "Project")]
    pub tolerance: Option<f64>,
    /// A shell command that reads the program's stdout, and succeeds if the answer is right
    #[arg(long, value_name = "CMD", help_heading = "Project")]
    pub check: Option<String>,
    /// The program's arguments for one run, in quotes; repeatable. A patch must be right and good on each
    #[arg(
        long = "input",
        value_name = "ARGS",
        allow_hyphen_values = true,
        help_heading = "Project"
    )]
    pub inputs: Vec<String>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    pub args: Vec<String>,
}

impl ProjectArgs {
    /// `out` is acctune's output folder, which is no part of the project. A command that has one
    /// runs the program, which gets acctune's stdin.
    pub fn resolve(&self, out: Option<&Path>) -> anyhow::Result<Project> {
        self.resolve_in(&std::env::current_dir().context("cannot find the current folder")?, out)
    }

    /// As if acctune had been started in `folder`.
    pub fn resolve_in(&self, folder: &Path, out: Option<&Path>) -> anyhow::Result<Project> {
        let Self { paths, build, run, compiler, flags, tolerance, check, inputs, args } =
            self.clone();
        let out = out.map(std::path::absolute).transpose()?;
        let options =
            ProjectOptions { paths, build, run, compiler, flags, tolerance, check, args, out };
        let words = |line: &String| {
            shlex::split(line)
                .ok_or_else(|| Exit::Usage.because(format!("--input `{line}` leaves a quote open")))
        };
        let inputs = inputs.iter().map(words).collect::<Result<Vec<_>, _>>()?;
        let mut project = Project::resolve_with(&options, &inputs, folder).map_err(failure)?;
        if options.out.is_some() {
            super::stdin::pass_on(&mut project)?;
        }
        Ok(project)
    }
}

/// Gives an error of the toolchain its exit status.
pub fn failure(error: acctune_toolchain::Error) -> anyhow::Error {
    let exit = match error.kind {
        ErrorKind::Input => Exit::Usage,
        ErrorKind::Lacking => Exit::Lacking,
        ErrorKind::Interrupted => Exit::Interrupted,
    };
    exit.because(error)
}
