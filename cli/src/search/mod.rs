//! Commands about search spaces: `variants` and `simulate`.

mod emit;
mod listing;
mod measured;
mod simulate;
mod variants;

use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the legal variants of a kernel, or write them out as source files
    Variants(variants::Arguments),
    /// Score a search strategy on a space that was measured in full
    Simulate(simulate::Arguments),
}

pub fn run(command: Command, output: Output) -> anyhow::Result<Exit> {
    match command {
        Command::Variants(arguments) => variants::run(arguments, output),
        Command::Simulate(arguments) => simulate::run(arguments, output),
    }
}
