//! Commands that read source: `list`, `lint` and `migrate`.

mod excerpt;
mod files;
mod inputs;
mod lint;
mod list;
mod migrate;
mod reading;
mod sarif;

use crate::exit::Exit;
use crate::output::Output;
use inputs::Inputs;
pub use reading::{Compile, Reader};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the kernels, their loops, and what may be done to each
    List(Inputs),
    /// Find directives that give wrong answers or waste the GPU
    Lint(lint::Arguments),
    /// Print a patch that turns PGI Accelerator directives into OpenACC
    Migrate(Inputs),
}

pub fn run(command: Command, output: Output) -> anyhow::Result<Exit> {
    match command {
        Command::List(inputs) => list::run(&inputs, output),
        Command::Lint(arguments) => lint::run(&arguments, output),
        Command::Migrate(inputs) => migrate::run(&inputs, output),
    }
}

/// "1 error", "2 errors".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
