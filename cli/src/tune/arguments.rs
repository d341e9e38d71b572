//! The arguments that tuning and profiling share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use acctune_results::DeviceKind;
use acctune_tuner::{Budget, RunOptions};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Device {
    Gpu,
    /// The CPU, one run per variant: shows what builds and is right, and nothing of GPU speed
    Host,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring")]
pub struct RunArguments {
    /// Where the program's kernels run
    #[arg(long, value_enum, default_value = "gpu")]
    device: Device,
    /// The folder for the report, the patch and the journal
    #[arg(long, value_name = "DIR", default_value = "acctune.out")]
    pub out: PathBuf,
    /// Do without hardware counters
    #[arg(long)]
    no_counters: bool,
    /// Also run the program on the CPU, and test whether FMA explains any difference in its output
    #[arg(long)]
    compare_host: bool,
    /// The MPI rank to measure
    #[arg(long, value_name = "N", default_value_t = 0)]
    rank: u32,
    /// How many builds may run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Give every build, run and check of a variant at least this long, such as 90s or 10m
    #[arg(long, value_name = "TIME", value_parser = time)]
    time_limit: Option<Duration>,
    /// Build here, and run the program in Slurm jobs with these options for sbatch [default: --gres=gpu:1]
    #[arg(long, value_name = "OPTIONS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "", value_parser = words)]
    slurm: Option<Words>,
}

/// An alias, which clap takes for one value.
type Words = Vec<String>;

fn words(text: &str) -> Result<Words, &'static str> {
    let words = shlex::split(text).ok_or("a quote is not closed")?;
    if words.first().is_some_and(|word| !word.starts_with('-')) {
        return Err(
            "give options as sbatch takes them, as in --slurm='--partition=gpu --gres=gpu:1'",
        );
    }
    Ok(words)
}

fn time(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(Budget::Time(time)) => Ok(time),
        _ => Err("give a time with its unit, such as 90s, 10m or 2h"),
    }
}

impl RunArguments {
    /// Also puts `--time-limit` into force, for the whole process.
    pub fn options(&self) -> RunOptions {
        acctune_process::raise_time_limits(self.time_limit.unwrap_or_default());
        RunOptions {
            device: match self.device {
                Device::Gpu => DeviceKind::Gpu,
                Device::Host => DeviceKind::Host,
            },
            out: self.out.clone(),
            counters: !self.no_counters,
            compare_host: self.compare_host,
            rank: self.rank,
            jobs: self
                .jobs
                .or_else(|| std::thread::available_parallelism().ok())
                .map_or(1, usize::from),
            slurm: self.slurm.clone(),
            agent: super::AGENT,
        }
    }
}
