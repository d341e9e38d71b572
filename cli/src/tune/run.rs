//! `acctune run`.

use std::path::PathBuf;

use acctune_process::Status;
use acctune_results::sanitize;

use super::{AGENT, failure};
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Arguments {
    /// A report, or the folder that holds it
    report: PathBuf,
    /// Say on stderr how long the kernels took
    #[arg(long)]
    time: bool,
    /// The program, built with the report's patch, and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    words: Vec<String>,
}

/// Ends the process with the program's own status, as a shell would report it.
pub fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let report = crate::reports::load_tuned(&arguments.report)?;
    let ran = acctune_tuner::run_with(&report, &arguments.words, AGENT, arguments.time)
        .map_err(failure)?;
    if ran.kernels.is_empty() {
        eprintln!(
            "acctune: the report chose no assembler settings, so the program ran as it would alone"
        );
    }
    for (symbol, _) in ran.kernels.iter().filter(|(_, found)| !found) {
        eprintln!(
            "acctune: the program has no kernel {}; was it built with best.patch applied?",
            sanitize(symbol)
        );
    }
    if let Some(kernel_ns) = ran.kernel_ns {
        eprintln!("acctune: kernel time {kernel_ns} ns");
    }
    match ran.status {
        Status::Exited(code) => std::process::exit(code),
        Status::Signalled(signal) => std::process::exit(128 + signal),
        Status::TimedOut | Status::Interrupted => Ok(Exit::Interrupted),
    }
}
