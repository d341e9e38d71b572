//! Builds and runs the program as written, and learns what its answer is.

mod findings;
mod header;
mod inputs;
mod judge;
mod same;
mod vet;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use acctune_loops::{Dialect, adds_in_any_order};
use acctune_results::{BASELINE, Event, Outcome, Program, Run, beats};
use acctune_toolchain::answer::{self, Reference};
use acctune_toolchain::{BuildOptions, Capabilities, Compiler, Family, Overlay, Project};

use findings::note_findings;
use header::describe;
pub use header::stamped;
pub use inputs::Input;
use inputs::Others;
use judge::{SLOWEST, judge, patience};
pub use vet::{vet, vet_in_copy};

use crate::context::Context;
use crate::executor::{Observed, Original, gist};
use crate::locate::{self, Origin};
use crate::machine::Machine;
use crate::measurement::Measurement;
use crate::sources::{Rewrites, Sources};
use crate::survey::{self, Found};
use crate::timed::Timed;
use crate::timing::RegionTrace;
use crate::{Error, record};

/// A variant's build gets this much time beyond a multiple of the baseline's.
const BUILD_MARGIN: Duration = Duration::from_secs(300);

/// What schedules are tuned from. Once the sites are decided, `sources`, `program` and `kernels` are
/// those of the program with their winners in it.
pub struct Baseline {
    pub sources: Sources,
    pub compiler: Option<Compiler>,
    pub reference: Reference,
    /// The quickest run, and its totals.
    pub run: answer::Run,
    pub program: Program,
    /// How many runs `program` is the quickest of.
    pub timed_runs: usize,
    pub as_written: Program,
    /// The build of the program as written, until a second run of it has been timed.
    pub timed_once: Option<Overlay>,
    /// How much longer than the quickest the first run took, for which the driver compiled the kernels.
    pub cold_start: Duration,
    pub build_time: Duration,
    /// Hottest first.
    pub kernels: Vec<Found>,
    pub processes: usize,
    /// The sources with directives that the build itself changed.
    pub rewritten: Vec<PathBuf>,
    /// Which of the project's inputs all of the above is of.
    pub main_input: usize,
    /// The others on which the program works.
    pub inputs: Vec<Input>,
}

impl Baseline {
    /// `header` holds the settings of the run that this begins. Tuning needs two `runs`, to tell
    /// timers from results.
    pub fn measure(
        context: &Context,
        unbuilt: &Sources,
        header: Run,
        resume: bool,
        runs: usize,
    ) -> Result<Self, Error> {
        let (recorder, project) = (context.recorder, context.project);
        recorder.progress("building the program as written", 0.02)?;
        let began = Instant::now();
        let mut slot = context
            .build(BASELINE, &unbuilt.overlay(&Rewrites::new()), &BuildOptions::default())?
            .map_err(|log| does_not_build(project, &log))?;
        let build_time = began.elapsed();
        let mut sources = Sources::of(project, slot.compile_commands())?;
        let compiler = slot.compiler().cloned();
        let others = Others::measure(context, &mut slot, &sources)?;
        recorder.start(describe(context, &slot, header), resume)?;
        note_findings(context, &sources, dialect(compiler.as_ref()))?;

        let (observed, breakdown) =
            crate::detail::baseline_runs(context, &mut slot, &sources, runs)?;
        let answers: Vec<_> = observed.iter().map(|one| one.run.clone()).collect();
        let totals =
            |one: &Observed| survey::program(&one.seen, context.options.rank, one.run.wall);
        let wall = answers.iter().map(|run| run.wall).min().unwrap_or_default();
        // A detailed run's times count only where it shows that the detail cost nothing.
        let spans = || observed.iter().map(|one| totals(one).span_ns);
        let agree =
            spans().max().zip(spans().min()).is_some_and(|(most, least)| !beats(least, most));
        let timed_runs = (answers.len() - usize::from(breakdown.is_some() && !agree)).max(1);
        let quickest = observed.into_iter().min_by_key(|one| (totals(one).span_ns, one.run.wall));
        let quickest = quickest.expect("there is at least one run");
        let program = Program { wall_ns: record::nanoseconds(wall), ..totals(&quickest) };
        let reference = Reference::learn(&answers, &project.answer);
        let answer = reference.as_ref().ok().map(same::digest);
        let recorded = Program { breakdown, answer, ..program.clone() };
        if let Some(what) = same::change(context, &recorded) {
            recorder.restart(what)?;
            note_findings(context, &sources, dialect(compiler.as_ref()))?;
        }
        others.note_failures(context)?;
        recorder.emit([Event::Profiled(recorded)])?;
        if let Some(place) = quickest.place.clone() {
            let (overlay, program) = (sources.overlay(&Rewrites::new()), program.clone());
            context.executor.calibrate(Original { overlay, place, program });
        }

        let gpu = context.machine().map(Machine::gpu);
        let traces = match gpu {
            Some(_) => {
                locate::by_origin(&quickest.seen, context.options.rank, &sources, &Rewrites::new())
            }
            None => sources
                .ids()
                .map(|id| (Origin::Region(id), RegionTrace::default()))
                .collect::<BTreeMap<_, _>>(),
        };
        // Two runs that agree to the last digit may do so by chance.
        let is_unsteady = |origin: &Origin| {
            let Origin::Region(id) = origin else { return false };
            adds_in_any_order(&sources.files[id.file], id.region, dialect(compiler.as_ref()))
        };
        sources.reorders = gpu.is_some() && traces.keys().any(is_unsteady);
        let whole =
            Measurement::of_whole_runs(Outcome::Identical, answers.iter().map(|run| run.wall));
        let kernels = survey::record_kernels(recorder, &sources, traces, gpu, &whole)?;
        survey::advise_on_transfers(recorder, &kernels, wall)?;

        let reference = reference.map_err(|unstable| Error::Finding(unstable.to_string()))?;
        let processes = quickest.seen.traces.len();
        Ok(Self {
            timed_runs,
            timed_once: (timed_runs < 2).then(|| sources.overlay(&Rewrites::new())),
            cold_start: answers[0].wall - wall,
            sources,
            compiler,
            reference,
            run: quickest.run,
            as_written: program.clone(),
            program,
            build_time,
            kernels,
            processes,
            main_input: slot.input(),
            inputs: others.kept,
            rewritten: slot.rewritten_sources(),
        })
    }

    /// The input that is searched, and then the others.
    pub fn all_inputs(&self, context: &Context) -> Vec<Input> {
        let main =
            Input::new(context, self.main_input, self.reference.clone(), self.as_written.clone());
        [main].into_iter().chain(self.inputs.iter().cloned()).collect()
    }

    pub fn found(&self, origin: &Origin) -> Option<&Found> {
        self.kernels.iter().find(|found| found.origin == *origin)
    }

    pub fn capabilities(&self) -> Capabilities {
        Compiler::capabilities(self.compiler.as_ref())
    }

    pub fn dialect(&self) -> Dialect {
        dialect(self.compiler.as_ref())
    }

    pub fn wall(&self) -> Duration {
        Duration::from_nanos(self.program.wall_ns)
    }

    pub fn patience(&self) -> Duration {
        patience(self.wall()) + self.cold_start
    }

    /// The program as written, from the quicker of two runs, as a patch is timed. This makes the
    /// second if it is still to be made.
    pub fn settled_as_written(&self, context: &Context) -> Result<Program, Error> {
        let mut timed = Timed { program: self.as_written.clone(), regions: None, count: 1 };
        if let Some(overlay) = &self.timed_once
            && let Ok(mut built) = context.build(BASELINE, overlay, &self.build_options())?
        {
            let patience = patience(Duration::from_nanos(timed.program.wall_ns)) + self.cold_start;
            let Observed { run, seen, .. } = context.run(&mut built, None, Some(patience))?;
            if self.judge(&run, false).outcome.is_correct() && seen.cut_off == 0 {
                let program = survey::program(&seen, context.options.rank, run.wall);
                timed.absorb(Timed { program, regions: None, count: 1 });
            }
        }
        Ok(timed.program)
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
        judge(&self.reference, self.patience(), run, reorders)
    }

    /// Refuses a program that fails its own test or prints NaN.
    pub fn refuse_suspect(&self) -> Result<(), Error> {
        self.reference.suspect().map_or(Ok(()), |suspect| {
            Err(Error::Finding(format!(
                "the program as written seems to be wrong, so there is no answer to keep: {suspect}. \
                 `acctune lint` may show why"
            )))
        })
    }
}

fn does_not_build(project: &Project, log: &str) -> Error {
    if log.contains("could not find accel/nvptx-none/mkoffload")
        || log.contains("not configured to support")
    {
        return Error::Lacking(format!(
            "the GCC that the build calls cannot compile for NVIDIA's GPUs. Install its offloading \
             package (Debian and Ubuntu: gcc-N-offload-nvptx), or name another with --compiler:\n{}",
            gist(log)
        ));
    }
    if let Some(gap) = project.gap(log).filter(|gap| gap.is_the_cause) {
        return Error::Input(format!("the build failed. {gap}:\n{}", gist(log)));
    }
    Error::Input(format!("the program does not build as it is; mend that first:\n{}", gist(log)))
}

fn dialect(compiler: Option<&Compiler>) -> Dialect {
    dialect_of(compiler.map(|compiler| compiler.family))
}

/// Whose rules a family's schedules obey. GCC's are the stricter, so they hold for one that is not known.
pub fn dialect_of(family: Option<Family>) -> Dialect {
    match family {
        Some(Family::Nvhpc) => Dialect::Nvhpc,
        Some(Family::Gcc) | None => Dialect::Gcc,
    }
}
