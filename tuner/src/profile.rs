//! `acctune profile`: times a program's kernels in one run, and reads their counters in another.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use acctune_process::Command;
use acctune_results::{BASELINE, DeviceKind, Event, Mode, Report, Run, Severity, format_time};
use acctune_source::{ParseOptions, SourceTree};
use acctune_toolchain::{Project, answer};
use acctune_wire::Setup;

use crate::baseline::{self, Baseline};
use crate::cluster::Remote;
use crate::gpu::{Launcher, Measurement, Step};
use crate::lab::Lab;
use crate::machine::Machine;
use crate::record::{Observer, Recorder};
use crate::sources::{Rewrites, Sources};
use crate::survey::{self, Found};
use crate::{Controls, Error, RunOptions, counters, locate, rounding};

/// Counters cost a tenth of a second a kernel, so only the hottest get them.
const MOST_COUNTED: usize = 32;
const COUNTING_PATIENCE: Duration = Duration::from_secs(120);
/// A program this quick is compared with its run on the CPU without being asked.
const QUICK: Duration = Duration::from_secs(1);
/// How deep under the current folder the sources of a binary are looked for.
const SOURCE_DEPTH: usize = 4;

fn header() -> Run {
    Run { mode: Mode::Profile, ..Run::default() }
}

pub fn profile(
    project: &Project,
    options: &RunOptions,
    observer: Observer,
) -> Result<Report, Error> {
    let (recorder, controls) = (Recorder::new(&options.out, observer)?, Controls::default());
    let result = (|| {
        let lab = recorder.phase("set-up", || Lab::new(project, options, &controls, &recorder))?;
        let sources = Sources::of(project, &[])?;
        let baseline =
            recorder.phase("baseline", || Baseline::measure(&lab, &sources, header(), false, 1))?;
        let Some(machine) = &lab.machine else { return Ok(()) };
        if options.counters
            && lab.remote.is_none()
            && let Ok(mut slot) =
                lab.build(&baseline.overlay(&Rewrites::new()), &baseline.build_options())?
        {
            let (launcher, command) = (machine.launcher(0, None), slot.run_command()?);
            recorder.phase("counters", || {
                count(&recorder, launcher, command, &baseline.kernels, baseline.wall(), false)
            })?;
        }
        if options.compare_host || (options.counters && baseline.wall() < QUICK) {
            recorder
                .phase("comparing with the CPU", || rounding::compare_with_host(&lab, &baseline))?;
        }
        Ok(())
    })();
    recorder.finish(result)
}

/// Profiles a program that is already built, where it is. `words` are its name and arguments.
pub fn profile_program(
    words: &[String],
    options: &RunOptions,
    observer: Observer,
) -> Result<Report, Error> {
    if options.device == DeviceKind::Host {
        return Err(Error::Input("a program that is already built can only be profiled on a GPU; leave out --device host".into()));
    }
    let recorder = Recorder::new(&options.out, observer)?;
    let result = (|| {
        let remote = recorder.phase("set-up", || Remote::open(options, &recorder))?;
        let machine = match remote.as_ref().and_then(Remote::machine) {
            Some(machine) => machine,
            None => recorder.phase("set-up", || Machine::find(options.agent, options.rank))?,
        };
        let root = Path::new(".")
            .canonicalize()
            .map_err(|error| Error::Input(format!("cannot find the current folder: {error}")))?;
        let run = Run {
            run_command: words.join(" "),
            ..baseline::stamped(header(), machine.device(), &root, &options.out)
        };
        recorder.start(run, false)?;
        recorder.progress("running the program", 0.1)?;
        let command = machine.command(words);
        let (finished, seen) = recorder.phase("baseline", || match &remote {
            Some(remote) => remote.trace(&command),
            None => machine.trace(command.clone(), None, None, None),
        })?;
        let run = answer::Run::from(finished);
        baseline::vet(&run, Some(&seen), options.rank)?;
        recorder.emit([Event::Profiled(survey::program(&seen, options.rank, run.wall))])?;
        let sources = nearby_sources(&root)?;
        let traces = locate::by_origin(&seen, options.rank, &sources, &Rewrites::new());
        let found = survey::record_kernels(
            &recorder,
            &sources,
            traces,
            Some(machine.gpu()),
            &Measurement::default(),
        )?;
        survey::advise_on_transfers(&recorder, &found, run.wall)?;
        if let Some(remote) = &remote {
            remote.note_limits()?;
        } else if options.counters {
            // It runs in the user's folder, where stopping it early could leave its files cut off.
            recorder.phase("counters", || {
                count(&recorder, machine.launcher(0, None), command, &found, run.wall, true)
            })?;
        }
        Ok(())
    })();
    recorder.finish(result)
}

fn nearby_sources(root: &Path) -> Result<Sources, Error> {
    let tree =
        SourceTree::scan_to_depth(&[root.to_owned()], Some(SOURCE_DEPTH), &ParseOptions::default());
    let has_directive = |bytes: Vec<u8>| {
        bytes.windows(4).any(|word| word.eq_ignore_ascii_case(b"$acc") || word == b" acc")
    };
    let holding =
        tree.sources().iter().filter(|path| SourceTree::read_source(path).is_ok_and(has_directive));
    let paths: Vec<_> =
        holding.map(|path| path.strip_prefix(root).unwrap_or(path).to_owned()).collect();
    Sources::load(root, Some(SOURCE_DEPTH), &paths, &[], None)
}

/// Reads the counters of one typical entry to each kernel.
fn count(
    recorder: &Recorder,
    launcher: Launcher,
    command: Command,
    found: &[Found],
    wall: Duration,
    to_the_end: bool,
) -> Result<(), Error> {
    recorder.progress("reading hardware counters", 0.6)?;
    let mut counted = Vec::new();
    for Found { trace, .. } in found.iter().take(MOST_COUNTED) {
        match trace.sizes().first() {
            Some(size) if size.time_ns <= counters::SLOWEST_NS => {
                counted.extend(
                    trace.steps().map(|step| (step.launch.symbol.clone(), size.entries[0])),
                );
            }
            _ => {
                let message = format!(
                    "kernels that take over {} get no hardware counters",
                    format_time(counters::SLOWEST_NS)
                );
                recorder.note("no-counters", Severity::Note, None, message)?;
            }
        }
    }
    if counted.is_empty() {
        return Ok(());
    }
    let (wanted, patience) = (counted.len(), COUNTING_PATIENCE + 2 * wall);
    let mut execution =
        launcher.start(command, Setup { counted, ceilings: true, ..Setup::default() }, None)?;
    let mut readings = HashMap::new();
    while readings.len() < wanted
        && let Step::Counted { symbol, reading } = execution.next(patience)?
    {
        match reading {
            Ok(reading) => readings.insert(symbol, reading),
            Err(why) => {
                counters::unavailable(recorder, &why)?;
                break;
            }
        };
    }
    counters::record_ceilings(recorder, execution.ceilings)?;
    if to_the_end {
        execution.finish(patience)?;
    }
    for Found { index, trace, .. } in found {
        let steps: Option<Vec<_>> =
            trace.steps().map(|step| readings.remove(&step.launch.symbol)).collect();
        if let Some(steps) = steps {
            counters::record(recorder, *index, BASELINE, counters::of_launches(&steps))?;
        }
    }
    Ok(())
}
