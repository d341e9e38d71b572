//! The `acctune` command.

mod dashboard;
mod exit;
mod inspect;
mod machine;
mod output;
mod reports;
mod search;
mod setup;

use std::process::ExitCode;

use clap::Parser;

use exit::Exit;
use output::Output;

/// Finds faster schedules for the kernels of an OpenACC program, and hands back a patch.
#[derive(Parser)]
#[command(name = "acctune", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Inspect(inspect::Command),
    #[command(flatten)]
    Search(search::Command),
    #[command(flatten)]
    Dashboard(dashboard::Command),
    #[command(flatten)]
    Reports(reports::Command),
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Machine(machine::Command),
}

fn run(Arguments { command, output }: Arguments) -> anyhow::Result<Exit> {
    match command {
        Some(Command::Inspect(command)) => inspect::run(command, output),
        Some(Command::Search(command)) => search::run(command, output),
        Some(Command::Dashboard(command)) => dashboard::run(command, output),
        Some(Command::Reports(command)) => reports::run(command, output),
        Some(Command::Setup(command)) => setup::run(command, output),
        Some(Command::Machine(command)) => machine::run(command, output),
        None => Err(Exit::Usage.because("name a command; `acctune --help` lists them")),
    }
}

fn main() -> ExitCode {
    let exit = run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        Exit::of(&error)
    });
    ExitCode::from(exit as u8)
}
