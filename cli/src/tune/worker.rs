//! `acctune worker`.

use std::io::{Write, stderr, stdout};
use std::path::PathBuf;

use super::{AGENT, failure};
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Arguments {
    /// The file that says what to do
    job: PathBuf,
}

pub fn run(Arguments { job }: &Arguments) -> anyhow::Result<Exit> {
    match acctune_tuner::work(job, AGENT) {
        Ok(Some(program)) => {
            stdout().write_all(&program.stdout)?;
            stdout().flush()?;
            stderr().write_all(&program.stderr)?;
        }
        Ok(None) => {}
        // As if SIGTERM had ended it, which makes the task run again.
        Err(acctune_tuner::Error::Interrupted) => std::process::exit(143),
        Err(error) => return Err(failure(error)),
    }
    Ok(Exit::Done)
}
