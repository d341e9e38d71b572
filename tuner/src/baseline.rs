//! Builds and runs the program as written, and learns what its answer is.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use acctune_loops::Dialect;
use acctune_results::{Device, Event, Outcome, Program, Run, Severity};
use acctune_toolchain::answer::{self, Reference, Verdict};
use acctune_toolchain::{BuildOptions, Compiler, Family, Overlay, Slot};

use crate::cluster::Totals;
use crate::gpu::{Measurement, Sightings};
use crate::lab::{Lab, Observed, Original, gist};
use crate::locate::{self, Origin};
use crate::machine::{Machine, host_device};
use crate::sources::{Rewrites, Sources};
use crate::survey::{self, Found};
use crate::timing::RegionTrace;
use crate::{Error, record};

/// A variant's run or build may take this many times the baseline's, and this much more.
const SLOWEST: u32 = 4;
const RUN_MARGIN: Duration = Duration::from_secs(10);
const BUILD_MARGIN: Duration = Duration::from_secs(300);

pub struct Baseline {
    pub sources: Sources,
    pub compiler: Option<Compiler>,
    pub reference: Reference,
    /// The quickest run, and its totals.
    pub run: answer::Run,
    pub program: Program,
    pub build_time: Duration,
    /// Hottest first.
    pub kernels: Vec<Found>,
    pub processes: usize,
}

impl Baseline {
    /// `header` holds the settings of the run that this begins. Tuning needs two `runs`, to tell
    /// timers from results.
    pub fn measure(
        lab: &Lab,
        unbuilt: &Sources,
        header: Run,
        resume: bool,
        runs: usize,
    ) -> Result<Self, Error> {
        let (recorder, project) = (lab.recorder, lab.project);
        recorder.progress("building the program as written", 0.02)?;
        let began = Instant::now();
        let mut slot = lab
            .build(&unbuilt.overlay(&Rewrites::new()), &BuildOptions::default())?
            .map_err(|log| does_not_build(&log))?;
        let build_time = began.elapsed();
        let sources = Sources::of(project, slot.compile_commands())?;
        let compiler = slot.compiler().cloned();
        recorder.start(describe(lab, &slot, header), resume)?;
        note_findings(lab, &sources, dialect(compiler.as_ref()))?;

        let mut observed = Vec::new();
        for count in 1..=runs {
            recorder
                .progress(format!("running the program as written ({count} of {runs})"), 0.05)?;
            let one = lab.run(&mut slot, None, None)?;
            vet(&one.run, lab.machine.as_ref().map(|_| &one.seen), lab.options.rank)?;
            observed.push(one);
        }
        let answers: Vec<_> = observed.iter().map(|one| one.run.clone()).collect();
        let totals = |one: &Observed| survey::program(&one.seen, lab.options.rank, one.run.wall);
        let wall = answers.iter().map(|run| run.wall).min().unwrap_or_default();
        let quickest = observed.into_iter().min_by_key(|one| (totals(one).kernel_ns, one.run.wall));
        let quickest = quickest.expect("there is at least one run");
        let program = Program { wall_ns: record::nanoseconds(wall), ..totals(&quickest) };
        recorder.emit([Event::Profiled(program.clone())])?;
        if let Some(place) = quickest.place.clone() {
            let (overlay, totals) = (sources.overlay(&Rewrites::new()), Totals::of(&program));
            lab.original.get_or_init(|| Original { overlay, place, totals });
        }

        let gpu = lab.machine.as_ref().map(Machine::gpu);
        let traces = match gpu {
            Some(_) => {
                locate::by_origin(&quickest.seen, lab.options.rank, &sources, &Rewrites::new())
            }
            None => sources
                .ids()
                .map(|id| (Origin::Region(id), RegionTrace::default()))
                .collect::<BTreeMap<_, _>>(),
        };
        let whole =
            Measurement::of_whole_runs(Outcome::Identical, answers.iter().map(|run| run.wall));
        let kernels = survey::record_kernels(recorder, &sources, traces, gpu, &whole)?;
        survey::advise_on_transfers(recorder, &kernels, wall)?;

        let reference = Reference::learn(&answers, &project.answer)
            .map_err(|unstable| Error::Finding(unstable.to_string()))?;
        let processes = quickest.seen.traces.len();
        Ok(Self {
            sources,
            compiler,
            reference,
            run: quickest.run,
            program,
            build_time,
            kernels,
            processes,
        })
    }

    pub fn family(&self) -> Option<Family> {
        self.compiler.as_ref().map(|compiler| compiler.family)
    }

    pub fn dialect(&self) -> Dialect {
        dialect(self.compiler.as_ref())
    }

    pub fn wall(&self) -> Duration {
        Duration::from_nanos(self.program.wall_ns)
    }

    pub fn patience(&self) -> Duration {
        SLOWEST * self.wall() + RUN_MARGIN
    }

    pub fn build_options(&self) -> BuildOptions {
        BuildOptions {
            deadline: Some(SLOWEST * self.build_time + BUILD_MARGIN),
            ..BuildOptions::default()
        }
    }

    pub fn overlay(&self, rewrites: &Rewrites) -> Overlay {
        self.sources.overlay(rewrites)
    }

    /// How a whole run's answer compares, as a measurement without times.
    pub fn judge(&self, run: &answer::Run, reorders: bool) -> Measurement {
        use acctune_process::Status;
        let stderr = || gist(&String::from_utf8_lossy(&run.stderr));
        match (run.status, self.reference.judge(run, reorders).verdict) {
            (Status::TimedOut, _) => {
                Measurement::failed(Outcome::TimedOut, "the program ran far too long")
            }
            (status, _) if status != self.run.status => {
                let unlaunchable = stderr().contains("insufficient");
                let outcome = if unlaunchable { Outcome::Unlaunchable } else { Outcome::Crashed };
                Measurement::failed(outcome, format!("the program {status}\n{}", stderr()))
            }
            (_, Verdict::Wrong(mismatch)) => {
                Measurement::failed(Outcome::Wrong, mismatch.to_string())
            }
            (_, Verdict::WithinRounding(answer::Difference { relative, ulps })) => Measurement {
                outcome: Outcome::WithinRounding,
                difference: Some(acctune_results::Difference { relative, ulps }),
                ..Measurement::default()
            },
            (_, Verdict::Identical) => Measurement::default(),
        }
    }
}

fn does_not_build(log: &str) -> Error {
    if log.contains("could not find accel/nvptx-none/mkoffload")
        || log.contains("not configured to support")
    {
        return Error::Lacking(format!(
            "the GCC that the build calls cannot compile for NVIDIA's GPUs. Install its offloading \
             package (Debian and Ubuntu: gcc-N-offload-nvptx), or name another with --compiler:\n{}",
            gist(log)
        ));
    }
    Error::Input(format!("the program does not build as it is; mend that first:\n{}", gist(log)))
}

fn dialect(compiler: Option<&Compiler>) -> Dialect {
    match compiler.map(|compiler| compiler.family) {
        Some(Family::Nvhpc) => Dialect::Nvhpc,
        _ => Dialect::Gcc,
    }
}

/// Refuses a run that failed, or that should have used a GPU and did not.
pub fn vet(run: &answer::Run, seen: Option<&Sightings>, rank: u32) -> Result<(), Error> {
    let stderr = String::from_utf8_lossy(&run.stderr);
    if !run.status.success() {
        let said = gist(&if stderr.trim().is_empty() {
            String::from_utf8_lossy(&run.stdout)
        } else {
            stderr
        });
        return Err(if matches!(run.status, acctune_process::Status::Exited(126 | 127)) {
            Error::Input(format!("the run command does not start; check --run:\n{said}"))
        } else if said.contains("device type nvidia not supported") {
            Error::Lacking(format!(
                "the program's OpenACC runtime cannot use the GPU; `acctune doctor` says why:\n{said}"
            ))
        } else {
            Error::Finding(format!(
                "the program as written {}; `acctune lint` may show why:\n{said}",
                run.status
            ))
        });
    }
    let Some(seen) = seen else { return Ok(()) };
    if seen.cut_off > 0 || seen.traces.iter().any(|(_, trace)| trace.lost > 0) {
        return Err(Error::Finding(
            "the program ended before all its kernels were timed; let it wait for its queues, and \
             leave through `exit` or the end of its main program"
                .into(),
        ));
    }
    if seen.of_rank(rank).all(|trace| trace.kernels.is_empty()) {
        return Err(if seen.traces.iter().any(|(_, trace)| !trace.kernels.is_empty()) {
            Error::Input(format!("MPI rank {rank} launched no kernel; choose another with --rank"))
        } else {
            Error::Finding(
                "the program ran on the host: it launched no GPU kernel. Build it with OpenACC and \
                 offloading (GCC: -fopenacc -foffload=nvptx-none; NVIDIA: -acc=gpu), and see that \
                 this input reaches a compute region"
                    .into(),
            )
        });
    }
    Ok(())
}

/// The parts of a run's header that need no project.
pub fn stamped(header: Run, device: Device, root: &Path, out: &Path) -> Run {
    Run {
        acctune_version: env!("CARGO_PKG_VERSION").into(),
        started: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs()),
        device,
        root: relative(&out.canonicalize().unwrap_or_else(|_| out.into()), root)
            .to_string_lossy()
            .into(),
        ..header
    }
}

fn describe(lab: &Lab, slot: &Slot, header: Run) -> Run {
    let project = lab.project;
    let commands = slot.compile_commands();
    let command = commands
        .iter()
        .find(|command| project.sources.contains(&command.file))
        .or(commands.first());
    let device = match &lab.remote {
        Some(remote) => remote.device(),
        None => lab.machine.as_ref().map_or_else(host_device, Machine::device),
    };
    let copy = slot.root().to_string_lossy();
    Run {
        compiler: slot.compiler().map(Compiler::to_string).unwrap_or_default(),
        flags: command
            .iter()
            .flat_map(|command| &command.flags)
            .map(|flag| flag.replace(&*copy, "."))
            .collect(),
        build_command: project.build_command().map(str::to_owned),
        run_command: slot.run_line(),
        source_hash: project.source_hash.clone(),
        project_hash: project.identity(),
        commit: project.commit.clone(),
        ..stamped(header, device, &project.root, lab.recorder.folder())
    }
}

/// The way from one absolute folder to another.
fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

fn note_findings(lab: &Lab, sources: &Sources, dialect: Dialect) -> Result<(), Error> {
    let recorder = lab.recorder;
    for (index, file) in sources.files.iter().enumerate() {
        for finding in acctune_lint::lint(file, dialect) {
            let severity = match finding.severity {
                acctune_lint::Severity::Error => Severity::Error,
                acctune_lint::Severity::Warning => Severity::Warning,
                acctune_lint::Severity::Note => continue,
            };
            recorder.note(
                &finding.code.to_string(),
                severity,
                Some((&file.path, finding.line)),
                finding.message,
            )?;
        }
        if sources.unmigrated.contains_key(&index) {
            let message = "its PGI Accelerator directives were turned into OpenACC first, and \
                           best.patch and `apply` make that change too";
            recorder.note(
                acctune_results::apply::MIGRATED,
                Severity::Note,
                Some((&file.path, 1)),
                message,
            )?;
        }
    }
    if let Some(remote) = &lab.remote {
        remote.note_limits()?;
    }
    for warning in &lab.project.warnings {
        recorder.note("project", Severity::Warning, None, warning)?;
    }
    if lab.machine.as_ref().is_some_and(|machine| machine.intruders > 0) {
        let message = "another process is using the GPU, so times may be too long and may vary; \
                       choose a free one with CUDA_VISIBLE_DEVICES";
        recorder.note("gpu-busy", Severity::Warning, None, message)?;
    }
    Ok(())
}

#[test]
fn the_root_is_named_from_the_output_folder() {
    let way = |from: &str, to: &str| relative(from.as_ref(), to.as_ref());
    assert_eq!(way("/p/acctune.out", "/p"), Path::new(".."));
    assert_eq!(way("/tmp/out", "/home/p"), Path::new("../../home/p"));
    assert_eq!(way("/p", "/p"), Path::new("."));
}
