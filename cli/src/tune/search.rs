//! `acctune` without a command: tunes a project.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use acctune_results::{
    Event, Objective, PATCH_FILE, Report, Severity, Verdict, sanitize, summary, verbose_summary,
};
use acctune_spaces::Spec;
use acctune_strategies::{DEFAULT_STRATEGY, STRATEGIES};
use acctune_tuner::{Budget, Controls, Observer, SearchOptions, TuneSettings, tune_with};
use clap::builder::{PossibleValue, PossibleValuesParser};

use super::arguments::RunArguments;
use super::failure;
use super::progress::{Progress, without_findings};
use crate::dashboard::{self, Control};
use crate::exit::Exit;
use crate::output::Output;
use crate::setup::ProjectArgs;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Tune this kernel, without the dashboard: l_LINE, FILE:LINE, a function, or the compiler's name for it
    #[arg(long = "kernel", short, value_name = "NAME", help_heading = "Search")]
    kernels: Vec<String>,
    /// Tune every hot kernel, without the dashboard
    #[arg(long, conflicts_with = "kernels", help_heading = "Search")]
    all: bool,
    /// A time such as 60s or 5m, or a count of variants [default: a few rounds]
    #[arg(long, help_heading = "Search")]
    budget: Option<Budget>,
    /// How to choose what to measure
    #[arg(long, default_value = DEFAULT_STRATEGY, value_parser = strategies(), help_heading = "Search")]
    strategy: String,
    /// Starts the strategy's random choices
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Search")]
    seed: u64,
    /// quick, default, thorough, or a TOML file of your own
    #[arg(long, value_name = "FILE", default_value = "default", help_heading = "Search")]
    space: PathBuf,
    /// Add an objective to the Pareto front's time, registers and occupancy
    #[arg(long, value_enum, help_heading = "Search")]
    objective: Vec<Extra>,
    /// Try the best schedules of an earlier run first
    #[arg(long, value_name = "REPORT", help_heading = "Search")]
    from: Option<PathBuf>,
    /// Start afresh, even if the output folder holds an unfinished run
    #[arg(long, help_heading = "Search")]
    fresh: bool,
    /// Build and run the whole program for each variant
    #[arg(long, help_heading = "Search")]
    no_replay: bool,
    /// Do not try this change to the whole program; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Search")]
    #[arg(value_parser = PossibleValuesParser::new(acctune_tuner::transformation_names()))]
    without: Vec<String>,
    /// Keep every change that gains, not just those that give about 98% of the gain
    #[arg(long, help_heading = "Patch")]
    keep_all: bool,
    /// Print all that was found about each site and kernel, not just one screen
    #[arg(long, short, help_heading = "Patch")]
    verbose: bool,
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    run: RunArguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Extra {
    LocalMemory,
    Difference,
}

fn strategies() -> PossibleValuesParser {
    let named =
        |name| PossibleValue::new(name).aliases((name == DEFAULT_STRATEGY).then_some("default"));
    PossibleValuesParser::new(STRATEGIES.map(named))
}

impl Arguments {
    fn settings(&self) -> TuneSettings {
        let mut settings = TuneSettings::default();
        (settings.without, settings.keep_all) = (self.without.clone(), self.keep_all);
        settings
    }

    fn search(&self) -> anyhow::Result<SearchOptions> {
        let extras = [
            (Extra::LocalMemory, Objective::LocalMemory),
            (Extra::Difference, Objective::Difference),
        ];
        let extras = extras
            .into_iter()
            .filter(|(extra, _)| self.objective.contains(extra))
            .map(|(_, it)| it);
        Ok(SearchOptions {
            kernels: self.kernels.clone(),
            budget: self.budget,
            strategy: self.strategy.clone(),
            seed: self.seed,
            spec: Spec::load(&self.space)?,
            objectives: [Objective::Time, Objective::Registers, Objective::Occupancy]
                .into_iter()
                .chain(extras)
                .collect(),
            earlier: self.from.as_deref().map(crate::reports::load_tuned).transpose()?,
            fresh: self.fresh,
            replay: !self.no_replay,
        })
    }
}

pub fn tune(arguments: &Arguments, output: Output) -> anyhow::Result<Exit> {
    acctune_process::install_interrupt_handler()?;
    let (options, search, controls) =
        (arguments.run.options(), arguments.search()?, Controls::default());
    let project = arguments.project.resolve(Some(&options.out))?;
    let settings = arguments.settings();
    let tune =
        |observer: Observer| tune_with(&project, &options, &search, &settings, &controls, observer);
    let batch = arguments.all || !arguments.kernels.is_empty() || output.json;
    let shows_progress = batch || !dashboard::is_available();
    let report = if shows_progress {
        let progress = Progress::new();
        tune(&|event| progress.observe(event))
    } else {
        let over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let (sender, events) = mpsc::channel();
            let tuning = scope.spawn(|| {
                let sender = sender;
                let report = tune(&|event: &Event| _ = sender.send(event.clone()));
                over.store(true, Ordering::SeqCst);
                report
            });
            let steer = |control| match control {
                Control::Pause => controls.pause(true),
                Control::Resume => controls.pause(false),
                Control::Stop => controls.stop(),
            };
            let shown = dashboard::live(events, steer, &options.out);
            if !over.load(Ordering::SeqCst) {
                acctune_process::interrupt();
            }
            let report = tuning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            shown.map(|()| report)
        })?
    };
    let report = report.map_err(failure)?;
    output.emit(&report, || {
        let rest = if shows_progress { &without_findings(&report) } else { &report };
        let summarise = if arguments.verbose { verbose_summary } else { summary };
        summarise(rest) + &next_steps(&report, &options.out)
    })?;
    let refused = report.kernels.iter().any(|kernel| kernel.verdict == Verdict::Refused);
    let faulty = report.notes.iter().filter(|note| note.severity == Severity::Error).any(|note| {
        let holds = |kernel: &acctune_results::Kernel| {
            note.file.as_ref() == Some(&kernel.file)
                && note.line.is_some_and(|line| (kernel.line..=kernel.end_line).contains(&line))
        };
        report.kernels.iter().any(holds)
    });
    Ok(if refused || faulty { Exit::Finding } else { Exit::Done })
}

fn next_steps(report: &Report, out: &Path) -> String {
    let patch = sanitize(&out.join(PATCH_FILE).to_string_lossy());
    let out = sanitize(&out.to_string_lossy());
    let mut text = String::from("\n");
    if report.has_patch() {
        let _ = writeln!(text, "Patch:   {patch}\nApply:   acctune apply {out}");
    }
    text + &format!("Browse:  acctune show {out}\n")
}
