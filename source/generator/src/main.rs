//! The generator's command line.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, io};

use acctune_generator::{Campaign, Tally, Target};
use anyhow::Context;
use clap::Parser;

/// Runs the variants that acctune offers for random programs. Exits with 1 if one is wrong.
#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments {
    /// The binary to test
    acctune: PathBuf,
    /// Stop once this many variants have run
    #[arg(long, value_name = "N", default_value_t = 2000)]
    variants: usize,
    /// The seeds to take, as FIRST..END
    #[arg(long, value_parser = seeds, default_value = "0..1000000")]
    seeds: Range<u64>,
    /// Only the patterns whose name holds this
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// The most variants of one program
    #[arg(long, value_name = "N", default_value_t = 12)]
    each: usize,
    /// Start no batch after this long
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<u32>,
    /// [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<usize>,
    /// Run on the GPU, with these flags for GCC
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    gpu: Option<String>,
    /// Run on the CPU, but with the device's memory apart from the host's, and with queues
    #[arg(long, conflicts_with = "gpu")]
    apart: bool,
    /// As the run goes, write DIR/tally.txt, wrong variants under DIR/wrong, and invalid programs under DIR/invalid
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn seeds(text: &str) -> anyhow::Result<Range<u64>> {
    let (first, end) = text.split_once("..").context("write it as FIRST..END")?;
    Ok(first.parse()?..end.parse()?)
}

/// Writes the tally, and the wrong and invalid programs beyond those that are `saved` already.
fn save(tally: &Tally, out: &Path, saved: &mut [usize; 2]) -> io::Result<()> {
    let kinds = [(&tally.faults, "wrong"), (&tally.invalid, "invalid")];
    for ((faults, name), saved) in kinds.into_iter().zip(saved) {
        faults[*saved..].iter().try_for_each(|fault| fault.save(&out.join(name)))?;
        *saved = faults.len();
    }
    fs::create_dir_all(out)?;
    fs::write(out.join("tally.txt"), tally.to_string())
}

fn run(arguments: Arguments) -> anyhow::Result<bool> {
    acctune_process::install_interrupt_handler()?;
    let on_cpu = if arguments.apart { Target::Apart } else { Target::Host };
    let campaign = Campaign {
        acctune: std::path::absolute(arguments.acctune)?,
        target: arguments.gpu.map_or(on_cpu, |flags| Target::Gpu { flags }),
        seeds: arguments.seeds,
        only: arguments.only,
        variants_per_program: arguments.each.max(1),
        enough: arguments.variants,
        end: arguments.deadline.map(|seconds| Instant::now() + Duration::from_secs(seconds.into())),
        threads: arguments.jobs.unwrap_or(std::thread::available_parallelism()?.into()),
    };
    let saved = Mutex::new([0; 2]);
    let tally = campaign.run_watched(|tally| {
        let Some(out) = &arguments.out else { return Ok(()) };
        let written = save(tally, out, &mut saved.lock().expect("no thread has panicked"));
        written.with_context(|| format!("cannot write into {}", out.display()))
    })?;
    print!("{tally}");
    Ok(tally.faults.is_empty())
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(_) if acctune_process::interrupted() => ExitCode::from(130),
        Ok(right) => ExitCode::from(u8::from(!right)),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
