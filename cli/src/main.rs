//! The `acctune` command.

// These hide the standard macros, which panic when stderr is full or closed, from every module.
macro_rules! eprint {
    ($($text:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!($($text)*));
    }};
}
macro_rules! eprintln {
    ($($text:tt)*) => { eprint!("{}\n", format_args!($($text)*)) };
}

mod dashboard;
mod exit;
mod inspect;
mod machine;
mod manual;
mod output;
#[cfg(test)]
mod reference;
mod reports;
mod search;
mod setup;
mod sites;
mod tune;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser};

use exit::Exit;
use output::Output;

/// Reading a large code makes many small objects, and glibc's allocator took a third of that time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds faster schedules for the kernels of an OpenACC program, and hands back a patch.
#[derive(Parser)]
#[command(name = "acctune", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    tuning: tune::Arguments,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Tune(tune::Command),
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
    #[command(flatten)]
    Manual(manual::Command),
}

fn run(Arguments { command, output, tuning }: Arguments) -> anyhow::Result<Exit> {
    match command {
        Some(Command::Inspect(command)) => inspect::run(command, output),
        Some(Command::Search(command)) => search::run(command, output),
        Some(Command::Dashboard(command)) => dashboard::run(command, output),
        Some(Command::Reports(command)) => reports::run(command, output),
        Some(Command::Setup(command)) => setup::run(command, output),
        Some(Command::Machine(command)) => machine::run(command, output),
        Some(Command::Tune(command)) => tune::run(command, output),
        Some(Command::Manual(command)) => manual::run(&command, Arguments::command()),
        None => tune::tune(&tuning, output),
    }
}

/// Tuning's own arguments may not stand before a command, which would ignore them.
fn parse() -> Arguments {
    let mut definition = Arguments::command();
    let matches = definition.get_matches_mut();
    let given = |id: &&clap::Id| {
        *id != "json" && matches.value_source(id.as_str()) == Some(ValueSource::CommandLine)
    };
    let stray = definition.get_arguments().map(clap::Arg::get_id).find(given).is_some();
    if let Some(name) = matches.subcommand_name().filter(|_| stray) {
        let message = format!(
            "`{name}` is a command, so it must come first; for a folder of that name, write ./{name}"
        );
        definition.error(ErrorKind::ArgumentConflict, message).exit();
    }
    Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn main() -> ExitCode {
    acctune_process::survive_file_size_limit();
    let exit = run(parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        Exit::of(&error)
    });
    ExitCode::from(exit as u8)
}

#[test]
fn the_arguments_are_well_defined() {
    Arguments::command().debug_assert();
}
