//! The commands that run the user's program: tuning itself, `profile`, `run` and `self-test`.

mod arguments;
mod profile;
mod progress;
mod run;
mod search;
mod self_test;
mod verify;
mod worker;

use acctune_tuner::ErrorKind;

use crate::exit::Exit;
use crate::output::Output;

pub use search::{Arguments, tune};

const AGENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent.so"));

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each kernel's time, launch shape, registers, occupancy, counters and transfers
    Profile(Box<profile::Arguments>),
    /// Build a report's patch, and check its answer and speed on other inputs or another machine
    ///
    /// Changes no source. Exits with 1 if the patch is wrong or slower, or if the output cannot tell.
    Verify(Box<verify::Arguments>),
    /// Run a patched program with the CUDA versions and register caps that tuning chose
    Run(run::Arguments),
    /// Plant right and wrong variants and data patches, and see that each is judged as it should be
    SelfTest,
    /// Do one task of a run with --slurm, on a compute node
    #[command(hide = true)]
    Worker(worker::Arguments),
}

pub fn run(command: Command, output: Output) -> anyhow::Result<Exit> {
    acctune_process::install_interrupt_handler()?;
    match command {
        Command::Profile(arguments) => profile::run(&arguments, output),
        Command::Verify(arguments) => verify::run(&arguments, output),
        Command::Run(arguments) => run::run(&arguments),
        Command::SelfTest => self_test::run(output),
        Command::Worker(arguments) => worker::run(&arguments),
    }
}

fn failure(error: acctune_tuner::Error) -> anyhow::Error {
    let message = acctune_results::sanitize_lines(&error.to_string());
    match error.kind() {
        ErrorKind::Finding => Exit::Finding.because(message.trim_end()),
        ErrorKind::Input => Exit::Usage.because(message.trim_end()),
        ErrorKind::Lacking => Exit::Lacking.because(message.trim_end()),
        ErrorKind::Interrupted => Exit::Interrupted.because(acctune_tuner::Error::Interrupted),
    }
}
