//! Commands about the machine and its compilers: `doctor`, `toolchains` and `remarks`.

mod bundle;
mod cuda;
mod doctor;
mod finding;
mod install;
mod remarks;
mod remarks_text;
mod self_test;
mod toolchains;

use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read a compiler's optimisation remarks, or show how two sets differ
    Remarks(remarks::Arguments),
    /// List the compilers and CUDA versions on this machine, or install a CUDA version
    Toolchains(toolchains::Arguments),
    /// Check everything that tuning on a GPU needs, and give the cure for each gap
    Doctor(doctor::Arguments),
}

pub fn run(command: Command, output: Output) -> anyhow::Result<Exit> {
    match command {
        Command::Remarks(arguments) => remarks::run(arguments, output),
        Command::Toolchains(arguments) => toolchains::run(arguments, output),
        Command::Doctor(arguments) => doctor::run(arguments, output),
    }
}

/// The version of the JSON that these commands write.
const SCHEMA_VERSION: u32 = 1;

/// A command's JSON: the fields of `body`, and the version of their format.
#[derive(serde::Serialize)]
struct Document<T> {
    schema_version: u32,
    #[serde(flatten)]
    body: T,
}

impl<T> Document<T> {
    fn new(body: T) -> Self {
        Self { schema_version: SCHEMA_VERSION, body }
    }
}
