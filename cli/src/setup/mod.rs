//! Naming a project on the command line, and `init`.

mod init;
mod project;
mod stdin;

pub use project::ProjectArgs;

use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a commented acctune.toml for a project
    Init(ProjectArgs),
}

pub fn run(command: Command, output: Output) -> anyhow::Result<Exit> {
    match command {
        Command::Init(project) => init::run(&project, output),
    }
}
