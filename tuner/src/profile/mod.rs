//! `acctune profile`: times a program's kernels in one run, and reads their counters in others.

mod counting;

use std::path::Path;
use std::time::Duration;

use acctune_results::{BASELINE, DeviceKind, Event, Mode, Program, Report, Run};
use acctune_source::{ParseOptions, SourceTree};
use acctune_toolchain::{Capabilities, Project, answer};

use counting::Counting;

pub use crate::settings::{Caches, ProfileSettings};

use crate::baseline::{self, Baseline};
use crate::cluster::Slurm;
use crate::context::Context;
use crate::detail::{self, Legend};
use crate::executor::Executor;
use crate::machine::Machine;
use crate::measurement::Measurement;
use crate::record::{Observer, Recorder};
use crate::sources::{Rewrites, Sources};
use crate::{Controls, Error, RunOptions, locate, rounding, survey};

/// A program this quick is compared with its run on the CPU without being asked.
const QUICK: Duration = Duration::from_secs(1);
/// How deep under the current folder the sources of a binary are looked for.
const SOURCE_DEPTH: usize = 4;

fn header() -> Run {
    Run { mode: Mode::Profile, ..Run::default() }
}

impl ProfileSettings {
    fn check(self, options: &RunOptions) -> Result<(), Error> {
        if self.duration.is_some()
            && (options.device == DeviceKind::Host || options.slurm.is_some())
        {
            let why = "--duration needs a GPU in this machine; leave out --device host and --slurm";
            return Err(Error::Input(why.into()));
        }
        Ok(())
    }
}

/// Ctrl-C still leaves a report of the run until then, but nothing more is started.
fn go_on() -> Result<(), Error> {
    if acctune_process::interrupted() { Err(Error::Interrupted) } else { Ok(()) }
}

pub fn profile(
    project: &Project,
    options: &RunOptions,
    observer: Observer,
) -> Result<Report, Error> {
    profile_with(project, options, Caches::Warm, observer)
}

pub fn profile_with(
    project: &Project,
    options: &RunOptions,
    caches: Caches,
    observer: Observer,
) -> Result<Report, Error> {
    profile_as(project, options, ProfileSettings { caches, ..ProfileSettings::default() }, observer)
}

pub fn profile_as(
    project: &Project,
    options: &RunOptions,
    settings: ProfileSettings,
    observer: Observer,
) -> Result<Report, Error> {
    settings.check(options)?;
    let caches = settings.caches;
    let (recorder, controls) =
        (Recorder::new(&options.out, observer)?, Controls::profiling(settings));
    let result = (|| {
        let context =
            recorder.phase("set-up", || Context::new(project, options, &controls, &recorder))?;
        let sources = Sources::of(project, &[])?;
        let baseline = recorder
            .phase("baseline", || Baseline::measure(&context, &sources, header(), false, 1))?;
        go_on()?;
        let Some(machine) = context.machine() else { return Ok(()) };
        if options.counters
            && context.executor.local_machine().is_some()
            && let Ok(mut slot) = context.build(
                BASELINE,
                &baseline.overlay(&Rewrites::new()),
                &baseline.build_options(),
            )?
        {
            let launcher = machine.launcher(0, baseline.capabilities());
            let counting = Counting { launcher, caches, wall: baseline.wall(), to_the_end: false };
            recorder.phase("counters", || {
                counting.record(&recorder, &baseline.kernels, || Ok(slot.run_command()?))
            })?;
        }
        let wanted = options.compare_host || (options.counters && baseline.wall() < QUICK);
        if wanted && !baseline.program.partial {
            recorder.phase("comparing with the CPU", || {
                rounding::compare_with_host(&context, &baseline)
            })?;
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
    profile_program_with(words, options, Caches::Warm, observer)
}

pub fn profile_program_with(
    words: &[String],
    options: &RunOptions,
    caches: Caches,
    observer: Observer,
) -> Result<Report, Error> {
    profile_program_as(
        words,
        options,
        ProfileSettings { caches, ..ProfileSettings::default() },
        observer,
    )
}

pub fn profile_program_as(
    words: &[String],
    options: &RunOptions,
    settings: ProfileSettings,
    observer: Observer,
) -> Result<Report, Error> {
    settings.check(options)?;
    let caches = settings.caches;
    if options.device == DeviceKind::Host {
        return Err(Error::Input("a program that is already built can only be profiled on a GPU; leave out --device host".into()));
    }
    let recorder = Recorder::new(&options.out, observer)?;
    let result = (|| {
        let remote = recorder.phase("set-up", || Slurm::open(options, &recorder))?;
        let machine = match remote.as_ref().and_then(Slurm::node_machine) {
            Some(machine) => machine,
            None => recorder.phase("set-up", || Machine::find(options.agent, options.rank))?,
        };
        let root = Path::new(".")
            .canonicalize()
            .map_err(|error| Error::Input(format!("cannot find the current folder: {error}")))?;
        let run = Run {
            run_command: words.join(" "),
            rank: options.rank,
            ..baseline::stamped(header(), machine.device(), &root, &options.out)
        };
        recorder.start(run, false)?;
        recorder.progress("running the program", 0.1)?;
        let command = machine.command(words);
        let (finished, seen) = recorder.phase("baseline", || match &remote {
            Some(remote) => remote.trace(&command),
            None => {
                let launcher = machine.launcher(0, Capabilities::UNKNOWN);
                detail::run(launcher, command.clone(), recorder.folder(), settings)
            }
        })?;
        let came_since =
            || acctune_profiler::other_users(machine.gpu()).is_some_and(|users| users > 0);
        if machine.intruders > 0 || (remote.is_none() && came_since()) {
            survey::note_busy(&recorder)?;
        }
        let run = answer::Run::from(finished);
        let sources = baseline::vet(&run, Some(&seen), options.rank)
            .and_then(|()| nearby_sources(&root))
            .inspect_err(|_| detail::discard(&seen))?;
        let mut legend = Legend::new(&seen, options.rank, &sources);
        legend.name_variables_of_binaries(detail::copying(&seen), options.jobs);
        let breakdown = detail::record(&recorder, &seen, options.rank, &legend)?;
        let program = Program { breakdown, ..survey::program(&seen, options.rank, run.wall) };
        recorder.emit([Event::Profiled(program)])?;
        let traces = locate::by_origin(&seen, options.rank, &sources, &Rewrites::new());
        let found = survey::record_kernels(
            &recorder,
            &sources,
            traces,
            Some(machine.gpu()),
            &Measurement::default(),
        )?;
        survey::advise_on_transfers(&recorder, &found, run.wall)?;
        go_on()?;
        if let Some(remote) = &remote {
            remote.note_limits()?;
        } else if options.counters {
            // It runs in the user's folder, where stopping it early could leave its files cut off.
            let counting = Counting {
                launcher: machine.launcher(0, Capabilities::UNKNOWN),
                caches,
                wall: run.wall,
                to_the_end: !seen.is_cut(),
            };
            recorder
                .phase("counters", || counting.record(&recorder, &found, || Ok(command.clone())))?;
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
