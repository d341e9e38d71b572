//! Commands about the machine and its compilers: `doctor`, `toolchains` and `remarks`.

use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _output: Output) -> anyhow::Result<Exit> {
    match command {}
}
