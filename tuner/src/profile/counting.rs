//! Reads the counters of typical entries to each kernel, in further runs of the program.

use std::collections::HashMap;
use std::time::Duration;

use acctune_process::Command;
use acctune_results::{BASELINE, Severity, format_time};
use acctune_wire::{Counted, Passes, Reading, Setup};

use crate::gpu::{Launcher, ProgramEvent};
use crate::record::Recorder;
use crate::settings::Caches;
use crate::survey::Found;
use crate::timing::Size;
use crate::{Error, counters};

/// Counters cost a tenth of a second a kernel, so only the hottest get them.
const MOST_COUNTED: usize = 32;
/// A longer kernel is not worth running several times over.
const SLOWEST_REPLAYED_NS: u64 = 5_000_000_000;
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Counting<'a> {
    pub launcher: Launcher<'a>,
    pub caches: Caches,
    /// Of a plain run.
    pub wall: Duration,
    /// Let each run end by itself, also once its counters are read.
    pub to_the_end: bool,
}

type Readings = HashMap<(String, Passes), Reading>;

/// The readings to take of a kernel, each as its run, its entry and its passes. An entry allows only
/// one, so a kernel without a second entry needs a second run.
fn schedule(size: &Size) -> Vec<(usize, u64, Passes)> {
    let replayed = match size.time_ns {
        ..=counters::SLOWEST_NS => Some(Passes::All),
        time if time <= SLOWEST_REPLAYED_NS => Some(Passes::Few),
        _ => None,
    };
    let (run, entry) = size.entries.get(1).map_or((1, size.entries[0]), |&next| (0, next));
    let replayed = replayed.map(|passes| (run, entry, passes));
    [(0, size.entries[0], Passes::One)].into_iter().chain(replayed).collect()
}

impl Counting<'_> {
    pub fn record(
        &self,
        recorder: &Recorder,
        found: &[Found],
        mut command: impl FnMut() -> Result<Command, Error>,
    ) -> Result<(), Error> {
        recorder.progress("reading hardware counters", 0.6)?;
        let cold_caches = self.caches == Caches::Cold;
        if cold_caches {
            let message = "L2 was emptied before each kernel's DRAM traffic was read";
            recorder.note("cold-caches", Severity::Note, None, message)?;
        }
        let mut runs = [Vec::new(), Vec::new()];
        for Found { trace, .. } in found.iter().take(MOST_COUNTED) {
            let Some(size) = trace.sizes().into_iter().next() else { continue };
            if size.time_ns > counters::SLOWEST_NS {
                let limit = format_time(counters::SLOWEST_NS);
                let message = format!("kernels that take over {limit} get fewer hardware counters");
                recorder.note("no-counters", Severity::Note, None, message)?;
            }
            for (run, launch, passes) in schedule(&size) {
                let symbols = trace.steps().map(|step| step.launch.symbol.clone());
                runs[run].extend(symbols.map(|symbol| Counted { symbol, launch, passes }));
            }
        }
        let mut readings = Readings::new();
        for (run, counted) in runs.into_iter().enumerate().filter(|(_, it)| !it.is_empty()) {
            let setup = Setup { counted, ceilings: run == 0, cold_caches, ..Setup::default() };
            if let Err(why) = self.run(recorder, command()?, setup, &mut readings)? {
                counters::unavailable(recorder, &why)?;
                break;
            }
        }
        for Found { index, trace, .. } in found {
            let merged = |symbol: &String| {
                let kinds = [Passes::All, Passes::Few, Passes::One].into_iter();
                let taken = kinds.filter_map(|passes| readings.get(&(symbol.clone(), passes)));
                let values = taken.flatten().map(|(metric, value)| (metric.clone(), *value));
                Some(values.collect::<Reading>()).filter(|all| !all.is_empty())
            };
            let steps: Option<Vec<_>> =
                trace.steps().map(|step| merged(&step.launch.symbol)).collect();
            if let Some(steps) = steps {
                counters::record(recorder, *index, BASELINE, counters::of_launches(&steps))?;
            }
        }
        Ok(())
    }

    /// The inner error says why counters cannot be read.
    fn run(
        &self,
        recorder: &Recorder,
        command: Command,
        setup: Setup,
        readings: &mut Readings,
    ) -> Result<Result<(), String>, Error> {
        let (wanted, patience) = (readings.len() + setup.counted.len(), PATIENCE + 2 * self.wall);
        let mut execution = self.launcher.start(command, setup, None)?;
        let mut read = Ok(());
        while read.is_ok() && readings.len() < wanted {
            read = match execution.next(patience)? {
                ProgramEvent::Counted { symbol, passes, reading } => {
                    reading.map(|reading| _ = readings.insert((symbol, passes), reading))
                }
                ProgramEvent::Ended => {
                    Err(format!("before all were read, {}", execution.last_words()))
                }
                _ => Err("the program took too long to reach its kernels".into()),
            };
        }
        counters::record_ceilings(recorder, execution.ceilings)?;
        if self.to_the_end {
            execution.finish(patience)?;
        }
        Ok(read)
    }
}

#[test]
fn the_one_pass_comes_first_and_only_a_kernel_that_runs_once_needs_two_runs() {
    let of =
        |entries: &[u64], time_ns| schedule(&Size { entries: entries.into(), time_ns, count: 0 });
    assert_eq!(of(&[2, 3, 9], 1000), [(0, 2, Passes::One), (0, 3, Passes::All)]);
    assert_eq!(of(&[0], 2_000_000_000), [(0, 0, Passes::One), (1, 0, Passes::Few)]);
    assert_eq!(of(&[0], 60_000_000_000), [(0, 0, Passes::One)]);
}
