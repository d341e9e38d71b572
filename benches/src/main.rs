//! Runs the GPU tests and benchmarks by driving a built `acctune`, as a user would.
//!
//! The programs that it needs are built in, so the two binaries are all that a GPU machine needs
//! besides GCC.

mod answers;
mod bench;
mod cases;
mod checks;
mod reasons;
mod score;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Parser, ValueEnum};

use bench::Bench;
use cases::CASES;
use checks::Check;

/// Runs acctune's GPU tests and benchmarks. Exits with 1 if a target is missed.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The checks to run, in this order [default: all]
    checks: Vec<Check>,
    /// The binary to test [default: the acctune beside this program]
    #[arg(long, value_name = "PATH")]
    acctune: Option<PathBuf>,
    /// Where to leave results.json, and benches.tar.gz with every report and log
    #[arg(long, value_name = "DIR", default_value = "acctune.out/benches")]
    out: PathBuf,
    /// Use only this case or program in the checks that go through several; repeatable
    #[arg(long = "case", value_name = "NAME", value_parser = names())]
    cases: Vec<String>,
    /// Stop after this long, and count the checks that are left as missed
    #[arg(long, value_name = "SECONDS", default_value_t = 3600)]
    deadline: u32,
}

fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(CASES.iter().map(|case| case.name).chain(checks::program_names()))
}

fn run(arguments: Arguments) -> anyhow::Result<bool> {
    let beside = env::current_exe()?.with_file_name("acctune");
    let acctune = std::path::absolute(arguments.acctune.unwrap_or(beside))?;
    ensure!(acctune.is_file(), "there is no {}; name the binary with --acctune", acctune.display());
    fs::create_dir_all(&arguments.out)
        .with_context(|| format!("cannot create {}", arguments.out.display()))?;
    acctune_process::install_interrupt_handler()?;
    let end = Instant::now() + Duration::from_secs(arguments.deadline.into());
    let mut bench = Bench::new(acctune, arguments.cases, end)?;
    let checks =
        if arguments.checks.is_empty() { Check::value_variants() } else { &arguments.checks };
    for check in checks {
        bench.attempt_check(check.name(), |bench| check.run(bench));
        // After each check, so that a job that is cut off keeps what it has.
        bench.save(&arguments.out)?;
    }
    println!("\n{}", bench.score.summary());
    println!("Results, reports and logs are in {}", arguments.out.display());
    Ok(bench.score.missed() == 0)
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(_) if acctune_process::interrupted() => ExitCode::from(130),
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
